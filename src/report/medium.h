/* medium.h - where text goes: a terminal, a plain file or a Markdown document. */
#ifndef RS_MEDIUM_H
#define RS_MEDIUM_H
#include <stdbool.h>
#include <stdio.h>

/* The width of text for which neither COLUMNS nor a terminal gives one. */
enum { RS_TEXT_WIDTH = 100 };

struct rs_grid;

/* Takes tables, whole lines of prose and headlines as they are, to lay them out in its own way. */
struct rs_listener {
    bool (*take_grid)(void *context, const struct rs_grid *grid, const char *title);
    void (*take_line)(void *context, const char *text);
    void (*take_figure)(void *context, const char *label, const char *value, const char *text);
    void *context;
};

struct rs_medium {
    FILE *out;
    int width;
    bool has_width; /* COLUMNS or a terminal gave it */
    bool is_terminal, has_colour, is_markdown;
    const struct rs_listener *listener; /* or NULL */
};

struct rs_medium rs_medium_of(FILE *out);
/* From now on, the prose and tables that go to `out` are Markdown. For one stream at a time. */
void rs_medium_choose_markdown(FILE *out);
/* Likewise, they go to `listener`. With a NULL stream, nothing does. */
void rs_medium_divert(FILE *out, struct rs_listener listener);

enum rs_emphasis { RS_PLAIN, RS_STRONG, RS_FAINT, RS_ALERT };

/* Writes `length` bytes of harmless text, which Markdown will not take for markup. */
void rs_medium_put(const struct rs_medium *medium, enum rs_emphasis emphasis, const char *text,
                   size_t length);

enum rs_block { RS_NO_BLOCK, RS_WHOLE_BLOCK, RS_LIST_ITEM, RS_FIGURE_ROW };

/* Markdown needs an empty line before each block. Says whether this one goes on from the last, as
 * the later items of a list do, and so needs none. */
bool rs_markdown_start_block(const struct rs_medium *medium, enum rs_block block);
#endif
