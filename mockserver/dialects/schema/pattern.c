#include "mockserver/dialects/schema/pattern.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/units.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_PATTERN = 2000, MOST_REPEATS = 1000000, MOST_MATCH_DEPTH = 10000 };
enum { LAST_CHARACTER = 0x10FFFF, E_ACUTE = 0xE9 };
/* From the space on. The stride has no factor in common with the count, so it visits them all. */
enum { PRINTABLES = 95, STRIDE = 37 };

enum node_kind { RANGE, SET, SEQUENCE, CHOICE, REPEAT, AHEAD, START, END, BOUNDARY };

struct pattern {
    enum node_kind kind;
    bool negated;
    int64_t low, high; /* a range's characters, or a repeat's counts */
    struct pattern *child, *next;
};

static void pattern_free(struct pattern *pattern) {
    while (pattern) {
        struct pattern *next = pattern->next;
        pattern_free(pattern->child);
        free(pattern);
        pattern = next;
    }
}

/* The text is valid UTF-8, since it came through json_parse. */
static int64_t take_character(const char **at) {
    unsigned char lead = (unsigned char)*(*at)++;
    int64_t value = lead < 0x80 ? lead : lead & (lead < 0xE0 ? 0x1F : lead < 0xF0 ? 0x0F : 0x07);
    while ((**at & 0xC0) == 0x80) {
        value = value << 6 | (*(*at)++ & 0x3F);
    }
    return value;
}

static void add_character(int64_t value, struct text *out) {
    int more = (value >= 0x80) + (value >= 0x800) + (value >= 0x10000);
    char bytes[4] = {(char)((more ? 0xFF80 >> more : 0) | value >> 6 * more)};
    for (int i = 1; i <= more; i++) {
        bytes[i] = (char)(0x80 | (value >> 6 * (more - i) & 0x3F));
    }
    text_add_bytes(out, bytes, (size_t)more + 1);
}

/* Reading. */

struct pattern_reader {
    const char *at;
    bool failed;
};

static struct pattern *new_node(struct pattern node) {
    return copy_items(&node, 1, sizeof node);
}

static struct pattern *new_range(int64_t low, int64_t high) {
    return new_node((struct pattern){RANGE, .low = low, .high = high});
}

/* `ends` has the first and last character of each range. */
static struct pattern *new_set(const char *ends, bool negated) {
    struct pattern *set = new_node((struct pattern){SET, .negated = negated});
    for (struct pattern **last = &set->child; *ends; ends += 2, last = &(*last)->next) {
        *last = new_range(ends[0], ends[1]);
    }
    return set;
}

static bool take(struct pattern_reader *reader, const char *word) {
    bool found = starts_with(reader->at, word);
    reader->at += found ? strlen(word) : 0;
    return found;
}

static int64_t read_hex(struct pattern_reader *reader, size_t count) {
    char digits[5] = "";
    if (strspn(reader->at, "0123456789abcdefABCDEF") < count) {
        reader->failed = true;
        return 0;
    }
    memcpy(digits, reader->at, count);
    reader->at += count;
    return strtol(digits, NULL, 16);
}

/* A Unicode category stands for its ASCII members. */
static struct pattern *read_escape(struct pattern_reader *reader) {
    static const struct {
        const char *name, *opposite, *ends;
    } classes[] = {{"d", "D", "09"},         {"w", "W", "azAZ09__"},   {"s", "S", "  \t\r"},
                   {"p{L}", "P{L}", "azAZ"}, {"p{Lu}", "P{Lu}", "AZ"}, {"p{Ll}", "P{Ll}", "az"},
                   {"p{N}", "P{N}", "09"}};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        bool negated = take(reader, classes[i].opposite);
        if (negated || take(reader, classes[i].name)) {
            return new_set(classes[i].ends, negated);
        }
    }
    static const char controls[] = "tnvfr"; /* in order, from the tab */
    int64_t value = *reader->at ? take_character(&reader->at) : 0;
    if (value == 'u' || value == 'x') {
        value = read_hex(reader, value == 'u' ? 4 : 2);
    } else if (value < 0x80 && value && strchr(controls, (int)value)) {
        value = '\t' + (strchr(controls, (int)value) - controls);
    } else if (value < 0x80 && (!value || isalnum((int)value))) {
        reader->failed = true;
    }
    return new_range(value, value);
}

