#include "probe/mpi/sites.h"

#include <string.h>

#include "probe/linking/code_map.h"
#include "probe/mpi/known_sends.h"
#include "wire/sections.h"

enum { LONGEST_PATH = 1024 };

/* Its place in the thread's section of paths; 0, which is an empty one, if there is no room. */
static uint32_t intern_path(struct rs_mpi_tally *tally, const char *path)
{
    const uint32_t end = tally->path_bytes ? tally->path_bytes : 1;
    const size_t size = strlen(path) + 1;
    const char *known = rs_section_reserve(tally, RS_SECTION_MPI_PATHS, end);
    for (uint32_t at = 1; known && at < end; at += (uint32_t)strlen(known + at) + 1)
        if (strcmp(known + at, path) == 0)
            return at;
    char *paths = rs_section_reserve(tally, RS_SECTION_MPI_PATHS, end + size);
    if (!paths)
        return 0;
    memcpy(paths + end, path, size);
    tally->path_bytes = end + (uint32_t)size;
    return end;
}

/* As a place in a file, which means the same in every rank. */
static struct rs_mpi_site locate(struct rs_mpi_tally *tally, uint64_t key)
{
    const uintptr_t address = key % (UINT64_C(1) << RS_MPI_ADDRESS_BITS);
    struct rs_mpi_site site = { .key = key, .call = (uint16_t)(key >> RS_MPI_CALL_SHIFT) };
    struct rs_code_place place;
    if (!rs_locate_code(address, &place))
        return site;
    char file[LONGEST_PATH];
    rs_describe_code_file(&place, file, sizeof file);
    site.path = intern_path(tally, file);
    site.offset = address - place.base;
    site.is_in_binding = rs_is_mpi_binding(place.path);
    return site;
}

static void link_site(struct rs_mpi_tally *tally, struct rs_mpi_site *site)
{
    struct rs_mpi_site **chain = &tally->site_chains[site->key % RS_MPI_SITE_CHAINS];
    site->next = *chain;
    *chain = site;
}

static void link_all(struct rs_mpi_tally *tally)
{
    rs_mpi_forget_sends();
    memset(tally->site_chains, 0, sizeof tally->site_chains);
    for (uint32_t i = 0; i < tally->site_count; i++)
        link_site(tally, &tally->sites[i]);
}

static bool make_room(struct rs_mpi_tally *tally)
{
    const size_t current = rs_mpi_site_index(tally, tally->site);
    struct rs_mpi_site *sites =
        rs_section_reserve(tally, RS_SECTION_MPI_SITES, (tally->site_count + 1) * sizeof *sites);
    if (sites && sites != tally->sites) {
        tally->sites = sites;
        tally->site = current < tally->site_count ? &sites[current] : tally->site;
        link_all(tally);
    }
    return sites != NULL;
}

struct rs_mpi_site *rs_mpi_add_site(struct rs_mpi_tally *tally, uint64_t key)
{
    tally->unkept_site.key = key;
    tally->unkept_site.long_ticks = UINT32_MAX;
    if (tally->site_count == RS_MPI_MAX_SITES || !make_room(tally))
        return &tally->unkept_site;
    const struct rs_mpi_site located = locate(tally, key);
    struct rs_mpi_site *site = tally->sites;
    for (; site < tally->sites + tally->site_count; site++) {
        if (located.path && site->offset == located.offset && site->path == located.path &&
            site->call == located.call) {
            site->key = key;
            link_all(tally);
            return site;
        }
    }
    *site = located;
    link_site(tally, site);
    __atomic_store_n(&tally->site_count, tally->site_count + 1, __ATOMIC_RELEASE);
    return site;
}

void rs_mpi_enter_site(struct rs_mpi_tally *tally, uint32_t call, uintptr_t return_address)
{
    tally->site = rs_mpi_site_of(tally, rs_mpi_site_key(call, return_address));
    if (tally->site->is_in_binding && rs_fortran_caller)
        tally->site = rs_mpi_site_of(tally, rs_mpi_site_key(call, rs_fortran_caller));
    rs_fortran_caller = 0;
}
