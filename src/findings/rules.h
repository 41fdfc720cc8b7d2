/* rules.h - each rule adds its findings, if any. docs/findings.md gives thresholds and stakes. */
#ifndef RS_RULES_H
#define RS_RULES_H
#include "findings/inquiry.h"

void rs_find_imbalance(struct rs_inquiry *inquiry);
#endif
