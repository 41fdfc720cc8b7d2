#include "probe/files/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "probe/files/paths.h"
#include "probe/kernel.h"
#include "probe/sandbox.h"
#include "probe/segment.h"

_Static_assert(RS_NOT_A_FILE + 1 < RS_FILE_DESCRIPTORS, "a slot fits beside a descriptor's key");

enum { CALLS_BETWEEN_TRIES = 251, SLOTLESS_DESCRIPTORS = 1 << 16 };

_Atomic uint64_t rs_descriptor_generations[RS_FILE_DESCRIPTORS];

void rs_forget_all_descriptors(void)
{
    for (int fd = 0; fd < RS_FILE_DESCRIPTORS; fd++)
        rs_forget_descriptor(fd);
}

uint64_t rs_ticks_in_files(const struct rs_file_tally *tally)
{
    uint64_t ticks = 0;
    for (uint32_t slot = 0; tally->section && slot < RS_FILE_SLOTS; slot++)
        if (rs_file_slot_is_used(tally, slot))
            ticks += rs_file_ticks(&tally->section->slots[slot].sums);
    return ticks;
}

/* A signal handler that left by longjmp would leave the segment locked. */
static void add_section(struct rs_file_tally *tally)
{
    const uint64_t all_signals = UINT64_MAX;
    uint64_t before;
    rs_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &before, sizeof before);
    tally->section = rs_section_reserve(tally, RS_SECTION_FILES, sizeof *tally->section);
    rs_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

/* The child of a vfork has its parent's memory, but descriptors of its own. */
static bool begin_change(struct rs_file_tally *tally)
{
    if (tally->is_changing || !rs_sandbox_allows_sockets() || !rs_segment_is_own())
        return false;
    tally->is_changing = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!tally->section)
        add_section(tally);
    tally->is_changing = tally->section != NULL;
    return tally->is_changing;
}

static uint32_t end_change(struct rs_file_tally *tally, uint32_t slot)
{
    atomic_signal_fence(memory_order_seq_cst);
    tally->is_changing = false;
    return slot;
}

static uint32_t find_slot(const struct rs_file_section *section, uint32_t first, uint32_t count,
                          uint64_t hash)
{
    for (uint32_t slot = first; slot < first + count; slot++)
        if (section->hashes[slot] == hash)
            return slot;
    return RS_OTHER_FILES;
}

/* Of those that are not `held`, which may be NULL. RS_OTHER_FILES if there is none. */
static uint32_t cheapest_slot(const struct rs_file_section *section, uint32_t first, uint32_t end,
                              const bool *held)
{
    uint32_t cheapest = RS_OTHER_FILES;
    uint64_t least = UINT64_MAX;
    for (uint32_t slot = first; slot < end; slot++) {
        const uint64_t ticks = rs_file_ticks(&section->slots[slot].sums);
        if (ticks < least && !(held && held[slot])) {
            least = ticks;
            cheapest = slot;
        }
    }
    return cheapest;
}

static uint64_t *folded_word(struct rs_file_section *section, uint64_t hash)
{
    return &section->folded[(hash >> 32) % (sizeof section->folded / sizeof *section->folded)];
}

static uint64_t folded_bit(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 26) % 64;
}

static void fold(struct rs_file_section *section, uint32_t from, uint32_t to)
{
    const struct rs_file_sums part = section->slots[from].sums;
    struct rs_file_sums *sum = &section->slots[to].sums;
    section->slots[from].sums = (struct rs_file_sums){ 0 };
    for (int use = 0; use < RS_FILE_USES; use++) {
        sum->uses[use].calls += part.uses[use].calls;
        sum->uses[use].ticks += part.uses[use].ticks;
        sum->uses[use].bytes += part.uses[use].bytes;
    }
    sum->opens += part.opens;
    sum->sync_opens += part.sync_opens;
    sum->collective_ticks += part.collective_ticks;
    *folded_word(section, section->hashes[from]) |= folded_bit(section->hashes[from]);
}

static void name_slot(struct rs_file_section *section, uint32_t slot, const char *path,
                      uint64_t hash)
{
    section->hashes[slot] = hash;
    rs_shorten_path(section->slots[slot].path, path);
}

/* The slot that can take in `cheapest` as the folder of the first `length` bytes of its path: one
 * of that name, or else one below it that has cost about as little. RS_OTHER_FILES if none. */
static uint32_t folder_to_join(const struct rs_file_section *section, uint32_t cheapest,
                               size_t length)
{
    enum { MOST_TIMES_THE_COST = 4 };
    uint32_t found = RS_OTHER_FILES;
    for (uint32_t slot = RS_FIRST_FOLDER; slot < RS_FIRST_FILE; slot++) {
        const struct rs_file_slot *other = &section->slots[slot], *own = &section->slots[cheapest];
        if (slot == cheapest || strncmp(other->path, own->path, length) != 0)
            continue;
        if (strcmp(other->path + length, "*") == 0)
            return slot;
        if (rs_file_ticks(&other->sums) / MOST_TIMES_THE_COST <= rs_file_ticks(&own->sums))
            found = slot;
    }
    return found;
}

