/* The contract that every dialect in the registry keeps. */
#include "mockserver/api/render.h"
#include "mockserver/dialects/api.h"
#include "mockserver/dialects/routing.h"
#include "tests/unit/support_scenario.h"

#include <stdlib.h>
#include <string.h>

#define FOR_EACH_DIALECT(dialect)                                                                  \
    for (const struct dialect *const *each = dialects, *(dialect); ((dialect) = *each); each++)

static _Noreturn void report_missing(const char *owner, const char *part) {
    fail_msg("%s has no %s", owner, part);
    abort(); /* not reached, which cmocka does not declare */
}

#define assert_has(owner, part) ((owner)->part ? (void)0 : report_missing((owner)->name, #part))

static void check_api(const struct api *api) {
    assert_non_null(api->name);
    assert_has(api, prompt_keys[0]);
    assert_null(api->prompt_keys[MOST_LISTED - 1]);
    assert_has(api, read);
    assert_has(api, reply->template);
    const struct reply_row *lists[] = {api->reply, api->opening, api->piece, api->closing,
                                       api->failure};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        assert_null(lists[i][MOST_LISTED - 1].template);
    }
    if (api->piece->template) {
        assert_has(api, closing->template);
        assert_has(api, failure->template);
        assert_has(api, stop_reasons[REPLY_REFUSAL]);
        assert_has(api, truncated_reason);
    }
}

static void check_routes(const struct dialect *dialect) {
    assert_null(dialect->prefixes[MOST_LISTED - 1]);
    assert_has(dialect, prefixes[0]);
    assert_null(dialect->routes[MOST_LISTED - 1].path);
    assert_has(dialect, routes[0].path);
    for (const struct api_route *route = dialect->routes; route->path; route++) {
        assert_non_null(route->api);
        check_api(route->api);
        assert_int_not_equal(route->streaming, 0);
        assert_true(route->api->piece->template || route->streaming == STREAMS_NEVER);
    }
    assert_has(dialect_client_api(dialect), write_request);
    assert_has(dialect_client_api(dialect), read_event);
    assert_has(dialect, call_path);
    assert_has(dialect, models.opening);
    assert_has(dialect, models.each);
    assert_has(dialect, models.closing);
    assert_has(dialect, models.prefix);
}

static void check_headers(const struct dialect *dialect) {
    assert_has(dialect, key_header);
    assert_has(dialect, key_prefix);
    assert_has(dialect, request_id_header);
    assert_in_range(dialect->request_id_digits, 1, 32);
    assert_has(dialect, hint_place);
    if (dialect->rate_headers.prefix) {
        assert_has(dialect, rate_headers.reset_form);
        assert_has(dialect, rate_headers.token_step);
    }
}

static void no_part_is_missing(void **state) {
    (void)state;
    FOR_EACH_DIALECT(dialect) {
        assert_non_null(dialect->name);
        assert_ptr_equal(dialect_named(dialect->name), dialect);
        check_routes(dialect);
        check_headers(dialect);
        assert_has(dialect, charge);
        assert_has(dialect, charge_help);
        assert_has(dialect, counting);
        assert_has(dialect, counting->slice_us);
        assert_has(dialect, overload);
        assert_has(dialect, write_error);
        assert_has(dialect, read_error);
        assert_has(dialect, framing);
        assert_has(dialect, url_variables->name);
        assert_null(dialect->url_variables[MOST_LISTED - 1].name);
        assert_has(dialect, key_variable);
    }
}

static void a_clients_path_leads_back_to_its_dialect(void **state) {
    (void)state;
    FOR_EACH_DIALECT(dialect) {
        for (int stream = 0; stream < 2; stream++) {
            struct request request = {.dialect = dialect, .stream = stream, .model = "m-1.5"};
            struct text path = {0};
            routing_write_path(&request, &path);
            path.data[strcspn(path.data, "?")] = '\0';
            char model[LONGEST_MODEL + 1] = "";
            struct destination found = routing_find(path.data, dialect, model);
            assert_string_equal(found.dialect->name, dialect->name);
            assert_non_null(found.route);
            assert_ptr_equal(found.route->api, dialect_client_api(dialect));
            assert_int_not_equal(found.route->streaming, stream ? STREAMS_NEVER : STREAMS_ALWAYS);
            assert_string_equal(model, strstr(path.data, request.model) ? request.model : "");
            text_free(&path);
        }
    }
}