static struct pattern *read_character(struct pattern_reader *reader) {
    if (take(reader, "\\")) {
        return read_escape(reader);
    }
    int64_t value = take_character(&reader->at);
    return new_range(value, value);
}

static struct pattern *read_set(struct pattern_reader *reader) {
    struct pattern *set = new_set("", take(reader, "^"));
    for (struct pattern **last = &set->child; *reader->at && *reader->at != ']';
         last = &(*last)->next) {
        *last = read_character(reader);
        if ((*last)->kind == RANGE && *reader->at == '-' && reader->at[1] && reader->at[1] != ']') {
            reader->at++;
            struct pattern *end = read_character(reader);
            (*last)->high = end->high;
            reader->failed |= end->kind != RANGE || end->high < (*last)->low;
            pattern_free(end);
        }
    }
    reader->failed |= !take(reader, "]");
    return set;
}

static struct pattern *read_choice(struct pattern_reader *reader);

static struct pattern *read_group(struct pattern_reader *reader) {
    bool negated = take(reader, "?!");
    bool looks_ahead = negated || take(reader, "?=");
    if (!looks_ahead && !take(reader, "?:") && (take(reader, "?<") || take(reader, "?P<"))) {
        reader->failed |= *reader->at == '=' || *reader->at == '!';
        reader->at += strcspn(reader->at, ">");
        take(reader, ">");
    }
    struct pattern *group = read_choice(reader);
    reader->failed |= !take(reader, ")");
    return looks_ahead ? new_node((struct pattern){AHEAD, negated, .child = group}) : group;
}

static struct pattern *read_atom(struct pattern_reader *reader) {
    static const char *const anchors[] = {[START] = "^", [END] = "$", [BOUNDARY] = "\\b"};
    for (enum node_kind kind = START; kind <= BOUNDARY; kind++) {
        if (take(reader, anchors[kind])) {
            return new_node((struct pattern){.kind = kind});
        }
    }
    reader->failed |= strchr("*+?", *reader->at) != NULL;
    return take(reader, "(")   ? read_group(reader)
           : take(reader, "[") ? read_set(reader)
           : take(reader, ".") ? new_set("\n\n\r\r", true)
                               : read_character(reader);
}

static int64_t read_count(struct pattern_reader *reader, int64_t otherwise) {
    size_t digits = strspn(reader->at, "0123456789");
    reader->at += digits;
    return digits ? smaller(strtoll(reader->at - digits, NULL, 10), MOST_REPEATS) : otherwise;
}

static struct pattern *read_repeat(struct pattern_reader *reader) {
    struct pattern repeat = {REPEAT, .high = MOST_REPEATS, .child = read_atom(reader)};
    if (*reader->at == '{' && isdigit((unsigned char)reader->at[1])) {
        reader->at++;
        repeat.low = read_count(reader, 0);
        repeat.high = take(reader, ",") ? read_count(reader, MOST_REPEATS) : repeat.low;
        reader->failed |= !take(reader, "}") || repeat.high < repeat.low;
    } else if (take(reader, "+")) {
        repeat.low = 1;
    } else if (take(reader, "?")) {
        repeat.high = 1;
    } else if (!take(reader, "*")) {
        return repeat.child;
    }
    take(reader, "?"); /* a lazy repeat matches the same strings */
    return new_node(repeat);
}

