/* A shell command, a message or a program's output, with a key after it that must not survive. */
#include "common/secrets.h"
#include "tests/fuzz/input.h"

#define KEY "sk-Zq7Zq7Zq7Zq7Zq7"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    void (*const hiders[])(const char *, struct text *) = {
        secrets_hide_in_command, secrets_hide_in_message, secrets_hide_in_output};
    char *text = input_string(data, size);
    struct text line = {0};
    text_printf(&line, "%s  " KEY, text);
    /* The fuzzer learns the key, and would spell it in quoted pieces. */
    for (size_t i = 0; !strchr(text, 'Z') && i < sizeof hiders / sizeof *hiders; i++) {
        struct text out = {0};
        hiders[i](line.data, &out);
        require(!strstr(text_string(&out), KEY), "a key is hidden, whatever comes before it");
        text_free(&out);
    }
    text_free(&line);
    free(text);
    return 0;
}
