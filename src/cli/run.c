/* run.c - rankstat run */
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/request_options.h"
#include "launch/campaign.h"
#include "launch/environment.h"
#include "report/report.h"
#include "schedule/schedule.h"

static const char help[] =
    "Usage: rankstat run [OPTIONS] -- COMMAND...\n"
    "\n"
    "Runs COMMAND (mpirun, srun, a script or a plain program), measures every thread of\n"
    "every rank, and prints a summary. If the events do not fit in one run, COMMAND is repeated.\n"
    "\n"
    "  -o, --output DIR        results directory (default: a new one, named by the "
    "time)\n" RS_REQUEST_HELP "      --resume            measure the runs that DIR still lacks\n"
    "      --only-run K        measure only run K of the plan, as one task of a job array\n"
    "  -q, --quiet             print no summary\n"
    "\n"
    "Exits with COMMAND's status, or 125 for a failure of its own.\n"
    "\n"
    "Examples:\n"
    "  rankstat run -o out -- mpirun -np 4 ./solver input.dat\n"
    "  rankstat run -g topdown2 -e PAPI_L2_TCM -- srun ./solver\n";

enum { OPTION_RESUME = 256, OPTION_ONLY_RUN };

struct options {
    struct rs_request_options what;
    const char *output;
    bool resume, quiet, help;
    uint32_t only_run;
    char **command;
};

static bool take_option(struct options *options, int option, struct rs_error *err)
{
    uint64_t run;
    switch (option) {
    case 'o':
        options->output = optarg;
        return *optarg || rs_refuse(err, "-o names no directory");
    case 'q':
        return options->quiet = true;
    case 'h':
        return options->help = true;
    case OPTION_RESUME:
        return options->resume = true;
    case OPTION_ONLY_RUN:
        if (!rs_parse_u64(optarg, 10, &run) || run < 1 || run > RS_MAX_RUNS)
            return rs_refuse(err, "--only-run takes a run's number, from 1; not '%s'", optarg);
        options->only_run = (uint32_t)run;
        return true;
    default:
        return rs_request_option(&options->what, option, optarg, err);
    }
}

static bool parse(int argc, char **argv, struct options *options, struct rs_error *err)
{
    static const struct option known[] = {
        RS_REQUEST_OPTIONS,
        { "output", required_argument, NULL, 'o' },
        { "resume", no_argument, NULL, OPTION_RESUME },
        { "only-run", required_argument, NULL, OPTION_ONLY_RUN },
        { "quiet", no_argument, NULL, 'q' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    for (int option;
         (option = rs_cli_option(argc, argv, "+o:qh" RS_REQUEST_LETTERS, known, err)) != -1;)
        if (!take_option(options, option, err))
            return false;
    options->command = argv + optind;
    if (optind == argc && !options->help)
        return rs_refuse(err, "no command to run; try: rankstat run -- mpirun -np 2 ./program");
    if (!options->output && (options->resume || options->only_run))
        return rs_refuse(err, "%s needs -o DIR", options->resume ? "--resume" : "--only-run");
    return true;
}

/* The job's nodes may have another CPU, so an event that only this host lacks is let through. */
static bool check_request(const struct rs_request_options *what, struct rs_error *err)
{
    const struct rs_request *request = &what->request;
    struct rs_resolver *resolver;
    if (!rs_resolver_open(&(struct rs_target){ .vendor_dir = request->vendor_dir }, &resolver, err))
        return false;
    const bool ok = rs_request_options_check(what, resolver, err);
    for (size_t i = 0; ok && i < request->events.count; i++) {
        struct rs_resolution resolution;
        struct rs_error why;
        if (rs_resolve(resolver, request->events.items[i], &resolution, &why)) {
            rs_resolution_free(&resolution);
        } else if (why.bad_input) {
            fprintf(stderr,
                    "rankstat: this host does not know %s; going on, since the job's nodes may\n",
                    request->events.items[i]);
            break;
        }
    }
    rs_resolver_close(resolver);
    return ok;
}

static bool open_workspace(const struct options *options, struct rs_workspace *workspace,
                           struct rs_error *err)
{
    struct rs_manifest manifest = { .origin = RS_FROM_RUN, .request = options->what.request };
    for (char **word = options->command; *word; word++)
        rs_strings_add(&manifest.command, *word);
    manifest.fingerprint = rs_fingerprint(&manifest.command, &manifest.request);
    const bool opened = rs_workspace_open(options->output, &manifest,
                                          options->resume || options->only_run, workspace, err);
    manifest.request = (struct rs_request){ 0 };
    rs_manifest_free(&manifest);
    return opened;
}

static bool print_overview(const char *directory, struct rs_error *err)
{
    struct rs_results results;
    struct rs_summary summary;
    if (!rs_results_load(directory, 0, &results, err))
        return false;
    const bool summarized = rs_summarize(&results, &summary, err);
    if (summarized) {
        fputc('\n', stderr);
        rs_report_overview(&summary, stderr);
        rs_report_pointer(&summary, stderr);
        rs_summary_free(&summary);
    }
    rs_results_free(&results);
    return summarized;
}

static int measure(const struct options *options)
{
    struct rs_error err;
    struct rs_workspace workspace;
    struct rs_campaign_end end;
    if (!rs_environment_check(&err) || !check_request(&options->what, &err) ||
        !open_workspace(options, &workspace, &err)) {
        rs_cli_fail(&err);
        return RS_EXIT_RUN_FAILED;
    }
    const struct rs_campaign campaign = { options->command, &options->what.request, &workspace,
                                          options->resume, options->only_run };
    bool ok = rs_campaign_run(&campaign, &end, &err);
    if (!ok)
        rs_cli_fail(&err);
    if (end.has_results && !options->quiet && !print_overview(workspace.name, &err)) {
        rs_cli_fail(&err);
        ok = false;
    }
    rs_workspace_free(&workspace);
    return ok || end.exit_status != 0 ? end.exit_status : RS_EXIT_RUN_FAILED;
}

static int run_main(int argc, char **argv)
{
    struct options options = { 0 };
    struct rs_error err;
    int status = RS_EXIT_RUN_FAILED;
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (!parse(argc, argv, &options, &err))
        rs_cli_fail(&err);
    else if (options.help)
        status = fputs(help, stdout) == EOF;
    else
        status = measure(&options);
    rs_request_options_free(&options.what);
    return status;
}

const struct rs_command rs_command_run = { "run", "measure a job", help, run_main };
