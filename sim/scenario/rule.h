/* An expectation: [STRATEGY:]FIELD OP NUMBER. It must hold in every run; a null figure fails it. */
#pragma once

#include "common/error.h"
#include "sim/scenario/figures.h"

struct rule {
    const char *text;
    size_t strategy_length; /* how much of the text is a name; 0 for every strategy */
    bool may_name_class;
    enum figure_id figure;
    bool allows_less;
    bool allows_equal;
    bool allows_more;
    double bound;
};

/* `text` must outlive the rule. */
bool rule_parse(const char *text, struct rule *rule, struct error *error);

/* A row of mixed traffic can be named "CLASS / STRATEGY"; either name alone covers it too. */
#define CLASS_SEPARATOR " / "
bool rule_covers(const struct rule *rule, const char *row);

/* Whether its figure is one that a real program has, and a simulated strategy does not. */
bool rule_is_about_program(const struct rule *rule);

/* Refuses such a rule unless it covers one of `programs`, a list of commands that ends in NULL. */
bool rules_check_programs(const struct rule *rules, size_t count, const char *const *programs,
                          struct error *error);
