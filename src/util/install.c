#include "util/install.h"

#include <libgen.h>
#include <stdlib.h>

#include "util/memory.h"

char *rs_program_path(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : rs_strdup("rankstat");
}

static char *beside_program(const char *relative_folder, const char *name)
{
    char *program = rs_program_path();
    char *folder = rs_format("%s/%s", dirname(program), relative_folder);
    char *tidy = realpath(folder, NULL);
    char *path = rs_format("%s/%s", tidy ? tidy : folder, name);
    free(tidy);
    free(folder);
    free(program);
    return path;
}

char *rs_probe_path(void)
{
    return beside_program(RS_BIN_TO_LIB, "librankstat.so");
}

char *rs_config_path(void)
{
    const char *chosen = getenv("RANKSTAT_CONFIG_DIR");
    return chosen && *chosen ? rs_strdup(chosen) : beside_program(RS_BIN_TO_DATA, "configs");
}
