#include "reports/content/document.h"

#include "common/memory.h"

#include <stdlib.h>

struct block *document_add(struct document *document, enum block_kind kind, const char *words) {
    struct block *block = allocate(1, sizeof *block);
    block->kind = kind;
    block->part = document->is_detail && document->room.is_brief ? PART_COUNT : document->part;
    text_add(&block->words, words);
    document->blocks = (struct block **)grow_array((void *)document->blocks, &document->capacity,
                                                   document->count + 1, sizeof(struct block *));
    document->blocks[document->count++] = block;
    return block;
}

struct block *document_add_paragraph(struct document *document, enum tone tone, const char *words) {
    struct block *block = document_add(document, BLOCK_PARAGRAPH, words);
    block->tone = tone;
    return block;
}

struct block *document_add_item(struct document *document, const char *label, const char *words) {
    struct block *block = document_add(document, BLOCK_ITEM, words);
    text_add(&block->label, label);
    return block;
}

struct table *document_add_table(struct document *document) {
    return &document_add(document, BLOCK_TABLE, "")->table;
}

void document_take_lines(struct document *document, enum block_kind kind, enum tone tone,
                         struct lines *lines) {
    for (size_t i = 0; i < lines->count; i++) {
        document_add(document, kind, lines_at(lines, i))->tone = tone;
    }
    lines_free(lines);
}

void document_free(struct document *document) {
    for (size_t i = 0; i < document->count; i++) {
        text_free(&document->blocks[i]->label);
        text_free(&document->blocks[i]->words);
        table_free(&document->blocks[i]->table);
        free(document->blocks[i]);
    }
    free((void *)document->blocks);
    cJSON_Delete(document->findings);
    *document = (struct document){0};
}