/* A journal keeps only a request's charge, and is read back as that much input. */
static void input_alone_is_charged_as_it_is(void **state) {
    (void)state;
    FOR_EACH_DIALECT(dialect) {
        assert_int_equal(request_charge(&(struct request){.dialect = dialect, .input_tokens = 70}),
                         70);
    }
}

/* Over HTTP a dialect's writers meet its readers; in memory only its table is consulted. Between
 * them these strategies act on every code, hint and rate header. */
static void the_wire_says_what_the_table_says(void **state) {
    (void)state;
    static const char *const servers[] = {
        "'rpm': 12, 'tpm': 9000, 'capacity': 3",
        "'itpm': 1500, 'otpm': 300, 'retry_after': 'date'",
        "'slow_down': {'floor_rpm': 5}, 'quota': {'requests': 15}, 'retry_after': 'ms'",
        "'script': [{'kind': 'stream_cut', 'after_tokens': 0}, {'kind': 'stream_stall', "
        "'after_tokens': 0}]",
        "'itpm': 4000, 'otpm': 3000, 'rpd': 20",
        "'tpm': 1500, 'quota': {'requests': 9}, 'slow_down': {'floor_rpm': 4}",
        "'script': [502, {'kind': 502, 'retry_after': 2}, {'kind': 429, 'retry_after': 2, 'body': "
        "'No'}, {'status': 200, 'body': {'error': {}}}]",
        "'script': [{'kind': 503, 'retry_after': 3}, '429', 'too_large', 400, 401, 500, 503, 529, "
        "'stream_cut', 'stream_error']",
    };
    FOR_EACH_DIALECT(dialect) {
        for (size_t i = 0; i < 2 * COUNT_OF(servers); i++) {
            struct scenario scenario;
            read_scenario(
                &scenario,
                "{'server': {'dialect': '%s', %s}, 'runs': 1, 'strategies': ['adaptive', "
                "'openai-node'],"
                " 'workload': {'jobs': 25, 'stream': %s, 'input_tokens': {'min': 1, 'max': 2000}}}",
                dialect->name, servers[i / 2], i % 2 ? "true" : "false");
            assert_same_as_memory(&scenario, ENGINE_HTTP, 1);
            scenario_free(&scenario);
        }
    }
}

static struct api_call call_of_kind(enum reply_kind kind) {
    struct api_reply tool_call = {kind, "{\"a\":\"bcd\"}", 3, "look"};
    struct api_reply words = {kind, "Let me.", 2};
    return (struct api_call){.request = {.dialect = dialects[0]},
                             .reply = kind == REPLY_TOOL_CALL ? tool_call : words};
}

static void play(const struct api *api, struct api_call *call, struct text *out) {
    struct stream stream;
    call->api = api;
    stream_begin(&stream, call, &(struct decision){.output_tokens = 100}, out);
    assert_int_equal(stream_continue(&stream, 0), STREAM_MORE);
    assert_true(stream.ended);
}

static void a_stream_is_read_one_byte_at_a_time(void **state) {
    (void)state;
    FOR_EACH_DIALECT(dialect) {
        struct api_call call = {.request.dialect = dialect, .reply = {REPLY_TEXT, NULL, 5}};
        struct event_reader reader = {dialect_client_api(dialect)};
        struct text wire = {0};
        play(reader.api, &call, &wire);
        for (size_t i = 0; i < wire.length; i++) {
            dialect->framing->feed(&reader, wire.data + i, 1);
        }
        assert_int_equal(reader.text_events, 5);
        assert_int_equal(event_reader_ending(&reader), RETRYLAB_COMPLETE);
        text_free(&reader.pending);
        text_free(&wire);
    }
}

