#include "agent/rank_totals.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/file_reader.h"
#include "base/clock.h"
#include "base/memory.h"

/* Past the first, only the likely main process gets rows: for main and OpenMP threads, and past the
 * second for those that lasted half its life. libgomp ends workers whenever a team shrinks. */
enum { ROWS_FOR_ANY_THREAD = 1024, ROWS_FOR_SHORT_WORKERS = 2048, MAX_ROWS = 3072 };

/* A launcher or a daemon of MPI's own takes less than this. */
#define NOTABLE_CPU_NS (100 * RS_NS_PER_MS)

/* What may go unseen in any rank: a little, a share, and the end of each thread. */
#define ALWAYS_UNSEEN_NS (30 * RS_NS_PER_MS)
#define UNSEEN_PER_THREAD_NS UINT64_C(200000)
enum { UNSEEN_ONE_IN = 50, DOUBTFUL_PEAK_ONE_IN = 10 };

static void reduce(uint64_t *amount, uint64_t part)
{
    *amount = *amount > part ? *amount - part : 0;
}

void rs_usage_subtract(struct rs_usage *usage, const struct rs_usage *part)
{
    reduce(&usage->cpu_ns, part->cpu_ns);
    reduce(&usage->minor_faults, part->minor_faults);
    reduce(&usage->major_faults, part->major_faults);
    reduce(&usage->voluntary_switches, part->voluntary_switches);
    reduce(&usage->forced_switches, part->forced_switches);
    reduce(&usage->user_ns, part->user_ns);
    reduce(&usage->system_ns, part->system_ns);
}

static void add_to_excess(struct rs_rank_totals *totals, const struct rs_thread_record *thread)
{
    struct rs_thread_record *excess = &totals->excess;
    if (excess->members == 0)
        *excess = (struct rs_thread_record){ .role = RS_ROLE_EXCESS,
                                             .migrations = -1,
                                             .counts = rs_alloc(totals->column_count,
                                                                sizeof(struct rs_count)) };
    excess->members += thread->role == RS_ROLE_EXCESS ? thread->members : 1;
    excess->wall_ns += thread->wall_ns;
    excess->mpi_ns += thread->mpi_ns;
    excess->usage_stale = excess->usage_stale || thread->usage_stale;
    rs_usage_add(&excess->usage, &thread->usage);
    rs_thread_add_activity(excess, thread);
    for (size_t i = 0; i < totals->column_count; i++)
        rs_count_add(&excess->counts[i], &thread->counts[i]);
}

static bool replaces_main_process(const struct rs_rank_totals *totals,
                                  const struct rs_process_facts *process)
{
    const struct rs_process_facts *main_process = &totals->main_process;
    if (main_process->serial == 0 || main_process->serial == process->serial)
        return true;
    return !main_process->mpi_library && !process->is_daemon &&
           (process->mpi_library || process->usage.cpu_ns > main_process->usage.cpu_ns);
}

/* Counters go on into a static program, but miss its threads; a setuid one stops them. */
static void void_counts(const struct rs_rank_totals *totals, struct rs_thread_record *thread)
{
    for (size_t i = 0; i < totals->column_count; i++)
        if (!thread->counts[i].missing)
            thread->counts[i].missing = rs_strdup(RS_WHY_NOT_ENTERED);
}

void rs_rank_totals_note_escape(struct rs_rank_totals *totals,
                                const struct rs_process_facts *process)
{
    for (struct rs_ended_thread *row = totals->rows; row < totals->rows + totals->row_count;
         row++) {
        if (row->process != process->serial || row->thread.role != RS_ROLE_MAIN)
            continue;
        void_counts(totals, &row->thread);
        free(row->thread.program);
        row->thread.program = rs_strdup(process->program);
    }
}

/* Of a thread that died unannounced, only a counter tells the CPU time after the last sample. */
static bool lacks_its_end(const struct rs_rank_totals *totals,
                          const struct rs_thread_record *thread)
{
    for (size_t i = 0; i < totals->column_count; i++)
        if (thread->counts[i].reading.enabled_ns > 0)
            return false;
    return thread->usage_stale;
}

static size_t most_rows_for(const struct rs_rank_totals *totals,
                            const struct rs_process_facts *process,
                            const struct rs_thread_record *thread)
{
    if (!replaces_main_process(totals, process))
        return ROWS_FOR_ANY_THREAD;
    if (thread->role == RS_ROLE_MAIN || thread->wall_ns > rs_ns_since(process->start_ns) / 2)
        return MAX_ROWS;
    return thread->role == RS_ROLE_OPENMP ? ROWS_FOR_SHORT_WORKERS : ROWS_FOR_ANY_THREAD;
}

