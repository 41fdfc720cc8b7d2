/* file_tally.h - what a thread has done to files. All zero at first. */
#ifndef RS_WIRE_FILE_TALLY_H
#define RS_WIRE_FILE_TALLY_H
#include <stdbool.h>
#include <stdint.h>

enum {
    RS_FILE_PATH_SIZE = 256,
    RS_FILE_DESCRIPTORS = 1024, /* higher ones share these entries */
    /* The slots of a thread. Its cheapest files fold into their folders, and those upwards. */
    RS_OTHER_FILES = 0,
    RS_FIRST_FOLDER = 1,
    RS_FIRST_FILE = 16,
    RS_FILE_SLOTS = 160,
};

/* The first two are also the directions of bytes. */
enum rs_file_use { RS_FILE_READ, RS_FILE_WRITE, RS_FILE_METADATA, RS_FILE_SYNC, RS_FILE_USES };
enum { RS_FILE_DIRECTIONS = 2 };

struct rs_file_sums {
    struct {
        uint64_t calls, ticks, bytes;
    } uses[RS_FILE_USES];
    uint64_t opens, sync_opens; /* the second with O_SYNC or O_DSYNC */
    uint64_t collective_ticks;  /* in calls of MPI-IO that may wait for other ranks */
};

struct rs_file_slot {
    struct rs_file_sums sums;
    uint64_t was_folded;          /* or its sums may be too low for another reason */
    char path[RS_FILE_PATH_SIZE]; /* a folder's ends in a slash and a star */
};

/* A section of its own, which never moves. Only `slots` is for the agent. */
struct rs_file_section {
    uint64_t hashes[RS_FILE_SLOTS];
    struct rs_file_slot slots[RS_FILE_SLOTS];
    uint64_t folded[512]; /* a bit by the hash of each file that was folded */
    char scratch[4096];
};

struct rs_file_tally {
    uint64_t entered_at; /* in ticks: when the call under way began, or 0 */
    uint32_t current;    /* its slot times RS_FILE_USES, plus its use */
    struct rs_file_section *section;
    uint32_t folder_count, file_count, descriptor_count;
    uint32_t unkept_calls; /* on open files for which there was no slot */
    uint32_t is_changing;  /* so a signal handler must leave the slots alone */
    /* The thread's time in files when it ended MPI_Init and began MPI_Finalize, plus 1; or 0. */
    uint64_t ticks_at_start, ticks_at_finalize;
    /* To compare with the kernel's totals. */
    uint64_t other_bytes[RS_FILE_DIRECTIONS]; /* of pipes, sockets, devices, and MPI's own */
    uint64_t mpi_io_bytes[RS_FILE_DIRECTIONS], beneath_mpi_io_bytes[RS_FILE_DIRECTIONS];
};

static inline bool rs_file_slot_is_used(const struct rs_file_tally *tally, uint32_t slot)
{
    return slot < RS_FIRST_FILE ? slot < RS_FIRST_FOLDER + (uint64_t)tally->folder_count
                                : slot - RS_FIRST_FILE < tally->file_count;
}

static inline uint64_t rs_file_ticks(const struct rs_file_sums *sums)
{
    uint64_t ticks = 0;
    for (int use = 0; use < RS_FILE_USES; use++)
        ticks += sums->uses[use].ticks;
    return ticks;
}
#endif
