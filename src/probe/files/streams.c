#include "probe/files/streams.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>
#include <wchar.h>

#include "probe/files/timing.h"
#include "probe/linking/address_table.h"

static ssize_t (*real_read)(FILE *stream, void *buffer, ssize_t size);
static ssize_t (*real_write)(FILE *stream, const void *buffer, ssize_t size);
static int (*real_close)(FILE *stream);
static void (*lock_streams)(void), (*unlock_streams)(void);
static FILE *(*first_stream)(void);

/* By descriptor. */
static bool open_was_counted[RS_FILE_DESCRIPTORS];

static bool *open_mark(const FILE *stream)
{
    return &open_was_counted[(uint32_t)stream->_fileno % RS_FILE_DESCRIPTORS];
}

/* With the mode "c". That is how glibc opens what it reads by itself, past the wrappers. */
static bool is_uncancellable(const FILE *stream)
{
    enum { NOTCANCEL = 2 };
    return stream->_flags2 & NOTCANCEL;
}

void rs_note_stream_opened(const FILE *stream)
{
    *open_mark(stream) = is_uncancellable(stream);
}

static void count_libcs_open(const FILE *stream, struct rs_file_call call)
{
    if (call.slot >= RS_FILE_SLOTS || !is_uncancellable(stream) || *open_mark(stream))
        return;
    *open_mark(stream) = true;
    call.sums->opens++;
    rs_file_count(call.sums, RS_FILE_METADATA, 0, 0);
}

static ssize_t read_stream(FILE *stream, void *buffer, ssize_t size)
{
    const struct rs_file_call timed = rs_file_call_on(stream->_fileno, RS_FILE_READ);
    count_libcs_open(stream, timed);
    const ssize_t result = real_read(stream, buffer, size);
    rs_file_call_end(timed, RS_FILE_READ, result);
    return result;
}

static ssize_t write_stream(FILE *stream, const void *buffer, ssize_t size)
{
    const struct rs_file_call timed = rs_file_call_on(stream->_fileno, RS_FILE_WRITE);
    const ssize_t result = real_write(stream, buffer, size);
    rs_file_call_end(timed, RS_FILE_WRITE, result);
    return result;
}

static int close_stream(FILE *stream)
{
    const int fd = stream->_fileno;
    const struct rs_file_call timed = rs_file_closing(fd);
    count_libcs_open(stream, timed);
    *open_mark(stream) = false;
    const int result = real_close(stream);
    rs_file_closed(timed, fd);
    return result;
}

static void *choose_address(const struct rs_reference *reference, void *unused)
{
    const uintptr_t target = (uintptr_t)rs_reference_target(reference);
    (void)unused;
    return target == (uintptr_t)real_read    ? __extension__(void *) read_stream
           : target == (uintptr_t)real_write ? __extension__(void *) write_stream
           : target == (uintptr_t)real_close ? __extension__(void *) close_stream
                                             : NULL;
}

#define FIND(function, name) \
    ((function) = __extension__(__typeof__(function)) rs_object_address(libc, name))

void rs_redirect_streams(const struct rs_object *libc)
{
    if (!FIND(real_read, "_IO_file_read") || !FIND(real_write, "_IO_file_write") ||
        !FIND(real_close, "_IO_file_close"))
        return;
    rs_rebind_variables(libc, (const char *[]){ "_IO_file_jumps", "_IO_wfile_jumps", NULL },
                        choose_address, NULL);
    if (FIND(lock_streams, "_IO_list_lock") && FIND(unlock_streams, "_IO_list_unlock"))
        FIND(first_stream, "_IO_iter_begin");
}

/* How glibc's private struct _IO_wide_data has always begun. */
struct wide_buffer {
    const wchar_t *read_ptr, *read_end, *read_base, *write_base, *write_ptr;
};

/* In the present locale, which is most likely the stream's. Any character takes a byte at least. */
static long encoded_size(const struct wide_buffer *buffer)
{
    mbstate_t state = { 0 };
    long bytes = 0;
    for (const wchar_t *next = buffer->write_base; next < buffer->write_ptr; next++) {
        char encoded[MB_LEN_MAX];
        const size_t size = wcrtomb(encoded, *next, &state);
        bytes += size == (size_t)-1 ? 1 : (long)size;
    }
    return bytes;
}

static long buffered_wide_bytes(FILE *stream)
{
    if (stream->_mode <= 0 || ftrylockfile(stream) != 0)
        return 0;
    const long bytes = encoded_size((const struct wide_buffer *)stream->_wide_data);
    funlockfile(stream);
    return bytes;
}

static void count_buffer(FILE *stream)
{
    const long wide_bytes = buffered_wide_bytes(stream),
               bytes = stream->_IO_write_ptr - stream->_IO_write_base + wide_bytes;
    if (bytes <= 0)
        return;
    const struct rs_file_call call = rs_file_call_on(stream->_fileno, RS_FILE_WRITE);
    /* Only libc knows how it will encode that, and in how many writes. */
    if (wide_bytes > 0 && call.row && call.slot >= RS_FIRST_FILE && call.slot < RS_FILE_SLOTS)
        ((struct rs_file_slot *)call.sums)->was_folded = true;
    rs_file_call_end(call, RS_FILE_WRITE, bytes);
}

/* To flush them would change the order of output, since exit handlers may follow. exit itself is
 * about to take the same lock. */
void rs_count_buffered_output(void)
{
    if (!first_stream)
        return;
    lock_streams();
    for (FILE *stream = first_stream(); stream; stream = stream->_chain)
        if (stream->_fileno >= 0)
            count_buffer(stream);
    unlock_streams();
}
