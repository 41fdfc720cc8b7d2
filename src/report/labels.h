/* labels.h - the columns that say what a row stands for. */
#ifndef RS_LABELS_H
#define RS_LABELS_H
#include "report/rows.h"

enum rs_label {
    RS_LABEL_END,
    RS_LABEL_VARIANT,
    RS_LABEL_RUN,
    RS_LABEL_PASS,
    RS_LABEL_USED,
    RS_LABEL_EXIT_STATUS,
    RS_LABEL_NODE,
    RS_LABEL_SOCKET,
    RS_LABEL_CORE,
    RS_LABEL_CPUS,
    RS_LABEL_RANKS,
    RS_LABEL_STEP,
    RS_LABEL_RANK,
    RS_LABEL_THREAD,
    RS_LABEL_ROLE,
    RS_LABEL_PROGRAM,
    RS_LABEL_BOUND,
    RS_LABEL_REGION,
    RS_LABEL_KIND,
    RS_LABEL_COUNT,
};

struct rs_label_info {
    const char *name;
    bool is_text; /* or else it is an integer, true or false */
};

extern const struct rs_label_info rs_label_infos[RS_LABEL_COUNT];

struct rs_labels {
    size_t key_count;                    /* the first ones, which together name a row */
    enum rs_label items[RS_LABEL_COUNT]; /* up to RS_LABEL_END */
};

const struct rs_labels *rs_labels_of(enum rs_row_kind kind);
/* Empty if the row has none. The caller frees it. */
char *rs_label_text(enum rs_label label, const struct rs_entity *entity);
#endif
