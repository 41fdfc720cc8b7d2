/* study_json.h - a study's runs and statistics in the JSON reports. */
#ifndef RS_STUDY_JSON_H
#define RS_STUDY_JSON_H
#include "record/stored.h"
#include "study/study.h"

json_t *rs_runs_json(const struct rs_study *study);
/* Its settings, warm-ups, statistics and findings. */
json_t *rs_study_json(const struct rs_study *study);
#endif
