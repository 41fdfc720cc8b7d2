#include "agent/file_reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "record/table_defs.h"

enum { MOST_ROWS = 256, MOST_STORED_ROWS = 40, MOST_STORED_BYTES = 3500 };
/* What the loader and the C library read by themselves: in any rank, and for each process. */
enum { ALWAYS_UNSEEN_BYTES = 256 << 10, UNSEEN_BYTES_PER_PROCESS = 32 << 10 };

#define WHY_UNSEEN                                                                               \
    "only the kernel counted it: mapped files, asynchronous I/O, direct system calls, a static " \
    "program, or another tool's wrappers. Some may be of pipes"

static int64_t cell(uint64_t amount)
{
    return (int64_t)(amount % (UINT64_C(1) << 60));
}

static int64_t to_ns(uint64_t ticks, double ns_per_tick)
{
    return (int64_t)fmin((double)ticks * ns_per_tick, 0x1p60);
}

static bool is_folder(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && strcmp(name, RS_WHOLE_FOLDER) == 0;
}

/* By its text, since the pool would keep the name of every file of a million. */
static int64_t *row_of(const struct rs_table *table, const char *path)
{
    for (size_t i = 0; i < table->row_count; i++)
        if (strcmp(rs_text_of(rs_table_row(table, i)[RS_FILE_PATH]), path) == 0)
            return rs_table_row(table, i);
    return NULL;
}

/* NULL if it has only the row of all others. */
static int64_t *cheapest_row(const struct rs_table *table)
{
    const int64_t other = rs_text_id(RS_OTHER_ROWS);
    int64_t *cheapest = NULL;
    for (size_t i = 0; i < table->row_count; i++) {
        int64_t *row = rs_table_row(table, i);
        if (row[RS_FILE_PATH] != other && (!cheapest || row[RS_FILE_TIME] < cheapest[RS_FILE_TIME]))
            cheapest = row;
    }
    return cheapest;
}

struct name {
    char text[RS_FILE_PATH_SIZE + sizeof RS_WHOLE_FOLDER];
};

/* A file folds into its folder, that into the one above, and the last into "(other)". */
static struct name next_wider(const char *path)
{
    struct name wider = { RS_OTHER_ROWS };
    const char *end =
        memrchr(path, '/', strlen(path) - (is_folder(path) ? strlen(RS_WHOLE_FOLDER) : 0));
    if (*path == '/' && end && (end > path || !is_folder(path)))
        snprintf(wider.text, sizeof wider.text, "%.*s" RS_WHOLE_FOLDER, (int)(end - path), path);
    return wider;
}

static void merge_as(struct rs_table *table, const char *path, int64_t *row)
{
    row[RS_FILE_PATH] = rs_text_id(path);
    rs_table_merge_row(table, row);
}

static void fold_row(struct rs_table *table, int64_t *row)
{
    int64_t copy[RS_FILE_COLUMNS];
    memcpy(copy, row, sizeof copy);
    copy[RS_FILE_WAS_FOLDED] = 0;
    table->row_count--;
    memmove(row, row + RS_FILE_COLUMNS,
            (size_t)(rs_table_row(table, table->row_count) - row) * sizeof *row);
    merge_as(table, next_wider(rs_text_of(copy[RS_FILE_PATH])).text, copy);
}

/* A Bloom filter of the paths that a rank has folded, since each may get a row again. It is a table
 * so that it goes with the rank's others, but is never stored. */
enum { FILTER_WORDS = 16384, BITS_PER_PATH = 3, USED_BITS = 61 };
static const struct rs_table_def folded_paths = { .columns = { { "word", .merge = RS_MERGE_KEY },
                                                               { "bits", .merge = RS_MERGE_MAX } },
                                                  .most_rows = FILTER_WORDS };

struct filter_word {
    int64_t index, paths_bits, present_bits;
};

static struct filter_word filter_word_of(const struct rs_tables *tables, const char *path)
{
    const struct rs_table *filter = rs_tables_find(tables, &folded_paths);
    uint64_t hash = rs_hash(RS_HASH_START, path);
    struct filter_word word = { .index = (int64_t)((hash ^ hash >> 32) % FILTER_WORDS) };
    for (int i = 0; i < BITS_PER_PATH; i++, hash /= USED_BITS)
        word.paths_bits |= INT64_C(1) << hash % USED_BITS;
    const size_t row = rs_table_find(filter, &word.index);
    word.present_bits = row == RS_NONE ? 0 : rs_table_row(filter, row)[1];
    return word;
}

static void note_folded(struct rs_tables *tables, const char *path)
{
    const struct filter_word word = filter_word_of(tables, path);
    rs_table_merge_row(rs_tables_get(tables, &folded_paths, 0),
                       (int64_t[]){ word.index, word.present_bits | word.paths_bits });
}

