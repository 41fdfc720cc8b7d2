#include "record/request.h"

#include <stdlib.h>
#include <string.h>

bool rs_group_is_built_in_name(const char *group)
{
    return !group[strspn(group, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

void rs_request_free(struct rs_request *request)
{
    rs_strings_free(&request->events);
    rs_strings_free(&request->together);
    rs_strings_free(&request->groups);
    free(request->vendor_dir);
    *request = (struct rs_request){ 0 };
}
