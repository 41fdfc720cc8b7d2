#include "record/request.h"

#include <stdlib.h>

bool rs_request_equal(const struct rs_request *a, const struct rs_request *b)
{
    return rs_strings_equal(&a->events, &b->events) && rs_strings_equal(&a->groups, &b->groups) &&
           !a->vendor_dir == !b->vendor_dir && a->multiplex == b->multiplex;
}

void rs_request_free(struct rs_request *request)
{
    rs_strings_free(&request->events);
    rs_strings_free(&request->groups);
    free(request->vendor_dir);
    *request = (struct rs_request){ 0 };
}
