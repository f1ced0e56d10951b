/* The files in page/, compiled in. */
#pragma once

struct page_file {
    const char *name; /* Without its ending, which makes it the tag that holds it in the page. */
    const char *text;
};

/* Ends in `{0}`. */
extern const struct page_file page_files[];
