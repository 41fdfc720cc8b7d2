#include "plan/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

/* Reads the class that follows a '[' into one bit per digit, and steps past its ']'. */
static bool read_class(const char **cursor, unsigned *digits, struct rs_error *err)
{
    const char *at = *cursor;
    for (*digits = 0; *at != ']'; at++) {
        if (*at == ',' || *at == ' ')
            continue;
        const char first = *at;
        if (first && at[1] == '-')
            at += 2;
        if (!*at)
            return rs_refuse(err, "a '[' is not closed");
        if (!isdigit((unsigned char)first) || !isdigit((unsigned char)*at))
            return rs_refuse(err, "brackets hold digits and ranges of digits, as in PMC[0-3]");
        if (first > *at)
            return rs_refuse(err, "the range %c-%c is empty", first, *at);
        const unsigned range = (2U << (*at - '0')) - (1U << (first - '0'));
        if (*digits & range)
            return rs_refuse(err, "brackets stand for one digit; write 0 to 11 as "
                                  "PMC[0-9]|PMC1[01]");
        *digits |= range;
    }
    *cursor = at + 1;
    return *digits || rs_refuse(err, "the brackets are empty");
}

struct expansion {
    struct rs_strings *counters;
    size_t produced; /* repeats included, so that the limit bounds the work */
    char name[RS_COUNTER_NAME_SIZE];
};

static bool expand_from(struct expansion *state, const char *rest, size_t length,
                        struct rs_error *err)
{
    if (!*rest) {
        if (++state->produced > RS_MAX_PATTERN_COUNTERS)
            return rs_refuse(err, "a pattern may name at most %d counters",
                             RS_MAX_PATTERN_COUNTERS);
        state->name[length] = '\0';
        rs_strings_intern(state->counters, state->name);
        return true;
    }
    if (length == RS_COUNTER_NAME_SIZE - 1)
        return rs_refuse(err, "a counter's name must be shorter than %d characters",
                         RS_COUNTER_NAME_SIZE);
    const unsigned char letter = (unsigned char)*rest++;
    if (isalnum(letter) || letter == '_') {
        state->name[length] = (char)toupper(letter);
        return expand_from(state, rest, length + 1, err);
    }
    if (letter != '[')
        return rs_refuse(err, "counters are written like PMC[0-3], MBOX0C[01] or PMC0|PMC3");
    unsigned digits;
    bool ok = read_class(&rest, &digits, err);
    for (int digit = 0; ok && digit <= 9; digit++) {
        state->name[length] = (char)('0' + digit);
        if (digits & 1U << digit)
            ok = expand_from(state, rest, length + 1, err);
    }
    return ok;
}

bool rs_pattern_expand(const char *pattern, struct rs_strings *counters, struct rs_error *err)
{
    struct expansion state = { .counters = counters };
    char *copy = rs_strdup(pattern);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        const char *choice = rs_trim(strsep(&rest, "|"));
        ok = isalpha((unsigned char)*choice)
                 ? expand_from(&state, choice, 0, err)
                 : rs_refuse(err, "each side of a '|' must name a counter, such as PMC3");
    }
    free(copy);
    if (!ok) {
        rs_error_locate(err, "counters '%.100s'", pattern);
        rs_strings_free(counters);
    }
    return ok;
}

static bool last_digit_rises(const char *a, const char *b)
{
    const size_t last = strlen(a) - 1;
    return strlen(b) == last + 1 && memcmp(a, b, last) == 0 && isdigit((unsigned char)a[last]) &&
           isdigit((unsigned char)b[last]) && a[last] < b[last];
}

static char *compact(const struct rs_strings *counters)
{
    char *pattern = rs_alloc(counters->count + 1, RS_COUNTER_NAME_SIZE + 3);
    char *end = pattern;
    for (size_t first = 0, past; first < counters->count; first = past) {
        char *const *names = counters->items;
        for (past = first + 1; past < counters->count; past++)
            if (!last_digit_rises(names[past - 1], names[past]))
                break;
        end = stpcpy(stpcpy(end, first ? "|" : ""), names[first]);
        if (past == first + 1)
            continue;
        end[-1] = '[';
        for (size_t i = first; i < past; i++)
            *end++ = names[i][strlen(names[i]) - 1];
        *end++ = ']';
    }
    return pattern;
}

char *rs_pattern_intersect(const char *a, const char *b)
{
    struct rs_strings left = { 0 }, right = { 0 }, both = { 0 };
    struct rs_error ignored;
    if (rs_pattern_expand(a, &left, &ignored) && rs_pattern_expand(b, &right, &ignored))
        for (size_t i = 0; i < left.count; i++)
            if (rs_strings_find(&right, left.items[i]) != RS_NONE)
                rs_strings_add(&both, left.items[i]);
    char *pattern = compact(&both);
    rs_strings_free(&left);
    rs_strings_free(&right);
    rs_strings_free(&both);
    return pattern;
}

size_t rs_bank_length(const char *counter)
{
    size_t length = strlen(counter);
    while (length > 0 && isdigit((unsigned char)counter[length - 1]))
        length--;
    return length;
}