static bool was_folded(const struct rs_tables *tables, const char *path)
{
    const struct filter_word word = filter_word_of(tables, path);
    return (word.present_bits & word.paths_bits) == word.paths_bits;
}

static void add_file(struct rs_tables *tables, const char *path, int64_t *row)
{
    struct rs_table *table = rs_tables_get(tables, &rs_file_table, 0);
    const bool is_new = *path == '/' && !row_of(table, path);
    while (is_new && table->row_count >= MOST_ROWS) {
        int64_t *cheapest = cheapest_row(table);
        if (cheapest[RS_FILE_TIME] >= row[RS_FILE_TIME]) {
            note_folded(tables, path);
            row[RS_FILE_WAS_FOLDED] = 0;
            add_file(tables, next_wider(path).text, row);
            return;
        }
        const char *folded = rs_text_of(cheapest[RS_FILE_PATH]);
        fold_row(table, cheapest);
        note_folded(tables, folded);
        table = rs_tables_get(tables, &rs_file_table, 0); /* that may have moved it */
    }
    row[RS_FILE_WAS_FOLDED] |= is_new && !is_folder(path) && was_folded(tables, path);
    merge_as(table, path, row);
}

static void read_slot(const struct rs_file_slot *slot, const struct rs_file_sums *sums,
                      bool is_other, double ns_per_tick, struct rs_tables *tables)
{
    char path[RS_FILE_PATH_SIZE];
    int64_t row[RS_FILE_COLUMNS] = {
        [RS_FILE_OPENS] = cell(sums->opens),
        [RS_FILE_READS] = cell(sums->uses[RS_FILE_READ].calls),
        [RS_FILE_BYTES_READ] = cell(sums->uses[RS_FILE_READ].bytes),
        [RS_FILE_READ_TIME] = to_ns(sums->uses[RS_FILE_READ].ticks, ns_per_tick),
        [RS_FILE_WRITES] = cell(sums->uses[RS_FILE_WRITE].calls),
        [RS_FILE_BYTES_WRITTEN] = cell(sums->uses[RS_FILE_WRITE].bytes),
        [RS_FILE_WRITE_TIME] = to_ns(sums->uses[RS_FILE_WRITE].ticks, ns_per_tick),
        [RS_FILE_METADATA_CALLS] = cell(sums->uses[RS_FILE_METADATA].calls),
        [RS_FILE_METADATA_TIME] = to_ns(sums->uses[RS_FILE_METADATA].ticks, ns_per_tick),
        [RS_FILE_SYNCS] = cell(sums->uses[RS_FILE_SYNC].calls),
        [RS_FILE_SYNC_TIME] = to_ns(sums->uses[RS_FILE_SYNC].ticks, ns_per_tick),
        [RS_FILE_SYNC_OPENS] = cell(sums->sync_opens),
        [RS_FILE_COLLECTIVE_TIME] = to_ns(sums->collective_ticks, ns_per_tick),
        [RS_FILE_WAS_FOLDED] = slot->was_folded != 0,
    };
    row[RS_FILE_TIME] = row[RS_FILE_READ_TIME] + row[RS_FILE_WRITE_TIME] +
                        row[RS_FILE_METADATA_TIME] + row[RS_FILE_SYNC_TIME];
    snprintf(path, sizeof path, "%.*s", RS_FILE_PATH_SIZE - 1, slot->path);
    if (rs_file_ticks(sums) > 0)
        add_file(tables, is_other || *path != '/' ? RS_OTHER_ROWS : path, row);
}

/* What MPI did beneath MPI-IO is what the kernel saw of it, unless libc's threads did that. */
static void add_explained_bytes(const struct rs_file_tally *tally, struct rs_thread_io *io)
{
    for (int way = 0; way < RS_FILE_DIRECTIONS; way++) {
        const uint64_t beneath = tally->beneath_mpi_io_bytes[way], asked = tally->mpi_io_bytes[way];
        io->explained_bytes[way] =
            io->bytes[way] + tally->other_bytes[way] + (beneath > asked ? beneath - asked : 0);
    }
}

/* Of a thread that has not itself started MPI, all is taken to be inside. */
static uint64_t ticks_outside_mpi(const struct rs_file_tally *tally, uint64_t ticks)
{
    const uint64_t before = tally->ticks_at_start ? tally->ticks_at_start - 1 : 0,
                   until = tally->ticks_at_finalize ? tally->ticks_at_finalize - 1 : ticks;
    return before <= until && until <= ticks ? ticks - (until - before) : 0;
}

