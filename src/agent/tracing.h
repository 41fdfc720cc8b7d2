/* tracing.h - fills a record's timeline, a point per interval. */
#ifndef RS_TRACING_H
#define RS_TRACING_H
#include "agent/running_totals.h"
#include "agent/sensing.h"

/* The caller sets the first five members, and lends what they point to. */
struct rs_tracing {
    uint64_t interval_ns; /* 0: there is no timeline, and the functions do nothing */
    struct rs_sensing *sensing;
    const struct rs_census *census;
    const struct rs_uncore *uncore;
    struct rs_record *record;

    /* As of the last point. */
    uint64_t end_ns; /* from the start of the span */
    double joules[RS_ENERGY_DOMAIN_COUNT];
    struct rs_running_totals totals;
};

/* Empties the timeline. It follows a restart of the sensors. */
void rs_tracing_restart(struct rs_tracing *tracing);
/* Adds a point if one is due. Gives the time at which the next is. */
uint64_t rs_tracing_tick(struct rs_tracing *tracing);
/* Adds a point that ends at the last rs_sensing_sample. */
void rs_tracing_add_point(struct rs_tracing *tracing);
void rs_tracing_free(struct rs_tracing *tracing);
#endif
