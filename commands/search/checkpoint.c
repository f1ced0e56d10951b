#include "commands/search/checkpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool cannot_write(const struct checkpoint *checkpoint, struct error *error) {
    return fail(error, "cannot write %s: %s", checkpoint->path.data, strerror(errno));
}

bool checkpoint_open(struct checkpoint *checkpoint, const char *folder, const char *name,
                     cJSON **points, size_t point_count, struct error *error) {
    text_printf(&checkpoint->path, "%s/unfinished-%s.jsonl", folder, name);
    checkpoint->file = fopen(checkpoint->path.data, "a+e");
    if (!checkpoint->file) {
        return cannot_write(checkpoint, error);
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, checkpoint->file) > 0) {
        cJSON *point = cJSON_ParseWithOpts(line, NULL, true); /* a kill can cut a line short */
        double index = json_number(point, "index");
        if (index >= 0 && index < (double)point_count && !points[(size_t)index]) {
            points[(size_t)index] = point;
        } else {
            cJSON_Delete(point);
        }
    }
    free(line);
    return true;
}

bool checkpoint_add(struct checkpoint *checkpoint, const cJSON *point, struct error *error) {
    if (!checkpoint->file) {
        return true;
    }
    char *line = cJSON_PrintUnformatted(point);
    bool written = fprintf(checkpoint->file, "\n%s\n", line) > 0 && fflush(checkpoint->file) == 0;
    cJSON_free(line);
    return written || cannot_write(checkpoint, error);
}

void checkpoint_close(struct checkpoint *checkpoint, bool done) {
    if (checkpoint->file) {
        fclose(checkpoint->file);
        if (done) {
            remove(checkpoint->path.data);
        }
    }
    text_free(&checkpoint->path);
}
