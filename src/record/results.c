#include "record/results.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/library_call.h"
#include "base/memory.h"
#include "record/rank_spill.h"
#include "record/record_heads.h"
#include "record/secrets.h"
#include "record/workers.h"

enum {
    RETRY_MS = 50,
    MOST_EXPLAINED = 3,
    FILES_PER_HELPER = 16,
    HELPERS_FOR_ANY_SIZE = 7,
    MOST_BYTES_AT_ONCE = 16 << 20
};

struct reading {
    uint32_t patience_ms; /* that is left */
    struct rs_spill_file *spill;
    bool is_brief; /* as rs_stored_run_load is */
    bool has_waited;
};

static void load_outcome(struct rs_fields fields, void *target)
{
    *(struct rs_outcome *)target =
        (struct rs_outcome){ rs_field_u64(fields, "wall_ns", INT64_MAX),
                             (int32_t)rs_field_u64(fields, "exit_status", 255) };
}

/* What an agent wrote. */
struct agents_file {
    const char *attempt; /* the run's */
    bool is_stale;       /* of another, and so not loaded */
    uint64_t launches;
    const struct rs_row_matrices *matrices;
    struct rs_record record;
};

static void load_launches(struct rs_fields fields, void *target)
{
    struct agents_file *file = target;
    if (!rs_attempt_differs(fields, file->attempt))
        file->launches = rs_field_u64(fields, "count", UINT32_MAX);
}

static void load_record_if_current(struct rs_fields fields, void *target)
{
    struct agents_file *file = target;
    file->is_stale = rs_attempt_differs(fields, file->attempt);
    if (!file->is_stale)
        rs_record_load(fields, file->matrices, &file->record);
}

static void keep_record(struct rs_stored_run *run, struct rs_record *record)
{
    enum { RECORDS_SEARCHED = 8 }; /* a job has few kinds of node */
    for (size_t back = 1; back <= run->record_count && back <= RECORDS_SEARCHED; back++) {
        const struct rs_event_table *earlier = &run->records[run->record_count - back].table;
        if (rs_event_tables_are_equal(earlier, &record->table)) {
            rs_event_table_free(&record->table);
            record->table = *earlier;
            record->borrows_table = true;
            break;
        }
    }
    *RS_PUSH(run->records, run->record_count) = *record;
}

struct loaded_record {
    bool is_loaded, is_left_out;
    bool needs_no_worker;
    struct rs_record record; /* spilled */
    struct rs_error failure;
};

/* A run's records. */
struct record_files {
    struct rs_strings paths;
    const char *attempt;
    struct reading *reading;
    struct loaded_record *loaded; /* one per path */
};

/* Takes over `stored`, which was read from file `index`. */
static void load_stored(const struct record_files *files, size_t index,
                        struct rs_stored_file *stored)
{
    struct loaded_record *loaded = &files->loaded[index];
    struct agents_file file = { files->attempt,
                                .matrices = files->reading->is_brief ? NULL : &stored->matrices };
    loaded->is_loaded = rs_stored_file_load(stored, files->paths.items[index],
                                            load_record_if_current, &file, &loaded->failure);
    rs_stored_file_free(stored);
    loaded->is_left_out = file.is_stale;
    loaded->record = file.record;
    if (loaded->is_loaded && !loaded->is_left_out)
        rs_record_spill(files->reading->spill, &loaded->record);
}

/* Texts get their ids in the order of the files, since that is the order of rows. */
static void load_file(struct rs_workers *workers, size_t index, void *context)
{
    const struct record_files *files = context;
    if (files->loaded[index].needs_no_worker) {
        rs_begin_turn(workers, index);
        rs_end_turn(workers);
        return;
    }
    struct rs_stored_file stored = rs_stored_file_read(files->paths.items[index]);
    rs_begin_turn(workers, index);
    const bool has_all_ids =
        rs_attempt_differs((struct rs_fields){ stored.object, NULL }, files->attempt) ||
        rs_record_number_texts(stored.object);
    if (has_all_ids)
        rs_end_turn(workers);
    load_stored(files, index, &stored);
    if (!has_all_ids)
        rs_end_turn(workers);
}

/* Of final records that agree on the plan, the first that loads with a rank speaks for the rest. */
static void load_first_with_rank(const struct record_files *files, size_t helpers)
{
    struct rs_record_head *heads = rs_agreeing_heads(&files->paths, files->attempt, helpers);
    bool has_rank = false;
    for (size_t i = 0; heads && i < files->paths.count; i++) {
        struct loaded_record *loaded = &files->loaded[i];
        loaded->needs_no_worker = heads[i].is_stale || heads[i].is_final;
        if (heads[i].is_stale || (heads[i].is_final && has_rank)) {
            loaded->is_loaded = loaded->is_left_out = true;
        } else if (heads[i].is_final) {
            struct rs_stored_file stored = rs_stored_file_read(files->paths.items[i]);
            load_stored(files, i, &stored);
            has_rank = loaded->is_loaded && loaded->record.rank_count > 0;
        }
    }
    free(heads);
}

