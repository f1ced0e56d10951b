#include "sim/logs/lines.h"

#include "common/memory.h"
#include "mockserver/control/journal.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool check_size(size_t bytes, struct error *error) {
    return bytes <= TRACE_MOST_BYTES ||
           fail(error, "larger than the limit of 1 GiB; keep a shorter period or fewer columns");
}

static bool check_signature(const char *start, struct error *error) {
    static const struct {
        const char *signature;
        const char *message;
    } formats[] = {
        {"PK\x03\x04", "a spreadsheet (xlsx, ods) or a zip archive; save it as CSV, or unpack it"},
        {"\xD0\xCF\x11\xE0", "a spreadsheet (xls); save it as CSV"},
        {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
        {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
        {"PAR1\x15", "a Parquet file; export it as CSV"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (starts_with(start, formats[i].signature)) {
            return fail(error, "%s", formats[i].message);
        }
    }
    return true;
}

static bool read_block(struct trace_lines *lines, struct error *error) {
    lines->block_place = 0;
    int length = gzread(lines->file, lines->block, sizeof lines->block - 1);
    lines->block_length = length > 0 ? (size_t)length : 0;
    lines->block[lines->block_length] = '\0';
    lines->bytes_read += lines->block_length;
    int fault;
    gzerror(lines->file, &fault);
    if (fault) {
        return fail(error, "%s",
                    fault == Z_ERRNO ? strerror(errno) : "the gzip data is cut short or damaged");
    }
    /* A pipe or an archive has no size to check beforehand. */
    return check_size(lines->bytes_read, error);
}

static bool finish_line(struct trace_lines *lines, bool has_nul, struct error *error) {
    struct text *line = &lines->line;
    /* On any line, since joined files keep theirs. */
    if (starts_with(line->data, BYTE_ORDER_MARK)) {
        line->length -= strlen(BYTE_ORDER_MARK);
        memmove(line->data, line->data + strlen(BYTE_ORDER_MARK), line->length + 1);
    }
    return (!has_nul && (lines->is_array || mbstowcs(NULL, line->data, 0) != (size_t)-1)) ||
           fail(error, "line %zu: not UTF-8 text; save it as CSV or JSON Lines in UTF-8",
                lines->number);
}

bool trace_lines_next(struct trace_lines *lines, struct error *error) {
    text_clear(&lines->line);
    lines->number += !lines->unfinished;
    lines->unfinished = false;
    for (;;) {
        if (lines->block_place == lines->block_length && !read_block(lines, error)) {
            return false;
        }
        if (!lines->block_length) {
            /* A journal may be read while `serve` writes it, or after a kill. */
            if (lines->is_journal && record_is_cut_short(text_string(&lines->line))) {
                lines->cut_line = lines->number;
            }
            lines->ended = !lines->line.length || lines->cut_line;
            return lines->ended || finish_line(lines, false, error);
        }
        const char *start = lines->block + lines->block_place;
        bool rest_of_ending = lines->after_carriage_return && *start == '\n';
        lines->after_carriage_return = false;
        if (rest_of_ending) {
            lines->block_place++;
            continue;
        }
        size_t length = strcspn(start, "\r\n");
        text_add_bytes(&lines->line, start, length);
        lines->block_place += length;
        if (lines->line.length > TRACE_MOST_LINE_BYTES) {
            return fail(error, "line %zu: longer than the limit of %zu MiB; keep fewer columns",
                        lines->number, TRACE_MOST_LINE_BYTES / MIB);
        }
        if (lines->block_place < lines->block_length) {
            lines->block_place++;
            lines->after_carriage_return = start[length] == '\r';
            return finish_line(lines, !start[length], error);
        }
        if (lines->is_array) {
            lines->unfinished = true;
            return finish_line(lines, false, error);
        }
    }
}

bool trace_lines_open(struct trace_lines *lines, const char *path, struct error *error) {
    struct stat status;
    lines->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    lines->file = lines->descriptor < 0 ? NULL : gzdopen(lines->descriptor, "rb");
    if (!lines->file || fstat(lines->descriptor, &status) != 0) {
        return fail(error, "%s", strerror(errno));
    }
    lines->file_bytes = (size_t)status.st_size;
    if (!check_size(lines->file_bytes, error) || !read_block(lines, error)) {
        return false;
    }
    lines->is_array = trace_starts_array(lines->block + strspn(lines->block, BYTE_ORDER_MARK));
    return check_signature(lines->block, error) && trace_lines_next(lines, error);
}

bool trace_starts_array(const char *text) {
    if (*text != '[') {
        return false;
    }
    char next = text[1 + strspn(text + 1, " \t\r\n")];
    return !next || next == '{' || next == ']';
}

bool trace_lines_exceed(const struct trace_lines *lines, size_t most) {
    if (!gzdirect(lines->file) || lines->file_bytes < 2 * most) {
        return false;
    }
    char block[sizeof lines->block];
    bool in_line = false;
    size_t count = 0;
    ssize_t length;
    for (off_t place = 0;
         count <= most && (length = pread(lines->descriptor, block, sizeof block, place)) > 0;
         place += length) {
        for (ssize_t i = 0; i < length; i++) {
            bool is_text = block[i] != '\n' && block[i] != '\r';
            count += is_text && !in_line;
            in_line = is_text;
        }
    }
    return count > most;
}

void trace_lines_close(struct trace_lines *lines) {
    gzclose(lines->file); /* which takes NULL */
    text_free(&lines->line);
}

const char *trace_lines_content(const struct trace_lines *lines) {
    const char *line = text_string(&lines->line);
    return line + strspn(line, " \t");
}

static size_t space_length(const char *bytes, size_t length, bool at_end) {
    if (length >= 2 && memcmp(bytes + (at_end ? length - 2 : 0), "\u00A0", 2) == 0) {
        return 2;
    }
    return length && isspace((unsigned char)bytes[at_end ? length - 1 : 0]) ? 1 : 0;
}

void trace_cells_add(struct trace_cells *cells, const char *bytes, size_t length) {
    for (size_t space; (space = space_length(bytes, length, false)); length -= space) {
        bytes += space;
    }
    for (size_t space; (space = space_length(bytes, length, true));) {
        length -= space;
    }
    cells->starts =
        grow_array(cells->starts, &cells->capacity, cells->count + 1, sizeof *cells->starts);
    cells->starts[cells->count++] = cells->bytes.length;
    text_add_bytes(&cells->bytes, length ? bytes : "", length);
    text_add_bytes(&cells->bytes, "", 1);
}

const char *trace_cell(const struct trace_cells *cells, size_t index) {
    return index < cells->count ? cells->bytes.data + cells->starts[index] : "";
}

bool trace_cells_equal(const struct trace_cells *a, const struct trace_cells *b) {
    return a->bytes.length == b->bytes.length &&
           memcmp(text_string(&a->bytes), text_string(&b->bytes), a->bytes.length) == 0;
}

void trace_cells_clear(struct trace_cells *cells) {
    text_clear(&cells->bytes);
    cells->count = 0;
}

void trace_cells_free(struct trace_cells *cells) {
    text_free(&cells->bytes);
    free(cells->starts);
}
