/* timeline_json.h - a node's "timeline" in the JSON report. */
#ifndef RS_TIMELINE_JSON_H
#define RS_TIMELINE_JSON_H
#include <jansson.h>

#include "reduce/summary.h"

/* The record's series, and the metrics and power that follow from them. NULL if it has none. */
json_t *rs_timeline_json(const struct rs_summary *summary, const struct rs_node_summary *node);
#endif
