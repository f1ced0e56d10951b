/* What reports say. The text is plain: whoever shows it wraps and escapes it. */
#pragma once

#include "reports/content/document.h"
#include "reports/result/details.h"

/* Starts a document with its title (`title` and then `subject`), the run, and its description. */
void add_title(struct document *document, const struct result *result, const char *title,
               const char *subject);

/* That, with the usual warnings and the changes since a baseline. */
void add_opening(struct document *document, const struct result *result, const char *title,
                 const char *subject);

void add_reproduce(struct document *document, const struct result *result);

void add_changes(struct document *document, const struct result *result);
void add_assumptions(struct document *document, const struct result *result);

/* A strategy's label, by its place or by its name. An unknown name is its own label. */
const char *label_at(const struct document *document, size_t index);
const char *label_of(const struct document *document, const char *name);

/* The full names, if the labels had to be numbered. */
void add_full_names(struct document *document);

/* An item or a cell that names a strategy, in its colour. */
struct block *add_strategy_item(struct document *document, size_t index);
void add_strategy_cell(const struct document *document, struct table *table, bool is_class,
                       size_t index);

/* A sentence that lists `rules`, if there are any. */
void add_rules(struct document *document, const cJSON *rules);

/* A paragraph for each string of the list. */
void add_warnings(struct document *document, const cJSON *notes);

/* A block filled in from a template; none if that does not hold. */
struct block *add_said(struct document *document, enum block_kind kind, enum tone tone,
                       const char *template, const cJSON *json);

/* Words a finding of that kind, and lists it. Its figures are pairs of a key and a new value, up to
 * NULL. */
void add_finding(struct document *document, const char *kind, ...) __attribute__((sentinel));

/* Each adds the findings that apply: on a result that is doubtful as a whole; on its load; on the
 * rows; and on the `unknowns` of a result or of a sweep's point. */
void find_doubts(struct document *document, const struct result *result);
void find_overload(struct document *document, const struct result *result);
void find_in_rows(struct document *document, const struct result *result);
bool find_unknown(struct document *document, const cJSON *unknown, const cJSON *point,
                  struct result_rows rows, const char *winner);

/* Says at which `points`, or for which `rows`, an unknown breaks the rules, if `list` has any. */
void find_rules_lost(struct document *document, const cJSON *unknown, const char *what,
                     const cJSON *list);

/* Adds to the list of that name in `lost` each row whose rules an unknown breaks, by its point. */
void note_rules_lost(cJSON *lost, const char *name, const cJSON *unknown, const cJSON *point,
                     struct result_rows rows);

/* Whether a setting that the user did not give moves a figure by enough to give both. */
bool moves_much(double own, double other);

/* What did best, and how far that holds. */
void add_advice(struct document *document, const struct result *result);

/* The success and p99 of each of an arm's rows. */
void describe_arm(struct result_rows rows, const char *arm, const char *template, struct text *out);

/* Follows every sentence that calls something best, and adds nothing unless that is slow. */
void describe_slowness(double makespan_vs_oracle, struct text *out);

/* An item for each strategy that has settings. `idle` gets those that have no effect. */
void add_strategies(struct document *document, const cJSON *strategies, const cJSON *endpoints,
                    struct text *idle);

/* What was read from a log, and what had to be assumed. Adds nothing for NULL. */
void add_trace(struct document *document, const cJSON *trace);

/* The answer under the other bound, where a log cannot tell retries from new jobs. */
void add_if_retried(struct document *document, const struct result *result);

/* What was observed for one item of `expectations`. */
void describe_observation(const struct expectation *expectation, struct result_rows rows,
                          struct text *out);

/* With 95% confidence, what was never seen in n tries happens at a rate under 1 - 0.05^(1/n). */
struct figure figure_ruled_out(double tries);
