/* readers.h - the kinds of file that add to a catalog. */
#ifndef RS_METRIC_READERS_H
#define RS_METRIC_READERS_H
#include "metrics/catalog.h"

/* rankstat's own format: docs/groups.md. */
bool rs_read_metric_file(struct rs_catalog *catalog, const char *path, size_t origin,
                         struct rs_error *err);
#endif
