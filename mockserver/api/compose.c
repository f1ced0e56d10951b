#include "mockserver/api/compose.h"

#include "common/random.h"
#include "mockserver/dialects/schema/sample.h"
#include "mockserver/dialects/tokens.h"

#include <fnmatch.h>

/* Of tools' names, in what a person is to read. */
enum { LONGEST_NAME_SHOWN = 200, LONGEST_LIST_SHOWN = 500 };

static const char *keep(struct api_call *call, const char *text) {
    if (!text) {
        return NULL;
    }
    strings_add(&call->texts, "%s", text);
    return call->texts.items[call->texts.count - 1];
}

static const struct api_tool *tool_named(const struct api_wishes *wishes, const char *name) {
    return find_named(wishes->tools, wishes->tool_count, sizeof *wishes->tools, name);
}

static bool must_call(const struct api_wishes *wishes) {
    return wishes->tool_count && (wishes->tool_name || wishes->tool_choice == TOOLS_REQUIRED);
}

static bool wants_call(const struct composer *composer, const struct api_call *call) {
    const struct api_wishes *wishes = &call->wishes;
    return must_call(wishes) || (wishes->tool_choice == TOOLS_AUTO &&
                                 call->tool_rounds < larger(1, composer->config->tool_rounds));
}

/* A request forces a tool when it leaves no other reply. Any other takes the user's leave. */
static bool may_call(const struct composer *composer, const struct api_wishes *wishes,
                     const char *name) {
    if (wishes->tool_name) {
        return strcmp(wishes->tool_name, name) == 0;
    }
    if (must_call(wishes) && wishes->tool_count == 1 && !wishes->has_other_tools) {
        return true;
    }
    const struct tool_use *use = composer->tools;
    return use && use->allowed.count ? strings_match(&use->allowed, name)
                                     : composer->config->tool_rounds > 0;
}

static bool can_be_shown(const char *name) {
    return name && strlen(name) <= LONGEST_NAME_SHOWN && is_printable(name);
}

static void keep_name(struct strings *names, const char *name) {
    if (names->count < MOST_TOOLS && can_be_shown(name) && !strings_have(names, name)) {
        strings_add(names, "%s", name);
    }
}

static bool holds_text(const cJSON *item, const char *text) {
    bool holds = item && cJSON_IsString(item) && strstr(item->valuestring, text);
    for (const cJSON *child = item ? item->child : NULL; child && !holds; child = child->next) {
        bool is_label = child->string && index_of(child->string, prompt_labels) >= 0;
        holds = !is_label && holds_text(child, text);
    }
    return holds;
}

/* A set reply never overrides the request's choice of tool, nor keeps an agent's loop going. */
static bool applies(const struct composer *composer, const struct set_reply *set,
                    const struct api_call *call) {
    const struct api_wishes *wishes = &call->wishes;
    const cJSON *prompt = composer->prompt;
    const cJSON *last = cJSON_IsArray(prompt) && prompt->child ? prompt->child->prev : prompt;
    if ((set->model && fnmatch(set->model, call->model, 0) != 0) ||
        (set->contains && !holds_text(last, set->contains))) {
        return false;
    }
    if (!set->tool) {
        return set->refusal || !must_call(wishes);
    }
    return wants_call(composer, call) && tool_named(wishes, set->tool) &&
           (!wishes->tool_name || strcmp(wishes->tool_name, set->tool) == 0);
}

/* Tools take turns, so a loop that only a certain tool can end does end. */
static struct set_reply pick_reply(const struct composer *composer, const struct api_call *call) {
    const struct server_config *config = composer->config;
    const struct api_wishes *wishes = &call->wishes;
    const struct set_reply *replies = config->replies.items;
    for (size_t i = 0; i < config->replies.count; i++) {
        if (applies(composer, &replies[i], call)) {
            return replies[i];
        }
    }
    int64_t count = 0;
    for (size_t i = 0; i < wishes->tool_count; i++) {
        count += wants_call(composer, call) && may_call(composer, wishes, wishes->tools[i].name);
    }
    int64_t turn = count ? call->tool_rounds % count : 0;
    for (size_t i = 0; count && i < wishes->tool_count; i++) {
        if (may_call(composer, wishes, wishes->tools[i].name) && turn-- == 0) {
            return (struct set_reply){.tool = wishes->tools[i].name};
        }
    }
    return (struct set_reply){.text = config->reply_text};
}

