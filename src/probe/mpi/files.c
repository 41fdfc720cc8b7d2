#include "probe/mpi/files.h"

#include <fcntl.h>
#include <string.h>

#include "probe/files/paths.h"
#include "probe/files/timing.h"

enum { MOST_OPEN = 64, NOT_OPEN = MOST_OPEN, FIRST_AS_SENDER = -1000, BEING_NAMED = 1 };

/* A name outlasts the closing, for the reads that end after it. */
static struct {
    _Atomic rs_mpi_handle handle;
    uint64_t hash;
    uint32_t slot; /* in the thread that opened it, and maybe in others */
    char path[RS_FILE_PATH_SIZE];
} open_files[MOST_OPEN];

static RS_THREAD_LOCAL size_t closing;

static size_t index_of(rs_mpi_handle file)
{
    size_t index = 0;
    while (index < MOST_OPEN && (file == 0 || open_files[index].handle != file))
        index++;
    return index;
}

static uint32_t slot_of(size_t index)
{
    if (!rs_row)
        return RS_UNKNOWN_FILE;
    struct rs_file_tally *tally = &rs_row->files;
    if (index >= MOST_OPEN)
        return rs_slot_of_other_files(tally);
    uint32_t slot = open_files[index].slot;
    if (tally->section && tally->section->hashes[slot] == open_files[index].hash)
        return slot;
    slot = rs_slot_of_path(rs_row, AT_FDCWD, open_files[index].path);
    if (slot >= RS_FIRST_FILE && slot < RS_FILE_SLOTS)
        open_files[index].slot = slot;
    return slot;
}

/* Gives the sums to which it has gone, or NULL. Its time is not MPI's, so it must go somewhere. */
static struct rs_file_sums *count(struct rs_mpi_file_call call, uint32_t slot, enum rs_file_use use,
                                  bool is_request)
{
    slot = slot == RS_NOT_A_FILE ? RS_OTHER_FILES : slot;
    if (slot >= RS_FILE_SLOTS)
        return NULL;
    struct rs_file_sums *sums = rs_sums_of_slot(rs_row, slot);
    sums->uses[use].calls += is_request;
    sums->uses[use].ticks += call.ticks;
    sums->collective_ticks += call.is_collective ? call.ticks : 0;
    if (use <= RS_FILE_WRITE && call.bytes > 0) {
        sums->uses[use].bytes += (uint64_t)call.bytes;
        rs_row->files.mpi_io_bytes[use] += (uint64_t)call.bytes;
    }
    return sums;
}

void rs_mpi_file_read(struct rs_mpi_file_call call, rs_mpi_handle file)
{
    count(call, slot_of(index_of(file)), RS_FILE_READ, true);
}

void rs_mpi_file_write(struct rs_mpi_file_call call, rs_mpi_handle file)
{
    count(call, slot_of(index_of(file)), RS_FILE_WRITE, true);
}

void rs_mpi_file_end_read(struct rs_mpi_file_call call, rs_mpi_handle file)
{
    count(call, slot_of(index_of(file)), RS_FILE_READ, false);
}

void rs_mpi_file_end_write(struct rs_mpi_file_call call, rs_mpi_handle file)
{
    count(call, slot_of(index_of(file)), RS_FILE_WRITE, false);
}

void rs_mpi_file_metadata(struct rs_mpi_file_call call, rs_mpi_handle file)
{
    count(call, slot_of(index_of(file)), RS_FILE_METADATA, true);
}

void rs_mpi_file_sync(struct rs_mpi_file_call call, rs_mpi_handle file)
{
    count(call, slot_of(index_of(file)), RS_FILE_SYNC, true);
}

/* A name may begin with its kind of file system, as in "lustre:out.dat". */
static uint32_t slot_of_name(const char *name)
{
    if (!name)
        return slot_of(NOT_OPEN);
    const size_t kind = strspn(name, "abcdefghijklmnopqrstuvwxyz2");
    return rs_slot_of_path(rs_row, AT_FDCWD, name[kind] == ':' ? name + kind + 1 : name);
}

void rs_mpi_file_open(struct rs_mpi_file_call call, const char *name, const void *made)
{
    const uint32_t slot = rs_row ? slot_of_name(name) : RS_UNKNOWN_FILE;
    struct rs_file_sums *sums = count(call, slot, RS_FILE_METADATA, true);
    if (!sums || !call.has_succeeded)
        return;
    sums->opens++;
    for (size_t i = 0; slot >= RS_FIRST_FILE && slot < RS_FILE_SLOTS && i < MOST_OPEN; i++) {
        rs_mpi_handle none = 0;
        if (!atomic_compare_exchange_strong(&open_files[i].handle, &none, BEING_NAMED))
            continue;
        memcpy(open_files[i].path, rs_row->files.section->slots[slot].path, RS_FILE_PATH_SIZE);
        open_files[i].slot = slot;
        open_files[i].hash = rs_row->files.section->hashes[slot];
        open_files[i].handle = *(const rs_mpi_handle *)made;
        return;
    }
}

void rs_mpi_file_delete(struct rs_mpi_file_call call, const char *name)
{
    count(call, rs_row ? slot_of_name(name) : RS_UNKNOWN_FILE, RS_FILE_METADATA, true);
}

void rs_mpi_closing_file(const void *file)
{
    closing = index_of(file ? *(const rs_mpi_handle *)file : 0);
    if (closing < MOST_OPEN)
        open_files[closing].handle = 0;
}

void rs_mpi_file_close(struct rs_mpi_file_call call, const void *file)
{
    (void)file;
    count(call, slot_of(closing), RS_FILE_METADATA, true);
}

int32_t rs_mpi_file_as_sender(rs_mpi_handle file, enum rs_file_use use)
{
    return FIRST_AS_SENDER - (int32_t)(index_of(file) * RS_FILE_DIRECTIONS + use);
}

static void count_for_sender(struct rs_mpi_file_call call, int32_t sender)
{
    const size_t number = (size_t)(FIRST_AS_SENDER - sender);
    const enum rs_file_use use = (enum rs_file_use)(number % RS_FILE_DIRECTIONS);
    call.bytes = use == RS_FILE_READ ? call.bytes : 0; /* those of a write are known at once */
    count(call, slot_of(number / RS_FILE_DIRECTIONS), use, false);
}

void rs_mpi_file_arrived(int32_t sender, uint64_t bytes)
{
    count_for_sender((struct rs_mpi_file_call){ .bytes = (int64_t)(bytes & INT64_MAX) }, sender);
}

void rs_mpi_file_awaited(int32_t sender, uint64_t ticks)
{
    count_for_sender((struct rs_mpi_file_call){ .ticks = ticks }, sender);
}
