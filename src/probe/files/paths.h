/* paths.h - the names of files. Nothing here asks a file system, and all is safe in a signal
 * handler. Those that give false have found no name, or one that does not fit. */
#ifndef RS_FILES_PATHS_H
#define RS_FILES_PATHS_H
#include <stdbool.h>
#include <stddef.h>

#include "wire/file_tally.h"

#pragma GCC visibility push(hidden)

bool rs_path_of_descriptor(int fd, char *path, size_t size);
/* `folder` is as for openat. */
bool rs_path_of_folder(int folder, char *path, size_t size);
/* To that of a folder, or to "". False if it does not fit. */
bool rs_append_path(char *path, size_t size, const char *given);
/* False for sockets, devices and the kernel's own files. */
bool rs_is_path_of_file(const char *path);
/* One that is too long loses its middle. */
void rs_shorten_path(char shortened[RS_FILE_PATH_SIZE], const char *path);

#pragma GCC visibility pop
#endif