/* As many as the files are worth, and as keep those in memory small. A job's nodes are alike. */
static size_t helpers_for(const struct rs_strings *paths)
{
    const size_t worth = paths->count / FILES_PER_HELPER;
    struct stat status;
    if (worth == 0 || stat(paths->items[paths->count / 2], &status) != 0)
        return worth;
    const size_t fitting = MOST_BYTES_AT_ONCE / ((size_t)status.st_size + 1),
                 most = fitting > HELPERS_FOR_ANY_SIZE ? fitting : HELPERS_FOR_ANY_SIZE;
    return worth < most ? worth : most;
}

static void load_files(struct record_files *files)
{
    const size_t count = files->paths.count, helpers = helpers_for(&files->paths);
    files->loaded = rs_alloc(count, sizeof *files->loaded);
    if (files->reading->is_brief && count > 1)
        load_first_with_rank(files, helpers);
    rs_work_on_all(count, helpers, load_file, files);
}

static bool take_record(const struct record_files *files, size_t index, struct rs_stored_run *run,
                        struct rs_error *err)
{
    struct loaded_record *loaded = &files->loaded[index];
    struct reading *reading = files->reading;
    /* What was read before a wait for another record may have been replaced since. */
    for (bool is_fresh = !reading->has_waited; loaded->is_loaded && !loaded->is_left_out;
         is_fresh = true) {
        if (loaded->record.final || (is_fresh && reading->patience_ms < RETRY_MS)) {
            keep_record(run, &loaded->record);
            loaded->record = (struct rs_record){ 0 };
            return true;
        }
        rs_record_free(&loaded->record);
        if (is_fresh) {
            poll(NULL, 0, RETRY_MS);
            reading->patience_ms -= RETRY_MS;
            reading->has_waited = true;
        }
        struct rs_stored_file stored = rs_stored_file_read(files->paths.items[index]);
        load_stored(files, index, &stored);
    }
    if (!loaded->is_loaded)
        *err = loaded->failure;
    return loaded->is_loaded;
}

static void free_files(struct record_files *files)
{
    for (size_t i = 0; i < files->paths.count; i++)
        rs_record_free(&files->loaded[i].record);
    free(files->loaded);
    rs_strings_free(&files->paths);
}

static bool names_a_record(const char *name)
{
    const char *ending = strrchr(name, '.');
    return rs_starts_with(name, RS_RECORD_PREFIX) && ending && strcmp(ending, ".json") == 0;
}

static struct rs_strings record_paths(const char *folder, const struct rs_strings *names)
{
    struct rs_strings paths = { 0 };
    for (size_t i = 0; i < names->count; i++)
        if (names_a_record(names->items[i]))
            *RS_PUSH(paths.items, paths.count) = rs_format("%s/%s", folder, names->items[i]);
    return paths;
}

/* A file system that fails can damage thousands of records, all for one reason. */
static void name_the_rest(const char *folder, struct rs_strings *rest, struct rs_stored_run *run)
{
    char *names = rs_strings_join(rest, ", ");
    if (rest->count > 0)
        *RS_PUSH(run->damaged.items, run->damaged.count) =
            rs_format("damaged or unreadable too, in %s: %s", folder, names);
    free(names);
    rs_strings_free(rest);
}

static bool load_run(const char *directory, uint32_t number, struct reading *reading,
                     struct rs_stored_run *out, struct rs_error *err)
{
    struct rs_stored_run run = { .number = number, .spill = rs_spill_file_share(reading->spill) };
    struct rs_strings names = { 0 }, unexplained = { 0 };
    char *folder = rs_run_folder(directory, number);
    char *attempt = rs_attempt_read(directory, number);
    struct agents_file counted = { .attempt = attempt };
    bool too_new = false;
    rs_list_folder(folder, &names);
    struct record_files files = { record_paths(folder, &names), attempt, reading, NULL };
    load_files(&files);
    for (size_t i = 0, taken = 0; !too_new && i < names.count; i++) {
        const char *name = names.items[i];
        char *path = rs_format("%s/%s", folder, name);
        bool loaded = true;
        if (strcmp(name, RS_OUTCOME_FILE) == 0)
            loaded = run.has_outcome = rs_stored_load(path, load_outcome, &run.outcome, err);
        else if (strcmp(name, RS_LAUNCHES_FILE) == 0)
            loaded = rs_stored_load(path, load_launches, &counted, err);
        else if (names_a_record(name))
            loaded = take_record(&files, taken++, &run, err);
        if (!loaded && run.damaged.count < MOST_EXPLAINED)
            rs_strings_add(&run.damaged, err->message);
        else if (!loaded)
            rs_strings_add(&unexplained, name);
        too_new = !loaded && err->bad_input;
        free(path);
    }
    free_files(&files);
    run.launches = counted.launches;
    name_the_rest(folder, &unexplained, &run);
    free(attempt);
    free(folder);
    rs_strings_free(&names);
    if (too_new)
        rs_stored_run_free(&run);
    else
        *out = run;
    return !too_new;
}

