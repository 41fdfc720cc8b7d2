#include "report/csv.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_number(const char *text)
{
    char *end;
    return isfinite(strtod(text, &end)) && !*end;
}

/* An apostrophe keeps a spreadsheet from taking text for a formula. */
void rs_csv_text(FILE *out, const char *separator, const char *text)
{
    const bool looks_like_formula = *text && strchr("=+-@\t\r", *text) && !is_number(text);
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    fprintf(out, "%s%s%s", separator, quote, looks_like_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quote, out);
}

void rs_csv_number(FILE *out, double value)
{
    fputc(',', out);
    if (isfinite(value))
        fprintf(out, "%.15g", value);
}