/* A lean value takes the place of a full one that would be cut, or cannot be made. */
static const char *sample(const struct composer *composer, const cJSON *schema,
                          struct api_call *call, struct error *error) {
    uint64_t seed = random_derive(composer->seed, call->prompt_hash);
    int64_t most = call->request.max_tokens ? call->request.max_tokens : MOST_TOKENS;
    struct text json = {0};
    bool made = schema_sample(schema, seed, composer->url, false, &json, error);
    if (!made || tokens_in_text(json.data) > most) {
        text_clear(&json);
        made = schema_sample(schema, seed, composer->url, true, &json, error);
    }
    const char *kept = made ? keep(call, json.data) : NULL;
    text_free(&json);
    return kept;
}

static bool write_tool_call(const struct composer *composer, const struct set_reply *set,
                            struct api_call *call, struct error *error) {
    char *given = set->arguments ? cJSON_PrintUnformatted(set->arguments) : NULL;
    const cJSON *schema = tool_named(&call->wishes, set->tool)->schema;
    const char *arguments = given ? keep(call, given) : sample(composer, schema, call, error);
    cJSON_free(given);
    call->reply = (struct api_reply){REPLY_TOOL_CALL, arguments, .tool = keep(call, set->tool)};
    if (arguments && *arguments != '{') {
        return fail(error, "tools: a tool's schema must be that of an object");
    }
    return arguments || fail_at(error, "tools");
}

/* To pick one anyway might be to pick the one that deletes. */
static bool refuse_to_pick(const struct api_wishes *wishes, struct error *error) {
    struct text names = {0};
    for (size_t i = 0; i < wishes->tool_count && names.length < LONGEST_LIST_SHOWN; i++) {
        const char *name = wishes->tools[i].name;
        text_printf(&names, "%s%s", i ? ", " : "", can_be_shown(name) ? name : "?");
    }
    error_set(error,
              "tool_choice: demands one of several tools, and retrylab picks none without your "
              "leave. Name one that is safe to run in --tools or server.replies: %s",
              text_string(&names));
    text_free(&names);
    return false;
}

static bool settle_reply(const struct composer *composer, struct api_call *call,
                         struct error *error) {
    const struct api_wishes *wishes = &call->wishes;
    if (wishes->tool_name && !tool_named(wishes, wishes->tool_name)) {
        return fail(error, "tool_choice: names a tool that the request does not have");
    }
    struct set_reply set = pick_reply(composer, call);
    if (composer->tools && composer->tools->keeps_names) {
        for (size_t i = 0; wishes->tool_choice != TOOLS_NONE && i < wishes->tool_count; i++) {
            if (!wishes->tool_name && !may_call(composer, wishes, wishes->tools[i].name)) {
                keep_name(&composer->tools->withheld, wishes->tools[i].name);
            }
        }
        keep_name(&composer->tools->called, set.tool);
    }
    if (set.tool) {
        return write_tool_call(composer, &set, call, error);
    }
    if (must_call(wishes) && !set.refusal) {
        return refuse_to_pick(wishes, error);
    }
    struct api_reply *reply = &call->reply;
    reply->kind = set.refusal ? REPLY_REFUSAL : REPLY_TEXT;
    reply->text = keep(call, set.refusal ? set.refusal : set.text);
    if (!reply->text && (wishes->json || wishes->schema)) {
        reply->text = sample(composer, wishes->schema, call, error);
        return reply->text || fail_at(error, "the response's format");
    }
    return true;
}

bool compose_reply(const struct composer *composer, struct api_call *call, struct error *error) {
    if (!settle_reply(composer, call, error)) {
        return false;
    }
    struct request *request = &call->request;
    struct api_reply *reply = &call->reply;
    int64_t wanted = reply->text ? tokens_in_text(reply->text) : composer->filler_tokens;
    reply->tokens = request->max_tokens ? smaller(wanted, request->max_tokens) : wanted;
    reply->truncated = reply->tokens < wanted;
    int64_t choices = 1 + call->more_copies;
    request->output_tokens = choices * reply->tokens;
    request->max_tokens =
        smaller(choices * larger(request->max_tokens, reply->tokens), MOST_TOKENS);
    return request->output_tokens <= MOST_REPLY_TOKENS ||
           fail(error, "n: the choices come to over 100000 tokens");
}
