#include "probe/linking/elf_object.h"

#include <stddef.h>

enum { VERSION_NUMBER = 0x7fff, VERSION_HIDDEN = 0x8000 };

bool rs_has_prefix(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return !*prefix;
}

bool rs_is_same_text(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

uintptr_t rs_object_value(const struct rs_object *object, intptr_t tag)
{
    for (const rs_elf_dynamic *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the object's base to some entries, and only on some architectures. */
static const void *table_at(const struct rs_object *object, uintptr_t value)
{
    return rs_pointer(value != 0 && value < object->base ? value + object->base : value);
}

const void *rs_object_table(const struct rs_object *object, intptr_t tag)
{
    return table_at(object, rs_object_value(object, tag));
}

static void find_tables(struct rs_object *object)
{
    object->symbols = NULL;
    object->strings = NULL;
    object->gnu_hash = object->sysv_hash = NULL;
    object->versions = NULL;
    uintptr_t soname = 0;
    for (const rs_elf_dynamic *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        const void *table = table_at(object, entry->d_un.d_val);
        if (entry->d_tag == DT_SYMTAB)
            object->symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            object->strings = table;
        else if (entry->d_tag == DT_GNU_HASH)
            object->gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            object->sysv_hash = table;
        else if (entry->d_tag == DT_VERSYM)
            object->versions = table;
        else if (entry->d_tag == DT_SONAME)
            soname = entry->d_un.d_val;
    }
    object->soname = soname ? object->strings + soname : NULL;
}

struct rs_object rs_object_read(const struct dl_phdr_info *info)
{
    struct rs_object object;
    object.base = info->dlpi_addr;
    object.path = info->dlpi_name;
    object.segments = info->dlpi_phdr;
    object.segment_count = info->dlpi_phnum;
    object.start = UINTPTR_MAX;
    object.end = 0;
    object.dynamic = NULL;
    for (size_t i = 0; i < object.segment_count; i++) {
        const rs_elf_segment *segment = &object.segments[i];
        const uintptr_t start = object.base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic = rs_pointer(start);
        if (segment->p_type != PT_LOAD)
            continue;
        object.start = start < object.start ? start : object.start;
        object.end = end > object.end ? end : object.end;
    }
    find_tables(&object);
    return object;
}

struct rs_object rs_object_read_map(const struct link_map *map)
{
    struct rs_object object;
    object.base = map->l_addr;
    object.path = map->l_name;
    object.segments = NULL;
    object.segment_count = 0;
    object.start = object.end = 0;
    object.dynamic = map->l_ld;
    find_tables(&object);
    return object;
}

const rs_elf_segment *rs_object_segment_at(const struct rs_object *object, uintptr_t address)
{
    if (address < object->start || address >= object->end)
        return NULL;
    for (size_t i = 0; i < object->segment_count; i++) {
        const rs_elf_segment *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const rs_elf_segment *rs_object_segment_of_type(const struct rs_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    return NULL;
}

static const void *after(const void *entry, size_t bytes)
{
    return (const char *)entry + bytes;
}

static const char *defined_version(const struct rs_object *object, uint16_t number)
{
    for (const ElfW(Verdef) *version = rs_object_table(object, DT_VERDEF); version;
         version = version->vd_next ? after(version, version->vd_next) : NULL) {
        const ElfW(Verdaux) *name = after(version, version->vd_aux);
        if (version->vd_ndx == number)
            return object->strings + name->vda_name;
    }
    return NULL;
}

const char *rs_object_wanted_version(const struct rs_object *object, size_t index)
{
    const uint16_t number = object->versions ? object->versions[index] & VERSION_NUMBER : 0;
    if (number <= VER_NDX_GLOBAL)
        return NULL;
    for (const ElfW(Verneed) *file = rs_object_table(object, DT_VERNEED); file;
         file = file->vn_next ? after(file, file->vn_next) : NULL)
        for (const ElfW(Vernaux) *version = after(file, file->vn_aux); version;
             version = version->vna_next ? after(version, version->vna_next) : NULL)
            if ((version->vna_other & VERSION_NUMBER) == number)
                return object->strings + version->vna_name;
    return defined_version(object, number);
}

static bool defines(const struct rs_object *object, uint32_t index, const char *name,
                    const char *version)
{
    const rs_elf_symbol *symbol = &object->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        !rs_is_same_text(object->strings + symbol->st_name, name))
        return false;
    const uint16_t own = object->versions ? object->versions[index] : VER_NDX_GLOBAL;
    if (!version || (own & VERSION_NUMBER) <= VER_NDX_GLOBAL)
        return !(own & VERSION_HIDDEN);
    const char *defined = defined_version(object, own & VERSION_NUMBER);
    return defined && rs_is_same_text(defined, version);
}

static uint32_t find_by_gnu_hash(const struct rs_object *object, const char *name,
                                 const char *version)
{
    const uint32_t *header = object->gnu_hash, bucket_count = header[0], first_symbol = header[1];
    const uint32_t *buckets = after(header + 4, header[2] * sizeof(ElfW(Addr)));
    const uint32_t *hashes = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    /* The Bloom filter turns most names away within one cache line. */
    const ElfW(Addr) *filter = (const ElfW(Addr) *)(header + 4);
    const ElfW(Addr) word = header[2] ? filter[hash / 64 & (header[2] - 1)] : 0;
    if (!(word >> hash % 64 & word >> (hash >> header[3] % 32) % 64 & 1))
        return STN_UNDEF;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index != 0; index++) {
        const uint32_t stored = hashes[index - first_symbol];
        if ((stored | 1) == (hash | 1) && defines(object, index, name, version))
            return index;
        if (stored & 1)
            break;
    }
    return STN_UNDEF;
}

static uint32_t find_by_sysv_hash(const struct rs_object *object, const char *name,
                                  const char *version)
{
    const uint32_t bucket_count = object->sysv_hash[0], *buckets = object->sysv_hash + 2;
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : STN_UNDEF;
    while (index != STN_UNDEF && !defines(object, index, name, version))
        index = buckets[bucket_count + index];
    return index;
}

const rs_elf_symbol *rs_object_symbol(const struct rs_object *object, const char *name,
                                      const char *version)
{
    const uint32_t index = object->gnu_hash    ? find_by_gnu_hash(object, name, version)
                           : object->sysv_hash ? find_by_sysv_hash(object, name, version)
                                               : STN_UNDEF;
    return index == STN_UNDEF ? NULL : &object->symbols[index];
}

void *rs_object_address_in(const struct rs_object *object, const char *name, const char *version)
{
    const rs_elf_symbol *symbol = rs_object_symbol(object, name, version);
    return symbol && ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC
               ? rs_pointer(object->base + symbol->st_value)
               : NULL;
}

void *rs_object_address(const struct rs_object *object, const char *name)
{
    return rs_object_address_in(object, name, NULL);
}

static const char *file_name(const char *path)
{
    for (const char *c = path; *c; c++)
        if (*c == '/')
            path = c + 1;
    return path;
}

bool rs_object_needs(const struct rs_object *object, const struct rs_object *library)
{
    const char *name = file_name(library->path);
    for (const rs_elf_dynamic *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        const char *needed = file_name(object->strings + entry->d_un.d_val);
        if (rs_is_same_text(needed, name) ||
            (library->soname && rs_is_same_text(needed, library->soname)))
            return true;
    }
    return false;
}
