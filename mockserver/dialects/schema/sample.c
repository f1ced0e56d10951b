#include "mockserver/dialects/schema/sample.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/units.h"
#include "mockserver/dialects/schema/pattern.h"
#include "mockserver/dialects/schema/validate.h"
#include "mockserver/dialects/tokens.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_STEPS = 5000000, /* some tens of milliseconds */
    STEPS_A_VALUE = 20,
    MOST_RULES = 32,
    TRIES = 24,
    FULL_DEPTH = 5,
    FULL_VALUES = 100,
    LONGEST_MEMBER_SHOWN = 100,
};

/* The schemas that one value must meet. */
struct rules {
    const cJSON *items[MOST_RULES];
    size_t count;
};

struct sampler {
    struct validator validator;
    const char *url;
    uint64_t random;
    int64_t values; /* made so far */
    int depth;      /* 0 for the whole value */
    int deepest;    /* that a value may lie */
    bool lean;
    bool too_deep;
    const char *member; /* the name of the innermost one that failed */
};

/* One try at a value. */
struct draft {
    struct sampler *sampler;
    struct validator *validator;
    struct rules rules;
    uint64_t turn;    /* counts tries from a random start; choices are its digits */
    uint64_t choices; /* the number of ways in which they could have gone */
    int64_t tried;    /* before this one */
    bool is_hopeless; /* with these choices */
};

static cJSON *make(struct sampler *sampler, const struct rules *rules);

static uint64_t draw(struct draft *draft, uint64_t count) {
    return retrylab_random(&draft->sampler->random) % count;
}

/* Successive tries go through the options in turn. */
static int choose(struct draft *draft, int count) {
    uint64_t choice = draft->turn / draft->choices % (uint64_t)count;
    draft->choices = (uint64_t)smaller((int64_t)draft->choices * count, INT32_MAX);
    return (int)choice;
}

static const cJSON *choose_item(struct draft *draft, const cJSON *list) {
    int count = cJSON_GetArraySize(list);
    draft->validator->steps -= count;
    return count ? cJSON_GetArrayItem(list, choose(draft, count)) : NULL;
}

/* A number that comes first is taken first: pydantic's Decimal is a number or any string. */
static const cJSON *choose_branch(struct draft *draft, const cJSON *branches) {
    const cJSON *chosen = choose_item(draft, branches);
    unsigned number = 1U << TYPE_INTEGER | 1U << TYPE_FRACTION;
    return chosen && !draft->tried && schema_types(draft->validator, branches->child) == number
               ? branches->child
               : chosen;
}

static bool add_rule(struct rules *rules, const cJSON *schema) {
    if (schema && rules->count < MOST_RULES) {
        rules->items[rules->count++] = schema;
        return true;
    }
    return !schema;
}

/* Adds what the rules refer to, and one branch of each choice. */
static bool expand_rules(struct draft *draft) {
    struct validator *validator = draft->validator;
    struct rules *rules = &draft->rules;
    bool fits = true;
    for (size_t i = 0; fits && i < rules->count; i++) {
        const cJSON *schema = rules->items[i];
        const cJSON *reference = schema_get(validator, schema, "$ref");
        const cJSON *target = reference ? schema_resolve(validator, reference) : NULL;
        if (reference && !target) {
            return false;
        }
        fits = add_rule(rules, target) &&
               add_rule(rules, choose_branch(draft, schema_get(validator, schema, "anyOf"))) &&
               add_rule(rules, choose_branch(draft, schema_get(validator, schema, "any_of"))) &&
               add_rule(rules, choose_item(draft, schema_get(validator, schema, "oneOf")));
        const cJSON *all = schema_get(validator, schema, "allOf");
        for (const cJSON *each = all ? all->child : NULL; each && fits; each = each->next) {
            fits = add_rule(rules, each);
        }
    }
    return fits || schema_fails(validator, "over 32 schemas for one value, or a $ref to itself");
}

static const cJSON *find(struct draft *draft, const char *key) {
    const cJSON *found = NULL;
    for (size_t i = 0; !found && i < draft->rules.count; i++) {
        found = schema_get(draft->validator, draft->rules.items[i], key);
    }
    return found;
}

