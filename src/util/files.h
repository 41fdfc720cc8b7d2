/* files.h - folders, and the one-line files of sysfs and procfs. */
#ifndef RS_FILES_H
#define RS_FILES_H
#include "util/error.h"
#include "util/text.h"

/* Reads up to size - 1 bytes of the file whose path is formatted, less the final newline. On
 * failure errno says why. */
__attribute__((format(printf, 3, 4))) bool rs_read_text(char *text, size_t size, const char *format,
                                                        ...);
/* The same for a file that holds one decimal number. */
__attribute__((format(printf, 2, 3))) bool rs_read_u64(uint64_t *value, const char *format, ...);

/* Adds the names in `folder` that do not start with a dot, in version order (2 before 10). On
 * failure errno says why. */
bool rs_list_folder(const char *folder, struct rs_strings *names);
/* Makes the folders that lead to `path`. */
bool rs_make_parents(const char *path, struct rs_error *err);
#endif