void rs_rank_totals_add_thread(struct rs_rank_totals *totals,
                               const struct rs_process_facts *process, uint64_t serial,
                               struct rs_thread_record *thread)
{
    totals->thread_count++;
    for (size_t i = 0; i < RS_COUNT(totals->explained_bytes); i++)
        totals->explained_bytes[i] += thread->io.explained_bytes[i];
    totals->has_stale_usage = totals->has_stale_usage || lacks_its_end(totals, thread);
    if (process->escaped)
        void_counts(totals, thread);
    if (totals->row_count >= most_rows_for(totals, process, thread)) {
        add_to_excess(totals, thread);
        rs_thread_record_free(thread, totals->column_count);
        return;
    }
    thread->program = rs_strdup(process->program);
    *RS_PUSH(totals->rows, totals->row_count) =
        (struct rs_ended_thread){ process->serial, serial, *thread };
}

static void replace_main_process(struct rs_rank_totals *totals,
                                 const struct rs_process_facts *process)
{
    free(totals->main_process.program);
    free(totals->main_process.mpi_library);
    totals->main_process = *process;
    totals->main_process.program = rs_strdup(process->program);
    totals->main_process.mpi_library = rs_strdup(process->mpi_library);
}

void rs_rank_totals_add_process(struct rs_rank_totals *totals,
                                const struct rs_process_facts *process)
{
    if (totals->main_process.serial == 0 || process->start_ns < totals->start_ns)
        totals->start_ns = process->start_ns;
    if (totals->first.serial == 0 || process->serial < totals->first.serial) {
        totals->first = *process;
        totals->first.program = totals->first.mpi_library = NULL;
        snprintf(totals->first_program, sizeof totals->first_program, "%s", process->program);
    }
    if (process->end_ns > totals->end_ns)
        totals->end_ns = process->end_ns;
    rs_figures_merge(totals->figures, process->figures);
    rs_usage_add(&totals->usage, &process->usage);
    totals->process_count++;
    totals->is_out_of_memory = totals->is_out_of_memory || process->is_out_of_memory;
    totals->kernel_io_is_stale = totals->kernel_io_is_stale || process->ended_unannounced;
    struct rs_kernel_io *most = &totals->kernel_io;
    for (size_t i = 0; i < RS_COUNT(most->in_calls); i++) {
        most->in_calls[i] =
            rs_clamp_ns(process->kernel_io.in_calls[i], most->in_calls[i], UINT64_MAX);
        most->in_storage[i] =
            rs_clamp_ns(process->kernel_io.in_storage[i], most->in_storage[i], UINT64_MAX);
    }
    if (process->loss)
        totals->loss = process->loss;
    if (process->family.cpu_ns > totals->largest_family.cpu_ns) {
        totals->largest_family = process->family;
        totals->familys_teardown_ns = totals->teardown_ns;
    }
    if (replaces_main_process(totals, process))
        replace_main_process(totals, process);
}

void rs_rank_totals_add_unheard(struct rs_rank_totals *totals, const char *name)
{
    if (!*totals->unheard)
        snprintf(totals->unheard, sizeof totals->unheard, "%s", name);
}

void rs_rank_totals_move_rows(struct rs_rank_totals *from, struct rs_rank_totals *to,
                              uint64_t process)
{
    size_t kept = 0;
    for (size_t i = 0; i < from->row_count; i++) {
        if (from->rows[i].process == process)
            *RS_PUSH(to->rows, to->row_count) = from->rows[i];
        else
            from->rows[kept++] = from->rows[i];
    }
    from->row_count = kept;
    if (from->live_processes > 0 || from->process_count > 0 || to->at_point.counts)
        return;
    rs_tables_add(&to->tables, &from->tables);
    rs_tables_free(&from->tables);
    to->at_point = from->at_point;
    from->at_point = (struct rs_rank_progress){ 0 };
}

static struct rs_thread_record copy_thread(const struct rs_thread_record *thread, size_t columns)
{
    struct rs_thread_record copy = *thread;
    copy.program = rs_strdup(thread->program);
    copy.inside = rs_strdup(thread->inside);
    copy.allowed = rs_strdup(thread->allowed);
    copy.tables = (struct rs_tables){ 0 };
    rs_tables_add(&copy.tables, &thread->tables);
    copy.visits = rs_alloc(thread->visit_count, sizeof *copy.visits);
    for (size_t i = 0; i < thread->visit_count; i++)
        copy.visits[i] = thread->visits[i];
    copy.counts = rs_alloc(columns, sizeof *copy.counts);
    for (size_t i = 0; i < columns; i++)
        rs_count_add(&copy.counts[i], &thread->counts[i]);
    return copy;
}

