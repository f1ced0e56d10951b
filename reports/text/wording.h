/* Sentences from templates, filled in from JSON.
 *
 *   {key}          its value, in full; the key may have dots, and a list is joined with commas
 *   {key:percent}  in that form: count, percent, points, seconds, ratio, rate or money
 *   {key:-count}   the same, but "-" if it is missing; {key:text} is missing unless it is a string
 *   {key:s}        an s unless it is 1; {key:or} joins a list with "or"; {key:bytes} is its length
 *   {key?} {key!}  nothing, but it must be on, or off: null, false, 0 and what is empty are off
 *   {key=text}     nothing, but it must read so; {key~text} must not
 *   {key>0}        nothing, but it must be a greater number
 *   [one|other]    the first in which nothing is missing and every test holds, or else nothing
 *
 * A whole template is as if in brackets. */
#pragma once

#include "reports/text/figures.h"

/* Returns whether it held. A key that `json` lacks is sought in `outer`. */
bool say_within(struct text *out, const char *template, const cJSON *json, const cJSON *outer);

static inline bool say(struct text *out, const char *template, const cJSON *json) {
    return say_within(out, template, json, NULL);
}

/* A value in the form of that figure. */
struct figure figure_of(enum figure_id id, double value);

/* "1,500", "sliding", or JSON on one line. */
void describe_value(const cJSON *value, struct text *out);

/* "1, 2 and 3", with `last_joint` as " and ". A long list ends in how many more there are. */
void describe_list(const cJSON *list, const char *last_joint, struct text *out);

/* The values of a sweep's point: "server.rpm=600, server.window=fixed". */
void describe_point(const cJSON *values, struct text *out);
