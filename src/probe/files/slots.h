/* slots.h - finds a thread's slot for a descriptor or a path. Safe in a signal handler and in the
 * child of a vfork; keeps errno, and is no cancellation point. */
#ifndef RS_FILES_SLOTS_H
#define RS_FILES_SLOTS_H
#include <stdatomic.h>

#include "probe/probe.h"

#pragma GCC visibility push(hidden)

/* In place of a slot. The first is a pipe, socket or device; the second cannot be told now. */
enum { RS_NOT_A_FILE = RS_FILE_SLOTS, RS_UNKNOWN_FILE };

/* The upper half of each changes whenever one of its descriptors may have come to mean another
 * file. */
extern _Atomic uint64_t rs_descriptor_generations[RS_FILE_DESCRIPTORS];

static inline void rs_forget_descriptor(int fd)
{
    rs_descriptor_generations[(uint32_t)fd % RS_FILE_DESCRIPTORS] += UINT64_C(1) << 32;
}

void rs_forget_all_descriptors(void);

/* A thread's entry for a descriptor is this, plus 1, plus its slot. */
static inline uint64_t rs_descriptor_key(int fd)
{
    return atomic_load_explicit(&rs_descriptor_generations[(uint32_t)fd % RS_FILE_DESCRIPTORS],
                                memory_order_relaxed) +
           (uint32_t)fd;
}

uint32_t rs_slot_of_new_descriptor(struct rs_thread_row *row, int fd);

/* Above RS_NOT_A_FILE if there is none, as on MPI's own threads. */
static inline uint64_t rs_cached_slot(const struct rs_thread_row *row, int fd)
{
    return row->descriptors[(uint32_t)fd % RS_FILE_DESCRIPTORS] - rs_descriptor_key(fd) - 1;
}

static inline uint32_t rs_slot_of_descriptor(struct rs_thread_row *row, int fd)
{
    const uint64_t slot = rs_cached_slot(row, fd);
    if (__builtin_expect(slot > RS_OTHER_FILES && slot <= RS_NOT_A_FILE, 1))
        return (uint32_t)slot;
    return rs_slot_of_new_descriptor(row, fd);
}

/* Quicker than failing to name it, for programs that close every number that there is. */
bool rs_descriptor_is_closed(const struct rs_thread_row *row, int fd);

/* `folder` is as for openat. Links are not followed. */
uint32_t rs_slot_of_path(struct rs_thread_row *row, int folder, const char *path);
/* RS_OTHER_FILES, once the thread has slots. */
uint32_t rs_slot_of_other_files(struct rs_file_tally *tally);

static inline struct rs_file_sums *rs_sums_of_slot(const struct rs_thread_row *row, uint32_t slot)
{
    return &row->files.section->slots[slot].sums;
}

/* Of all its slots. */
uint64_t rs_ticks_in_files(const struct rs_file_tally *tally);

#pragma GCC visibility pop
#endif