/* The slot of all other files has no name. */
bool rs_files_are_overwritten(struct rs_row_map *map)
{
    const struct rs_mapping mapping = rs_row_map_sections(map)[RS_SECTION_FILES];
    const struct rs_file_section *section = mapping.start;
    return mapping.size >= sizeof *section &&
           (section->hashes[RS_OTHER_FILES] || section->slots[RS_OTHER_FILES].was_folded);
}

void rs_read_files(struct rs_row_map *map, double ns_per_tick, struct rs_thread_record *thread,
                   struct rs_tables *rank_tables)
{
    const struct rs_file_tally tally = map->row->files;
    const struct rs_mapping mapping = rs_row_map_sections(map)[RS_SECTION_FILES];
    const struct rs_file_section *section = mapping.size >= sizeof *section ? mapping.start : NULL;
    const uint64_t now = rs_ticks();
    const bool is_inside = !map->row->ended && tally.entered_at > 0 && tally.entered_at < now;
    struct rs_thread_io io = { 0 };
    uint64_t ticks = 0;
    for (uint32_t i = 0; section && i < RS_FILE_SLOTS; i++) {
        if (!rs_file_slot_is_used(&tally, i))
            continue;
        struct rs_file_sums sums = section->slots[i].sums;
        /* If the call has ended meanwhile, it may be among the sums. */
        if (is_inside && tally.current / RS_FILE_USES == i &&
            __atomic_load_n(&map->row->files.entered_at, __ATOMIC_ACQUIRE) == tally.entered_at)
            sums.uses[tally.current % RS_FILE_USES].ticks += now - tally.entered_at;
        ticks += rs_file_ticks(&sums);
        for (int way = 0; way < RS_FILE_DIRECTIONS; way++)
            io.bytes[way] += (uint64_t)cell(sums.uses[way].bytes);
        if (rank_tables)
            read_slot(&section->slots[i], &sums, i == RS_OTHER_FILES, ns_per_tick, rank_tables);
    }
    io.ns = (uint64_t)to_ns(ticks, ns_per_tick);
    io.outside_ns = (uint64_t)to_ns(ticks_outside_mpi(&tally, ticks), ns_per_tick);
    add_explained_bytes(&tally, &io);
    rs_thread_io_add(&thread->io, &io);
}

static size_t stored_size(const struct rs_table *table)
{
    size_t size = 0;
    RS_EACH_ROW (row, table)
        size += rs_stored_row_size(table, row);
    return size;
}

/* Storage moves more than is asked for: whole pages, what is read ahead, folders, and the program's
 * own code. So only what is far beyond that counts. */
static uint64_t unseen_in_storage(const struct rs_table *table, size_t column, uint64_t bytes)
{
    const double per_call = 64 << 10, always = column == RS_FILE_BYTES_READ ? 256 << 20 : 16 << 20;
    double seen = 0, calls = 0;
    RS_EACH_ROW (row, table) {
        seen += (double)row[column];
        calls += (double)row[column == RS_FILE_BYTES_READ ? RS_FILE_READS : RS_FILE_WRITES] +
                 (double)row[RS_FILE_METADATA_CALLS] / 4 + (double)row[RS_FILE_SYNCS];
    }
    return (double)bytes > always + 2 * seen + calls * per_call ? bytes - (uint64_t)seen : 0;
}

void rs_finish_files(struct rs_tables *rank_tables, const struct rs_kernel_io *kernel,
                     bool is_stale, const uint64_t explained_bytes[2], uint64_t process_count)
{
    static const size_t columns[] = { RS_FILE_BYTES_READ, RS_FILE_BYTES_WRITTEN };
    rs_tables_remove(rank_tables, &folded_paths);
    struct rs_table *table = rs_tables_get(rank_tables, &rs_file_table, 0);
    while (table->row_count > MOST_STORED_ROWS ||
           (table->row_count > 1 && stored_size(table) > MOST_STORED_BYTES))
        fold_row(table, cheapest_row(table));
    int64_t row[RS_FILE_COLUMNS];
    for (size_t i = 0; i < RS_FILE_COLUMNS; i++)
        row[i] = i == RS_FILE_WAS_FOLDED ? is_stale : RS_UNKNOWN;
    uint64_t unseen = 0;
    for (int way = 0; way < RS_FILE_DIRECTIONS; way++) {
        const uint64_t in_calls = kernel->in_calls[way];
        row[columns[way]] = cell(rs_clamp_ns(
            in_calls - rs_clamp_ns(explained_bytes[way], 0, in_calls),
            unseen_in_storage(table, columns[way], kernel->in_storage[way]), UINT64_MAX));
        unseen += (uint64_t)row[columns[way]];
    }
    if (unseen < ALWAYS_UNSEEN_BYTES + process_count * UNSEEN_BYTES_PER_PROCESS)
        return;
    merge_as(table, RS_NOT_SEEN, row);
    table->missing = WHY_UNSEEN;
}
