/* The report of `explain`: its answer, and what the log itself shows. */
#include "reports/content/explain.h"

static void add_answer(struct document *document, const struct explained_log *log) {
    document_add(document, BLOCK_HEADING, "Answer");
    FOR_EACH (cause, log->causes) {
        document_add_paragraph(document, TONE_PLAIN, cause->sentence);
    }
    add_best_cure(document, log);
    FOR_EACH (note, log->notes) {
        document_add_paragraph(document, TONE_WARNING, *note);
    }
}

static void add_happened(struct document *document, const struct happened *happened) {
    double attempts = happened->attempts;
    document_add(document, BLOCK_HEADING, "What happened");
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    if (!happened->knows_outcomes) {
        text_printf(out, "The log has %s request%s in %s, without their outcomes.",
                    figure_count(attempts).text, plural(attempts),
                    figure_seconds(happened->span_s).text);
        return;
    }
    text_printf(out, "Of %s request%s in %s, %s", figure_count(attempts).text, plural(attempts),
                figure_seconds(happened->span_s).text,
                happened->refused == 0 ? "none was refused" : figure_count(happened->refused).text);
    if (happened->refused != 0) {
        text_printf(out, " (%s) %s refused", figure_percent(happened->refused / attempts).text,
                    happened->refused == 1 ? "was" : "were");
    }
    if (happened->failed > 0) {
        text_printf(out, " and %s failed in other ways", figure_count(happened->failed).text);
    }
    text_add(out, ".");
    if (happened->knows_retries) {
        text_printf(out, " They were %s job%s and %s %s", figure_count(happened->jobs).text,
                    plural(happened->jobs), figure_count(happened->retries).text,
                    happened->retries == 1 ? "retry" : "retries");
        if (happened->retries > 0) {
            text_printf(out, ", so the client's own retries were %s of the requests",
                        figure_percent(happened->retries / attempts).text);
        }
        if (happened->lost_jobs == 0) {
            text_add(out, ". No job was lost.");
        } else {
            text_printf(out, ". The client lost %s job%s (%s).",
                        figure_count(happened->lost_jobs).text, plural(happened->lost_jobs),
                        figure_percent(happened->lost_jobs / happened->jobs).text);
        }
    } else if (happened->lost_jobs > 0) {
        text_printf(out,
                    " The log does not tell a retry from a new job. If every row is a job, it lost "
                    "%s (%s). If every failed row was retried later, it may have lost none.",
                    figure_count(happened->lost_jobs).text,
                    figure_percent(happened->lost_jobs / happened->jobs).text);
    }
}

static void add_what_was_read(struct document *document, const struct result *result) {
    if (result->trace) {
        document_add(document, BLOCK_HEADING, "What was read");
        add_trace(document, result->trace);
    }
}

void add_explain(struct document *document, const struct result *result) {
    const struct explained_log *log = result->details;
    add_opening(document, result, "What the log shows", "");
    document->part = PART_ANSWER;
    add_answer(document, log);
    document->part = PART_RULES;
    add_happened(document, &log->happened);
    document->part = PART_FIGURES;
    add_limiter(document, log);
    add_cures(document, log);
    document->part = PART_ASSUMPTIONS;
    add_what_was_read(document, result);
}
