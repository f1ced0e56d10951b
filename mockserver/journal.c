#include "mockserver/journal.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool journal_open(struct journal *journal, const char *path, struct error *error) {
    journal->descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (journal->descriptor < 0) {
        return fail(error, "cannot write the journal %s: %s", path, strerror(errno));
    }
    journal->path = path;
    return true;
}

void journal_add(struct journal *journal, const struct record *record, bool since_reset) {
    if (!journal->ring) {
        journal->ring = allocate(JOURNAL_KEPT, sizeof *journal->ring);
    }
    if (since_reset) {
        journal->ring[journal->added++ % JOURNAL_KEPT] = *record;
    }
    if (journal->path) {
        record_write(record, &journal->unwritten);
        text_add(&journal->unwritten, "\n");
    }
}

static bool drop_half_line(const struct journal *journal, size_t written) {
    const char *lines = journal->unwritten.data;
    const char *newline = memrchr(lines, '\n', written);
    off_t half = (off_t)(newline ? lines + written - newline - 1 : (off_t)written);
    return ftruncate(journal->descriptor, lseek(journal->descriptor, 0, SEEK_END) - half) == 0;
}

bool journal_flush(struct journal *journal, struct error *error) {
    struct text *lines = &journal->unwritten;
    bool whole = true;
    for (size_t written = 0; whole && written < lines->length;) {
        ssize_t count = write(journal->descriptor, lines->data + written, lines->length - written);
        whole = count > 0;
        if (whole) {
            written += (size_t)count;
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
