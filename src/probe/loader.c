#include "probe/loader.h"

#include <dlfcn.h>
#include <stddef.h>

void *rs_look_up(void *scope, const char *name)
{
    void *address = dlsym(scope, name);
    if (!address)
        dlerror();
    /* Were dlsym a tail call, RTLD_NEXT would count from the caller, wherever that is. */
    __asm__ volatile("");
    return address;
}

void *rs_hold_library_at(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        dlerror();
    return library;
}

void *rs_hold_library_of(const void *code)
{
    Dl_info where;
    return code && dladdr(code, &where) ? rs_hold_library_at(where.dli_fname) : NULL;
}

bool rs_object_holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}
