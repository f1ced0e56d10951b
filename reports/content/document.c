#include "reports/content/document.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* The widest that a strategy's label may be. */
enum { TERMINAL_LABEL_COLUMNS = 28, PAGE_LABEL_COLUMNS = 60 };

struct document document_start(const struct result *result, struct room room) {
    size_t label_columns = room.is_terminal ? TERMINAL_LABEL_COLUMNS : PAGE_LABEL_COLUMNS;
    return (struct document){room, &result->names, roster_make(result, label_columns), PART_TITLE,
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
    strings_free(&document->roster.labels);
    *document = (struct document){0};
}

struct cell *table_add(struct table *table, const char *heading, enum column_kind kind,
                       const char *words) {
    if (!table->row_count) {
        table->columns =
            reallocate(table->columns, table->column_count + 1, sizeof *table->columns);
        table->columns[table->column_count] = (struct table_column){.kind = kind};
        text_add(&table->columns[table->column_count++].heading.words, heading);
    }
    table->cells = grow_array(table->cells, &table->cell_capacity, table->cell_count + 1,
                              sizeof *table->cells);
    struct cell *cell = &table->cells[table->cell_count++];
    text_add(&cell->words, words);
    cell->number = NAN;
    return cell;
}

void table_add_number(struct table *table, const char *heading, double number,
                      figure_writer *format) {
    table_add(table, heading, COLUMN_NUMBERS, format(number).text)->number = number;
}

void table_add_figure(struct table *table, enum figure_id id, double number) {
    table_add_number(table, figure_specs[id].brief, number, figure_format(&figure_specs[id]));
}

void table_end_row(struct table *table) {
    table->row_count++;
}

const struct cell *table_cell(const struct table *table, size_t row, size_t column) {
    return row ? &table->cells[(row - 1) * table->column_count + column]
               : &table->columns[column].heading;
}

size_t table_column_width(const struct table *table, size_t column) {
    size_t widest = 0;
    for (size_t row = 0; row <= table->row_count; row++) {
        widest = larger(widest, columns_of(text_string(&table_cell(table, row, column)->words)));
    }
    return widest;
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->cell_count; i++) {
        text_free(&table->cells[i].words);
    }
    for (size_t i = 0; i < table->column_count; i++) {
        text_free(&table->columns[i].heading.words);
    }
    free(table->cells);
    free(table->columns);
    *table = (struct table){0};
}
