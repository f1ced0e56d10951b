#include "mockserver/control/journal.h"

#include "common/json.h"
#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/waiting.h"
#include "common/random.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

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
        if (end_us > 0 && end_us < 1e17) {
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

static bool drop_half_line(const struct journal *journal, size_t written) {
    const char *lines = journal->unwritten.data;
    size_t whole = written;
    while (whole && lines[whole - 1] != '\n') {
        whole--;
    }
    off_t half = (off_t)(written - whole);
    return ftruncate(journal->descriptor, lseek(journal->descriptor, 0, SEEK_END) - half) == 0;
}

bool journal_flush(struct journal *journal, struct error *error) {
    struct text *lines = &journal->unwritten;
    bool whole = true;
    for (size_t written = 0; whole && written < lines->length;) {
        ssize_t count = write(journal->descriptor, lines->data + written, lines->length - written);
        whole = count > 0 || (errno == EAGAIN && wait_for_reader(journal->descriptor));
        if (whole) {
            written += (size_t)larger(0, count);
        } else {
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
