#include "record/request.h"

#include <stdlib.h>

void rs_request_free(struct rs_request *request)
{
    rs_strings_free(&request->events);
    rs_strings_free(&request->groups);
    free(request->vendor_dir);
    *request = (struct rs_request){ 0 };
}