/* Google's SDK spells bounds in snake case. Anthropic's SDKs and LiteLLM move them into the
 * description, and then hold the reply to them. Those are only hints, for the first tries. */
static double hinted_bound(struct draft *draft, const cJSON *schema, const char *key,
                           double otherwise) {
    static const struct spelling {
        const char *key, *snake, *phrase;
    } spellings[] = {
        {"minimum", "minimum", "minimum value"},
        {"maximum", "maximum", "maximum value"},
        {"exclusiveMinimum", "exclusive_minimum", "exclusive minimum value"},
        {"exclusiveMaximum", "exclusive_maximum", "exclusive maximum value"},
        {"minLength", "min_length", "minimum length"},
        {"maxLength", "max_length", "maximum length"},
        {"minItems", "min_items", "minimum number of items"},
        {"maxItems", "max_items", "maximum number of items"},
    };
    const char *text = cJSON_GetStringValue(schema_get(draft->validator, schema, "description"));
    draft->validator->steps -= text ? (int64_t)strlen(text) / 16 : 0;
    const struct spelling *spelling = FIND_IN_TABLE(spellings, key);
    if (!spelling) {
        return otherwise;
    }
    const char *const words[] = {key, spelling->phrase};
    for (size_t j = 0; text && draft->tried < 2 && j < COUNT_OF(words); j++) {
        const char *found = strstr(text, words[j]);
        const char *rest = found ? found + strlen(words[j]) : "";
        char *end = NULL;
        double number = starts_with(rest, ": ") ? strtod(rest + 1, &end) : NAN;
        if (end && end > rest + 1) {
            otherwise = number;
        }
    }
    return schema_number(draft->validator, schema, spelling->snake, otherwise);
}

/* The tightest of the rules' values, where `tighter` is fmin or fmax. */
static double bound(struct draft *draft, const char *key, double (*tighter)(double, double),
                    double loosest) {
    for (size_t i = 0; i < draft->rules.count; i++) {
        const cJSON *schema = draft->rules.items[i];
        double hinted = hinted_bound(draft, schema, key, loosest);
        loosest = tighter(loosest, schema_number(draft->validator, schema, key, hinted));
    }
    return loosest;
}

/* The size nearest to `wanted`. One past the limit uses up the steps. */
static int64_t fit_size(struct draft *draft, const char *least, const char *most, int64_t wanted) {
    double size =
        ceil(bound(draft, least, fmax, fmax(0, bound(draft, most, fmin, (double)wanted))));
    if (size > MOST_SAMPLE_BYTES) {
        draft->validator->steps = 0;
        return 0;
    }
    return (int64_t)size;
}

static cJSON *make_number(struct draft *draft, bool whole) {
    double low = bound(draft, "exclusiveMinimum", fmax, bound(draft, "minimum", fmax, -INFINITY));
    double high = bound(draft, "exclusiveMaximum", fmin, bound(draft, "maximum", fmin, INFINITY));
    double step = bound(draft, "multipleOf", fmax, 0);
    if (step <= 0) { /* halves are exact in binary */
        step = whole ? 1 : fmin(0.5, exp2(floor(log2(high - low)) - 2));
    }
    /* Small and positive if it may be. Later tries range wider, for items that must differ. */
    double reach = 9 * (double)(1 + draft->tried) + floor((double)draft->sampler->values / 10);
    double first = ceil(low / step);
    double last = floor(high / step);
    first = fmax(first, last >= 2 && draft->tried < TRIES / 2 ? 1 : fmin(last, reach) - 2 * reach);
    last = fmin(last, first + 2 * reach);
    double times = first + floor(retrylab_uniform(&draft->sampler->random) * (last - first + 1));
    char digits[32]; /* as cJSON will print it */
    snprintf(digits, sizeof digits, "%.15g", low == high ? low : times * step + 0.0);
    double number = strtod(digits, NULL);
    return cJSON_CreateNumber(isfinite(number) ? number : 0);
}

/* For a prefix, an infix and a suffix that are each a pattern: a match of each, in that order. */
static void add_matches(struct draft *draft, int64_t length, struct text *out) {
    for (int place = -1; place <= 1; place++) {
        for (size_t i = 0; i < draft->rules.count; i++) {
            const cJSON *item = schema_get(draft->validator, draft->rules.items[i], "pattern");
            const char *source = cJSON_GetStringValue(item);
            if (source && ends_with(source, "$") - starts_with(source, "^") == place) {
                pattern_sample(source, length - (int64_t)out->length, &draft->sampler->random,
                               &draft->validator->steps, out);
            }
        }
    }
}

