/* One endpoint's shapes: how its requests are read, and how a reply is written, whole or as events.
 * What a reply says is settled before an API sees it. APIs that several providers offer are in
 * apis/; one that is a provider's alone is in its file. */
#pragma once

#include "common/json.h"
#include "common/text.h"
#include "mockserver/dialects/exchange.h"

#include <string.h>

/* A stream is a series of events, each a JSON text with or without a name. An API says what is in
 * them, and the dialect's framing says how they lie on the wire. */

struct event_reader;
struct reply_writer;

struct framing {
    const char *content_type;

    /* Adds one event, whose data is this template. */
    void (*write)(const struct reply_writer *writer, const char *template);

    /* Takes bytes as they come, and gives each whole event to event_reader_take. */
    void (*feed)(struct event_reader *reader, const char *bytes, size_t count);
};

extern const struct framing server_sent_events;

/* A client's side. Start from zeros, and free `pending` at the end. */
struct event_reader {
    const struct api *api; /* while NULL, each is tried, until one finds text */
    struct text pending;   /* the framing's: what has come of the next event */
    int64_t text_events;
    bool finished;
    bool failed;
};

void event_reader_take(struct event_reader *reader, const char *data);
enum retrylab_ending event_reader_ending(const struct event_reader *reader);

enum { LONGEST_MODEL = 200, MOST_TOOLS = 1024 };
enum { MOST_LISTED = 12 }; /* room for a list in an API or a dialect, and the zeros that end it */

enum reply_kind { REPLY_TEXT, REPLY_TOOL_CALL, REPLY_REFUSAL };

struct api_reply {
    enum reply_kind kind;
    const char *text; /* a tool call's arguments, as a JSON object; NULL for filler words */
    int64_t tokens;   /* how much of the text is written */
    const char *tool; /* its name, in a tool call */
    bool truncated;   /* by max_tokens */
};

enum tool_choice { TOOLS_AUTO, TOOLS_NONE, TOOLS_REQUIRED };

struct api_tool {
    const char *name;
    const cJSON *schema; /* of its arguments; NULL for none */
};

/* What a request wants of its reply. An API's `read` fills this in, and it lasts only as long as
 * the parsed body. A schema is JSON Schema, or Gemini's form of it ("OBJECT", `nullable`). */
struct api_wishes {
    struct api_tool *tools; /* see api_add_tool */
    size_t tool_count, tool_capacity;
    bool has_other_tools; /* the provider's own, such as web search */
    enum tool_choice tool_choice;
    const char *tool_name; /* the one tool that must be called, if the request names one */
    bool json;             /* the text must be a JSON object, even with no schema */
    const cJSON *schema;   /* that the text must meet */
};

/* A request as it was read, and the reply that it is to get. */
struct api_call {
    const struct api *api;
    struct request request;
    char model[LONGEST_MODEL + 1];
    bool include_usage;
    uint64_t prompt_hash; /* of the whole body */
    struct api_wishes wishes;
    int64_t more_copies; /* choices, vectors or results beyond the first */
    int64_t tool_rounds; /* the model's turns that called tools, since the user last spoke */
    int64_t dimensions;  /* of an embedding */
    bool base64;
    const char *bad_param, *problem; /* why it gets a 400 */

    int64_t created_unix_s;
    struct api_reply reply;
    struct strings texts; /* owns the reply's strings, since a stream can outlive its scenario */
};

/* Replies are written from templates, which is several times faster than building and printing a
 * tree. A template is JSON in which these stand for values:
 *
 *   $id $created $input $output $total   the request's number, its time, and its tokens
 *   $model $tool $text                   quoted; a tool call's text is its arguments
 *   $arguments                           the same as an object, which cannot be sent in part
 *   $stop                                the API's word for why the reply ended
 *   $index                               of the copy, in a row that repeats
 *   $event $sequence $piece              an event's name, its number, and its token's text
 *   $reply                               the whole reply
 *
 * Any other name is the API's own. */

enum reply_condition {
    ALWAYS,
    IF_TEXT,
    IF_TOOL_CALL,
    IF_REFUSAL,
    IF_WORDS, /* text or a refusal */
    IF_WHOLE,
    IF_TRUNCATED,
    IF_USAGE_ASKED,
};