/* Follows steps such as "choices.0.message". */
static const char *string_at(const cJSON *item, const char *path) {
    struct strings steps = {0};
    for (size_t length; (length = strcspn(path, ".")); path += length + (path[length] == '.')) {
        strings_add(&steps, "%.*s", (int)length, path);
        const char *step = steps.items[steps.count - 1];
        item = cJSON_IsArray(item) ? cJSON_GetArrayItem(item, *step - '0') : json_get(item, step);
    }
    strings_free(&steps);
    return cJSON_IsString(item) ? item->valuestring : "";
}

/* The places are those in the official SDKs' types. */
static void each_kind_of_reply_is_written_where_its_api_has_it(void **state) {
    (void)state;
    static const struct {
        const struct api *api;
        enum reply_kind kind;
        const char *path, *value;
    } places[] = {
        {&chat_api, REPLY_TEXT, "choices.0.message.content", "Let me."},
        {&chat_api, REPLY_TOOL_CALL, "choices.0.message.tool_calls.0.function.arguments",
         "{\"a\":\"bcd\"}"},
        {&chat_api, REPLY_TOOL_CALL, "choices.0.message.tool_calls.0.function.name", "look"},
        {&chat_api, REPLY_TOOL_CALL, "choices.0.finish_reason", "tool_calls"},
        {&chat_api, REPLY_REFUSAL, "choices.0.message.refusal", "Let me."},
        {&responses_api, REPLY_TEXT, "output.0.content.0.text", "Let me."},
        {&responses_api, REPLY_TOOL_CALL, "output.0.arguments", "{\"a\":\"bcd\"}"},
        {&responses_api, REPLY_TOOL_CALL, "output.0.type", "function_call"},
        {&responses_api, REPLY_REFUSAL, "output.0.content.0.refusal", "Let me."},
        {&messages_api, REPLY_TOOL_CALL, "content.0.input.a", "bcd"},
        {&messages_api, REPLY_TOOL_CALL, "content.0.name", "look"},
        {&messages_api, REPLY_TOOL_CALL, "stop_reason", "tool_use"},
        {&messages_api, REPLY_REFUSAL, "stop_reason", "refusal"},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct api_call call = call_of_kind(places[i].kind);
        struct text body = {0};
        call.api = places[i].api;
        api_write_reply(&call, &body);
        cJSON *reply = cJSON_Parse(body.data);
        assert_string_equal(string_at(reply, places[i].path), places[i].value);
        cJSON_Delete(reply);
        text_free(&body);
    }
}

static void streamed_arguments_join_up(void **state) {
    (void)state;
    static const struct {
        const struct api *api;
        const char *path, *joined;
    } pieces[] = {
        {&chat_api, "choices.0.delta.tool_calls.0.function.arguments", "{\"a\":\"bcd\"}"},
        {&responses_api, "delta", "{\"a\":\"bcd\"}"},
        {&messages_api, "delta.partial_json", "{\"a\":\"bcd\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        struct api_call call = call_of_kind(REPLY_TOOL_CALL);
        struct text wire = {0};
        struct text joined = {0};
        play(pieces[i].api, &call, &wire);
        for (const char *data = wire.data; (data = strstr(data, "data: {")); data++) {
            cJSON *event = cJSON_Parse(strchr(data, '{'));
            assert_non_null(event);
            text_add(&joined, string_at(event, pieces[i].path));
            cJSON_Delete(event);
        }
        assert_string_equal(joined.data, pieces[i].joined);
        text_free(&joined);
        text_free(&wire);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_part_is_missing),
        cmocka_unit_test(a_clients_path_leads_back_to_its_dialect),
        cmocka_unit_test(input_alone_is_charged_as_it_is),
        cmocka_unit_test(the_wire_says_what_the_table_says),
        cmocka_unit_test(a_stream_is_read_one_byte_at_a_time),
        cmocka_unit_test(each_kind_of_reply_is_written_where_its_api_has_it),
        cmocka_unit_test(streamed_arguments_join_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