/* A format's sample comes first, since zod sends a looser pattern beside each format. */
static cJSON *make_string(struct draft *draft) {
    const char *format = pattern_of_format(cJSON_GetStringValue(find(draft, "format")));
    const char *source = cJSON_GetStringValue(find(draft, "pattern"));
    format = !format && source && strstr(source, "http") ? URL_PATTERN : format;
    const char *scheme = source && strstr(source, "https:") ? "https" : "http";
    source = format && (!source || draft->tried < 2) ? format : source;
    int64_t wanted = draft->tried % 3 == 2 ? 0 : 4 + (int64_t)draw(draft, 5 + draft->tried);
    int64_t length = fit_size(draft, "minLength", "maxLength", wanted);
    struct text text = {0};
    if (format && source == format && strcmp(format, URL_PATTERN) == 0) {
        text_printf(&text, "%s%s", scheme, draft->sampler->url + strlen("http"));
    }
    if (source != format && draft->tried % 2) {
        add_matches(draft, length, &text);
    } else if (source) {
        pattern_sample(source, length, &draft->sampler->random, &draft->validator->steps, &text);
    }
    /* Syllables make a word, or pad a match that is too short. */
    length = source ? fit_size(draft, "minLength", "maxLength", 0) : length;
    for (int64_t i = characters_in_text(text_string(&text)); i < length; i++) {
        const char *letters = i % 2 ? "aeiou" : "bdfgklmnprstvz";
        text_add_bytes(&text, letters + draw(draft, strlen(letters)), 1);
    }
    draft->validator->steps -= (int64_t)text.length;
    return json_take_text(&text);
}

static cJSON *make_item(struct draft *draft, const cJSON *array, int64_t index) {
    struct rules rules = {0};
    for (size_t i = 0; i < draft->rules.count; i++) {
        add_rule(&rules, schema_of_item(draft->validator, draft->rules.items[i], index));
    }
    if ((double)index < bound(draft, "minContains", fmax, 1)) {
        add_rule(&rules, find(draft, "contains"));
    }
    bool unique = cJSON_IsTrue(find(draft, "uniqueItems"));
    for (int64_t i = 0; i < TRIES * (1 + index); i++) {
        cJSON *item = make(draft->sampler, &rules);
        if (!item || !unique || !schema_lists(draft->validator, array, NULL, item)) {
            return item;
        }
        cJSON_Delete(item);
    }
    schema_fails(draft->validator, "uniqueItems");
    return NULL;
}

static cJSON *make_array(struct draft *draft) {
    const cJSON *tuple = find(draft, "prefixItems");
    tuple = tuple ? tuple : find(draft, "items");
    int64_t needed = find(draft, "contains") ? fit_size(draft, "minContains", "maxContains", 1) : 0;
    int64_t wanted = cJSON_IsArray(tuple)                    ? cJSON_GetArraySize(tuple)
                     : draft->sampler->lean && !draft->tried ? 0
                                                             : 1 + (int64_t)draw(draft, 2);
    draft->validator->steps -= wanted;
    int64_t least = fit_size(draft, "minItems", "maxItems", needed);
    int64_t count = fit_size(draft, "minItems", "maxItems", larger(needed, wanted));
    cJSON *array = cJSON_CreateArray();
    for (int64_t index = 0; index < count; index++) {
        if (!cJSON_AddItemToArray(array, make_item(draft, array, index))) {
            draft->is_hopeless = index < least;
            break;
        }
    }
    return array;
}

static bool add_member(struct draft *draft, cJSON *object, const char *name) {
    if (!name || schema_get(draft->validator, object, name)) {
        return true;
    }
    struct rules rules = {0};
    for (size_t i = 0; i < draft->rules.count; i++) {
        add_rule(&rules, schema_of_member(draft->validator, draft->rules.items[i], name));
    }
    draft->validator->steps -= (int64_t)strlen(name);
    return cJSON_AddItemToObject(object, name, make(draft->sampler, &rules));
}