/* Folds the cheapest folder into one above it, and gives its slot. */
static uint32_t vacate_folder_slot(struct rs_file_section *section)
{
    const uint32_t cheapest = cheapest_slot(section, RS_FIRST_FOLDER, RS_FIRST_FILE, NULL);
    const char *path = section->slots[cheapest].path;
    uint32_t wider = RS_OTHER_FILES;
    size_t length = strnlen(path, RS_FILE_PATH_SIZE);
    while (wider == RS_OTHER_FILES && length > 2)
        if (path[--length - 1] == '/')
            wider = folder_to_join(section, cheapest, length);
    if (wider != RS_OTHER_FILES) {
        memcpy(section->slots[wider].path + length, "*", sizeof "*");
        section->hashes[wider] = rs_hash(RS_HASH_START, section->slots[wider].path);
    }
    fold(section, cheapest, wider);
    return cheapest;
}

/* Cuts `path`, which has room for that, down to the name of its folder's slot. */
static uint32_t slot_of_folder(struct rs_file_tally *tally, char *path)
{
    struct rs_file_section *section = tally->section;
    char *name = strrchr(path, '/');
    if (!name || !name[1])
        return RS_OTHER_FILES;
    memcpy(name, "/*", sizeof "/*");
    const uint64_t hash = rs_hash(RS_HASH_START, path);
    uint32_t slot = find_slot(section, RS_FIRST_FOLDER, tally->folder_count, hash);
    if (slot != RS_OTHER_FILES)
        return slot;
    const bool is_full = RS_FIRST_FOLDER + tally->folder_count == RS_FIRST_FILE;
    slot = is_full ? vacate_folder_slot(section) : RS_FIRST_FOLDER + tally->folder_count;
    name_slot(section, slot, path, hash);
    tally->folder_count += !is_full;
    return slot;
}

/* Whichever descriptor it is for. RS_NOT_A_FILE or more if it is empty or out of date. */
static uint64_t slot_in_entry(const struct rs_thread_row *row, uint32_t index)
{
    const uint64_t rest = rs_cached_slot(row, (int)index);
    return rest >> 32 ? RS_NOT_A_FILE : rest % RS_FILE_DESCRIPTORS;
}

/* Folds the cheapest file that is not open. If all are, it gives RS_OTHER_FILES, but for one time
 * in many: so the files that are used most get a slot, and the others do not keep taking each
 * other's. */
static uint32_t vacate_slot(struct rs_thread_row *row)
{
    struct rs_file_tally *tally = &row->files;
    struct rs_file_section *section = tally->section;
    bool held[RS_FILE_SLOTS] = { false };
    for (uint32_t fd = 0; fd < tally->descriptor_count; fd++) {
        const uint64_t slot = slot_in_entry(row, fd);
        if (slot < RS_FILE_SLOTS)
            held[slot] = true;
    }
    uint32_t slot = cheapest_slot(section, RS_FIRST_FILE, RS_FILE_SLOTS, held);
    if (slot == RS_OTHER_FILES && tally->unkept_calls >= CALLS_BETWEEN_TRIES) {
        slot = cheapest_slot(section, RS_FIRST_FILE, RS_FILE_SLOTS, NULL);
        for (uint32_t fd = 0; fd < tally->descriptor_count; fd++)
            if (slot_in_entry(row, fd) == slot)
                row->descriptors[fd] -= slot - RS_OTHER_FILES;
    }
    tally->unkept_calls = slot == RS_OTHER_FILES ? tally->unkept_calls : 0;
    if (slot != RS_OTHER_FILES)
        fold(section, slot, slot_of_folder(tally, section->slots[slot].path));
    return slot;
}

/* Of the path in `scratch`. */
static uint32_t slot_of_scratch(struct rs_thread_row *row)
{
    struct rs_file_tally *tally = &row->files;
    struct rs_file_section *section = tally->section;
    if (!rs_is_path_of_file(section->scratch))
        return RS_NOT_A_FILE;
    const uint64_t hash = rs_hash(RS_HASH_START, section->scratch);
    uint32_t slot = find_slot(section, RS_FIRST_FILE, tally->file_count, hash);
    if (slot != RS_OTHER_FILES)
        return slot;
    const bool is_full = RS_FIRST_FILE + tally->file_count == RS_FILE_SLOTS;
    slot = is_full ? vacate_slot(row) : RS_FIRST_FILE + tally->file_count;
    if (slot == RS_OTHER_FILES) {
        *folded_word(section, hash) |= folded_bit(hash);
        return slot;
    }
    name_slot(section, slot, section->scratch, hash);
    section->slots[slot].was_folded = is_full && *folded_word(section, hash) & folded_bit(hash);
    tally->file_count += !is_full;
    return slot;
}

