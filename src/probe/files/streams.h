/* streams.h - counts what stdio reads and writes, where it turns to the kernel. The C library does
 * that through a table of functions, so a buffered call never meets the probe. */
#ifndef RS_FILES_STREAMS_H
#define RS_FILES_STREAMS_H
#include <stdio.h>

#include "probe/linking/elf_object.h"

#pragma GCC visibility push(hidden)

/* Once, at the start. */
void rs_redirect_streams(const struct rs_object *libc);
/* By the program, whose call has been counted. */
void rs_note_stream_opened(const FILE *stream);
/* In exit, which writes out the buffers only after the agent has last looked. */
void rs_count_buffered_output(void);

#pragma GCC visibility pop
#endif
