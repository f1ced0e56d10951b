#include "sim/engine/live/target.h"

#include "common/file.h"
#include "common/platform/descriptors.h"
#include "mockserver/dialects/api.h"
#include "sim/scenario/workload.h"

#include <string.h>
#include <strings.h>

enum { CONNECT_SECONDS = 10 };

static void drop_ending(struct text *text, const char *ending) {
    while (ends_with(text->data, ending)) {
        text->length -= strlen(ending);
        text->data[text->length] = '\0';
    }
}

static const struct api *api_named(CURLU *parsed) {
    char *path = NULL;
    curl_url_get(parsed, CURLUPART_PATH, &path, 0);
    const struct api *api = NULL;
    for (const struct dialect *const *dialect = dialects; path && *dialect; dialect++) {
        for (const struct api_route *route = (*dialect)->routes; !api && route->path; route++) {
            const char *model = strstr(route->path, MODEL_IN_PATH);
            api = ends_with(path, model ? model + strlen(MODEL_IN_PATH) : route->path) ? route->api
                                                                                       : NULL;
        }
    }
    curl_free(path);
    return api;
}

/* A URL reaches the results, so its query can hold only what is known to be no secret. */
static bool may_hold_secret(CURLU *parsed, bool is_exact) {
    char *user = NULL;
    char *query = NULL;
    curl_url_get(parsed, CURLUPART_USER, &user, 0);
    curl_url_get(parsed, CURLUPART_QUERY, &query, 0);
    bool is_safe =
        !query || (is_exact && !strpbrk(query, "&;") &&
                   (starts_with(query, "api-version=") || strcmp(query, "alt=sse") == 0));
    bool may = user || !is_safe;
    curl_free(user);
    curl_free(query);
    return may;
}

/* No message quotes the URL, which might hold a password. */
bool target_set_url(struct target *target, const char *url, struct error *error) {
    CURLU *parsed = curl_url();
    const char *fragment = strchr(url, '#');
    char *host = NULL;
    char *whole = NULL;
    bool valid = !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
                 !curl_url_get(parsed, CURLUPART_HOST, &host, 0) &&
                 !curl_url_get(parsed, CURLUPART_URL, &whole, 0) &&
                 (starts_with(whole, "http://") || starts_with(whole, "https://"));
    target->api = valid ? api_named(parsed) : NULL;
    target->is_exact = valid && (ends_with(url, "#") || target->api);
    if (!valid) {
        error_set(error, "--url: expected a base URL such as http://127.0.0.1:8000");
    } else if (may_hold_secret(parsed, target->is_exact) || (fragment && fragment[1])) {
        valid = fail(error, "--url: a base URL has no user, password or query, and an exact one "
                            "only api-version or alt=sse; pass secrets with --key-env or --header");
    } else {
        text_add(&target->url, whole);
        drop_ending(&target->url, target->is_exact ? "#" : "/");
        if (!target->is_exact && strchr(target->url.data + strlen("https://"), '/')) {
            drop_ending(&target->url, "/v1");
        }
        target->loopback = is_loopback_host(host);
        target->encrypted = starts_with(whole, "https://");
    }
    curl_free(host);
    curl_free(whole);
    curl_url_cleanup(parsed);
    return valid;
}

bool target_add_header(struct target *target, const char *line, struct error *error) {
    size_t name_length = strcspn(line, ": ");
    if (!name_length || line[name_length] != ':' || !is_printable(line)) {
        return fail(error, "--header: expected one line of the form 'Name: value'");
    }
    strings_add(&target->headers, "%s", line);
    return true;
}

bool target_add_key(struct target *target, const struct dialect *dialect, const char *key,
                    struct error *error) {
    if (!key || !*key || !is_printable(key)) {
        return fail(error, "--key-env: that variable is unset, empty or more than one line; give "
                           "its name, not the key");
    }
    strings_add(&target->headers, "%s: %s%s", dialect->key_header, dialect->key_prefix, key);
    return true;
}

static void add_inside_string(struct text *body, const char *words) {
    struct text quoted = {0};
    text_add_json(&quoted, words);
    text_add_bytes(body, quoted.data + 1, quoted.length - 2);
    text_free(&quoted);
}

/* Returns what follows the placeholder at `mark`, or NULL if there is none. */
static const char *fill_one(const char *mark, const struct request *request, const char *prompt,
                            struct text *body) {
    if (starts_with(mark, "{{model}}")) {
        add_inside_string(body, request->model);
    } else if (starts_with(mark, "{{prompt}}")) {
        add_inside_string(body, prompt);
    } else if (starts_with(mark, "{{max_tokens}}")) {
        text_add_integer(body, larger(1, request->max_tokens));
    } else if (starts_with(mark, "{{job}}")) {
        text_add_integer(body, (int64_t)request->job);
    } else if (starts_with(mark, "{{stream}}")) {
        text_add(body, request->stream ? "true" : "false");
    } else {
        return NULL;
    }
    return strstr(mark, "}}") + 2;
}

