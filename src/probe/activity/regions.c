#include "probe/activity/regions.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probe/activity/account.h"
#include "probe/loader.h"

static uint16_t *chain_of(struct rs_activity_tally *tally, uint64_t key)
{
    return &tally->chains[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
                          (sizeof tally->chains / sizeof *tally->chains)];
}

/* Its index, or -1. */
static int find(struct rs_activity_tally *tally, enum rs_region_kind kind, uint64_t key,
                uint32_t team, const char *name)
{
    for (uint32_t link = *chain_of(tally, key); link; link = tally->regions[link - 1].next) {
        const struct rs_region_tally *region = &tally->regions[link - 1];
        if (region->key == key && region->team == team && region->kind == kind &&
            (!name || strncmp(region->text, name, sizeof region->text - 1) == 0))
            return (int)link - 1;
    }
    return -1;
}

/* The agent sees an entry once it is counted, so it is filled first. */
static uint16_t add(struct rs_activity_tally *tally, const struct rs_region_tally *filled)
{
    const uint32_t index = tally->region_count;
    uint16_t *chain = chain_of(tally, filled->key);
    tally->regions[index] = *filled;
    tally->regions[index].next = *chain;
    *chain = (uint16_t)(index + 1);
    /* Their pages fault now, and not within the region. */
    memset(rs_region_counts(tally, index), 0, rs_account_counter_count() * sizeof(uint64_t));
    atomic_thread_fence(memory_order_release);
    tally->region_count = index + 1;
    return (uint16_t)index;
}

/* The table's last places are kept for one entry of each kind that sums all the rest. */
static bool is_full(const struct rs_activity_tally *tally)
{
    return tally->region_count + RS_REGION_KINDS >= rs_region_limit(rs_account_counter_count());
}

static uint16_t the_rest(struct rs_activity_tally *tally, enum rs_region_kind kind)
{
    const int found = find(tally, kind, 0, 0, NULL);
    return found >= 0 ? (uint16_t)found : add(tally, &(struct rs_region_tally){ .kind = kind });
}

/* Turns the region's addresses into places in a file, which mean the same in every rank. */
static int locate(struct dl_phdr_info *object, size_t size, void *data)
{
    struct rs_region_tally *region = data;
    (void)size;
    if (!rs_object_holds(object, region->key))
        return 0;
    region->body = region->body ? region->body - object->dlpi_addr : 0;
    region->site = rs_object_holds(object, region->site) ? region->site - object->dlpi_addr : 0;
    /* The program itself has no name in the loader's list. */
    if (*object->dlpi_name || readlink("/proc/self/exe", region->text, sizeof region->text - 1) < 0)
        snprintf(region->text, sizeof region->text, "%s", object->dlpi_name);
    return 1;
}

uint16_t rs_openmp_region(struct rs_activity_tally *tally, uintptr_t body, uintptr_t site,
                          uint32_t team)
{
    const uint64_t key = body ? body : site;
    const int found = find(tally, RS_REGION_OPENMP, key, team, NULL);
    if (found >= 0)
        return (uint16_t)found;
    if (is_full(tally))
        return the_rest(tally, RS_REGION_OPENMP);
    struct rs_region_tally region = {
        .key = key, .kind = RS_REGION_OPENMP, .team = team, .body = body, .site = site
    };
    const int error = errno;
    if (!dl_iterate_phdr(locate, &region) || !*region.text)
        strcpy(region.text, "?");
    errno = error;
    return add(tally, &region);
}

/* Of as much of the name as is kept. Never 0, which is the_rest's. */
static uint64_t key_of(const char *name)
{
    uint64_t key = 0;
    for (size_t i = 0; i < RS_REGION_TEXT_SIZE - 1 && name[i]; i++)
        key = key * 31 + (unsigned char)name[i];
    return key | 1;
}

int rs_find_named_region(struct rs_activity_tally *tally, const char *name)
{
    return find(tally, RS_REGION_NAMED, key_of(name), 0, name);
}

uint16_t rs_named_region(struct rs_activity_tally *tally, const char *name)
{
    const int found = rs_find_named_region(tally, name);
    if (found >= 0)
        return (uint16_t)found;
    if (is_full(tally))
        return the_rest(tally, RS_REGION_NAMED);
    struct rs_region_tally region = { .key = key_of(name), .kind = RS_REGION_NAMED };
    memcpy(region.text, name, strnlen(name, sizeof region.text - 1));
    return add(tally, &region);
}

void rs_region_open(struct rs_activity_tally *tally, enum rs_region_kind kind, uint16_t region)
{
    struct rs_open_regions *open = &tally->open[kind];
    if (open->depth < RS_MAX_NESTING)
        open->regions[open->depth] = region;
    open->depth++;
    tally->regions[region].calls++;
}