/* A choice's `high` is the number of its branches. */
static struct pattern *read_choice(struct pattern_reader *reader) {
    struct pattern *choice = new_node((struct pattern){.kind = CHOICE});
    struct pattern **branch = &choice->child;
    do {
        *branch = new_node((struct pattern){.kind = SEQUENCE});
        for (struct pattern **last = &(*branch)->child; !strchr("|)", *reader->at);
             last = &(*last)->next) {
            *last = read_repeat(reader);
        }
        branch = &(*branch)->next;
        choice->high++;
    } while (take(reader, "|"));
    return choice;
}

/* NULL for one that cannot be read. */
static struct pattern *pattern_read(const char *source, int64_t *steps) {
    size_t length = strnlen(source, LONGEST_PATTERN + 1);
    if (length > LONGEST_PATTERN || (*steps -= (int64_t)length) < 0) {
        return NULL;
    }
    struct pattern_reader reader = {.at = source};
    struct pattern *pattern = read_choice(&reader);
    if (reader.failed || *reader.at) {
        pattern_free(pattern);
        return NULL;
    }
    return pattern;
}

/* Matching, by backtracking. */

static bool has_character(const struct pattern *node, int64_t value, int64_t *steps) {
    --*steps;
    bool found = node->kind == RANGE && value >= node->low && value <= node->high;
    for (const struct pattern *child = node->child; child && !found; child = child->next) {
        found = has_character(child, value, steps);
    }
    return found != node->negated;
}

/* What is left to match: `node` and those after it in its sequence, and then `outer`. */
struct rest {
    const struct pattern *node;
    const struct rest *outer;
    int64_t repeats;  /* of `node` so far */
    const char *from; /* where the last of them began */
};

struct matcher {
    const char *start;
    int64_t *steps;
};

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool match(const struct matcher *matcher, const struct rest *rest, const char *at,
                  int depth) {
    while (rest && !rest->node) {
        rest = rest->outer;
    }
    if (!rest) {
        return true;
    }
    *matcher->steps = ++depth > MOST_MATCH_DEPTH ? 0 : *matcher->steps - 1;
    if (*matcher->steps <= 0) {
        return false;
    }
    const struct pattern *node = rest->node;
    struct rest after = {.node = node->next, .outer = rest->outer};
    struct rest inside = {.node = node->child};
    bool holds = false;
    switch (node->kind) {
    case CHOICE:
        for (const struct pattern *branch = node->child; branch && !holds; branch = branch->next) {
            inside = (struct rest){.node = branch->child, .outer = &after};
            holds = match(matcher, &inside, at, depth);
        }
        return holds;
    case REPEAT: {
        struct rest again = {node, rest->outer, rest->repeats + 1, at};
        inside.outer = &again;
        holds = rest->repeats >= node->low;
        if (rest->repeats < node->high && !(holds && rest->from == at) &&
            match(matcher, &inside, at, depth)) {
            return true;
        }
        break;
    }
    case AHEAD:
        holds = match(matcher, &inside, at, depth) != node->negated;
        break;
    case START:
    case END:
        holds = node->kind == START ? at == matcher->start : !*at;
        break;
    case BOUNDARY:
        holds = (at > matcher->start && is_word(at[-1])) != is_word(*at);
        break;
    default:
        holds = *at && has_character(node, take_character(&at), matcher->steps);
    }
    return holds && match(matcher, &after, at, depth);
}

const char *pattern_mismatch(const char *source, const char *string, int64_t *steps) {
    struct pattern *pattern = pattern_read(source, steps);
    const char *why = pattern ? NULL : "a pattern that retrylab cannot read";
    struct matcher matcher = {string, steps};
    for (const char *at = string;
         pattern && !match(&matcher, &(struct rest){.node = pattern}, at, 0); take_character(&at)) {
        if (!*at || *steps <= 0) {
            why = "pattern";
            break;
        }
    }
    pattern_free(pattern);
    return why;
}

/* Sampling. */

struct pattern_sampler {
    uint64_t random;
    int64_t *steps;
    int64_t length;
    int64_t spare; /* characters that repeats may add beyond their least */
    struct text *out;
};