struct rs_rank_totals rs_rank_totals_copy(const struct rs_rank_totals *totals)
{
    struct rs_rank_totals copy = *totals;
    copy.main_process = (struct rs_process_facts){ 0 };
    copy.so_far.counts = copy.at_point.counts = NULL;
    copy.rows = NULL;
    copy.row_count = 0;
    copy.excess = (struct rs_thread_record){ 0 };
    copy.tables = (struct rs_tables){ 0 };
    replace_main_process(&copy, &totals->main_process);
    for (const struct rs_ended_thread *row = totals->rows; row < totals->rows + totals->row_count;
         row++)
        *RS_PUSH(copy.rows, copy.row_count) =
            (struct rs_ended_thread){ row->process, row->serial,
                                      copy_thread(&row->thread, totals->column_count) };
    if (totals->excess.members > 0)
        add_to_excess(&copy, &totals->excess);
    rs_tables_add(&copy.tables, &totals->tables);
    return copy;
}

/* By role first, so that a helper thread that starts early does not shift OpenMP's numbers. */
static int compare_rows(const void *left, const void *right)
{
    const struct rs_ended_thread *a = left, *b = right;
    if (a->thread.role != b->thread.role)
        return RS_ORDER(a->thread.role, b->thread.role);
    return a->process != b->process ? RS_ORDER(a->process, b->process)
                                    : RS_ORDER(a->serial, b->serial);
}

static void move_threads(struct rs_rank_totals *totals, struct rs_rank_record *rank)
{
    for (struct rs_ended_thread *row = totals->rows; row < totals->rows + totals->row_count;
         row++) {
        if (row->process != totals->main_process.serial) {
            row->thread.role = RS_ROLE_CHILD;
        } else {
            free(row->thread.program);
            row->thread.program = NULL;
        }
    }
    rs_sort(totals->rows, totals->row_count, sizeof *totals->rows, compare_rows);
    for (size_t i = 0; i < totals->row_count; i++)
        *RS_PUSH(rank->threads, rank->thread_count) = totals->rows[i].thread;
    if (totals->excess.members > 0)
        *RS_PUSH(rank->threads, rank->thread_count) = totals->excess;
    free(totals->rows);
}

/* The kernel calls it user time in a child that was too short to meet a tick. */
static void subtract_teardown(const struct rs_rank_totals *totals, struct rs_usage *unseen)
{
    reduce(&unseen->cpu_ns, totals->familys_teardown_ns);
    reduce(&unseen->system_ns, totals->familys_teardown_ns);
    unseen->user_ns = rs_clamp_ns(unseen->user_ns, 0, unseen->cpu_ns);
}

/* The rest of clearing up after an exit is never seen either, but is the kernel's work. */
static bool is_beyond_doubt(const struct rs_rank_totals *totals, const struct rs_usage *unseen)
{
    const uint64_t doubt_ns = ALWAYS_UNSEEN_NS + totals->usage.cpu_ns / UNSEEN_ONE_IN +
                              totals->thread_count * UNSEEN_PER_THREAD_NS;
    return unseen->cpu_ns > doubt_ns && unseen->user_ns > doubt_ns;
}

/* Threads that died unannounced share it, as far as their lives allow. They stay estimates. */
static void share_among_stale(const struct rs_rank_totals *totals, const struct rs_usage *unseen,
                              struct rs_rank_record *rank)
{
    struct rs_thread_record *const end = rank->threads + rank->thread_count;
    double all_ns = 0;
    for (const struct rs_thread_record *thread = rank->threads; thread < end; thread++)
        all_ns += lacks_its_end(totals, thread) ? (double)thread->usage.cpu_ns + 1 : 0;
    for (struct rs_thread_record *thread = rank->threads; thread < end; thread++) {
        if (!lacks_its_end(totals, thread))
            continue;
        const double room_ns = fmax((double)thread->wall_ns - (double)thread->usage.cpu_ns, 0),
                     share = fmin(((double)thread->usage.cpu_ns + 1) / all_ns,
                                  room_ns / ((double)unseen->cpu_ns + 1));
        thread->usage.cpu_ns += (uint64_t)(share * (double)unseen->cpu_ns);
        thread->usage.user_ns += (uint64_t)(share * (double)unseen->user_ns);
        thread->usage.system_ns += (uint64_t)(share * (double)unseen->system_ns);
    }
}

