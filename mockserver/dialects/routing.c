#include "mockserver/dialects/routing.h"

#include <ctype.h>

/* Leaves `model` empty for a name that is not valid. */
static bool copy_model(const char *start, size_t length, char *model) {
    length = length <= LONGEST_MODEL ? length : 0;
    memcpy(model, start, length);
    model[length] = '\0';
    if (!is_printable(model)) {
        *model = '\0';
    }
    return *model;
}

/* The length of the start of `path` that is this prefix, or 0. Its model is one step. */
static size_t match_prefix(const char *prefix, const char *path, char *model) {
    size_t length = 0;
    for (; *prefix && *prefix != '{'; prefix++) {
        if (*prefix != '*' && *prefix != path[length]) {
            return 0;
        }
        length += *prefix == '*' ? strcspn(path + length, "/") : 1;
    }
    if (*prefix) {
        size_t name = strcspn(path + length, "/");
        if (!copy_model(path + length, name, model)) {
            return 0;
        }
        length += name;
    }
    return path[length] == '/' ? length : 0;
}

/* A route's model is all that lies between its start and its end, so it may hold a slash. */
static bool match_route(const char *pattern, const char *path, char *model) {
    size_t head = strcspn(pattern, "{");
    if (!pattern[head]) {
        return strcmp(pattern, path) == 0;
    }
    const char *tail = pattern + head + strlen(MODEL_IN_PATH);
    return strncmp(path, pattern, head) == 0 && ends_with(path + head, tail) &&
           copy_model(path + head, strlen(path + head) - strlen(tail), model);
}

static void try_routes(const struct dialect *dialect, struct destination *found, char *model) {
    for (const struct api_route *route = dialect->routes; route->path; route++) {
        if (match_route(route->path, found->rest, model)) {
            found->dialect = dialect;
            found->route = route;
            return;
        }
    }
}

/* Groq's own path is one of Azure's, and vLLM's is OpenAI's. */
static void prefer(const struct dialect *dialect, const char *path, struct destination *found,
                   char *model) {
    for (const char *const *prefix = dialect->prefixes; *prefix; prefix++) {
        if (!strchr(*prefix, '{') && found->rest > path &&
            path + match_prefix(*prefix, path, model) == found->rest) {
            try_routes(dialect, found, model);
        }
    }
}

static struct destination search(const char *path, const struct dialect *preferred, char *model) {
    struct destination found = {.dialect = dialects[0], .rest = path};
    const struct dialect *const *dialect = dialects;
    do {
        for (const char *const *prefix = (*dialect)->prefixes; *prefix; prefix++) {
            char named[LONGEST_MODEL + 1];
            *named = '\0';
            const char *rest = path + match_prefix(*prefix, path, named);
            if (rest > found.rest) {
                found = (struct destination){.dialect = *dialect, .rest = rest};
                memcpy(model, named, strlen(named) + 1);
            }
        }
    } while (*++dialect);
    try_routes(found.dialect, &found, model);
    for (dialect = dialects; !found.route && *dialect; dialect++) {
        try_routes(*dialect, &found, model);
    }
    prefer(preferred, path, &found, model);
    return found;
}

/* A client calls one path over and over, and the search goes through every dialect's. */
struct destination routing_find(const char *path, const struct dialect *preferred,
                                char model[LONGEST_MODEL + 1]) {
    static _Thread_local struct {
        char path[256];
        const struct dialect *preferred;
        char model[LONGEST_MODEL + 1];
        struct destination found;
    } last;
    if (strlen(path) >= sizeof last.path) {
        return search(path, preferred, model);
    }
    if (preferred != last.preferred || strcmp(path, last.path) != 0) {
        memcpy(last.path, path, strlen(path) + 1);
        last.preferred = preferred;
        *last.model = '\0';
        last.found = search(last.path, preferred, last.model);
    }
    memcpy(model, last.model, strlen(last.model) + 1);
    struct destination found = last.found;
    found.rest = path + (found.rest - last.path);
    return found;
}

static void write_path(const struct request *request, bool is_encoded, struct text *out) {
    const struct dialect *dialect = request->dialect;
    const char *path =
        request->stream && dialect->stream_path ? dialect->stream_path : dialect->call_path;
    const char *mark = strstr(path, MODEL_IN_PATH);
    if (mark) {
        text_add_bytes(out, path, (size_t)(mark - path));
        for (const char *at = request->model; at && *at; at++) {
            if (!is_encoded || isalnum((unsigned char)*at) || strchr("-._~", *at)) {
                text_add_bytes(out, at, 1);
            } else {
                text_printf(out, "%%%02X", (unsigned char)*at);
            }
        }
        path = mark + strlen(MODEL_IN_PATH);
    }
    text_add_bytes(out, path, strcspn(path, is_encoded ? "" : "?"));
}

void routing_write_path(const struct request *request, struct text *url) {
    write_path(request, true, url);
}

void routing_write_seen_path(const struct request *request, struct text *out) {
    write_path(request, false, out);
}
