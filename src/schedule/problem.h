/* problem.h - a roster, put as the planner takes it. */
#ifndef RS_PROBLEM_H
#define RS_PROBLEM_H
#include "schedule/lessons.h"

/* Borrows from both. With `multiplex`, no event can end up in two runs. */
struct rs_plan_problem rs_problem_pose(const struct rs_roster *roster,
                                       const struct rs_lessons *lessons, bool multiplex);
void rs_problem_free(struct rs_plan_problem *problem);
#endif
