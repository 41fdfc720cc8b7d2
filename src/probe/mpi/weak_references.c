/* weak_references.c - a program may test a weak reference to learn whether it has MPI, or has a
 * newer call. Where the loader found only a wrapper to bind it to, this makes it null again. */
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/loader.h"

enum { MAX_REFERENCES = 1024 };

struct references {
    struct reference {
        void **slot;
        const char *name;
        bool read_only;
    } items[MAX_REFERENCES];
    size_t count;
};

static void *at(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers
}

static const ElfW(Phdr) * segment_of(const struct dl_phdr_info *object, uint32_t type)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

static uintptr_t dynamic_value(const ElfW(Dyn) * dynamic, intptr_t tag)
{
    while (dynamic->d_tag != DT_NULL && dynamic->d_tag != tag)
        dynamic++;
    return dynamic->d_tag == tag ? dynamic->d_un.d_val : 0;
}

/* The loader has added the object's base to these on most architectures, but not on all. */
static void *dynamic_table(const struct dl_phdr_info *object, const ElfW(Dyn) * dynamic,
                           intptr_t tag)
{
    const uintptr_t value = dynamic_value(dynamic, tag);
    return at(value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

static uintptr_t page_of(uintptr_t address)
{
    return address & ~((uintptr_t)getpagesize() - 1);
}

/* Whether the loader took away the right to write, once it had relocated the object. */
static bool was_protected(const struct dl_phdr_info *object, uintptr_t address)
{
    const ElfW(Phdr) *relro = segment_of(object, PT_GNU_RELRO);
    const uintptr_t start = relro ? object->dlpi_addr + relro->p_vaddr : 0;
    return relro && address >= page_of(start) && address < page_of(start + relro->p_memsz);
}

static bool may_be_wrapped(const char *name)
{
    static const char *const prefixes[] = { "MPI_",     "PMPI_",     "likwid_marker",
                                            "PAPI_hl_", "papif_hl_", "PAPIF_HL_" };
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static int collect(struct dl_phdr_info *object, size_t size, void *found)
{
    struct references *references = found;
    const ElfW(Phdr) *segment = segment_of(object, PT_DYNAMIC);
    const ElfW(Dyn) *dynamic = segment ? at(object->dlpi_addr + segment->p_vaddr) : NULL;
    (void)size;
    if (!dynamic || dynamic_value(dynamic, DT_FLAGS) & DF_TEXTREL)
        return 0;
    const ElfW(Rela) *relocations = dynamic_table(object, dynamic, DT_RELA);
    const ElfW(Sym) *symbols = dynamic_table(object, dynamic, DT_SYMTAB);
    const char *names = dynamic_table(object, dynamic, DT_STRTAB);
    const size_t count = dynamic_value(dynamic, DT_RELASZ) / sizeof *relocations;

    /* Those that name no symbol come first. */
    for (size_t i = dynamic_value(dynamic, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[relocations[i].r_info >> (sizeof(void *) == 8 ? 32 : 8)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            continue;
        const char *name = names + symbol->st_name;
        const uintptr_t slot = object->dlpi_addr + relocations[i].r_offset;
        if (may_be_wrapped(name) && references->count < MAX_REFERENCES)
            references->items[references->count++] =
                (struct reference){ at(slot), name, was_protected(object, slot) };
    }
    return 0;
}

static void clear(const struct reference *reference)
{
    void *page = at(page_of((uintptr_t)reference->slot));
    if (reference->read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return;
    *reference->slot = NULL;
    if (reference->read_only)
        mprotect(page, 1, PROT_READ);
}

__attribute__((constructor)) static void clear_weak_references(void)
{
    static struct references references;
    const int error = errno;
    dl_iterate_phdr(collect, &references);
    for (size_t i = 0; i < references.count; i++) {
        const struct reference *reference = &references.items[i];
        if (*reference->slot && !rs_look_up(RTLD_DEFAULT, reference->name))
            clear(reference);
    }
    errno = error;
}
