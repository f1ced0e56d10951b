#include "mockserver/control/journal.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/random.h"
#include "common/times.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_RECORD = 4096, JOURNAL_KEPT = 10000 };
/* A date in a journal that is past this, in the year 5138, is damage. */
#define LATEST_UNIX_US 1e17

#define RECORD_START "{\"format\":1,\"request\":"

static void add_seconds(struct text *out, const char *key, int64_t time_us, bool known) {
    long long size_us = llabs(time_us);
    text_printf(out, known ? ",\"%s\":%s%lld.%06lld" : ",\"%s\":null", key, time_us < 0 ? "-" : "",
                size_us / SECOND_US, size_us % SECOND_US);
}

static void add_count(struct text *out, const char *key, int64_t count) {
    text_printf(out, count == UNSET ? ",\"%s\":null" : ",\"%s\":%lld", key, (long long)count);
}

static void add_flag(struct text *out, const char *key, bool flag) {
    text_printf(out, ",\"%s\":%s", key, flag ? "true" : "false");
}

static void add_string(struct text *out, const char *key, const char *string) {
    text_printf(out, ",\"%s\":", key);
    put_string(out, "", string && *string ? string : NULL);
}

static void add_allowance(struct text *out, const char *limit_key, const char *remaining_key,
                          struct retrylab_allowance allowance) {
    add_count(out, limit_key, allowance.limit > 0 ? allowance.limit : UNSET);
    add_count(out, remaining_key, allowance.limit > 0 ? allowance.remaining : UNSET);
}

/* Each endpoint numbers its own keys and has its own limits, so readers must keep them apart. */
static void add_key(struct text *out, const struct record *record) {
    struct text label = {0};
    text_add(&label, record->endpoint ? record->endpoint : "");
    if (record->key_number) {
        text_printf(&label, "%skey-%zu", record->endpoint ? "/" : "", record->key_number);
    }
    add_string(out, "key", text_string(&label));
    text_free(&label);
}

static const char *refuser_of(const struct record *record) {
    static const char *const names[LIMIT_SLICE] = {
        [LIMIT_RPM] = "rpm",   [LIMIT_TPM] = "tpm", [LIMIT_ITPM] = "itpm",
        [LIMIT_OTPM] = "otpm", [LIMIT_RPD] = "rpd", [LIMIT_TPD] = "tpd"};
    return cause_is_limit(record->cause) && !record->injected ? names[limit_whole(record->limit)]
                                                              : NULL;
}

/* One line of JSON, without the newline. */
static void record_write(const struct record *record, struct text *out) {
    text_printf(out, RECORD_START "%llu,\"time\":\"", (unsigned long long)record->number);
    iso_time_format(out, record->unix_us);
    text_add(out, "\"");
    add_seconds(out, "time_s", record->unix_us, true);
    add_string(out, "endpoint", record->endpoint);
    add_key(out, record);
    text_printf(out, record->api ? ",\"call\":\"%012llx\"" : ",\"call\":null",
                (unsigned long long)record->call);
    add_string(out, "api", record->api);
    add_string(out, "model", record->model);
    add_flag(out, "stream", record->request.stream);
    add_count(out, "status", record->status ? record->status : UNSET);
    add_string(out, "cause", record->api ? cause_names[record->cause] : "invalid");
    add_string(out, "refused_by", refuser_of(record));
    add_flag(out, "injected", record->injected);
    add_seconds(out, "hint_s", record->hint_us, record->hinted);
    add_flag(out, "early", record->early);
    add_count(out, "sdk_retry", record->sdk_retry);
    add_count(out, "input_tokens", record->request.input_tokens);
    add_count(out, "output_tokens", record->request.output_tokens);
    add_count(out, "max_tokens",
              record->request.max_tokens > 0 ? record->request.max_tokens : UNSET);
    add_count(out, "charge", request_charge(&record->request));
    add_count(out, "delivered", record->delivered_tokens);
    add_allowance(out, "limit_requests", "remaining_requests", record->requests);
    add_allowance(out, "limit_tokens", "remaining_tokens", record->tokens);
    add_seconds(out, "duration_s", record->duration_us, true);
    add_seconds(out, "queue_s", record->queue_us, record->has_queue);
    add_flag(out, "abandoned", record->abandoned);
    text_add(out, "}");
}

bool record_is_cut_short(const char *line) {
    if (!*line || !(starts_with(line, RECORD_START) || starts_with(RECORD_START, line))) {
        return false;
    }
    cJSON *whole = cJSON_Parse(line);
    bool cut = !whole;
    cJSON_Delete(whole);
    return cut;
}

