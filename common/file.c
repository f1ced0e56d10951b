#include "common/file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, size_t most_bytes, struct text *content, struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return fail(error, "%s: %s", path, strerror(errno));
    }
    struct stat status;
    bool too_large = fstat(fileno(file), &status) == 0 && (size_t)status.st_size > most_bytes;
    char block[65536];
    text_add(content, "");
    while (!too_large && !feof(file) && !ferror(file)) {
        text_add_bytes(content, block, fread(block, 1, sizeof block, file));
        too_large = content->length > most_bytes;
    }
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (too_large) {
        return fail(error, "%s: larger than the limit of %zu MiB", path, most_bytes / MIB);
    }
    return cause ? fail(error, "%s: %s", path, strerror(cause)) : true;
}

long file_peek(const char *path, char *start, size_t size) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file) {
        return -1;
    }
    size_t length = fread(start, 1, size - 1, file);
    start[length] = '\0';
    fclose(file);
    return (long)length;
}

static bool write_stream(const char *path, const char *mode, const struct text *content) {
    FILE *file = fopen(path, mode);
    if (!file) {
        return false;
    }
    bool whole = fwrite(text_string(content), 1, content->length, file) == content->length;
    return fclose(file) == 0 && whole;
}

static bool replace(const char *path, const struct stat *earlier, const struct text *content) {
    struct text draft = {0};
    text_printf(&draft, "%s.%ld.tmp", path, (long)getpid());
    /* Ctrl-C waits for the rename, so that it leaves no draft behind. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool replaced = write_stream(draft.data, "wbxe", content) &&
                    (!earlier || chmod(draft.data, earlier->st_mode & 0777) == 0) &&
                    rename(draft.data, path) == 0;
    int cause = errno;
    if (!replaced && cause != EEXIST) { /* else the draft is someone else's */
        unlink(draft.data);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    text_free(&draft);
    errno = cause;
    return replaced;
}

static bool is_same_file(const struct stat *status, int descriptor) {
    struct stat open;
    return fstat(descriptor, &open) == 0 && open.st_dev == status->st_dev &&
           open.st_ino == status->st_ino;
}

bool is_one_file(const char *path, const char *other) {
    struct stat first;
    struct stat second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* From the folder in `at`. realpath would stop at the first name that is not there. */
static void walk(const char *path, int *links_left, struct text *at) {
    if (*path == '/') {
        text_clear(at);
    }
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        size_t folder_length = at->length;
        char target[PATH_MAX] = "";
        if (length == 2 && starts_with(path, "..") && at->length) {
            at->length = (size_t)(strrchr(at->data, '/') - at->data);
            at->data[at->length] = '\0';
        } else if (length > 2 || strspn(path, ".") < length) {
            text_printf(at, "/%.*s", (int)length, path);
            if (readlink(at->data, target, sizeof target - 1) > 0 && (*links_left)-- > 0) {
                at->data[at->length = folder_length] = '\0';
                walk(target, links_left, at);
            }
        }
    }
}

void path_resolve(const char *path, struct text *out) {
    char here[PATH_MAX];
    int links_left = 40; /* as Linux allows */
    text_add(out, "");
    walk(getcwd(here, sizeof here) ? here : "", &links_left, out);
    walk(path, &links_left, out);
}

bool file_write(const char *path, const struct text *content, struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* A device, a pipe or the file behind /dev/stdout is added to, never renamed over. */
    bool special = exists && (!S_ISREG(status.st_mode) || is_same_file(&status, STDOUT_FILENO) ||
                              is_same_file(&status, STDERR_FILENO));
    char *target = realpath(path, NULL);
    bool written = special ? write_stream(path, "abe", content)
                           : replace(target ? target : path, exists ? &status : NULL, content);
    if (!written) {
        error_set(error, "cannot write %s: %s", path, strerror(errno));
    }
    free(target);
    return written;
}

bool folder_make(const char *path, struct error *error) {
    struct text folder = {0};
    text_printf(&folder, "%s/.", path);
    int cause = *path ? 0 : ENOENT;
    for (char *slash = folder.data; !cause && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        cause = mkdir(folder.data, 0777) == 0 || errno == EEXIST ? 0 : errno;
        *slash = '/';
    }
    if (!cause && access(folder.data, W_OK) != 0) {
        cause = errno;
    }
    text_free(&folder);
    return cause ? fail(error, "cannot write to folder %s: %s", path, strerror(cause)) : true;
}
