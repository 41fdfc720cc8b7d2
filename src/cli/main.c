/* main.c - finds the subcommand. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "config.h"
#include "launch/slurm.h"

#define COMMAND(name) extern const struct rs_command rs_command_##name;
#include "cli/commands.def"
#undef COMMAND

static const struct rs_command *const commands[] = {
#define COMMAND(name) &rs_command_##name,
#include "cli/commands.def"
#undef COMMAND
    NULL
};

static void print_overview(FILE *out)
{
    fputs("rankstat shows what the hardware did in an MPI/OpenMP job, per thread, rank and node.\n"
          "\n"
          "  rankstat run -- mpirun -np 4 ./program\n"
          "\n"
          "Commands:\n",
          out);
    for (const struct rs_command *const *command = commands; *command; command++)
        if ((*command)->summary)
            fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\n'rankstat COMMAND --help' gives a command's options.\n", out);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

int main(int argc, char **argv)
{
    if (argc == 1 && strcmp(basename(argv[0]), RS_TASK_PROLOG) == 0)
        return rs_slurm_prolog();
    if (argc == 1 && strcmp(basename(argv[0]), RS_TASK_EPILOG) == 0)
        return rs_slurm_epilog();
    if (argc < 2) {
        print_overview(stderr);
        return RS_EXIT_USAGE;
    }
    if (is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    for (const struct rs_command *const *command = commands; *command; command++) {
        if (strcmp(argv[1], (*command)->name) != 0)
            continue;
        if (argc > 2 && (*command)->help && is_help(argv[2])) {
            fputs((*command)->help, stdout);
            return EXIT_SUCCESS;
        }
        return (*command)->main(argc - 1, argv + 1);
    }
    rs_cli_say("'%s' is not a command; see 'rankstat --help'", argv[1]);
    return RS_EXIT_USAGE;
}