/* A part of a whole reply, or an event of a stream. */
struct reply_row {
    enum reply_condition when;
    const char *template;
    const char *event; /* its name, if it has one */
    bool repeats;      /* for each copy; with commas between, in a whole reply */
};

struct reply_writer {
    const struct api_call *call;
    struct text *out;
    const struct framing *framing; /* NULL for a whole reply */
    const char *event;
    int64_t index, sequence, token;
};

/* These write a template, the rows that hold for the call, and its whole reply. */
void template_write(const struct reply_writer *writer, const char *template);
void rows_write(struct reply_writer *writer, const struct reply_row *rows);
void api_write_reply(const struct api_call *call, struct text *out);

struct api {
    const char *name;
    const char *prompt_keys[MOST_LISTED]; /* the first is the prompt proper */
    bool prompt_is_optional;
    const char *default_model; /* NULL where a request must name one */
    bool is_free;              /* never limited, faulted or recorded */

    /* The mock's side. `read` takes what api_read leaves: the keys particular to this API. */
    bool (*read)(const cJSON *body, struct api_call *call);
    struct reply_row reply[MOST_LISTED];

    /* An API that generates text can stream: any opening, a piece for each token, and the closing.
     * A failure can come in place of any piece, and is the last event. */
    struct reply_row opening[MOST_LISTED], piece[MOST_LISTED], closing[MOST_LISTED],
        failure[MOST_LISTED];
    const char *stop_reasons[REPLY_REFUSAL + 1], *truncated_reason;
    void (*write_own)(const struct reply_writer *writer); /* optional: for its own $name */

    /* The client's side, in an API that the engines call or `--url` may meet. `read_event` counts
     * text and notes an end or a failure. Data that is not JSON comes to it as a raw item. */
    const char *max_tokens_key; /* for api_write_messages */
    void (*write_request)(const struct request *request, const char *prompt, struct text *out);
    void (*read_event)(const cJSON *event, struct event_reader *reader);
};

/* Reads the model (unless the path named it), the stream flag, the input's size and whatever
 * `api->read` does. */
bool api_read(const cJSON *body, struct api_call *call);

/* Offers a tool to the reply. One with no name (NULL) is the provider's own, and is passed over. */
void api_add_tool(struct api_call *call, const char *name, const cJSON *schema);

/* Each leaves its count alone when the key is absent or null. */
bool api_read_count(const cJSON *object, const char *key, int64_t most, int64_t *count,
                    struct api_call *call);
bool api_read_max_tokens(const cJSON *object, const char *key, struct api_call *call);

/* A request with `messages` and `max_tokens`, which is the same in Chat and Messages. */
bool api_read_messages(const cJSON *body, struct api_call *call);
void api_write_messages(const struct request *request, const char *prompt, struct text *out);

/* Notes why the request gets a 400, and returns false. */
bool api_refuse(struct api_call *call, const char *param, const char *problem);

/* These add `before`, which is JSON as it stands, and then a value. NULL is written as null. */
void put_integer(struct text *out, const char *before, int64_t value);
void put_string(struct text *out, const char *before, const char *value);
void put_base64(struct text *out, const char *before, const void *bytes, size_t count);

/* The value at `key` in the first item that has one, such as a turn's part of that kind. */
const cJSON *json_first_with(const cJSON *list, const char *key);

/* The APIs that more than one provider offers. */
extern const struct api chat_api, responses_api, embeddings_api, messages_api, moderations_api;

/* These count a request's input, and generate nothing. */
extern const struct api responses_count_api, messages_count_api;

/* Reads the tools and tool choice of Chat or Responses, and the response's `format`. */
bool read_openai_wishes(const cJSON *body, const cJSON *format, struct api_call *call);

/* The member that Chat and Responses both send when a stream fails. */
#define OVERLOADED_MEMBER                                                                          \
    "\"error\":{\"message\":\"The model is overloaded.\",\"type\":\"service_unavailable_error\","  \
    "\"param\":null,\"code\":\"server_is_overloaded\"}"
