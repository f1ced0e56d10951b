#include "mockserver/control/stats.h"

#include "common/memory.h"

#define COUNTER(member, help)                                                                      \
    { #member, "counter", help, offsetof(struct stats, member) }
#define GAUGE(member, help)                                                                        \
    { #member, "gauge", help, offsetof(struct stats, member) }

static const struct served_measure {
    const char *name;
    const char *type;
    const char *help;
    size_t offset;
} measures[] = {
    COUNTER(requests, "Requests received."),
    COUNTER(hinted, "Replies that carried a hint."),
    COUNTER(early, "Requests that came back before their hint was over."),
    COUNTER(abandoned, "Requests whose client left before the reply ended."),
    COUNTER(input_tokens, "Input tokens served."),
    COUNTER(output_tokens, "Output tokens served."),
    GAUGE(in_flight, "Requests not yet answered in full."),
    GAUGE(peak_in_flight, "The most requests in flight at once."),
    COUNTER(waited_ms, "Time that finished requests spent in the queue."),
    GAUGE(waiting, "Requests in the queue, whether or not their clients have left."),
    GAUGE(peak_waiting, "The most requests in the queue at once."),
    GAUGE(scripted, "Scripted replies that are still to be given."),
    GAUGE(keys, "API keys seen."),
};

static long long value_of(const struct stats *stats, const struct served_measure *measure) {
    return *(const int64_t *)((const char *)stats + measure->offset);
}

/* Each cause that a server can give, with "invalid" in the place of the one that it cannot. */
static const char *name_of(enum cause cause) {
    return cause == CAUSE_NOT_SENT ? "invalid" : cause_names[cause];
}

void stats_write_json(const struct stats *stats, struct text *out) {
    text_add(out, "{");
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        text_printf(out, "\"%s\":%lld,", measures[i].name, value_of(stats, &measures[i]));
    }
    text_add(out, "\"replies\":{");
    const char *comma = "";
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (stats->causes[cause]) {
            text_printf(out, "%s\"%s\":%lld", comma, name_of(cause),
                        (long long)stats->causes[cause]);
            comma = ",";
        }
    }
    text_add(out, "}}\n");
}

void stats_write_metrics(const struct stats *stats, struct text *out) {
    for (const struct served_measure *each = measures; each < measures + COUNT_OF(measures);
         each++) {
        const char *total = strcmp(each->type, "counter") == 0 ? "_total" : "";
        text_printf(out, "# HELP retrylab_%s%s %s\n", each->name, total, each->help);
        text_printf(out, "# TYPE retrylab_%s%s %s\n", each->name, total, each->type);
        text_printf(out, "retrylab_%s%s %lld\n", each->name, total, value_of(stats, each));
    }
    text_add(out, "# HELP retrylab_replies_total Replies by cause.\n"
                  "# TYPE retrylab_replies_total counter\n");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        text_printf(out, "retrylab_replies_total{cause=\"%s\"} %lld\n", name_of(cause),
                    (long long)stats->causes[cause]);
    }
}

void stats_write_summary(const struct stats *stats, struct text *out) {
    text_printf(out, "Requests: %lld, at most %lld at once. API keys: %lld.\n",
                (long long)stats->requests, (long long)stats->peak_in_flight,
                (long long)stats->keys);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (stats->causes[cause]) {
            text_printf(out, "  %-14s %9lld\n", name_of(cause), (long long)stats->causes[cause]);
        }
    }
    if (stats->hinted) {
        text_printf(out, "Hints given: %lld. Calls that came back before theirs was over: %lld.\n",
                    (long long)stats->hinted, (long long)stats->early);
    }
    if (stats->peak_waiting) {
        text_printf(out, "In the queue: at most %lld at once, for %.3f s a request on average.\n",
                    (long long)stats->peak_waiting,
                    (double)stats->waited_ms / 1e3 / (double)stats->requests);
    }
    if (stats->abandoned) {
        text_printf(out, "Left before the reply ended: %lld.\n", (long long)stats->abandoned);
    }
}
