#include "report/prose.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"
#include "util/text.h"
#include "util/unicode.h"

/* Longer lines of prose are hard to read, however wide the terminal. */
enum { WIDEST_PROSE = 120, HANGING_INDENT = 4 };

/* The caller frees it. */
__attribute__((format(printf, 1, 0))) static char *harmless(const char *format, va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? rs_strdup("") : rs_make_harmless(text);
}

#define TAKE_TEXT(text, format)                 \
    va_list arguments;                          \
    va_start(arguments, format);                \
    char *(text) = harmless(format, arguments); \
    va_end(arguments)

static bool parts_number_from_unit(const char *gap)
{
    static const char *const units[] = {
        "s", "ms", "us", "ns", "J", "W", "B", "KiB", "MiB", "GiB"
    };
    const size_t length = strcspn(gap + 1, " .,;)");
    for (size_t i = 0; isdigit((unsigned char)gap[-1]) && i < RS_COUNT(units); i++)
        if (strlen(units[i]) == length && rs_starts_with(gap + 1, units[i]))
            return true;
    return false;
}

/* The bytes of the first line. A word is broken only if no line could hold it. */
static size_t first_line(const char *text, int room, int later_room)
{
    const size_t fitting = rs_text_fitting(text, room), lead = strspn(text, " ");
    if (!text[fitting] || fitting <= lead)
        return fitting;
    const char *gap = memrchr(text + lead, ' ', fitting + 1 - lead);
    if (!gap ||
        (gap < text + fitting && strcspn(gap + 1, " ") > rs_text_fitting(gap + 1, later_room)))
        return fitting;
    const char *earlier = memrchr(text + lead, ' ', (size_t)(gap - text) - lead);
    return (size_t)((earlier && parts_number_from_unit(gap) ? earlier : gap) - text);
}

void rs_put_wrapped(const struct rs_medium *medium, enum rs_emphasis emphasis, const char *text,
                    int column, int indent)
{
    do {
        size_t length = first_line(text, medium->width - column, medium->width - indent);
        const char *rest = text + length + strspn(text + length, " ");
        while (length > 0 && text[length - 1] == ' ')
            length--;
        rs_medium_put(medium, emphasis, text, length);
        fprintf(medium->out, "\n%*s", *rest ? indent : 0, "");
        text = rest;
        column = indent;
    } while (*text);
}

static void put_markdown(const struct rs_medium *medium, const char *marker, const char *text)
{
    rs_markdown_start_block(medium, *marker == '-' ? RS_LIST_ITEM : RS_WHOLE_BLOCK);
    fputs(marker, medium->out);
    text += strspn(text, " ");
    rs_medium_put(medium, RS_PLAIN, text, strlen(text));
    fputc('\n', medium->out);
}

static struct rs_medium for_prose(FILE *out)
{
    struct rs_medium medium = rs_medium_of(out);
    if (medium.width > WIDEST_PROSE)
        medium.width = WIDEST_PROSE;
    return medium;
}

void rs_print(FILE *out, const char *format, ...)
{
    TAKE_TEXT(text, format);
    const struct rs_medium medium = rs_medium_of(out);
    rs_medium_put(&medium, RS_PLAIN, text, strlen(text));
    free(text);
}

void rs_print_wrapped(FILE *out, int indent, const char *format, ...)
{
    TAKE_TEXT(text, format);
    const struct rs_medium medium = for_prose(out);
    if (medium.listener)
        medium.listener->take_line(medium.listener->context, text);
    else if (medium.is_markdown)
        put_markdown(&medium, *text == ' ' ? "- " : "", text);
    else
        rs_put_wrapped(&medium, RS_PLAIN, text, 0, indent);
    free(text);
}

/* Takes over `text`. */
static void put_paragraph(const struct rs_medium *medium, char *text)
{
    if (medium->listener) {
        medium->listener->take_line(medium->listener->context, text);
    } else if (medium->is_markdown) {
        put_markdown(medium, "", text);
    } else {
        fputc('\n', medium->out);
        rs_put_wrapped(medium, RS_PLAIN, text, 0, HANGING_INDENT);
    }
    free(text);
}

void rs_print_paragraph(FILE *out, const char *format, ...)
{
    TAKE_TEXT(text, format);
    const struct rs_medium medium = for_prose(out);
    put_paragraph(&medium, text);
}

void rs_print_remark(FILE *out, const char *format, ...)
{
    TAKE_TEXT(text, format);
    struct rs_medium medium = for_prose(out);
    if (!medium.has_width)
        medium.width = INT_MAX;
    put_paragraph(&medium, text);
}

void rs_print_gap(FILE *out)
{
    if (!rs_medium_of(out).is_markdown)
        fputc('\n', out);
}

void rs_print_figure(FILE *out, const char *label, const char *value, const char *explanation)
{
    enum { LABEL_WIDTH = 12, VALUE_WIDTH = 10, NARROWEST_EXPLANATION = 30 };
    const struct rs_medium medium = rs_medium_of(out);
    const int column = LABEL_WIDTH + VALUE_WIDTH + 5;
    if (medium.listener) {
        medium.listener->take_figure(medium.listener->context, label, value, explanation);
    } else if (medium.is_markdown) {
        if (!rs_markdown_start_block(&medium, RS_FIGURE_ROW))
            fputs("| figure | value | meaning |\n|---|--:|---|\n", out);
        const char *const cells[] = { label, value, explanation };
        for (size_t i = 0; i < RS_COUNT(cells); i++) {
            fputs(i ? " | " : "| ", out);
            rs_print(out, "%s", cells[i]);
        }
        fputs(" |\n", out);
    } else {
        rs_print_wrapped(out,
                         medium.width - column < NARROWEST_EXPLANATION ? HANGING_INDENT : column,
                         "  %-*s %*s%s%s", LABEL_WIDTH, label, VALUE_WIDTH, value,
                         *explanation ? "  " : "", explanation);
    }
}

void rs_print_command(FILE *out, int indent, const char *command)
{
    const struct rs_medium medium = rs_medium_of(out);
    char *text = rs_make_harmless(rs_strdup(command));
    if (medium.is_markdown) {
        const char *fence = text[strspn(text, " ")] == '`' ? "~~~" : "```";
        rs_markdown_start_block(&medium, RS_WHOLE_BLOCK);
        fprintf(out, "%s\n%s\n%s\n", fence, text, fence);
    } else {
        fprintf(out, "%*s$ %s\n", indent, "", text);
    }
    free(text);
}

void rs_print_heading(FILE *out, enum rs_heading kind, const char *format, ...)
{
    static const struct {
        const char *marker, *before;
        int column, indent;
        enum rs_emphasis emphasis;
    } looks[] = {
        [RS_TITLE] = { "# ", "", 0, HANGING_INDENT, RS_STRONG },
        [RS_SECTION] = { "## ", "\n", 0, 0, RS_STRONG },
        [RS_WARNING_SECTION] = { "## ", "\n", 0, 0, RS_ALERT },
        [RS_SUBSECTION] = { "### ", "  ", 2, 5, RS_STRONG },
    };
    TAKE_TEXT(text, format);
    const struct rs_medium medium = for_prose(out);
    if (medium.is_markdown) {
        put_markdown(&medium, looks[kind].marker, text);
    } else {
        fputs(looks[kind].before, out);
        rs_put_wrapped(&medium, looks[kind].emphasis, text, looks[kind].column, looks[kind].indent);
    }
    free(text);
}
