#include "record/activity.h"

#include <stdlib.h>
#include <string.h>

#include "util/memory.h"

const char *const rs_region_kind_names[] = { "openmp", "named" };
const char *const rs_phase_names[] = { "compute", "mpi", "openmp_wait" };

/* The stored form of a region is one array, since a large job has millions. */
enum { NAME, KIND, TEAM, CALLS, BUSY, LED_CALLS, LED, COUNTS, DETAILS };
enum { PARENT, CPU, SELF, SHORTEST, LONGEST, SLIPS, DETAIL_COUNT = SLIPS + RS_SLIP_COUNT };

static void add_share(int64_t *sum, int64_t part)
{
    if (*sum < 0 || part < 0 || __builtin_add_overflow(*sum, part, sum))
        *sum = RS_NOT_SHARED_OUT;
}

static void add_all_but_regions(struct rs_activity *sum, const struct rs_activity *part,
                                size_t columns)
{
    for (size_t i = 0; i < RS_COUNT(sum->openmp); i++) {
        sum->openmp[i].busy_ns += part->openmp[i].busy_ns;
        sum->openmp[i].led_ns += part->openmp[i].led_ns;
        sum->openmp[i].mpi_ns += part->openmp[i].mpi_ns;
    }
    sum->unmatched_ends += part->unmatched_ends;
    if (part->waiting_counts && !sum->waiting_counts)
        sum->waiting_counts = rs_alloc(RS_WAITING_PHASES * columns, sizeof(int64_t));
    for (size_t i = 0; part->waiting_counts && i < RS_WAITING_PHASES * columns; i++)
        add_share(&sum->waiting_counts[i], part->waiting_counts[i]);
}

static void append_copy(struct rs_activity *sum, struct rs_region_record region, size_t columns)
{
    region.name = rs_strdup(region.name);
    if (region.counts)
        region.counts =
            memcpy(rs_alloc(columns, sizeof(int64_t)), region.counts, columns * sizeof(int64_t));
    if (region.details) {
        region.details =
            memcpy(rs_alloc(1, sizeof *region.details), region.details, sizeof *region.details);
        region.details->parent = rs_strdup(region.details->parent);
    }
    *RS_PUSH(sum->regions, sum->region_count) = region;
}

static void merge_named(struct rs_region_record *sum, const struct rs_region_record *part,
                        size_t columns)
{
    struct rs_region_details *details = sum->details;
    const uint64_t shortest_ns = part->details->shortest_ns;
    sum->calls += part->calls;
    sum->busy_ns += part->busy_ns;
    for (size_t i = 0; i < columns; i++)
        add_share(&sum->counts[i], part->counts[i]);
    add_share(&details->cpu_ns, part->details->cpu_ns);
    details->self_ns += part->details->self_ns;
    if (shortest_ns > 0 && (shortest_ns < details->shortest_ns || details->shortest_ns == 0))
        details->shortest_ns = shortest_ns;
    if (part->details->longest_ns > details->longest_ns)
        details->longest_ns = part->details->longest_ns;
    for (size_t i = 0; i < RS_SLIP_COUNT; i++)
        details->slips[i] += part->details->slips[i];
}

static struct rs_region_record *region_called(const struct rs_activity *activity, const char *name)
{
    for (size_t i = 0; i < activity->region_count; i++)
        if (strcmp(activity->regions[i].name, name) == 0)
            return &activity->regions[i];
    return NULL;
}

void rs_activity_add_totals(struct rs_activity *sum, const struct rs_activity *part, size_t columns)
{
    static char past_limit[] = RS_REGIONS_PAST_LIMIT;
    add_all_but_regions(sum, part, columns);
    for (size_t i = 0; i < part->region_count; i++) {
        struct rs_region_record region = part->regions[i];
        if (!region.details || !region.counts)
            continue;
        if (sum->region_count >= RS_MAX_REGIONS && !region_called(sum, region.name))
            region.name = past_limit;
        struct rs_region_record *same = region_called(sum, region.name);
        if (same)
            merge_named(same, &region, columns);
        else
            append_copy(sum, region, columns);
    }
}

void rs_activity_add(struct rs_activity *sum, const struct rs_activity *part, size_t columns)
{
    add_all_but_regions(sum, part, columns);
    for (size_t i = 0; i < part->region_count; i++)
        append_copy(sum, part->regions[i], columns);
}

void rs_activity_free(struct rs_activity *activity)
{
    for (size_t i = 0; i < activity->region_count; i++) {
        const struct rs_region_record *region = &activity->regions[i];
        if (region->details)
            free(region->details->parent);
        free(region->details);
        free(region->name);
        free(region->counts);
    }
    free(activity->regions);
    free(activity->waiting_counts);
}

static json_t *store_amounts(const uint64_t *amounts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer((json_int_t)(amounts[i] & INT64_MAX)));
    return array;
}

static json_t *store_counts(const int64_t *counts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, counts[i] < 0 ? json_null() : json_integer(counts[i]));
    return array;
}

static json_t *store_details(const struct rs_region_details *details, struct rs_strings *names)
{
    int64_t values[DETAIL_COUNT] = {
        [PARENT] = details->parent ? (int64_t)rs_strings_intern(names, details->parent) : -1,
        [CPU] = details->cpu_ns,
        [SELF] = (int64_t)(details->self_ns & INT64_MAX),
        [SHORTEST] = (int64_t)(details->shortest_ns & INT64_MAX),
        [LONGEST] = (int64_t)(details->longest_ns & INT64_MAX),
    };
    for (size_t i = 0; i < RS_SLIP_COUNT; i++)
        values[SLIPS + i] = (int64_t)(details->slips[i] & INT64_MAX);
    return store_counts(values, DETAIL_COUNT);
}

