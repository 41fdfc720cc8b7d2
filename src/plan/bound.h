/* bound.h - the runs that shared registers force, whatever else is planned. */
#ifndef RS_BOUND_H
#define RS_BOUND_H
#include "plan/model.h"

/* A lower bound on the runs for the `needed` events. Also fills `locked_runs`, per bank, with a
 * lower bound on the runs in which events that are taken alone have it to themselves. */
size_t rs_claims_bound(const struct rs_model *model, const bool *needed, size_t *locked_runs);
#endif
