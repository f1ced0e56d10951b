#include "strategies/host/plugin.h"

#include "common/text.h"
#include "common/units.h"
#include "strategies/host/watchdog.h"
#include "strategies/registry.h"

#include <dlfcn.h>
#include <string.h>

enum { MOST_JOB_BYTES = 4096, MOST_PROCESS_BYTES = 1 << 24 };

static bool are_settings_valid(const struct retrylab_settings *settings) {
    const int64_t amounts[] = {
        settings->base_us,    settings->cap_us,      settings->max_elapsed_us,
        settings->timeout_us, settings->concurrency, settings->rpm,
        settings->tpm};
    for (size_t i = 0; i < sizeof amounts / sizeof *amounts; i++) {
        if (amounts[i] < 0 || amounts[i] > LONGEST_US) {
            return false;
        }
    }
    return settings->max_attempts >= 1 && settings->jitter >= 0 &&
           settings->jitter <= RETRYLAB_JITTER_FIFTH;
}

static bool add(const struct retrylab_strategy *strategy, struct error *error) {
    const char *name = strategy->name;
    if (!name || !*name || strlen(name) > 200 || !is_printable(name)) {
        return fail(error, "a strategy needs a printable name of up to 200 bytes");
    }
    if (registry_find(name)) {
        return fail(error, "there is a strategy \"%s\" already", name);
    }
    if (!are_settings_valid(&strategy->settings)) {
        return fail(
            error,
            "\"%s\": max_attempts must be at least 1, and no setting negative or over ten years",
            name);
    }
    if (strategy->job_size > MOST_JOB_BYTES || strategy->process_size > MOST_PROCESS_BYTES) {
        return fail(error, "\"%s\": state is limited to 4 KiB a job and 16 MiB a process", name);
    }
    return registry_add(watchdog_guard(strategy)) || fail(error, "too many strategies");
}

bool plugin_load(const char *path, struct error *error) {
    struct text file = {0};
    text_printf(&file, "%s%s", strchr(path, '/') ? "" : "./", path); /* never the search path */
    void *library = dlopen(file.data, RTLD_NOW | RTLD_LOCAL);
    text_free(&file);
    if (!library) {
        return fail(error, "--plugin: %s", dlerror());
    }
    const struct retrylab_plugin *plugin = dlsym(library, "retrylab_plugin");
    if (!plugin) {
        return fail(error, "%s: not a retrylab plug-in; it has no RETRYLAB_PLUGIN(...)", path);
    }
    if (plugin->version < 1 || plugin->version > RETRYLAB_INTERFACE_VERSION) {
        return fail(error,
                    "%s: built for interface version %d, but this retrylab has version %d; "
                    "rebuild it against this retrylab.h",
                    path, plugin->version, RETRYLAB_INTERFACE_VERSION);
    }
    for (const struct retrylab_strategy *const *each = plugin->strategies; *each; each++) {
        if (!add(*each, error)) {
            return fail_at(error, "%s", path);
        }
    }
    return true;
}