static bool is_required(struct draft *draft, const cJSON *schema, const cJSON *property) {
    const cJSON *names = schema_get(draft->validator, schema, "required");
    cJSON name = {.type = cJSON_String, .valuestring = property->string};
    return names && schema_lists(draft->validator, names, NULL, &name);
}

/* Members come in the schema's order, as a model's do. */
static void add_named_members(struct draft *draft, const cJSON *schema, cJSON *object) {
    struct sampler *sampler = draft->sampler;
    const cJSON *properties = schema_get(draft->validator, schema, "properties");
    const cJSON *names = schema_get(draft->validator, schema, "required");
    const char *failed = NULL;
    for (const cJSON *each = cJSON_IsObject(properties) ? properties->child : NULL;
         each && !failed && draft->validator->steps > 0; each = each->next) {
        if (is_required(draft, schema, each)) {
            failed = add_member(draft, object, each->string) ? NULL : each->string;
        } else if (draft->tried ? draw(draft, 2) : !sampler->lean) {
            add_member(draft, object, each->string);
            sampler->member = NULL;
        }
    }
    for (const cJSON *name = names ? names->child : NULL;
         name && !failed && --draft->validator->steps > 0; name = name->next) {
        failed = add_member(draft, object, name->valuestring) ? NULL : name->valuestring;
    }
    sampler->member = sampler->member ? sampler->member : failed;
    draft->is_hopeless = failed;
}

static cJSON *make_object(struct draft *draft) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < draft->rules.count && !draft->is_hopeless; i++) {
        add_named_members(draft, draft->rules.items[i], object);
    }
    /* A map has names of our own. */
    bool is_map = !object->child && cJSON_IsObject(find(draft, "additionalProperties"));
    int64_t count = fit_size(draft, "minProperties", "maxProperties",
                             is_map && !draft->sampler->lean && !draft->tried);
    struct rules names = {0};
    add_rule(&names, find(draft, "propertyNames"));
    for (int64_t i = cJSON_GetArraySize(object);
         i < count && !draft->is_hopeless && draft->validator->steps > 0; i++) {
        cJSON *name = make(draft->sampler, &names);
        add_member(draft, object, cJSON_GetStringValue(name));
        cJSON_Delete(name);
    }
    return object;
}

/* Without a `type`, other keywords say what is meant. */
static unsigned types_hinted(struct draft *draft) {
    return find(draft, "properties") || find(draft, "required") ? 1U << TYPE_OBJECT
           : find(draft, "items") || find(draft, "prefixItems") ? 1U << TYPE_ARRAY
           : find(draft, "minimum") || find(draft, "maximum")   ? 1U << TYPE_FRACTION
                                                                : 1U << TYPE_STRING;
}

static enum json_type choose_type(struct draft *draft) {
    unsigned types = (1U << TYPE_COUNT) - 1;
    for (size_t i = 0; i < draft->rules.count; i++) {
        types &= schema_types(draft->validator, draft->rules.items[i]);
    }
    if (types == (1U << TYPE_COUNT) - 1 && draft->tried < TRIES / 2) {
        types = draft->sampler->depth || types_hinted(draft) != 1U << TYPE_STRING
                    ? types_hinted(draft)
                    : 1U << TYPE_OBJECT;
    }
    for (int skip = types ? choose(draft, __builtin_popcount(types)) : 0; skip > 0; skip--) {
        types &= types - 1;
    }
    return types ? (enum json_type)__builtin_ctz(types) : TYPE_NULL;
}

static int64_t size_of(const cJSON *value) {
    int64_t size = STEPS_A_VALUE + (value->valuestring ? (int64_t)strlen(value->valuestring) : 0) +
                   (value->string ? (int64_t)strlen(value->string) : 0);
    for (const cJSON *child = value->child; child; child = child->next) {
        size += size_of(child);
    }
    return size;
}

