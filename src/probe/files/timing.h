/* timing.h - what the wrappers of file calls do before and after the real call. */
#ifndef RS_FILES_TIMING_H
#define RS_FILES_TIMING_H
#include "base/clock.h"
#include "mpi_call_names.h"
#include "probe/files/slots.h"

#define RS_FILE_INLINE static inline __attribute__((always_inline))

struct rs_file_call {
    struct rs_thread_row *row; /* NULL if the thread is not measured */
    uint32_t slot;
    struct rs_file_sums *sums; /* the slot's */
    uint64_t entered_at;
};

/* What MPI does to files is part of its call. */
RS_FILE_INLINE bool rs_is_programs_call(const struct rs_thread_row *row)
{
    return __builtin_expect(row && row->mpi.current == 0 && row->role != RS_ROLE_MPI, 1);
}

RS_FILE_INLINE struct rs_file_call rs_file_call_begin(struct rs_thread_row *row, uint32_t slot,
                                                      enum rs_file_use use)
{
    if (slot >= RS_FILE_SLOTS)
        return (struct rs_file_call){ row, slot, NULL, 0 };
    struct rs_file_sums *sums = rs_sums_of_slot(row, slot);
    __asm__("" : "+r"(sums)); /* so that one register keeps it across the call, and not two */
    const uint64_t now = rs_ticks();
    row->files.current = slot * RS_FILE_USES + use;
    row->files.entered_at = now;
    return (struct rs_file_call){ row, slot, sums, now };
}

RS_FILE_INLINE struct rs_file_call rs_file_call_on(int fd, enum rs_file_use use)
{
    struct rs_thread_row *row = rs_row;
    return rs_file_call_begin(
        row, rs_is_programs_call(row) ? rs_slot_of_descriptor(row, fd) : RS_NOT_A_FILE, use);
}

/* Gives the ticks that the call took. Reading the row again is measurably cheaper than keeping it.
 * There is none if a signal handler has forked meanwhile. */
RS_FILE_INLINE uint64_t rs_file_call_stop(struct rs_file_call call)
{
    const uint64_t ticks = rs_ticks() - call.entered_at;
    struct rs_thread_row *row = rs_row;
    if (__builtin_expect(row != NULL, 1))
        row->files.entered_at = 0;
    return ticks;
}

RS_FILE_INLINE void rs_file_count(struct rs_file_sums *sums, enum rs_file_use use, uint64_t ticks,
                                  uint64_t bytes)
{
    sums->uses[use].calls++;
    sums->uses[use].ticks += ticks;
    sums->uses[use].bytes += bytes;
}

/* `bytes` may be the result of a call that has failed. */
RS_FILE_INLINE void rs_file_call_end(struct rs_file_call call, enum rs_file_use use, long bytes)
{
    const uint64_t moved = bytes > 0 ? (uint64_t)bytes : 0;
    if (__builtin_expect(call.slot < RS_FILE_SLOTS, 1)) {
        rs_file_count(call.sums, use, rs_file_call_stop(call), moved);
    } else if (call.row && call.slot == RS_NOT_A_FILE && use <= RS_FILE_WRITE) {
        struct rs_file_tally *tally = &call.row->files;
        (rs_mpi_is_file_call(call.row->mpi.current) ? tally->beneath_mpi_io_bytes
                                                    : tally->other_bytes)[use] += moved;
    }
}

/* Another thread may be given the number before the call has returned. */
RS_FILE_INLINE struct rs_file_call rs_file_closing(int fd)
{
    const struct rs_file_call call =
        rs_is_programs_call(rs_row) && rs_descriptor_is_closed(rs_row, fd)
            ? rs_file_call_begin(rs_row, RS_UNKNOWN_FILE, RS_FILE_METADATA)
            : rs_file_call_on(fd, RS_FILE_METADATA);
    rs_forget_descriptor(fd);
    return call;
}

RS_FILE_INLINE void rs_file_closed(struct rs_file_call call, int fd)
{
    rs_forget_descriptor(fd);
    rs_file_call_end(call, RS_FILE_METADATA, 0);
}
#endif
