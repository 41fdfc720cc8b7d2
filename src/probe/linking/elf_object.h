/* elf_object.h - reads the dynamic tables of one loaded program or library. It calls neither the
 * loader nor the C library, so it works before either is ready, and leaves dlerror alone. */
#ifndef RS_LINKING_ELF_OBJECT_H
#define RS_LINKING_ELF_OBJECT_H
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

typedef ElfW(Sym) rs_elf_symbol;
typedef ElfW(Rela) rs_elf_relocation;
typedef ElfW(Phdr) rs_elf_segment;
typedef ElfW(Dyn) rs_elf_dynamic;

/* Valid for as long as the object stays loaded. Tables that it lacks are NULL. */
struct rs_object {
    uintptr_t base;
    const char *path;
    const rs_elf_segment *segments; /* NULL if it was read from a link map */
    size_t segment_count;
    uintptr_t start, end; /* of its loaded segments */
    const rs_elf_dynamic *dynamic;
    const rs_elf_symbol *symbols;
    const char *strings, *soname;
    const uint32_t *gnu_hash, *sysv_hash;
    const uint16_t *versions; /* per symbol */
};

static inline void *rs_pointer(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers
}

struct rs_object rs_object_read(const struct dl_phdr_info *info);
struct rs_object rs_object_read_map(const struct link_map *map);

/* An entry of the dynamic section, as a number or as an address. 0 if there is none. */
uintptr_t rs_object_value(const struct rs_object *object, intptr_t tag);
const void *rs_object_table(const struct rs_object *object, intptr_t tag);

/* The loaded segment that holds `address`, or NULL. */
const rs_elf_segment *rs_object_segment_at(const struct rs_object *object, uintptr_t address);
const rs_elf_segment *rs_object_segment_of_type(const struct rs_object *object, uint32_t type);

/* The object's own definition of `name`, in `version` or, if that is NULL, in the default one. */
const rs_elf_symbol *rs_object_symbol(const struct rs_object *object, const char *name,
                                      const char *version);
/* Its address; the second in the default version. NULL for an IFUNC too: only the loader knows. */
void *rs_object_address_in(const struct rs_object *object, const char *name, const char *version);
void *rs_object_address(const struct rs_object *object, const char *name);
/* The version that the object's reference to its symbol `index` asks for, or NULL. */
const char *rs_object_wanted_version(const struct rs_object *object, size_t index);
/* Whether `library` is among those that the object names as needed. */
bool rs_object_needs(const struct rs_object *object, const struct rs_object *library);

bool rs_has_prefix(const char *text, const char *prefix);
bool rs_is_same_text(const char *a, const char *b);

#pragma GCC visibility pop
#endif
