#include "reports/content/document.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* The widest that a strategy's label may be. */
enum { TERMINAL_LABEL_COLUMNS = 28, PAGE_LABEL_COLUMNS = 60 };

struct document document_start(const struct result *result, struct room room) {
    size_t label_columns = room.is_terminal ? TERMINAL_LABEL_COLUMNS : PAGE_LABEL_COLUMNS;
    return (struct document){room, roster_make(result, label_columns), PART_TITLE,
                             .findings = cJSON_CreateArray()};
}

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

struct text *document_add_paragraph(struct document *document, enum tone tone, const char *words) {
    struct block *block = document_add(document, BLOCK_PARAGRAPH, words);
    block->tone = tone;
    return &block->words;
}

struct block *document_add_item(struct document *document, const char *label, const char *words) {
    struct block *block = document_add(document, BLOCK_ITEM, words);
    text_add(&block->label, label);
    return block;
}

struct table *document_add_table(struct document *document) {
    return &document_add(document, BLOCK_TABLE, "")->table;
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
    lines_free(&document->roster.labels);
    *document = (struct document){0};
}

void table_add_column(struct table *table, const char *heading, enum column_kind kind) {
    table->kinds = reallocate(table->kinds, table->column_count + 1, sizeof *table->kinds);
    table->kinds[table->column_count++] = kind;
    table_add_words(table, heading);
}

struct cell *table_add_words(struct table *table, const char *words) {
    table->cells = grow_array(table->cells, &table->cell_capacity, table->cell_count + 1,
                              sizeof *table->cells);
    struct cell *cell = &table->cells[table->cell_count++];
    text_add(&cell->words, words);
    cell->number = NAN;
    return cell;
}

void table_add_number(struct table *table, double number, struct figure (*format)(double)) {
    table_add_words(table, format(number).text)->number = number;
}

size_t table_row_count(const struct table *table) {
    return table->column_count ? table->cell_count / table->column_count : 0;
}

const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return &table->cells[row * table->column_count + column];
}

size_t table_column_width(const struct table *table, size_t column) {
    size_t widest = 0;
    for (size_t row = 0; row < table_row_count(table); row++) {
        size_t columns = columns_of(text_string(&table_cell(table, row, column)->words));
        widest = columns > widest ? columns : widest;
    }
    return widest;
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->cell_count; i++) {
        text_free(&table->cells[i].words);
    }
    free(table->cells);
    free(table->kinds);
    *table = (struct table){0};
}
