/* Prints medians over many batches, in ns a call: what the wrapper and the floor add to a pread of
 * one byte, what the wrapper adds to an open with its close, a buffered putc and fwrite, and what
 * it adds to a look at a new name in an open folder. A pointer from dlsym leads past the wrapper.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum { ROUNDS = 101, CALLS = 1000, OPENS = 50 };

static __typeof__(pread) *bare_pread;
static __typeof__(open) *bare_open;
static __typeof__(close) *bare_close;
static __typeof__(faccessat) *bare_access, *volatile chosen_access;
static int fd, folder;
static FILE *stream;
static char byte;
static volatile uint64_t sum;

static __typeof__(pread) *volatile chosen_pread;

static void read_byte(void)
{
    sum += (uint64_t)chosen_pread(fd, &byte, 1, 0);
}

/* The floor: a wrapper that adds two timestamps to a sum. */
static ssize_t timed_pread(int descriptor, void *buffer, size_t size, off_t offset)
{
    const uint64_t start = rs_ticks();
    const ssize_t result = bare_pread(descriptor, buffer, size, offset);
    sum += rs_ticks() - start;
    return result;
}

static void open_bare(void)
{
    bare_close(bare_open("data", O_RDONLY));
}

static void open_wrapped(void)
{
    close(open("data", O_RDONLY));
}

static void put_byte(void)
{
    putc('x', stream);
}

static void put_bytes(void)
{
    sum += fwrite("12345678", 8, 1, stream);
}

static double batch_ns(void (*volatile call)(void), int calls)
{
    const uint64_t start = rs_now_ns();
    for (int i = 0; i < calls; i++)
        call();
    return (double)(rs_now_ns() - start) / calls;
}

static double read_ns(__typeof__(pread) *function)
{
    chosen_pread = function;
    return batch_ns(read_byte, CALLS);
}

static void look(void)
{
    static unsigned looks;
    char name[16];
    snprintf(name, sizeof name, "%u", looks++ % 1000);
    sum += (uint64_t)chosen_access(folder, name, F_OK, 0);
}

static double look_ns(__typeof__(faccessat) *function)
{
    chosen_access = function;
    return batch_ns(look, OPENS);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(void)
{
    static double found[6][ROUNDS];
    static char buffer[16 * CALLS]; /* a round's, so that no batch holds a system call */
    *(void **)&bare_pread = dlsym(RTLD_DEFAULT, "pread");
    *(void **)&bare_open = dlsym(RTLD_DEFAULT, "open");
    *(void **)&bare_close = dlsym(RTLD_DEFAULT, "close");
    fd = open("data", O_CREAT | O_RDWR, 0600);
    *(void **)&bare_access = dlsym(RTLD_DEFAULT, "faccessat");
    folder = open(".", O_RDONLY);
    stream = fopen("stream", "w");
    if (write(fd, "x", 1) != 1 || !stream || setvbuf(stream, buffer, _IOFBF, sizeof buffer) != 0)
        return 1;
    for (int round = 0; round < ROUNDS; round++) {
        const double bare_ns = read_ns(bare_pread);
        found[0][round] = read_ns(pread) - bare_ns;
        found[1][round] = read_ns(timed_pread) - bare_ns;
        found[2][round] = batch_ns(open_wrapped, OPENS) - batch_ns(open_bare, OPENS);
        found[3][round] = batch_ns(put_byte, CALLS);
        found[4][round] = batch_ns(put_bytes, CALLS);
        found[5][round] = look_ns(faccessat) - look_ns(bare_access);
        fflush(stream);
    }
    for (size_t i = 0; i < sizeof found / sizeof *found; i++) {
        qsort(found[i], ROUNDS, sizeof **found, by_value);
        printf("%f\n", found[i][ROUNDS / 2]);
    }
    return 0;
}
