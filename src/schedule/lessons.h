/* lessons.h - what the kernel's refusal of a group says about the counters that it really has. */
#ifndef RS_LESSONS_H
#define RS_LESSONS_H
#include "schedule/pmu_group.h"

/* Rules for the planner beyond the tables'. Empty when zeroed. */
struct rs_lessons {
    struct rs_held_counter *held;
    size_t held_count;
    struct rs_ration *rations;
    size_t ration_count;
};

/* As rs_pmu_group_try. */
typedef bool rs_pmu_group_trial(const struct rs_roster *roster, const struct rs_member *members,
                                size_t count, struct rs_error *err);

void rs_lessons_hold(struct rs_lessons *lessons, const char *pmu, const char *counter);
/* For a group that failed its trial: rules out that group and, where the evidence allows, its like.
 * If no rule can help, or on the `last_chance`, it gives up one of the events. */
void rs_lessons_learn(struct rs_lessons *lessons, struct rs_roster *roster,
                      const struct rs_pmu_group *failed, rs_pmu_group_trial *trial,
                      bool last_chance);
void rs_lessons_free(struct rs_lessons *lessons);
#endif
