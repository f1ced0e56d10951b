/* Tools and response formats, as Chat and Responses both ask for them. Chat wraps the details in a
 * member that is named after their type, and Responses has them in place. */
#include "mockserver/dialects/api.h"

static const cJSON *details_of(const cJSON *item) {
    const cJSON *wrapped = json_get(item, json_string(item, "type", ""));
    return wrapped ? wrapped : item;
}

static const char *function_name(const cJSON *item) {
    return json_is(item, "type", "function") ? json_string(details_of(item), "name", NULL) : NULL;
}

static bool is_allowed(const cJSON *allowed, const char *name) {
    JSON_EACH (tool, allowed) {
        if (function_name(tool) && strcmp(function_name(tool), name) == 0) {
            return true;
        }
    }
    return !allowed;
}

bool read_openai_wishes(const cJSON *body, const cJSON *format, struct api_call *call) {
    static const char *const modes[] = {
        [TOOLS_AUTO] = "auto", [TOOLS_NONE] = "none", [TOOLS_REQUIRED] = "required", NULL};
    struct api_wishes *wishes = &call->wishes;
    wishes->json = json_is(format, "type", "json_object") || json_is(format, "type", "json_schema");
    wishes->schema = wishes->json ? json_get(details_of(format), "schema") : NULL;

    const cJSON *choice = json_get(body, "tool_choice");
    const cJSON *tools = json_get(body, "tools");
    if (!tools && !choice) {
        return true;
    }
    /* To force a tool of the provider's own is to call none of the program's. */
    wishes->tool_name = function_name(choice);
    const char *otherwise = wishes->tool_name        ? "required"
                            : cJSON_IsObject(choice) ? "none"
                                                     : "auto";
    int mode = index_of(cJSON_IsString(choice) ? choice->valuestring
                                               : json_string(details_of(choice), "mode", otherwise),
                        modes);
    if (mode < 0) {
        return api_refuse(call, "tool_choice", "must be auto, none, required or a tool");
    }
    wishes->tool_choice = (enum tool_choice)mode;
    const cJSON *allowed = json_get(details_of(choice), "tools");
    if (cJSON_GetArraySize(tools) > MOST_TOOLS || cJSON_GetArraySize(allowed) > MOST_TOOLS) {
        return api_refuse(call, "tools", "must have at most 1024 items");
    }
    JSON_EACH (tool, tools) {
        const char *name = function_name(tool);
        if (name ? is_allowed(allowed, name) : !allowed || cJSON_GetArraySize(allowed) > 1) {
            api_add_tool(call, name, json_get(details_of(tool), "parameters"));
        }
    }
    return true;
}
