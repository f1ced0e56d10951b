#pragma once

#include "reports/content/content.h"
#include "reports/result/explain.h"

void add_explain(struct document *document, const struct result *result);

/* Its sections. */
void add_limiter(struct document *document, const struct explained_log *log);
void add_best_cure(struct document *document, const struct explained_log *log);
void add_cures(struct document *document, const struct explained_log *log);
