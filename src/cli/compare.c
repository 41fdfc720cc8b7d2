/* compare.c - rankstat compare */
#include "cli/compare.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/study_options.h"
#include "html/html.h"
#include "report/comparison.h"
#include "report/format.h"
#include "util/memory.h"

static const char help[] =
    "Usage: rankstat compare BASELINE DIR... [OPTIONS]\n"
    "       rankstat compare SWEEP_DIR [OPTIONS]\n"
    "\n"
    "Shows how each DIR differs from BASELINE in time, energy and every metric that they share:\n"
    "the ratio of the means, its 95% interval, and whether the difference is more than noise.\n"
    "\n"
    "  -f, --format FORMAT         text (the default), html, json, or csv with a row per run\n"
    "  -o, --output FILE           write to FILE\n"
    "      --fail-above WHAT=5%    exit 1 if a mean is that much above the baseline's, or is\n"
    "                              missing. WHAT is time, energy, edp, a metric or an event\n"
    "      --fail-below WHAT=5%    the same, where more is better\n"
    "      --vendor-dir DIR        where Intel's perfmon files are, if they have moved since\n"
    "\n"
    "Examples:\n"
    "  rankstat compare before after\n"
    "  rankstat compare before after --fail-above energy=5% --fail-below ipc=10%\n";

const char *const rs_output_formats[] = {
    [RS_AS_TEXT] = "text", [RS_AS_JSON] = "json", [RS_AS_CSV] = "csv", [RS_AS_HTML] = "html", NULL
};

enum { OPTION_FAIL_ABOVE = 256, OPTION_FAIL_BELOW, OPTION_VENDOR_DIR };

/* An event's own name can have an '=' in it. */
static bool take_limit(struct rs_compare_options *options, bool is_floor, const char *text,
                       struct rs_error *err)
{
    const char *equals = strrchr(text, '=');
    double share;
    if (!equals || equals == text || !rs_parse_percent(equals + 1, &share) || strstr(text, "%,"))
        return rs_refuse(err,
                         "--fail-%s takes one name and a percentage, as in energy=5%%; not '%s'",
                         is_floor ? "below" : "above", text);
    *RS_PUSH(options->limits, options->limit_count) =
        (struct rs_limit){ rs_format("%.*s", (int)(equals - text), text), share, is_floor };
    return true;
}

static bool take_option(struct rs_compare_options *options, int option, struct rs_error *err)
{
    switch (option) {
    case 'f':
        return rs_cli_choose("--format", optarg, rs_output_formats, &options->format, err);
    case 'o':
        options->output = optarg;
        return true;
    case OPTION_VENDOR_DIR:
        options->vendor_dir = optarg;
        return true;
    case OPTION_FAIL_ABOVE:
    case OPTION_FAIL_BELOW:
        return take_limit(options, option == OPTION_FAIL_BELOW, optarg, err);
    default:
        return false;
    }
}

static bool parse(int argc, char **argv, struct rs_compare_options *options, struct rs_error *err)
{
    static const struct option known[] = {
        { "format", required_argument, NULL, 'f' },
        { "output", required_argument, NULL, 'o' },
        { "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
        { "fail-below", required_argument, NULL, OPTION_FAIL_BELOW },
        { "vendor-dir", required_argument, NULL, OPTION_VENDOR_DIR },
        { 0 },
    };
    for (int option; (option = rs_cli_option(argc, argv, "f:o:", known, err)) != -1;)
        if (!take_option(options, option, err))
            return false;
    options->directories = argv + optind;
    options->directory_count = (size_t)(argc - optind);
    return options->directory_count > 1 ||
           (options->directory_count == 1 && rs_sweep_exists(argv[optind])) ||
           rs_refuse(err, "compare takes two or more results directories, or a sweep's; see "
                          "'rankstat compare --help'");
}

static bool load(const struct rs_compare_options *options, struct rs_comparison *comparison,
                 struct rs_error *err)
{
    for (size_t i = 0; i < options->directory_count; i++)
        if (!rs_comparison_add(comparison, options->directories[i], options->vendor_dir, err))
            return false;
    for (size_t i = 0; i < comparison->count; i++)
        rs_study_add_metrics(comparison->sides[i].study);
    return options->limit_count == 0 || comparison->count + comparison->unmeasured.count > 1 ||
           rs_refuse(err, "a limit needs two variants to compare");
}

static bool write_out(const struct rs_compare_options *options,
                      const struct rs_comparison *comparison, const struct rs_strings *failures,
                      struct rs_error *err)
{
    FILE *out;
    if (!rs_cli_open_output(options->output, &out, err))
        return false;
    bool made = true;
    if (options->format == RS_AS_HTML)
        made = rs_comparison_html(comparison, out, err);
    else if (options->format == RS_AS_JSON)
        rs_comparison_json(comparison, options->limit_count > 0 ? failures : NULL, out);
    else if (options->format == RS_AS_CSV)
        rs_comparison_csv(comparison, out);
    else
        rs_comparison_text(comparison, out);
    return rs_cli_close_output(out, options->output, err) && made;
}

int rs_compare(const struct rs_compare_options *options)
{
    struct rs_comparison comparison = { 0 };
    struct rs_strings failures = { 0 };
    struct rs_error err;
    bool ok = load(options, &comparison, &err);
    for (size_t i = 0; ok && i < options->limit_count; i++)
        rs_comparison_check(&comparison, &options->limits[i], &failures);
    ok = ok && write_out(options, &comparison, &failures, &err);
    for (size_t i = 0; i < failures.count; i++) {
        rs_print(stderr, "rankstat: failed: %s", failures.items[i]);
        fputc('\n', stderr);
    }
    if (ok && options->limit_count > 0 && failures.count == 0)
        fputs("rankstat: passed: every mean is within its limit\n", stderr);
    const int status = !ok ? rs_cli_fail(&err) : failures.count > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    rs_strings_free(&failures);
    rs_comparison_free(&comparison);
    return status;
}

static int compare_main(int argc, char **argv)
{
    struct rs_compare_options options = { 0 };
    struct rs_error err;
    const int status = parse(argc, argv, &options, &err) ? rs_compare(&options) : rs_cli_fail(&err);
    for (size_t i = 0; i < options.limit_count; i++)
        free(options.limits[i].quantity);
    free(options.limits);
    return status;
}

const struct rs_command rs_command_compare = { "compare",
                                               "say whether results differ, and by how much", help,
                                               compare_main };
