/* What was read from a log, and what had to be assumed. */
#include "common/memory.h"
#include "reports/content/content.h"

void add_trace(struct document *document, const cJSON *trace) {
    static const char *const NOTES[] = {
        "{retries=lost}The log does not tell retries from new jobs, so every row counts as a job.",
        "{retries=retried}The log does not tell retries from new jobs, so every failed row counts "
        "as retried later.",
        "{filled_rows?}Sizes were filled in, from a retry or a like request, for {filled_rows} "
        "row{filled_rows:s} without usage.",
        "{bucket_s?}The rows are sums over {bucket_s:seconds}, whose requests are spread evenly. "
        "Bursts within that time are unknown, and may need a higher limit.",
        "{unread_cells?}Cells that are no valid number or time, and count as empty: "
        "{unread_cells}.",
        "{unknown_statuses?}Rows with an unknown status, which count as served: "
        "{unknown_statuses}.",
    };
    if (!cJSON_IsObject(trace)) {
        return;
    }
    struct text *out = &document_add_item(document, "", "")->words;
    say(out,
        "Read [{path}|the log] ([{format}|unknown format]): [{rows} row{rows:s}][{skipped_rows?} "
        "({skipped_rows} left out as no requests)][, {jobs} job{jobs:s}]",
        trace);
    say(out,
        json_number(trace, "requests") > json_number(trace, "jobs") ? " in {requests} attempts"
                                                                    : "",
        trace);
    say(out,
        "[ over {span_s:seconds}].[{input_tokens!}{output_tokens!}{cached_tokens!}| Tokens: "
        "[{input_tokens?}{input_tokens} in]"
        "[{output_tokens?}[{input_tokens?}, ]{output_tokens} "
        "out][{cached_tokens?}[{input_tokens!}{output_tokens!}|, ]{cached_tokens} more read from "
        "cache].]"
        "[{failed?} In the log, {failed} failed, and {refused} of those by a rate limit or quota.]",
        trace);
    out = &document_add_item(document, "", "")->words;
    say(out, "Columns: [{columns.time}|time] ([{unit~date}in {unit}|as a date])", trace);
    const cJSON *column;
    cJSON_ArrayForEach (column, json_get(trace, "columns")) {
        if (cJSON_IsString(column) && column != json_at(trace, "columns.time")) {
            text_printf(out, ", %s", column->valuestring);
        }
    }
    say(out,
        ".[ {unitless_column} is not used, since its name gives no unit such as _ms or _s.][ "
        "{unread_column} is not a known name, so its tokens are not counted.]",
        trace);
    for (size_t i = 0; i < COUNT_OF(NOTES); i++) {
        add_said(document, BLOCK_ITEM, TONE_PLAIN, NOTES[i], trace);
    }
}

void add_if_retried(struct document *document, const struct result *result) {
    const cJSON *bound = json_get(result->json, "if_retried");
    const cJSON *items = array_at(bound, result->searched_key ? "answers" : "strategies");
    if (!items) {
        return;
    }
    document_add(document, BLOCK_HEADING, "If the failed rows were retried");
    add_said(document, BLOCK_PARAGRAPH, TONE_PLAIN,
             "The log does not tell retries from new jobs, so the rest of this report takes every "
             "row for a job. Choose with --set "
             "workload.trace.failures=lost or =retried. If every failed row was retried later, "
             "that leaves {jobs} job{jobs:s}:",
             bound);
    size_t index = 0;
    for (const cJSON *item = items->child; item && index < result->names.count; item = item->next) {
        say_within(&add_strategy_item(document, index++)->words,
                   result->searched_key ? "{unbounded?}no bound.|{find} {value}[, or {safe_value} "
                                          "under any window].|no answer."
                                        : "{success_rate:percent} succeed[, with a p99 latency of "
                                          "{latency_s.p99:seconds}].",
                   item, result->json);
    }
}