/* Mostly a letter or digit; or else other ASCII; or else where one of its ranges starts. */
static int64_t pick_character(const struct pattern *node, struct pattern_sampler *sampler) {
    uint64_t draw = retrylab_random(&sampler->random);
    for (int plain = draw >> 61 != 0; node->kind == SET && plain >= 0; plain--) {
        for (uint64_t i = 0; i < PRINTABLES; i++) {
            int value = ' ' + (int)((draw % PRINTABLES + i * STRIDE) % PRINTABLES);
            if ((!plain || isalnum(value)) && has_character(node, value, sampler->steps)) {
                return value;
            }
        }
    }
    while (node->child && !node->negated) {
        node = node->child;
    }
    bool is_surrogate = node->low >= 0xD800 && node->low <= 0xDFFF;
    return node->low && !is_surrogate && node->low <= LAST_CHARACTER ? node->low : E_ACUTE;
}

static void sample(const struct pattern *node, struct pattern_sampler *sampler) {
    const struct pattern *child = node->child;
    if (--*sampler->steps <= 0) {
        return;
    }
    if (node->kind == RANGE || node->kind == SET) {
        add_character(pick_character(node, sampler), sampler->out);
        sampler->length++;
    } else if (node->kind == SEQUENCE) {
        for (; child; child = child->next) {
            sample(child, sampler);
        }
    } else if (node->kind == CHOICE) {
        for (uint64_t skip = retrylab_random(&sampler->random) % (uint64_t)node->high; skip--;) {
            child = child->next;
        }
        sample(child, sampler);
    } else if (node->kind == REPEAT) {
        for (int64_t i = 0;
             *sampler->steps > 0 && (i < node->low || (i < node->high && sampler->spare > 0));
             i++) {
            int64_t spare = sampler->spare;
            int64_t before = sampler->length;
            sample(child, sampler);
            if (i >= node->low) {
                sampler->spare = spare - larger(1, sampler->length - before);
            }
        }
    }
}

/* A first pass finds the length with the fewest repeats, and a second makes up the difference. */
void pattern_sample(const char *source, int64_t length, uint64_t *random, int64_t *steps,
                    struct text *out) {
    struct pattern *pattern = pattern_read(source, steps);
    if (!pattern) {
        return;
    }
    struct text shortest = {0};
    uint64_t seed = retrylab_random(random);
    --*steps;
    struct pattern_sampler sampler = {.random = seed, .steps = steps, .out = &shortest};
    sample(pattern, &sampler);
    text_free(&shortest);
    sampler = (struct pattern_sampler){seed, steps, .spare = length - sampler.length, .out = out};
    sample(pattern, &sampler);
    pattern_free(pattern);
}

#define DATE "202[0-9]-0[1-9]-1[0-9]"
#define TIME "1[0-9]:[0-5][0-9]:00Z"

/* A bare name or address is one reserved for examples: without the port, the mock's would be the
 * user's own machine. */
const char *pattern_of_format(const char *format) {
    static const struct {
        const char *pattern, *names[6];
    } formats[] = {
        {DATE "T" TIME, {"date-time"}},
        {DATE, {"date"}},
        {TIME, {"time"}},
        {"P[1-9]D", {"duration"}},
        {"[a-z]{4}@example\\.com", {"email"}},
        {"[a-z]{4}\\.example\\.com", {"hostname"}},
        {URL_PATTERN, {"uri", "uri-reference", "url", "iri", "iri-reference"}},
        {"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}", {"uuid", "uuid4"}},
        {"192\\.0\\.2\\.[1-9][0-9]", {"ipv4"}},
        {"2001:db8::[1-9][0-9a-f]", {"ipv6"}},
        {"[a-z]{8}", {"byte", "base64"}},
    };
    for (size_t i = 0; format && i < COUNT_OF(formats); i++) {
        if (index_of(format, formats[i].names) >= 0) {
            return formats[i].pattern;
        }
    }
    return NULL;
}
