#include "findings/findings.h"

#include <stdlib.h>

struct rs_findings rs_findings_of(const struct rs_summary *summary)
{
    (void)summary;
    return (struct rs_findings){ 0 };
}

void rs_findings_free(struct rs_findings *findings)
{
    free(findings->items);
}
