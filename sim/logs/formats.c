#include "sim/logs/columns.h"

#include <string.h>

#define SETTING(member) offsetof(struct trace_config, member)

const struct trace_role_names trace_roles[TRACE_ROLE_COUNT] = {
    [TRACE_TIME] = {"time",
                    "time|timestamp|ts|t|datetime|date|created|created_at|create_time|start_time|"
                    "started_at|arrival|arrival_time|arrived_at|request_time|event_time|"
                    "time_generated|epoch|unix_time|unix_timestamp",
                    true, SETTING(time_column)},
    [TRACE_INPUT] = {"input",
                     "input_tokens|prompt_tokens|context_tokens|request_tokens|input_length|"
                     "input_len|prompt_length|prompt_len|tokens_in|tokens_input|tokens_prompt|"
                     "input_token_count|prompt_token_count|num_prefill_tokens",
                     true, SETTING(input_column)},
    [TRACE_OUTPUT] = {"output",
                      "output_tokens|completion_tokens|generated_tokens|response_tokens|"
                      "output_length|output_len|completion_length|completion_len|tokens_out|"
                      "tokens_output|tokens_completion|output_token_count|candidates_token_count|"
                      "num_decode_tokens",
                      true, SETTING(output_column)},
    [TRACE_COUNT] = {"count",
                     "num_model_requests|num_requests|n_requests|request_count|requests|"
                     "total_requests|api_requests|invocations|calls|count",
                     false, SETTING(count_column)},
    [TRACE_END] = {"end", "end_time|ended_at|finished_at|completed_at"},
    [TRACE_DURATION] = {"duration", "duration|latency|elapsed|response_time", false,
                        SETTING(duration_column)},
    [TRACE_STATUS] = {"status",
                      "status_code|http_status|http_status_code|response_code|response_status|"
                      "response_status_code|http_response_status_code|error_status_code|status|"
                      "outcome|success",
                      false, SETTING(status_column)},
    [TRACE_ERROR_TYPE] = {"error_type", "error_type|error_class|exception_type|error_status"},
    [TRACE_ERROR_CODE] = {"error_code", "error_code|response_error_code"},
    [TRACE_ERROR] = {"error", "error_message|response_error_message|exception_message|error|"
                              "exception|err"},
    [TRACE_REFUSED_BY] = {"refused_by", "refused_by"},
    [TRACE_ID] = {"id",
                  "job_id|job|call_id|idempotency_key|client_request_id|correlation_id|"
                  "request_id|x_request_id|req_id|trace_id|id",
                  false, SETTING(id_column)},
    [TRACE_ATTEMPT] = {"attempt",
                       "attempt|attempt_number|attempt_no|retry|retry_count|retry_attempt|"
                       "retry_number|try",
                       false, SETTING(attempt_column)},
    [TRACE_SDK_RETRY] = {"sdk_retry", "x_stainless_retry_count|sdk_retry|resend_count", true},
    [TRACE_MODEL] = {"model", "model|model_id|model_name|model_version|deployment", true},
    [TRACE_KEY] = {"key", "api_key|api_key_id|api_key_hash|key_id"},
    [TRACE_CACHED] = {"cached",
                      "cached_tokens|input_cached_tokens|cached_input_tokens|"
                      "cached_content_token_count",
                      true},
    [TRACE_CACHE_READ] = {"cache_read",
                          "cache_read_input_tokens|cache_read_input_token_count|cache_read_tokens",
                          true},
    [TRACE_CACHE_WRITE] = {"cache_write",
                           "cache_creation_input_tokens|cache_write_input_tokens|"
                           "cache_write_input_token_count|cache_creation_tokens|cache_write_tokens",
                           true},
    [TRACE_THOUGHTS] = {"thoughts", "thoughts_token_count", true},
    [TRACE_MAX_TOKENS] = {"max_tokens", "max_tokens|max_completion_tokens|max_output_tokens", true},
    [TRACE_HINT] = {"hint", "retry_after|hint", true},
    [TRACE_LIMIT_REQUESTS] = {"limit_requests",
                              "x_ratelimit_limit_requests|anthropic_ratelimit_requests_limit|"
                              "limit_requests",
                              true},
    [TRACE_LIMIT_TOKENS] = {"limit_tokens",
                            "x_ratelimit_limit_tokens|anthropic_ratelimit_tokens_limit|"
                            "limit_tokens",
                            true},
    [TRACE_REMAINING_REQUESTS] = {"remaining_requests",
                                  "x_ratelimit_remaining_requests|"
                                  "anthropic_ratelimit_requests_remaining|remaining_requests",
                                  true},
    [TRACE_REMAINING_TOKENS] = {"remaining_tokens",
                                "x_ratelimit_remaining_tokens|"
                                "anthropic_ratelimit_tokens_remaining|remaining_tokens",
                                true},
    [TRACE_CHARGE] = {"charge", ""},
    [TRACE_DELIVERED] = {"delivered", ""},
    [TRACE_ABANDONED] = {"abandoned", ""},
    [TRACE_EARLY] = {"early", ""},
    [TRACE_KIND] = {"kind", "event|event_type|event_name"},
    [TRACE_METHOD] = {"method", "method|http_method|request_method"},
    [TRACE_PATH] = {"path", "path|request_uri|uri"},
};