/* The kernel tells a process what it and its children used. What the rows lack of that gets one. */
static void add_unseen_work(const struct rs_rank_totals *totals, struct rs_rank_record *rank)
{
    struct rs_usage unseen = totals->largest_family;
    rs_usage_subtract(&unseen, &totals->usage);
    subtract_teardown(totals, &unseen);
    const bool is_cut_off = totals->entered_other_network && !totals->was_heard_from_other_network;
    const char *loss = is_cut_off ? RS_WHY_CUT_OFF : totals->loss;
    const bool is_unexplained =
        !*totals->unheard && !totals->has_stale_usage && is_beyond_doubt(totals, &unseen);
    const bool is_significant =
        loss || is_unexplained ||
        (unseen.cpu_ns >= NOTABLE_CPU_NS && unseen.cpu_ns >= totals->usage.cpu_ns);
    if (!is_significant && !*totals->unheard) {
        share_among_stale(totals, &unseen, rank);
        return;
    }
    struct rs_thread_record *row = RS_PUSH(rank->threads, rank->thread_count);
    *row = (struct rs_thread_record){
        .role = RS_ROLE_CHILD,
        .program = rs_strdup(is_significant ? RS_NOT_MEASURABLE : totals->unheard),
        .wall_ns = rank->wall_ns,
        .usage = unseen,
        .usage_stale = !is_significant && totals->largest_family.cpu_ns == 0,
        .migrations = -1,
        .counts = rs_alloc(totals->column_count, sizeof *row->counts),
    };
    const char *why = loss             ? loss
                      : is_unexplained ? RS_WHY_UNSEEN "; or " RS_WHY_NOT_ENTERED
                                       : RS_WHY_NOT_ENTERED;
    for (size_t i = 0; i < totals->column_count; i++)
        row->counts[i].missing = rs_strdup(why);
    if (is_significant)
        rank->why_unmeasured =
            !loss && *totals->unheard ? rs_format("%s: %s", totals->unheard, why) : rs_strdup(why);
}

/* Use the first process's exit status, unless the main process used MPI or crashed. A worker that
 * the program ended has not crashed. */
static const struct rs_process_facts *status_process_of(const struct rs_rank_totals *totals)
{
    const struct rs_process_facts *main_process = &totals->main_process;
    const int signal = main_process->exit_status - 128;
    const bool is_worker =
        main_process->is_fork ||
        (main_process->program && strcmp(main_process->program, totals->first_program) == 0);
    const bool was_ended_by_rank =
        signal == SIGTERM || signal == SIGPIPE || (is_worker && (signal == SIGKILL || signal < 0));
    const bool crashed =
        main_process->ending == RS_KILLED && (!was_ended_by_rank || main_process->is_out_of_memory);
    return main_process->mpi_library || crashed ? main_process : &totals->first;
}

void rs_rank_totals_to_record(struct rs_rank_totals *totals, double ns_per_tick,
                              struct rs_rank_record *rank)
{
    const struct rs_process_facts *main_process = &totals->main_process;
    const uint64_t window_end =
        main_process->mpi_finalized_at ? main_process->mpi_finalized_at : main_process->end_at;
    const struct rs_process_facts *status_process = status_process_of(totals);
    const uint64_t peak = (uint64_t)totals->figures[RS_PEAK_MEMORY_BYTES];
    const bool has_window =
        main_process->mpi_started_at > 0 && main_process->mpi_started_at < window_end;
    rs_finish_files(&totals->tables, &totals->kernel_io, totals->kernel_io_is_stale,
                    totals->explained_bytes, totals->process_count);
    *rank = (struct rs_rank_record){
        .serial = totals->serial,
        .rank = totals->rank,
        .world_size = totals->world_size,
        .launch = rs_strdup(totals->launch),
        .program = main_process->program,
        .start_unix_ns = rs_clock_ns(CLOCK_REALTIME) - (rs_now_ns() - totals->start_ns),
        .wall_ns = totals->end_ns - totals->start_ns,
        .loading_cpu_ns = totals->first.loading_cpu_ns,
        .peak_memory_is_least = totals->memory.possible_bytes > peak + peak / DOUBTFUL_PEAK_ONE_IN,
        .late = main_process->late,
        .has_files = true,
        .is_out_of_memory = totals->is_out_of_memory,
        .ending = totals->live_processes > 0 && !main_process->mpi_library ? RS_STILL_RUNNING
                                                                           : status_process->ending,
        .exit_status = status_process->exit_status,
        .mpi_library = main_process->mpi_library,
        .mpi_finalized = main_process->mpi_finalized_at > 0,
        .mpi_window_ns =
            has_window
                ? (uint64_t)((double)(window_end - main_process->mpi_started_at) * ns_per_tick)
                : 0,
        .tables = totals->tables,
    };
    memcpy(rank->figures, totals->figures, sizeof rank->figures);
    move_threads(totals, rank);
    add_unseen_work(totals, rank);
    free(totals->so_far.counts);
    free(totals->at_point.counts);
    *totals = (struct rs_rank_totals){ 0 };
}

void rs_rank_totals_free(struct rs_rank_totals *totals)
{
    struct rs_rank_record rank;
    const size_t columns = totals->column_count;
    rs_rank_totals_to_record(totals, 0, &rank);
    rs_rank_record_free(&rank, columns);
}
