/* catalog.h - the names that a resolver knows. */
#ifndef RS_CATALOG_H
#define RS_CATALOG_H
#include "events/resolver.h"
#include "util/text.h"

enum rs_origin {
    RS_ORIGIN_PERF,
    RS_ORIGIN_TABLE,
    RS_ORIGIN_VENDOR,
    RS_ORIGIN_SYSFS,
    RS_ORIGIN_LIBPFM,
    RS_ORIGIN_PAPI,
    RS_ORIGIN_COUNT,
};

/* Adds the names from one origin. Another origin may have them too, and the target may lack some.
 */
bool rs_event_names(struct rs_resolver *resolver, enum rs_origin origin, struct rs_strings *names,
                    struct rs_error *err);
#endif