void target_fill_template(const struct target *target, const struct request *request,
                          const char *prompt, struct text *body) {
    const char *rest = target->body_template.data;
    text_clear(body);
    for (const char *mark; (mark = strstr(rest, "{{"));) {
        text_add_bytes(body, rest, (size_t)(mark - rest));
        rest = fill_one(mark, request, prompt, body);
        if (!rest) {
            text_add(body, "{");
            rest = mark + 1;
        }
    }
    text_add(body, rest);
}

bool target_read_template(struct target *target, const char *path, struct error *error) {
    struct text file = {0};
    if (!file_read(path, 16 * MIB, &file, error)) {
        text_free(&file);
        return false;
    }
    text_add(&target->body_template, file.data + (starts_with(file.data, "\xEF\xBB\xBF") ? 3 : 0));
    target->has_prompt = strstr(file.data, "{{prompt}}");
    target_fill_template(target, &(struct request){.model = "m"}, "p", &file);
    cJSON *json = json_parse(file.data, file.length, error);
    bool valid = json || fail_at(error, "%s, with its placeholders filled in", path);
    cJSON_Delete(json);
    text_free(&file);
    return valid;
}

bool target_check_api(const struct target *target, const struct dialect *dialect,
                      struct error *error) {
    if (!target->api || target->api == dialect_client_api(dialect) ||
        target->body_template.length) {
        return true;
    }
    for (const struct dialect *const *other = dialects; *other; other++) {
        if (dialect_client_api(*other) == target->api) {
            return fail(error,
                        "--url: that path takes another request than %s's; give --set "
                        "server.dialect=%s, or --body",
                        dialect->name, (*other)->name);
        }
    }
    return fail(error, "--url: retrylab has no request of its own for that path; give --body");
}

/* Gateways put errors under a 200, and a proxy may answer with a page. */
static bool is_no_answer(const struct target *target, const char *body) {
    body += strspn(body, " \t\r\n");
    if (*body != '{' && *body != '[') {
        return target->api || !target->is_exact || *body == '<';
    }
    cJSON *json = strstr(body, "\"error\"") ? cJSON_Parse(body) : NULL;
    bool is_error = cJSON_IsObject(json_get(json, "error")) || *json_string(json, "error", "");
    cJSON_Delete(json);
    return is_error;
}

enum retrylab_ending target_ending(const struct target *target, const struct transfer *transfer,
                                   enum retrylab_ending said) {
    if (!transfer->framing) {
        return is_no_answer(target, text_string(&transfer->body)) ? RETRYLAB_STREAM_ERROR : said;
    }
    /* Of a stream in a form that we cannot read, only the end of its body is known. */
    bool is_wrapped = transfer->framing != &server_sent_events && target->api == &messages_api;
    bool is_unread = target->is_exact && (!target->api || is_wrapped) && !transfer->events.api;
    return said == RETRYLAB_STREAM_CUT && is_unread ? RETRYLAB_COMPLETE : said;
}

bool target_reach(const struct target *target, struct error *error) {
    struct transfer transfer;
    char reason[CURL_ERROR_SIZE] = "";
    transfer_init(&transfer, target->url.data, target->ca_file);
    curl_easy_setopt(transfer.curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(transfer.curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(transfer.curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode result = curl_easy_perform(transfer.curl);
    transfer_free(&transfer);
    return !result || fail(error, "cannot reach %s: %s%s", target->url.data,
                           *reason ? reason : curl_easy_strerror(result),
                           result == CURLE_PEER_FAILED_VERIFICATION
                               ? "; --cacert names a certificate authority of your own"
                               : "");
}

void target_free(struct target *target) {
    text_free(&target->url);
    strings_free(&target->headers);
    text_free(&target->body_template);
}

enum consent consent_for(const struct target *target, bool said_yes, bool can_ask) {
    enum consent unsaid = can_ask ? CONSENT_TO_ASK : CONSENT_MISSING;
    return target->loopback ? CONSENT_NOT_NEEDED : said_yes ? CONSENT_GIVEN : unsaid;
}

bool consent_is_yes(const char *answer) {
    return strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0;
}

struct exposure exposure_of(const struct scenario *scenario, uint64_t seed) {
    struct exposure exposure = {0};
    for (size_t i = 0; i < scenario->row_count; i++) {
        const struct workload *workload = scenario->rows[i].workload;
        const struct stack *stack = &scenario->rows[i].stack;
        double attempts = 1;
        for (size_t level = 0; level < stack->depth; level++) {
            attempts *= (double)stack->layers[level].settings.max_attempts;
        }
        attempts *= (double)workload->calls;
        for (int64_t run = 0; run < scenario->runs; run++) {
            uint64_t own_seed =
                class_seed(random_derive(seed, (uint64_t)run), i % scenario->classes.count);
            struct arrivals arrivals;
            for (arrivals_start(&arrivals, workload, own_seed); arrivals.next_job < workload->jobs;
                 arrivals_advance(&arrivals)) {
                struct request request;
                workload_request(workload, own_seed, arrivals.next_job, arrivals.next_row,
                                 &request);
                exposure.requests += attempts;
                exposure.tokens += attempts * (double)(request.input_tokens + request.max_tokens);
            }
        }
    }
    return exposure;
}
