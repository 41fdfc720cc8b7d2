#include "agent/record_writer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "agent/code/place_names.h"
#include "agent/profile/profile_tables.h"
#include "base/clock.h"
#include "base/memory.h"

/* For the profiler: before a record is written without it, between looks, and in all. */
#define PROFILER_WAIT_NS RS_NS_PER_S
#define PROFILER_POLL_NS (50 * RS_NS_PER_MS)
#define LONGEST_PROFILER_WAIT_NS (60 * RS_NS_PER_S)

struct rs_record_writer {
    const struct rs_destination *destination;
    struct rs_profiler *profiler; /* or NULL */
    bool profiler_is_behind;
    int done_fd;
    pthread_t thread;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t has_work;
    struct rs_record *records; /* oldest first */
    size_t record_count;
    uint32_t launches; /* 0 if there is nothing new */
    uint64_t busy_since_ns, cost_ns;
    bool finishing, has_failure;
    struct rs_error failure;
};

static void free_own_parts(struct rs_record *record)
{
    for (size_t i = 0; i < record->rank_count; i++)
        rs_rank_record_free(&record->ranks[i], record->thread_counters.count);
    free(record->ranks);
    free(record->instance);
    rs_record_clear_sensors(record);
    rs_tables_free(&record->tables);
    rs_timeline_free(&record->timeline);
}

static void name_places(struct rs_record *record, bool reads_files)
{
    for (struct rs_rank_record *rank = record->ranks; rank < record->ranks + record->rank_count;
         rank++) {
        rs_name_places(&rank->tables, reads_files);
        for (size_t t = 0; t < rank->thread_count; t++)
            rs_name_places(&rank->threads[t].tables, reads_files);
    }
}

static void replace_by_copy(struct rs_tables *tables)
{
    const struct rs_tables original = *tables;
    *tables = (struct rs_tables){ 0 };
    rs_tables_add(tables, &original);
}

/* While the profiler reads large debug files, the job may end and the agent be killed. So all else
 * is stored first. */
static bool write_without_names(const char *directory, struct rs_record record,
                                struct rs_error *err)
{
    const size_t size = record.rank_count * sizeof *record.ranks;
    record.ranks = memcpy(rs_alloc(1, size), record.ranks, size);
    struct rs_rank_record *const end = record.ranks + record.rank_count;
    for (struct rs_rank_record *rank = record.ranks; rank < end; rank++) {
        const struct rs_thread_record *threads = rank->threads;
        rank->threads = rs_alloc(rank->thread_count, sizeof *threads);
        for (size_t t = 0; t < rank->thread_count; t++) {
            rank->threads[t] = threads[t];
            replace_by_copy(&rank->threads[t].tables);
        }
        replace_by_copy(&rank->tables);
        rs_note_no_profile(rank, "the agent was still reading debug information");
    }
    name_places(&record, false);
    const bool written = rs_record_write(directory, &record, err);
    for (struct rs_rank_record *rank = record.ranks; rank < end; rank++) {
        for (size_t t = 0; t < rank->thread_count; t++)
            rs_tables_free(&rank->threads[t].tables);
        rs_tables_free(&rank->tables);
        free(rank->threads);
    }
    free(record.ranks);
    return written;
}

/* Gives up once a later record is waiting, which must not be held up. */
static bool wait_for_profiler(struct rs_record_writer *writer)
{
    const uint64_t end_ns = rs_now_ns() + LONGEST_PROFILER_WAIT_NS;
    for (bool has_later = false; !has_later && rs_now_ns() < end_ns;) {
        if (rs_profiler_enter(writer->profiler, PROFILER_POLL_NS))
            return true;
        pthread_mutex_lock(&writer->lock);
        has_later = writer->record_count > 0;
        pthread_mutex_unlock(&writer->lock);
    }
    return false;
}

static bool settle(const struct rs_destination *destination, const struct rs_record *record,
                   bool written)
{
    if (written && record->final)
        rs_destination_settle(destination, record);
    return written;
}

static bool write_record(struct rs_record_writer *writer, struct rs_record *record,
                         struct rs_error *err)
{
    const struct rs_destination *destination = writer->destination;
    struct rs_profiler *profiler = record->rank_count > 0 ? writer->profiler : NULL;
    if (profiler && !rs_profiler_enter(profiler, writer->profiler_is_behind ? PROFILER_POLL_NS
                                                                            : PROFILER_WAIT_NS)) {
        const bool written =
            settle(destination, record, write_without_names(destination->directory, *record, err));
        writer->profiler_is_behind = true;
        if (!wait_for_profiler(writer))
            return written;
    }
    writer->profiler_is_behind = false;
    name_places(record, true);
    if (profiler) {
        rs_profiler_fill(profiler, record);
        rs_profiler_leave(profiler);
    }
    return settle(destination, record, rs_record_write(destination->directory, record, err));
}