static cJSON *make_candidate(struct draft *draft) {
    const cJSON *given = find(draft, "const");
    given = given ? given : choose_item(draft, find(draft, "enum"));
    if (given) {
        draft->validator->steps -= size_of(given);
        return cJSON_Duplicate(given, true);
    }
    enum json_type type = choose_type(draft);
    switch (type) {
    case TYPE_OBJECT:
        return make_object(draft);
    case TYPE_ARRAY:
        return make_array(draft);
    case TYPE_STRING:
        return make_string(draft);
    case TYPE_INTEGER:
    case TYPE_FRACTION:
        return make_number(draft, type == TYPE_INTEGER);
    case TYPE_BOOLEAN:
        return cJSON_CreateBool(choose(draft, 2));
    default:
        return cJSON_CreateNull();
    }
}

/* In a full value, null is the last resort. */
static cJSON *try_candidates(struct sampler *sampler, const struct rules *rules) {
    struct validator *validator = &sampler->validator;
    uint64_t start = retrylab_random(&sampler->random) >> 1;
    cJSON *null = NULL;
    uint64_t choices = 1;
    uint64_t dead_ends = 0;
    for (uint64_t tried = 0;
         tried < TRIES + choices && dead_ends < choices && (validator->steps -= STEPS_A_VALUE) > 0;
         tried++) {
        struct draft draft = {
            sampler, validator, *rules, start + tried, 1, (int64_t)(tried - dead_ends), false};
        sampler->member = NULL;
        cJSON *value = expand_rules(&draft) ? make_candidate(&draft) : NULL;
        choices = (uint64_t)larger((int64_t)choices, (int64_t)draft.choices);
        bool is_met = value && !draft.is_hopeless;
        for (size_t i = 0; is_met && i < draft.rules.count; i++) {
            is_met = schema_accepts(validator, draft.rules.items[i], value);
        }
        if (is_met && (sampler->lean || !cJSON_IsNull(value))) {
            cJSON_Delete(null);
            return value;
        }
        null = is_met && !null ? cJSON_CreateNull() : null;
        dead_ends += !value || draft.is_hopeless || is_met;
        cJSON_Delete(value);
    }
    return null;
}

static cJSON *make_shallowest(struct sampler *sampler, const struct rules *rules) {
    cJSON *value = NULL;
    sampler->lean = true;
    sampler->too_deep = true;
    for (sampler->deepest = sampler->depth;
         !value && sampler->too_deep && sampler->deepest <= MOST_SAMPLE_DEPTH; sampler->deepest++) {
        sampler->too_deep = false;
        value = try_candidates(sampler, rules);
    }
    sampler->lean = false;
    sampler->deepest = MOST_SAMPLE_DEPTH;
    return value;
}

/* Makes a value one level down. */
static cJSON *make(struct sampler *sampler, const struct rules *rules) {
    if (sampler->depth >= sampler->deepest) {
        sampler->too_deep = true;
        schema_fails(&sampler->validator, "values nested over 32 deep, or without end");
        return NULL;
    }
    sampler->depth++;
    bool is_full = ++sampler->values <= FULL_VALUES && sampler->depth < FULL_DEPTH;
    cJSON *value =
        is_full || sampler->lean ? try_candidates(sampler, rules) : make_shallowest(sampler, rules);
    sampler->depth--;
    return value;
}

bool schema_sample(const cJSON *schema, uint64_t seed, const char *url, bool lean, struct text *out,
                   struct error *error) {
    struct sampler sampler = {.validator = {schema, MOST_STEPS, .why = "type"},
                              .url = url,
                              .random = seed,
                              .depth = -1,
                              .values = lean ? FULL_VALUES : 0,
                              .deepest = MOST_SAMPLE_DEPTH};
    cJSON *value = make(&sampler, &(struct rules){{schema}, schema != NULL});
    char *printed = value ? cJSON_PrintUnformatted(value) : NULL;
    bool too_large =
        sampler.validator.steps <= 0 || (printed && strlen(printed) > MOST_SAMPLE_BYTES);
    bool made = printed && !too_large;
    text_add(out, made ? printed : "");
    cJSON_free(printed);
    cJSON_Delete(value);
    if (too_large) {
        return fail(error, "the schema needs a value over 256 KiB, or too long a search for one");
    }
    const char *member = sampler.member;
    if (!made && member && is_printable(member) && strlen(member) < LONGEST_MEMBER_SHOWN) {
        return fail(error, "found no value that meets the schema of \"%s\" (%s)", member,
                    sampler.validator.why);
    }
    return made || fail(error, "found no value that meets the schema (%s)", sampler.validator.why);
}