const struct trace_format trace_formats[] = {
    {"retrylab journal",
     {"time_s", "abandoned"},
     {[TRACE_TIME] = "time_s",
      [TRACE_ID] = "call",
      [TRACE_KEY] = "key",
      [TRACE_ERROR] = "cause",
      [TRACE_CHARGE] = "charge",
      [TRACE_DELIVERED] = "delivered",
      [TRACE_ABANDONED] = "abandoned",
      [TRACE_EARLY] = "early"},
     .is_journal = true},
    {"Envoy access log",
     {"response_flags|upstream_host", "response_code"},
     {[TRACE_TIME] = "start_time"},
     .duration_unit = "ms"},
    {"nginx access log",
     {"time_local|time_iso8601|msec", "status"},
     {[TRACE_TIME] = "msec|time_iso8601|time_local", [TRACE_DURATION] = "request_time"},
     .time_unit = "s",
     .duration_unit = "s",
     .stamps_end = true},
    {"OpenTelemetry spans",
     {"gen_ai.request.model|gen_ai.operation.name|gen_ai.usage.input_tokens"},
     {[TRACE_TIME] = "start_time_unix_nano|start_time|timestamp|time",
      [TRACE_END] = "end_time_unix_nano|end_time",
      [TRACE_INPUT] = "gen_ai.usage.input_tokens|gen_ai.usage.prompt_tokens",
      [TRACE_OUTPUT] = "gen_ai.usage.output_tokens|gen_ai.usage.completion_tokens",
      [TRACE_CACHED] = "gen_ai.usage.cache_read.input_tokens",
      [TRACE_STATUS] =
          "http.response.status_code|status.status_code|status.code|status_code|status",
      [TRACE_ERROR_TYPE] = "error.type",
      [TRACE_ERROR] = "status.message|status.description|error.message",
      [TRACE_ID] = "",
      [TRACE_MODEL] = "gen_ai.request.model|gen_ai.response.model",
      [TRACE_KIND] = "gen_ai.operation.name"},
     .needs_model = true,
     .other_kinds = "invoke_agent|create_agent|execute_tool|invoke_workflow|retrieval",
     .fine_statuses = "0",
     .logs_failures = true,
     .input_has_cache = true},
    {"Langfuse observations",
     {"usage_details.input|usage_details.total|usage.input|usage_details", "type"},
     {[TRACE_TIME] = "start_time",
      [TRACE_INPUT] = "usage_details.input|usage.input|input_usage|prompt_tokens",
      [TRACE_OUTPUT] = "usage_details.output|usage.output|output_usage|completion_tokens",
      [TRACE_CACHED] = "",
      [TRACE_CACHE_READ] = ("usage_details.input_cached_tokens|usage_details.input_cache_read|"
                            "usage_details.cache_read_input_tokens"),
      [TRACE_CACHE_WRITE] = ("usage_details.input_cache_creation|"
                             "usage_details.cache_creation_input_tokens"),
      [TRACE_THOUGHTS] = "usage_details.output_reasoning_tokens",
      [TRACE_DURATION] = "",
      [TRACE_STATUS] = "level",
      [TRACE_ERROR] = "status_message",
      [TRACE_ID] = "",
      [TRACE_KIND] = "type"},
     .only_kinds = "generation|embedding",
     .fine_statuses = "default|debug|warning",
     .logs_failures = true},
    {"LiteLLM log",
     {"call_type|spend", "start_time"},
     {[TRACE_TIME] = "start_time",
      [TRACE_ERROR_TYPE] = "error_information.error_class",
      [TRACE_ERROR_CODE] = "error_information.error_code",
      [TRACE_ERROR] = "error_information.error_message|error_str",
      [TRACE_KEY] = "metadata.user_api_key_hash|api_key",
      [TRACE_KIND] = "cache_hit"},
     .duration_unit = "s",
     .other_kinds = "true",
     .input_has_cache = true},
    {"Bedrock invocation log",
     {"schema_type", "model_id"},
     {[TRACE_DURATION] = "metrics.latency_ms", [TRACE_KEY] = "identity.arn"},
     .logs_failures = true},
    {"agent transcript",
     {"message.usage.output_tokens", "uuid"},
     {[TRACE_TIME] = "timestamp", [TRACE_ID] = "message.id|request_id", [TRACE_KIND] = "type"},
     .only_kinds = "assistant",
     .spans_lines = true},
    {"Gemini usage", {"usage_metadata.prompt_token_count"}},
    {"OpenAI usage export", {"num_model_requests"}},
    {"Anthropic usage export",
     {"usage_input_tokens_no_cache|uncached_input_tokens"},
     .refusal = TRACE_NO_COUNT "; use a log with one row a request"},
    {"metrics",
     {"metric|metric_name|__name__", "value|sum|total|average"},
     .refusal = "a list of metrics, whose rows are no requests; give each period one row, with "
                "columns such as timestamp,requests,input_tokens,output_tokens"},
    {"Anthropic usage", {"usage.cache_creation_input_tokens", "usage.input_tokens"}},
    {"Qwen-Bailian trace", {"parent_chat_id", "input_length"}, .time_unit = "s"},
    {"Mooncake trace", {"hash_ids", "input_length"}, .counts_whole_ms = true},
    {"Mooncake trace",
     {"timestamp", "input_length"},
     .counts_whole_ms = true,
     .starts_at_zero = true},
    {0},
};

int trace_place_in(const char *list, const char *word) {
    size_t wanted = strlen(word);
    for (int place = 0; list && *list; place++) {
        size_t length = strcspn(list, "|");
        if (length == wanted && strncasecmp(list, word, length) == 0) {
            return place;
        }
        list += length + (list[length] == '|');
    }
    return -1;
}

bool trace_holds_any(const char *text, const char *list) {
    while (*list) {
        char word[64];
        size_t length = strcspn(list, "|");
        *stpncpy(word, list, length < sizeof word ? length : sizeof word - 1) = '\0';
        if (strcasestr(text, word)) {
            return true;
        }
        list += length + (list[length] == '|');
    }
    return false;
}
