#include "record/input_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/input_hash.h"
#include "base/memory.h"
#include "record/directory.h"
#include "record/file_defs.h"

/* The job waits while they are read. */
enum { MOST_FILES = 64, MOST_BYTES = 16 << 20 };

static char *list_name(uint64_t key)
{
    return rs_format(RS_INPUTS_FOLDER "/%016" PRIx64 ".json", key);
}

/* NULL unless it is a plain file that last changed by `until_unix_ns`. The caller frees it. */
static char *hash_of(const char *path, uint64_t until_unix_ns, uint64_t *bytes_read)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        rs_ns_of(status.st_ctim) > until_unix_ns)
        return NULL;
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *hash = rs_format("%" PRIx64, rs_file_hash(fd, &status));
    close(fd);
    *bytes_read += status.st_size <= RS_LONGEST_HASHED_FILE ? (uint64_t)status.st_size : 0;
    return hash;
}

/* Hidden files are settings and caches, where the working directory is the user's home. */
static bool is_in_working_directory(const struct rs_input_search *search, const char *path)
{
    const size_t length = strlen(search->working_directory);
    return rs_starts_with(path, search->working_directory) && path[length] == '/' &&
           !strstr(path + length, "/.");
}

static struct rs_strings candidates(const struct rs_input_search *search,
                                    const struct rs_table *files)
{
    struct rs_strings paths = { 0 };
    for (size_t i = 0; i < search->words.count; i++) {
        const char *word = search->words.items[i], *value = strchr(word, '=');
        const char *name = *word == '-' && value ? value + 1 : word;
        char *path =
            *name == '/' ? rs_strdup(name) : rs_format("%s/%s", search->working_directory, name);
        rs_strings_intern(&paths, path);
        free(path);
    }
    RS_EACH_ROW (row, files)
        if (row[RS_FILE_BYTES_READ] > 0 && row[RS_FILE_WRITES] == 0 &&
            is_in_working_directory(search, rs_text_of(row[RS_FILE_PATH])))
            rs_strings_intern(&paths, rs_text_of(row[RS_FILE_PATH]));
    return paths;
}

static void store_list(const char *directory, const char *name, const struct rs_strings *paths,
                       const struct rs_strings *hashes)
{
    struct rs_error ignored;
    char *folder = rs_format("%s/" RS_INPUTS_FOLDER, directory);
    /* With a file's hash, a guess at its contents could be checked. */
    mkdir(folder, S_IRWXU);
    free(folder);
    rs_directory_store(
        directory, name,
        json_pack("{so so}", "paths", rs_json_texts(paths), "hashes", rs_json_texts(hashes)),
        RS_KEEP_EXISTING, &ignored);
}

void rs_input_files_store(const char *directory, const struct rs_input_search *search,
                          const struct rs_table *files)
{
    char *name = list_name(search->key);
    struct rs_strings all = { 0 }, paths = { 0 }, hashes = { 0 };
    uint64_t bytes_read = 0;
    if (search->key && !rs_directory_has(directory, name))
        all = candidates(search, files);
    for (size_t i = 0; i < all.count && paths.count < MOST_FILES && bytes_read < MOST_BYTES; i++) {
        char *hash = hash_of(all.items[i], search->start_unix_ns, &bytes_read);
        if (hash) {
            rs_strings_add(&paths, all.items[i]);
            *RS_PUSH(hashes.items, hashes.count) = hash;
        }
    }
    if (paths.count > 0)
        store_list(directory, name, &paths, &hashes);
    rs_strings_free(&all);
    rs_strings_free(&paths);
    rs_strings_free(&hashes);
    free(name);
}

void rs_input_search_free(struct rs_input_search *search)
{
    free(search->working_directory);
    rs_strings_free(&search->words);
}

struct list {
    struct rs_strings paths, hashes;
};

static void load_list(struct rs_fields fields, void *target)
{
    struct list *list = target;
    rs_field_texts(fields, "paths", &list->paths);
    rs_field_texts(fields, "hashes", &list->hashes);
}

/* Those of a list's files that differ now. One that has gone may be made again, and tells nothing.
 */
static struct list find_changes(const char *directory, const char *name, uint64_t until_unix_ns)
{
    struct list stored = { 0 }, changed = { 0 };
    struct rs_error absent;
    uint64_t bytes_read = 0;
    rs_directory_load(directory, name, load_list, &stored, &absent);
    for (size_t i = 0; i < stored.paths.count && i < stored.hashes.count; i++) {
        char *hash = hash_of(stored.paths.items[i], until_unix_ns, &bytes_read);
        if (hash && strcmp(hash, stored.hashes.items[i]) != 0) {
            rs_strings_add(&changed.paths, stored.paths.items[i]);
            rs_strings_add(&changed.hashes, hash);
        }
        free(hash);
    }
    rs_strings_free(&stored.paths);
    rs_strings_free(&stored.hashes);
    return changed;
}

uint64_t rs_input_files_key(const char *directory, uint64_t key, uint64_t until_unix_ns)
{
    char *name = list_name(key);
    struct list changed = find_changes(directory, name, until_unix_ns);
    uint64_t other = key;
    for (size_t i = 0; i < changed.paths.count; i++)
        other = rs_hash(rs_hash(other, changed.paths.items[i]), changed.hashes.items[i]);
    rs_strings_free(&changed.paths);
    rs_strings_free(&changed.hashes);
    free(name);
    /* The edited input may have led to further files. */
    return other == key ? key : rs_input_files_key(directory, other, until_unix_ns);
}

bool rs_input_files_check(const char *directory, struct rs_error *err)
{
    struct rs_strings names = { 0 };
    char *folder = rs_format("%s/" RS_INPUTS_FOLDER, directory);
    bool same = true;
    rs_list_folder(folder, &names);
    for (size_t i = 0; same && i < names.count; i++) {
        struct list changed = find_changes(folder, names.items[i], UINT64_MAX);
        same = changed.paths.count == 0 ||
               rs_refuse(err, "%s was measured with another %s; if it is the same job, remove %s",
                         directory, changed.paths.items[0], folder);
        rs_strings_free(&changed.paths);
        rs_strings_free(&changed.hashes);
    }
    rs_strings_free(&names);
    free(folder);
    return same;
}
