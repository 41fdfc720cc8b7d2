/* report.c - rankstat report */
#include "report/report.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/compare.h"
#include "html/html.h"

static const char help[] =
    "Usage: rankstat report DIR [OPTIONS]\n"
    "\n"
    "Shows the results in DIR; for a job that is still running, its last checkpoint.\n"
    "For a sweep it compares the variants, each of which is a results directory inside DIR.\n"
    "\n"
    "  -f, --format FORMAT     text (the default), html, json, or csv with a row per run\n"
    "  -o, --output FILE       write to FILE\n"
    "  -m, --metrics NAME,...  the first one colours the nodes of the page\n"
    "      --all               do not cut long text tables short\n"
    "      --vendor-dir DIR    where Intel's perfmon files are, if they have moved since\n"
    "\n"
    "Examples:\n"
    "  rankstat report out\n"
    "  rankstat report out --format json | jq '.nodes[].metrics.cpi'\n";

enum { OPTION_ALL = 256, OPTION_VENDOR_DIR };

struct options {
    char *directory;
    const char *output, *vendor_dir;
    struct rs_strings metrics;
    int format;
    bool all;
};

static bool parse(int argc, char **argv, struct options *options, struct rs_error *err)
{
    static const struct option known[] = {
        { "format", required_argument, NULL, 'f' },
        { "output", required_argument, NULL, 'o' },
        { "metrics", required_argument, NULL, 'm' },
        { "all", no_argument, NULL, OPTION_ALL },
        { "vendor-dir", required_argument, NULL, OPTION_VENDOR_DIR },
        { 0 },
    };
    for (int option; (option = rs_cli_option(argc, argv, "f:o:m:", known, err)) != -1;) {
        if (option == 'o')
            options->output = optarg;
        else if (option == 'm')
            rs_strings_split(&options->metrics, optarg, ",");
        else if (option == OPTION_ALL)
            options->all = true;
        else if (option == OPTION_VENDOR_DIR)
            options->vendor_dir = optarg;
        else if (option != 'f' ||
                 !rs_cli_choose("--format", optarg, rs_output_formats, &options->format, err))
            return false;
    }
    options->directory = argv[optind];
    return argc - optind == 1 ||
           rs_refuse(err, "report takes one results directory; see 'rankstat report --help'");
}

static bool write_report(const struct rs_summary *summary, const struct options *options,
                         struct rs_error *err)
{
    FILE *out;
    if (!rs_cli_open_output(options->output, &out, err))
        return false;
    bool made = true;
    if (options->format == RS_AS_HTML)
        made = rs_report_html(summary, &options->metrics, out, err);
    else if (options->format == RS_AS_JSON)
        rs_report_json(summary, out);
    else
        rs_report_text(summary, options->all, out);
    return rs_cli_close_output(out, options->output, err) && made;
}

static int report_main(int argc, char **argv)
{
    struct options options = { 0 };
    struct rs_opened_study opened;
    struct rs_error err;
    if (!parse(argc, argv, &options, &err))
        return rs_cli_fail(&err);
    if (options.format == RS_AS_CSV || rs_sweep_exists(options.directory))
        return rs_compare(&(struct rs_compare_options){ .directories = &options.directory,
                                                        .directory_count = 1,
                                                        .output = options.output,
                                                        .vendor_dir = options.vendor_dir,
                                                        .format = options.format });
    const struct rs_study_reading how = { RS_REPORT_WAIT_MS, options.vendor_dir,
                                          options.format == RS_AS_HTML   ? RS_HTML_DETAILED_NODES
                                          : options.format == RS_AS_JSON ? RS_DETAIL_ON_DEMAND
                                          : options.all                  ? SIZE_MAX
                                                                         : RS_TEXT_ROWS };
    if (!rs_study_open(options.directory, &how, &opened, &err))
        return rs_cli_fail(&err);
    const bool written = write_report(&opened.summary, &options, &err);
    rs_study_close(&opened);
    rs_strings_free(&options.metrics);
    return written ? EXIT_SUCCESS : rs_cli_fail(&err);
}

const struct rs_command rs_command_report = { "report", "show a results directory", help,
                                              report_main };