/* These two are called, and return, with the lock held. */
static void write_oldest(struct rs_record_writer *writer)
{
    struct rs_error err;
    struct rs_record record = writer->records[0];
    memmove(writer->records, writer->records + 1, --writer->record_count * sizeof record);
    pthread_mutex_unlock(&writer->lock);
    const uint64_t cpu_ns = rs_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    /* A disk that is full now may not be at the end, so only the last failure is worth a word. */
    const bool failed = !write_record(writer, &record, &err) && record.final;
    free_own_parts(&record);
    pthread_mutex_lock(&writer->lock);
    writer->cost_ns = rs_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    if (failed) {
        writer->has_failure = true;
        writer->failure = err;
    }
}

static void write_launches(struct rs_record_writer *writer)
{
    const uint32_t count = writer->launches;
    writer->launches = 0;
    pthread_mutex_unlock(&writer->lock);
    rs_launches_write(writer->destination->directory, writer->destination->run, count);
    pthread_mutex_lock(&writer->lock);
}

static void *write_until_finished(void *argument)
{
    struct rs_record_writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (writer->record_count > 0 || writer->launches > 0 || !writer->finishing) {
        if (writer->record_count > 0) {
            write_oldest(writer);
        } else if (writer->launches > 0) {
            write_launches(writer);
        } else {
            writer->busy_since_ns = 0;
            eventfd_write(writer->done_fd, 1);
            pthread_cond_wait(&writer->has_work, &writer->lock);
        }
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

struct rs_record_writer *rs_record_writer_start(const struct rs_destination *destination,
                                                struct rs_profiler *profiler, int done_fd,
                                                struct rs_error *err)
{
    struct rs_record_writer *writer = rs_alloc(1, sizeof *writer);
    *writer = (struct rs_record_writer){ .destination = destination,
                                         .profiler = profiler,
                                         .done_fd = done_fd,
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .has_work = PTHREAD_COND_INITIALIZER };
    const int code = pthread_create(&writer->thread, NULL, write_until_finished, writer);
    if (code == 0)
        return writer;
    rs_error_set(err, false, code, "the agent cannot start a thread");
    free(writer);
    return NULL;
}

static void wake_and_unlock(struct rs_record_writer *writer)
{
    if (writer->busy_since_ns == 0)
        writer->busy_since_ns = rs_now_ns();
    pthread_cond_signal(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
}

void rs_record_writer_finish(struct rs_record_writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->finishing = true;
    wake_and_unlock(writer);
    pthread_join(writer->thread, NULL);
    free(writer->records);
    free(writer);
}

void rs_record_writer_add(struct rs_record_writer *writer, const struct rs_record *record)
{
    pthread_mutex_lock(&writer->lock);
    struct rs_record *last =
        writer->record_count > 0 ? &writer->records[writer->record_count - 1] : NULL;
    if (last && strcmp(last->instance, record->instance) == 0)
        free_own_parts(last);
    else
        last = RS_PUSH(writer->records, writer->record_count);
    *last = *record;
    wake_and_unlock(writer);
}

void rs_record_writer_add_launches(struct rs_record_writer *writer, uint32_t count)
{
    pthread_mutex_lock(&writer->lock);
    writer->launches = count;
    wake_and_unlock(writer);
}

uint64_t rs_record_writer_busy_since(struct rs_record_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    const uint64_t since_ns = writer->busy_since_ns;
    pthread_mutex_unlock(&writer->lock);
    return since_ns;
}

uint64_t rs_record_writer_cost_ns(struct rs_record_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    const uint64_t cost_ns = writer->cost_ns;
    pthread_mutex_unlock(&writer->lock);
    return cost_ns;
}

bool rs_record_writer_take_failure(struct rs_record_writer *writer, struct rs_error *err)
{
    pthread_mutex_lock(&writer->lock);
    const bool had_failure = writer->has_failure;
    if (had_failure)
        *err = writer->failure;
    writer->has_failure = false;
    pthread_mutex_unlock(&writer->lock);
    return had_failure;
}