/* Reads the file's last lines into `tail`, and returns the file's size. A pipe has none. */
static off_t read_tail(const struct journal *journal, char *tail, size_t capacity) {
    struct stat status;
    bool is_plain = fstat(journal->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    int reader = is_plain ? open(journal->path, O_RDONLY | O_CLOEXEC) : -1;
    if (reader < 0) {
        return 0;
    }
    ssize_t length = pread(reader, tail, capacity, larger(0, status.st_size - (off_t)capacity));
    close(reader);
    return length > 0 && strlen(tail) == (size_t)length ? status.st_size : 0;
}

static bool go_on_from_end(struct journal *journal) {
    char tail[2 * LONGEST_RECORD + 1] = "";
    off_t size = read_tail(journal, tail, sizeof tail - 1);
    char *newline = strrchr(tail, '\n');
    char *unended = newline ? newline + 1 : tail;
    if (size && record_is_cut_short(unended)) {
        if (ftruncate(journal->descriptor, size - (off_t)strlen(unended)) != 0) {
            return false;
        }
    } else if (size && *unended) {
        text_add(&journal->unwritten, "\n");
    }
    char *rest;
    for (char *line = strtok_r(tail, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        cJSON *entry = cJSON_Parse(line);
        double end_us = (json_number(entry, "time_s") + json_number(entry, "duration_s")) * 1e6;
        if (end_us > 0 && end_us < LATEST_UNIX_US) {
            journal->shift_us = larger(journal->shift_us, llround(end_us) - unix_now_us());
        }
        cJSON_Delete(entry);
    }
    return true;
}

/* For a pipe's reader. After a signal, one that takes nothing for a second is given up. */
static bool wait_for_reader(int descriptor) {
    bool is_last = interrupted();
    bool is_ready = poll(&(struct pollfd){descriptor, POLLOUT}, 1, is_last ? 1000 : 50) > 0;
    errno = EINTR;
    return is_ready || !is_last;
}

bool journal_open(struct journal *journal, const char *path, struct error *error) {
    struct stat status;
    bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    do {
        journal->descriptor =
            open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    } while (journal->descriptor < 0 && errno == ENXIO && is_pipe && wait_for_reader(-1));
    journal->path = journal->descriptor < 0 ? NULL : path;
    return (journal->path && go_on_from_end(journal)) ||
           fail(error, "cannot write the journal %s: %s", path, strerror(errno));
}

uint64_t journal_label(struct journal *journal, uint64_t hash) {
    if (!journal->salt && getentropy(&journal->salt, sizeof journal->salt) != 0) {
        journal->salt = (uint64_t)unix_now_us();
    }
    return random_derive(journal->salt, hash) >> 16;
}

void journal_add(struct journal *journal, const struct record *record, bool since_reset) {
    if (!journal->ring) {
        journal->ring = allocate(JOURNAL_KEPT, sizeof *journal->ring);
    }
    if (since_reset) {
        journal->ring[journal->added++ % JOURNAL_KEPT] = *record;
    }
    if (journal->path) {
        struct record shifted = *record;
        shifted.unix_us += journal->shift_us;
        record_write(&shifted, &journal->unwritten);
        text_add(&journal->unwritten, "\n");
    }
}

/* Takes what follows the last whole line, of the `written` bytes, off the file again. */
static bool drop_half_line(const struct journal *journal, size_t written) {
    off_t half = 0;
    while (written && journal->unwritten.data[--written] != '\n') {
        half++;
    }
    return ftruncate(journal->descriptor, lseek(journal->descriptor, 0, SEEK_END) - half) == 0;
}

bool journal_flush(struct journal *journal, struct error *error) {
    struct text *lines = &journal->unwritten;
    bool whole = true;
    for (size_t written = 0; whole && written < lines->length;) {
        ssize_t count = write(journal->descriptor, lines->data + written, lines->length - written);
        whole = count > 0 || (errno == EAGAIN && wait_for_reader(journal->descriptor));
        written += (size_t)larger(0, count);
        if (!whole) {
            error_set(error, "cannot write the journal %s: %s", journal->path, strerror(errno));
            drop_half_line(journal, written);
        }
    }
    text_clear(lines);
    return whole;
}

void journal_write(const struct journal *journal, struct text *out) {
    uint64_t dropped = journal->added > JOURNAL_KEPT ? journal->added - JOURNAL_KEPT : 0;
    text_printf(out, "{\"dropped\":%llu,\"entries\":[", (unsigned long long)dropped);
    for (uint64_t i = dropped; i < journal->added; i++) {
        text_add(out, i == dropped ? "\n" : ",\n");
        record_write(&journal->ring[i % JOURNAL_KEPT], out);
    }
    text_add(out, "]}\n");
}

void journal_free(struct journal *journal) {
    if (journal->path) {
        close(journal->descriptor);
    }
    free(journal->ring);
    text_free(&journal->unwritten);
}
