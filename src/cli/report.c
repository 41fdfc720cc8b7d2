/* report.c - rankstat report */
#include "report/report.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "util/memory.h"

static const char help[] =
    "Usage: rankstat report DIR [OPTIONS]\n"
    "\n"
    "Shows the results in DIR; for a job that is still running, its last checkpoint.\n"
    "\n"
    "  -f, --format text|json  (default: text)\n"
    "  -o, --output FILE       write to FILE\n"
    "      --all               do not cut long text tables short\n"
    "      --vendor-dir DIR    where Intel's perfmon files are, if they have moved since\n"
    "\n"
    "Examples:\n"
    "  rankstat report out\n"
    "  rankstat report out --format json | jq '.nodes[].metrics.cpi'\n";

enum format { TEXT, JSON };
enum { OPTION_ALL = 256, OPTION_VENDOR_DIR };
enum { FINAL_WAIT_MS = 1500 };

struct options {
    const char *directory, *output, *vendor_dir;
    int format;
    bool all;
};

static bool parse(int argc, char **argv, struct options *options, struct rs_error *err)
{
    static const char *const formats[] = { [TEXT] = "text", [JSON] = "json", NULL };
    static const struct option known[] = {
        { "format", required_argument, NULL, 'f' },
        { "output", required_argument, NULL, 'o' },
        { "all", no_argument, NULL, OPTION_ALL },
        { "vendor-dir", required_argument, NULL, OPTION_VENDOR_DIR },
        { 0 },
    };
    for (int option; (option = rs_cli_option(argc, argv, "f:o:", known, err)) != -1;) {
        if (option == 'o')
            options->output = optarg;
        else if (option == OPTION_ALL)
            options->all = true;
        else if (option == OPTION_VENDOR_DIR)
            options->vendor_dir = optarg;
        else if (option != 'f' ||
                 !rs_cli_choose("--format", optarg, formats, &options->format, err))
            return false;
    }
    options->directory = argv[optind];
    return argc - optind == 1 ||
           rs_refuse(err, "report takes one results directory; see 'rankstat report --help'");
}

static bool write_report(struct rs_results *results, const struct options *options,
                         struct rs_error *err)
{
    struct rs_summary summary;
    FILE *out;
    if (!rs_summarize(results, &summary, err))
        return false;
    const bool opened = rs_cli_open_output(options->output, &out, err);
    if (opened && options->format == JSON)
        rs_report_json(&summary, out);
    else if (opened)
        rs_report_text(&summary, options->all, out);
    rs_summary_free(&summary);
    return opened && rs_cli_close_output(out, options->output, err);
}

static int report_main(int argc, char **argv)
{
    struct options options = { 0 };
    struct rs_results results;
    struct rs_error err;
    if (!parse(argc, argv, &options, &err) ||
        !rs_results_load(options.directory, FINAL_WAIT_MS, &results, &err))
        return rs_cli_fail(&err);
    if (options.vendor_dir) {
        free(results.manifest.request.vendor_dir);
        results.manifest.request.vendor_dir = rs_strdup(options.vendor_dir);
    }
    const bool written = write_report(&results, &options, &err);
    rs_results_free(&results);
    return written ? EXIT_SUCCESS : rs_cli_fail(&err);
}

const struct rs_command rs_command_report = { "report", "show a results directory", help,
                                              report_main };
