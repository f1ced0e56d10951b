#include "mockserver/dialects/tokens.h"

#include "common/memory.h"
#include "common/units.h"

enum { CHARACTERS_PER_TOKEN = 4, TOKENS_PER_MEDIA = 256 };

const char *const prompt_labels[] = {"role", "type", NULL};

static bool begins_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

int64_t characters_in_text(const char *text) {
    int64_t count = 0;
    for (; *text; text++) {
        count += begins_character(*text);
    }
    return count;
}

int64_t tokens_in_text(const char *text) {
    return divide_up(characters_in_text(text), CHARACTERS_PER_TOKEN);
}

static int64_t characters_in(const cJSON *item) {
    static const char *const media[] = {"image_url",   "input_audio", "file_data", "inlineData",
                                        "inline_data", "bytes",       NULL};
    if (item->string && index_of(item->string, prompt_labels) >= 0) {
        return 0;
    }
    if ((item->string && index_of(item->string, media) >= 0) || json_is(item, "type", "base64")) {
        return (int64_t)TOKENS_PER_MEDIA * CHARACTERS_PER_TOKEN;
    }
    if (cJSON_IsString(item)) {
        return characters_in_text(item->valuestring);
    }
    int64_t count = cJSON_IsNumber(item) ? CHARACTERS_PER_TOKEN : 0;
    for (const cJSON *child = item->child; child; child = child->next) {
        count += characters_in(child);
    }
    return count;
}

int64_t tokens_in_prompt(const cJSON *body, const char *const *keys) {
    int64_t characters = 0;
    for (; *keys; keys++) {
        const cJSON *item = json_get(body, *keys);
        characters += item ? characters_in(item) : 0;
    }
    return larger(1, divide_up(characters, CHARACTERS_PER_TOKEN));
}

static const char *skip_tokens(const char *text, int64_t count) {
    for (int64_t left = count * CHARACTERS_PER_TOKEN; *text; text++) {
        if (begins_character(*text) && left-- == 0) {
            break;
        }
    }
    return text;
}

void tokens_write(const char *text, int64_t first, int64_t count, struct text *out) {
    static const char filler[] =
        " This is a mock reply from the lab with one word to each token of text.";
    static const uint8_t starts[] = {0,  5,  8,  10, 15, 21, 26, 30, 34,
                                     39, 43, 48, 51, 56, 62, 65, 71};
    const int64_t words = COUNT_OF(starts) - 1;
    if (text) {
        const char *start = skip_tokens(text, first);
        struct text piece = {0};
        text_add_bytes(&piece, start, (size_t)(skip_tokens(start, count) - start));
        text_add_json(out, piece.data);
        text_free(&piece);
        return;
    }
    text_add(out, "\"");
    for (int64_t done = first, taken; done < first + count; done += taken) {
        taken = smaller(first + count - done, words - done % words);
        size_t from = starts[done % words] + (done == 0);
        text_add_bytes(out, filler + from, starts[done % words + taken] - from);
    }
    text_add(out, "\"");
}