bool rs_stored_run_load(const char *directory, uint32_t number, uint32_t wait_ms,
                        struct rs_stored_run *out, struct rs_error *err)
{
    struct reading reading = { wait_ms, rs_spill_file_open(), .is_brief = true };
    const bool loaded = load_run(directory, number, &reading, out, err);
    rs_spill_file_close(reading.spill);
    return loaded;
}

static bool load_runs(const char *directory, struct reading *reading, struct rs_stored_run **runs,
                      size_t *count, struct rs_error *err)
{
    struct rs_strings names = { 0 };
    bool ok = true;
    rs_list_folder(directory, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        const uint32_t number = rs_run_of_folder(names.items[i]);
        if (number > 0)
            ok = load_run(directory, number, reading, RS_PUSH(*runs, *count), err);
    }
    rs_strings_free(&names);
    return ok;
}

static uint64_t bytes_of_run(const char *directory, uint32_t number, uint64_t enough)
{
    struct rs_strings names = { 0 };
    char *folder = rs_run_folder(directory, number);
    rs_list_folder(folder, &names);
    struct rs_strings paths = record_paths(folder, &names);
    uint64_t bytes = 0;
    struct stat status;
    for (size_t i = 0; i < paths.count && bytes < enough; i++)
        bytes += stat(paths.items[i], &status) == 0 ? (uint64_t)status.st_size : 0;
    rs_strings_free(&paths);
    rs_strings_free(&names);
    free(folder);
    return bytes;
}

uint64_t rs_results_bytes(const char *directory, uint64_t enough)
{
    struct rs_strings names = { 0 };
    uint64_t bytes = 0;
    rs_list_folder(directory, &names);
    for (size_t i = 0; i < names.count && bytes < enough; i++) {
        const uint32_t number = rs_run_of_folder(names.items[i]);
        bytes += number > 0 ? bytes_of_run(directory, number, enough - bytes) : 0;
    }
    rs_strings_free(&names);
    return bytes;
}

static void rename_in_damage(struct rs_results *results, const char *shown)
{
    const char *directory = results->directory;
    for (struct rs_stored_run *run = results->runs; run < results->runs + results->run_count;
         run++) {
        for (char **text = run->damaged.items; text < run->damaged.items + run->damaged.count;
             text++) {
            const char *found = strstr(*text, directory);
            if (!found)
                continue;
            char *renamed = rs_format("%.*s%s%s", (int)(found - *text), *text, shown,
                                      found + strlen(directory));
            free(*text);
            *text = renamed;
        }
    }
}

/* Earlier releases put a sweep's values in the command and the folder's name, secret or not. */
static void mask_swept_secrets(struct rs_results *results)
{
    const struct rs_strings *exposed = &results->study_settings.exposed;
    if (exposed->count == 0)
        return;
    for (size_t i = 0; i < exposed->count; i++)
        rs_mask_occurrences(&results->manifest.command, exposed->items[i]);
    char *first = rs_format("%s=", results->study_settings.variables.items[0]);
    const char *variant = strstr(results->directory, first);
    free(first);
    if (!variant)
        return;
    char *name = rs_study_settings_variant_name(&results->study_settings);
    char *shown =
        rs_format("%.*s%s", (int)(variant - results->directory), results->directory, name);
    rename_in_damage(results, shown);
    free(results->directory);
    results->directory = shown;
    free(name);
}

/* Or else glibc gives each file's memory back to the kernel, and has it cleared for the next. */
static void keep_freed_memory(void)
{
    if (rs_library_path())
        return;
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

bool rs_results_load(const char *directory, uint32_t wait_ms, struct rs_results *out,
                     struct rs_error *err)
{
    struct rs_results results = { .directory = rs_strdup(directory),
                                  .spill = rs_spill_file_open() };
    struct reading reading = { wait_ms, results.spill, .is_brief = false };
    char *warmups = rs_format("%s/" RS_WARMUP_FOLDER, directory);
    keep_freed_memory();
    const bool ok = rs_manifest_read(directory, &results.manifest, err) &&
                    rs_study_settings_read(directory, &results.study_settings, err) &&
                    load_runs(directory, &reading, &results.runs, &results.run_count, err) &&
                    load_runs(warmups, &reading, &results.warmups, &results.warmup_count, err);
    free(warmups);
    mask_swept_secrets(&results);
    if (ok)
        *out = results;
    else
        rs_results_free(&results);
    return ok;
}

void rs_stored_run_free(struct rs_stored_run *run)
{
    for (size_t i = 0; i < run->record_count; i++)
        rs_record_free(&run->records[i]);
    free(run->records);
    rs_strings_free(&run->damaged);
    rs_spill_file_close(run->spill);
}

void rs_results_free(struct rs_results *results)
{
    for (size_t i = 0; i < results->run_count; i++)
        rs_stored_run_free(&results->runs[i]);
    for (size_t i = 0; i < results->warmup_count; i++)
        rs_stored_run_free(&results->warmups[i]);
    free(results->runs);
    free(results->warmups);
    rs_spill_file_close(results->spill);
    rs_study_settings_free(&results->study_settings);
    free(results->directory);
    rs_manifest_free(&results->manifest);
}
