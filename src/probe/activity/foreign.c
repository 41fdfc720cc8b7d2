#include "probe/activity/foreign.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "probe/loader.h"
#include "probe/thread.h"

static void *look_for(const char *name, const void *caller)
{
    void *address = rs_look_up(RTLD_NEXT, name);
    void *plugin = address ? NULL : rs_hold_library_of(caller);
    if (plugin) {
        address = rs_look_up(plugin, name);
        dlclose(plugin);
    }
    /* A reference that is never given back keeps the address good when a plugin is unloaded. */
    rs_hold_library_of(address);
    return address;
}

void *rs_foreign_function(struct rs_foreign *function, const void *caller)
{
    if (function->wish == RS_WISH_UNKNOWN)
        function->wish = getenv(function->variable) ? RS_WISH_BOTH : RS_WISH_RANKSTAT_ALONE;
    if (function->wish == RS_WISH_RANKSTAT_ALONE && (rs_row || rs_threads_enabled()))
        return NULL;
    if (!function->address) {
        const int error = errno;
        function->address = look_for(function->name, caller);
        errno = error;
    }
    return function->address;
}

const char *rs_from_fortran(struct rs_c_name *name, const char *text, int length)
{
    size_t size = text && length > 0 ? (size_t)length : 0;
    while (size > 0 && text[size - 1] == ' ')
        size--;
    if (size >= sizeof name->text)
        size = sizeof name->text - 1;
    if (size > 0)
        memcpy(name->text, text, size);
    name->text[size] = '\0';
    return name->text;
}
