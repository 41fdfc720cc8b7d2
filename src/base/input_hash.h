/* input_hash.h - tells one standard input from another, without taking a byte from it. Nothing here
 * allocates, so the probe may call it. */
#ifndef RS_BASE_INPUT_HASH_H
#define RS_BASE_INPUT_HASH_H
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* A terminal, a device, an empty file, or a pipe that was only inherited and is silent. */
#define RS_NO_INPUT UINT64_C(0)
/* A pipe whose contents are yet to come, too long to look at, or read already. */
#define RS_UNKNOWN_INPUT UINT64_C(1)

enum { RS_LONGEST_HASHED_FILE = 4 << 20 };

/* Equal for equal contents. A longer file is known by its size and its time of change. */
uint64_t rs_file_hash(int fd, const struct stat *status);
/* The same for a file or a pipe. It waits up to 20 ms for a pipe's writer to end. */
uint64_t rs_input_hash(pid_t pid);
#endif
