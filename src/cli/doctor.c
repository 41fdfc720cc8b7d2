/* doctor.c - rankstat doctor */
#include "cli/cli.h"

static int doctor_main(int argc, char **argv)
{
    struct rs_error err;
    (void)argc;
    (void)rs_refuse(&err, "%s is not written yet", argv[0]);
    return rs_cli_fail(&err);
}

const struct rs_command rs_command_doctor = { "doctor", NULL, NULL, doctor_main };