/* Descriptors that share an entry of a thread's cache would keep evicting each other. So once there
 * are such, those with no slot of their own are also kept here, in the same form, for all threads.
 */
static _Atomic uint64_t *_Atomic slotless;

static _Atomic uint64_t *slotless_entry(int fd)
{
    return &slotless[(uint32_t)fd % SLOTLESS_DESCRIPTORS];
}

static void note_slotless(int fd, uint64_t entry)
{
    const size_t size = SLOTLESS_DESCRIPTORS * sizeof *slotless;
    _Atomic uint64_t *none = NULL,
                     *made = !slotless && fd >= RS_FILE_DESCRIPTORS ? rs_map_private(size) : NULL;
    if (made && !atomic_compare_exchange_strong(&slotless, &none, made))
        rs_unmap((void *)made, size);
    if (slotless)
        *slotless_entry(fd) = entry;
}

/* Above RS_NOT_A_FILE if it is not known, or if this thread may have a slot for it. */
static uint64_t known_slot(const struct rs_thread_row *row, int fd)
{
    const uint64_t own = rs_cached_slot(row, fd);
    if (own <= RS_NOT_A_FILE || !slotless)
        return own;
    const uint64_t slot = *slotless_entry(fd) - rs_descriptor_key(fd) - 1;
    return slot == RS_OTHER_FILES && RS_FIRST_FILE + row->files.file_count < RS_FILE_SLOTS
               ? RS_UNKNOWN_FILE
               : slot;
}

/* No fstat, for which a parallel file system would ask its servers. */
uint32_t rs_slot_of_new_descriptor(struct rs_thread_row *row, int fd)
{
    struct rs_file_tally *tally = &row->files;
    const uint64_t known = known_slot(row, fd);
    if (known == RS_NOT_A_FILE ||
        (known == RS_OTHER_FILES && ++tally->unkept_calls < CALLS_BETWEEN_TRIES))
        return (uint32_t)known;
    if (fd < 0 || !begin_change(tally))
        return RS_UNKNOWN_FILE;
    struct rs_file_section *section = tally->section;
    const uint64_t key = rs_descriptor_key(fd);
    const uint32_t index = (uint32_t)fd % RS_FILE_DESCRIPTORS;
    const bool is_pipe = rs_syscall(SYS_lseek, fd, 0, SEEK_CUR) == -ESPIPE;
    if (!is_pipe && !rs_path_of_descriptor(fd, section->scratch, sizeof section->scratch))
        return end_change(tally, RS_UNKNOWN_FILE);
    const uint32_t slot = is_pipe ? RS_NOT_A_FILE : slot_of_scratch(row);
    const bool has_own_slot = slot != RS_OTHER_FILES && slot != RS_NOT_A_FILE;
    note_slotless(fd, has_own_slot ? 0 : key + 1 + slot);
    row->descriptors[index] = key + 1 + slot;
    if (tally->descriptor_count <= index)
        tally->descriptor_count = index + 1;
    return end_change(tally, slot);
}

bool rs_descriptor_is_closed(const struct rs_thread_row *row, int fd)
{
    return known_slot(row, fd) > RS_NOT_A_FILE && rs_sandbox_allows_sockets() &&
           rs_syscall(SYS_fcntl, fd, F_GETFD) == -EBADF;
}

/* Into `scratch`. A walk over a tree names each folder many times, so its slot spares /proc. */
static bool name_folder(struct rs_thread_row *row, int folder)
{
    enum { LONGEST_WHOLE = RS_FILE_PATH_SIZE - 8 }; /* a longer one may have been shortened */
    struct rs_file_section *section = row->files.section;
    const uint64_t slot = folder >= 0 ? rs_cached_slot(row, folder) : RS_UNKNOWN_FILE;
    const size_t length = slot >= RS_FIRST_FILE && slot < RS_FILE_SLOTS
                              ? strlen(section->slots[slot].path)
                              : SIZE_MAX;
    if (length > LONGEST_WHOLE)
        return rs_path_of_folder(folder, section->scratch, sizeof section->scratch);
    memcpy(section->scratch, section->slots[slot].path, length + 1);
    return true;
}

uint32_t rs_slot_of_path(struct rs_thread_row *row, int folder, const char *path)
{
    struct rs_file_tally *tally = &row->files;
    if (folder >= 0 && *path != '/')
        rs_slot_of_descriptor(row, folder);
    if (!begin_change(tally))
        return RS_UNKNOWN_FILE;
    struct rs_file_section *section = tally->section;
    *section->scratch = '\0';
    const bool is_named = (*path == '/' || name_folder(row, folder)) &&
                          rs_append_path(section->scratch, sizeof section->scratch, path);
    return end_change(tally, is_named ? slot_of_scratch(row) : RS_OTHER_FILES);
}

uint32_t rs_slot_of_other_files(struct rs_file_tally *tally)
{
    return begin_change(tally) ? end_change(tally, RS_OTHER_FILES) : RS_UNKNOWN_FILE;
}