void rs_activity_store(json_t *thread, const struct rs_activity *activity, size_t columns,
                       struct rs_strings *names)
{
    rs_put_amount(thread, "unmatched_ends", activity->unmatched_ends);
    if (activity->waiting_counts)
        rs_put(thread, "waiting_counts",
               store_counts(activity->waiting_counts, RS_WAITING_PHASES * columns));
    if (activity->region_count == 0)
        return;
    json_t *openmp = rs_put_array(thread, "openmp"), *regions = rs_put_array(thread, "regions");
    for (const struct rs_openmp_times *times = activity->openmp;
         times < activity->openmp + RS_COUNT(activity->openmp); times++)
        json_array_append_new(
            openmp,
            store_amounts((const uint64_t[]){ times->busy_ns, times->led_ns, times->mpi_ns }, 3));
    for (const struct rs_region_record *region = activity->regions;
         region < activity->regions + activity->region_count; region++) {
        const uint64_t amounts[COUNTS] = { [NAME] = rs_strings_intern(names, region->name),
                                           [KIND] = region->kind,
                                           [TEAM] = region->team,
                                           [CALLS] = region->calls,
                                           [BUSY] = region->busy_ns,
                                           [LED_CALLS] = region->led_calls,
                                           [LED] = region->led_ns };
        json_t *stored = store_amounts(amounts, COUNTS);
        if (region->counts)
            json_array_append_new(stored, store_counts(region->counts, columns));
        if (region->counts && region->details)
            json_array_append_new(stored, store_details(region->details, names));
        json_array_append_new(regions, stored);
    }
}

static int64_t *load_counts(struct rs_fields fields, const char *key, const json_t *array,
                            size_t count)
{
    if (!array)
        return NULL;
    if (json_array_size(array) != count) {
        rs_fields_reject(fields, key);
        return NULL;
    }
    int64_t *counts = rs_alloc(count, sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[i] = json_is_null(json_array_get(array, i))
                        ? RS_NOT_SHARED_OUT
                        : (int64_t)rs_field_below(fields, key, array, i, INT64_MAX);
    return counts;
}

static uint64_t amount(struct rs_fields thread, const json_t *array, size_t index)
{
    return rs_field_below(thread, "regions", array, index, INT64_MAX);
}

static struct rs_region_details *load_details(struct rs_fields thread, const json_t *array,
                                              const struct rs_strings *names)
{
    if (!array)
        return NULL;
    struct rs_region_details *details = rs_alloc(1, sizeof *details);
    const size_t parent = json_is_null(json_array_get(array, PARENT))
                              ? RS_NONE
                              : rs_field_below(thread, "regions", array, PARENT, names->count);
    *details = (struct rs_region_details){
        .parent = parent < names->count ? rs_strdup(names->items[parent]) : NULL,
        .cpu_ns = json_is_null(json_array_get(array, CPU)) ? RS_NOT_SHARED_OUT
                                                           : (int64_t)amount(thread, array, CPU),
        .self_ns = amount(thread, array, SELF),
        .shortest_ns = amount(thread, array, SHORTEST),
        .longest_ns = amount(thread, array, LONGEST),
    };
    for (size_t i = 0; i < RS_SLIP_COUNT; i++)
        details->slips[i] = amount(thread, array, SLIPS + i);
    return details;
}

void rs_activity_load(struct rs_fields thread, struct rs_activity *activity, size_t columns,
                      const struct rs_strings *names)
{
    activity->unmatched_ends = rs_field_amount(thread, "unmatched_ends");
    activity->waiting_counts =
        load_counts(thread, "waiting_counts", rs_field_array(thread, "waiting_counts"),
                    RS_WAITING_PHASES * columns);
    for (size_t i = 0; i < RS_COUNT(activity->openmp) && i < rs_field_length(thread, "openmp");
         i++) {
        const json_t *times = rs_field_element(thread, "openmp", i);
        activity->openmp[i] =
            (struct rs_openmp_times){ amount(thread, times, 0), amount(thread, times, 1),
                                      amount(thread, times, 2) };
    }
    const json_t *regions = rs_field_array(thread, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++) {
        const json_t *stored = json_array_get(regions, i);
        const size_t name = rs_field_below(thread, "regions", stored, NAME, names->count);
        *RS_PUSH(activity->regions, activity->region_count) = (struct rs_region_record){
            .kind = (enum rs_region_kind)rs_field_below(thread, "regions", stored, KIND,
                                                        RS_REGION_KINDS),
            .name = rs_strdup(name < names->count ? names->items[name] : ""),
            .team = amount(thread, stored, TEAM),
            .calls = amount(thread, stored, CALLS),
            .busy_ns = amount(thread, stored, BUSY),
            .led_calls = amount(thread, stored, LED_CALLS),
            .led_ns = amount(thread, stored, LED),
            .counts = load_counts(thread, "regions", json_array_get(stored, COUNTS), columns),
            .details = load_details(thread, json_array_get(stored, DETAILS), names),
        };
    }
}
