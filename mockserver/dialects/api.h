/* One endpoint's shapes: how its requests are read, and how a reply is written, whole or as events.
 * What a reply says is settled before an API sees it. APIs that several providers offer are in
 * apis/; one that is a provider's alone is in its file. */
#pragma once

#include "common/json.h"
#include "common/strings.h"
#include "common/text.h"
#include "include/retrylab.h"
#include "mockserver/dialects/exchange.h"

/* A stream is a series of events, each a JSON text with or without a name. An API says what is in
 * them, and the dialect's framing says how they lie on the wire. */

struct event_reader;

struct framing {
    const char *content_type;

    /* An event's data is added to `out` between these two. `start` is the length that `out` had
     * before `begin`, for a framing that goes back to fill in a size. `name` may be NULL. */
    void (*begin)(const char *name, struct text *out);
    void (*end)(size_t start, struct text *out);

    /* Takes bytes as they come, and gives each whole event to event_reader_take. */
    void (*feed)(struct event_reader *reader, const char *bytes, size_t count);
};

extern const struct framing server_sent_events;

struct event_writer {
    const struct framing *framing;
    struct text *out;
    size_t start;  /* of the event being written */
    int64_t count; /* of events ended */
};

/* Returns the text to add the event's data to. `rest` ends that data, as closing brackets do. */
struct text *event_begin(struct event_writer *writer, const char *name);
void event_end(struct event_writer *writer, const char *rest);

/* A whole event. */
void event_write(struct event_writer *writer, const char *name, const char *data);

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

enum { LONGEST_MODEL = 200, MOST_TOOLS = 1024, MOST_INPUTS = 2048 };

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
    int64_t tool_rounds;   /* the model's turns that called tools, since the user last spoke */
    bool json;             /* the text must be a JSON object, even with no schema */
    const cJSON *schema;   /* that the text must meet */
};

/* A request as it was read, and the reply that it is to get. */
struct api_call {
    struct request request;
    char model[LONGEST_MODEL + 1];
    bool include_usage;
    uint64_t prompt_hash; /* of the whole body */
    struct api_wishes wishes;
    int64_t more_choices;   /* copies of the reply beyond the first */
    int64_t earlier_rounds; /* wishes.tool_rounds, which outlives the wishes */

    /* Embeddings; `vectors` also counts the results of a moderation. */
    int64_t vectors;
    int64_t dimensions;
    bool base64;

    int64_t created_unix_s;
    struct api_reply reply;
    struct strings texts; /* owns the reply's strings, since a stream can outlive its scenario */
};

/* Why a request gets a 400. */
struct api_problem {
    const char *param;
    const char *message;
};

/* A stream is the opening, a piece for each token, and the closing. A failure can come in place of
 * any piece, and is the last event. */
struct api_stream {
    void (*write_opening)(const struct api_call *call, struct event_writer *events); /* optional */
    void (*write_piece)(const struct api_call *call, const char *quoted,
                        struct event_writer *events);
    void (*write_closing)(const struct api_call *call, struct event_writer *events);
    void (*write_failure)(struct event_writer *events);
};

/* What a client learns from one event. */
struct event_meaning {
    bool has_text;
    bool finishes;
    bool fails;
};

struct api {
    const char *name;
    const char *const *prompt_keys; /* the first is the prompt proper */
    bool prompt_is_optional;
    const char *default_model; /* NULL where a request must name one */
    bool is_free;              /* never limited, faulted or recorded */

    /* The mock's side. `read` takes what api_read leaves: the keys particular to this API. */
    bool (*read)(const cJSON *body, struct api_call *call, struct api_problem *problem);
    void (*write_reply)(const struct api_call *call, struct text *out);
    const struct api_stream *stream; /* NULL for an API that generates no text */

    /* The client's side, in an API that the engines call or `--url` may meet. `event` is NULL if
     * `data` is not JSON. */
    void (*write_request)(const struct request *request, const char *prompt, struct text *out);
    struct event_meaning (*read_event)(const cJSON *event, const char *data);
};

/* Reads the model (unless the path named it), the stream flag, the input's size and whatever
 * `api->read` does. */
bool api_read(const struct api *api, const cJSON *body, struct api_call *call,
              struct api_problem *problem);

/* Offers a tool to the reply. One with no name (NULL) is the provider's own, and is passed over. */
void api_add_tool(struct api_call *call, const char *name, const cJSON *schema);

/* Call this when the body that api_read saw is deleted. */
void api_forget_wishes(struct api_call *call);

/* Leaves `*count` alone when the key is absent or null. */
bool api_read_count(const cJSON *body, const char *key, int64_t most, int64_t *count,
                    struct api_problem *problem);

/* A request with `messages` and `max_tokens`, which is the same in Chat and Messages. */
bool api_read_messages(const cJSON *body, struct api_call *call, struct api_problem *problem);
void api_write_messages(const struct request *request, const char *most_key, const char *prompt,
                        struct text *out);

static inline bool api_refuse(struct api_problem *problem, const char *param, const char *message) {
    *problem = (struct api_problem){param, message};
    return false;
}

/* These add `before`, then a value. An id is quoted: `stem`, then the request's number. */
void put_id(struct text *out, const char *before, const char *stem, const struct api_call *call);
void put_text(struct text *out, const char *before, const struct api_reply *reply);

/* For an API that has a tool's arguments as an object, which cannot be sent in part. */
void put_arguments(struct text *out, const char *before, const struct api_reply *reply);

/* A turn of a conversation, in the APIs that name each part's kind by its key. */
static inline bool turn_has(const cJSON *parts, const char *kind) {
    const cJSON *part = parts ? parts->child : NULL;
    while (part && !json_get(part, kind)) {
        part = part->next;
    }
    return part;
}

/* The APIs that more than one provider offers. */
extern const struct api chat_api;
extern const struct api responses_api;
extern const struct api embeddings_api;
extern const struct api messages_api;
extern const struct api moderations_api;

/* These count a request's input, and generate nothing. */
extern const struct api responses_count_api;
extern const struct api messages_count_api;

/* Reads the tools and tool choice of Chat or Responses, and the response's `format`. */
bool read_openai_wishes(const cJSON *body, const cJSON *format, struct api_call *call,
                        struct api_problem *problem);

/* The member that Chat and Responses both send when a stream fails. */
#define OVERLOADED_MEMBER                                                                          \
    "\"error\":{\"message\":\"The model is overloaded.\",\"type\":\"service_unavailable_error\","  \
    "\"param\":null,\"code\":\"server_is_overloaded\"}"
