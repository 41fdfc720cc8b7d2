/* request.h - what the user asked to have measured. */
#ifndef RS_REQUEST_H
#define RS_REQUEST_H
#include "util/text.h"

/* Owns its strings. Zeroed, it is the default request. */
struct rs_request {
    struct rs_strings events;
    struct rs_strings groups; /* built-in names, or the paths of group files */
    char *vendor_dir;         /* or NULL */
    bool multiplex;
};

void rs_request_free(struct rs_request *request);
#endif
