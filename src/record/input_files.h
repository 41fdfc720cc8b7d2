/* input_files.h - the files that a launch took as input, so that a later one can tell an edit.
 *
 * Only the end of a launch shows which they are: those that its command names or that it read in
 * its working directory, and that did not change while it ran. */
#ifndef RS_RECORD_INPUT_FILES_H
#define RS_RECORD_INPUT_FILES_H
#include "base/error.h"
#include "record/table.h"

#define RS_INPUTS_FOLDER "inputs"

/* Owns its strings. */
struct rs_input_search {
    uint64_t key; /* names the list; 0 if none is wanted */
    char *working_directory;
    struct rs_strings words;
    uint64_t start_unix_ns;
};

/* Adds to a list that is there. `files` is the first rank's table. A failure costs only the check.
 */
void rs_input_files_store(const char *directory, const struct rs_input_search *search,
                          const struct rs_table *files, bool has_other_nodes);
void rs_input_search_free(struct rs_input_search *search);

/* The files as one launch finds them, so that each is read once. Empty when zeroed. */
struct rs_input_files {
    struct rs_input_file *items;
    size_t count;
    struct rs_strings paths; /* one for each */
    bool has_other_nodes;    /* so that files on a local disk are passed over */
};

void rs_input_files_free(struct rs_input_files *files);

/* `key` if the files of its list are as they were, or it has none; else another for each content.
 * Changes after `until_unix_ns` are passed over. */
uint64_t rs_input_files_key(struct rs_input_files *files, const char *directory, uint64_t key,
                            uint64_t until_unix_ns);
/* Refuses if a file of any list has changed. */
bool rs_input_files_check(const char *directory, struct rs_error *err);
/* When a command has ended: what it has newly listed and then changed is its output. */
void rs_input_files_drop_changed(const char *directory);
#endif
