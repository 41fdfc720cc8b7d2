#include "record/input_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/input_hash.h"
#include "base/memory.h"
#include "record/directory.h"
#include "record/file_defs.h"

/* The job waits while they are read. */
enum { MOST_FILES = 64, MOST_BYTES = 16 << 20 };

struct rs_input_file {
    struct stat status; /* zeroed if it has none */
    char *hash;         /* NULL until it is read */
};

static struct rs_input_file *find_file(struct rs_input_files *files, const char *path)
{
    const size_t index = rs_strings_intern(&files->paths, path);
    if (index == files->count) {
        struct rs_input_file *file = RS_PUSH(files->items, files->count);
        *file = (struct rs_input_file){ 0 };
        (void)!stat(path, &file->status);
    }
    return &files->items[index];
}

/* NULL unless it is a plain file that last changed by `until_unix_ns`. */
static const char *hash_of(struct rs_input_files *files, const char *path, uint64_t until_unix_ns)
{
    struct rs_input_file *file = find_file(files, path);
    if (!S_ISREG(file->status.st_mode) || rs_ns_of(file->status.st_ctim) > until_unix_ns)
        return NULL;
    const int fd = file->hash ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        file->hash = rs_format("%" PRIx64, rs_file_hash(fd, &file->status));
        close(fd);
    }
    return file->hash;
}

void rs_input_files_free(struct rs_input_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].hash);
    free(files->items);
    rs_strings_free(&files->paths);
}

struct list {
    struct rs_strings paths, hashes;
    uint64_t proven; /* so many of the first have come through a whole command unchanged */
};

static char *list_name(uint64_t key)
{
    return rs_format(RS_INPUTS_FOLDER "/%016" PRIx64 ".json", key);
}

static void free_list(struct list *list)
{
    rs_strings_free(&list->paths);
    rs_strings_free(&list->hashes);
}

static void add_to_list(struct list *list, const char *path, const char *hash)
{
    rs_strings_add(&list->paths, path);
    rs_strings_add(&list->hashes, hash);
}

static void load_fields(struct rs_fields fields, void *target)
{
    struct list *list = target;
    rs_field_texts(fields, "paths", &list->paths);
    rs_field_texts(fields, "hashes", &list->hashes);
    list->proven = rs_field_amount(fields, "proven");
}

/* Empty if it is absent or damaged. */
static struct list load_list(const char *directory, const char *name)
{
    struct list list = { 0 };
    struct rs_error absent;
    rs_directory_load(directory, name, load_fields, &list, &absent);
    if (list.paths.count == list.hashes.count)
        return list;
    free_list(&list);
    return (struct list){ 0 };
}

static void store_list(const char *directory, const char *name, const struct list *list)
{
    struct rs_error ignored;
    rs_directory_store(directory, name,
                       json_pack("{so so sI}", "paths", rs_json_texts(&list->paths), "hashes",
                                 rs_json_texts(&list->hashes), "proven", (json_int_t)list->proven),
                       RS_REPLACE, &ignored);
}

/* Hidden files are settings and caches, where the working directory is the user's home. */
static bool is_in_working_directory(const struct rs_input_search *search, const char *path)
{
    const size_t length = strlen(search->working_directory);
    return rs_starts_with(path, search->working_directory) && path[length] == '/' &&
           !strstr(path + length, "/.");
}

/* Python reads a module's compiled copy, which follows an edit only once the next job runs. */
static char *source_of(const char *path)
{
    static const char cache[] = "/__pycache__/";
    const char *folder = strstr(path, cache), *name = folder ? folder + strlen(cache) : NULL;
    return folder ? rs_format("%.*s/%.*s.py", (int)(folder - path), path, (int)strcspn(name, "."),
                              name)
                  : rs_strdup(path);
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
    RS_EACH_ROW (row, files) {
        if (row[RS_FILE_BYTES_READ] == 0 || row[RS_FILE_WRITES] > 0 ||
            !is_in_working_directory(search, rs_text_of(row[RS_FILE_PATH])))
            continue;
        char *path = source_of(rs_text_of(row[RS_FILE_PATH]));
        rs_strings_intern(&paths, path);
        free(path);
    }
    return paths;
}

/* Each node chooses its directory by itself, so all must see the same in a list's files. They all
 * see the file system of the results. */
static bool may_differ_by_node(struct rs_input_files *files, const char *path,
                               const char *directory)
{
    enum { XFS_MAGIC = 0x58465342, ZFS_MAGIC = 0x2fc12fc1 };
    static const uint32_t local[] = { EXT4_SUPER_MAGIC,     XFS_MAGIC,
                                      BTRFS_SUPER_MAGIC,    ZFS_MAGIC,
                                      TMPFS_MAGIC,          RAMFS_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC };
    if (!files->has_other_nodes)
        return false;
    const dev_t own = find_file(files, path)->status.st_dev,
                of_results = find_file(files, directory)->status.st_dev;
    struct statfs system;
    if (!own || !of_results || own == of_results || statfs(path, &system) != 0)
        return false;
    for (size_t i = 0; i < RS_COUNT(local); i++)
        if ((uint32_t)system.f_type == local[i])
            return true;
    return false;
}

static uint64_t bytes_to_read(struct rs_input_files *files, const char *path)
{
    const off_t size = find_file(files, path)->status.st_size;
    return size <= RS_LONGEST_HASHED_FILE ? (uint64_t)size : 0;
}

void rs_input_files_store(const char *directory, const struct rs_input_search *search,
                          const struct rs_table *files, bool has_other_nodes)
{
    if (!search->key)
        return;
    char *name = list_name(search->key), *folder = rs_format("%s/" RS_INPUTS_FOLDER, directory);
    struct list list = load_list(directory, name);
    struct rs_strings all = candidates(search, files);
    struct rs_input_files found = { .has_other_nodes = has_other_nodes };
    const size_t known = list.paths.count;
    uint64_t bytes = 0;
    for (size_t i = 0; i < known; i++)
        bytes += bytes_to_read(&found, list.paths.items[i]);
    for (size_t i = 0; i < all.count && list.paths.count < MOST_FILES && bytes < MOST_BYTES; i++) {
        const char *path = all.items[i];
        if (rs_strings_find(&list.paths, path) != RS_NONE ||
            may_differ_by_node(&found, path, directory))
            continue;
        const char *hash = hash_of(&found, path, search->start_unix_ns);
        if (hash) {
            add_to_list(&list, path, hash);
            bytes += bytes_to_read(&found, path);
        }
    }
    if (list.paths.count > known) {
        /* With a file's hash, a guess at its contents could be checked. */
        mkdir(folder, S_IRWXU);
        store_list(directory, name, &list);
    }
    rs_input_files_free(&found);
    rs_strings_free(&all);
    free_list(&list);
    free(folder);
    free(name);
}

void rs_input_search_free(struct rs_input_search *search)
{
    free(search->working_directory);
    rs_strings_free(&search->words);
}

/* Its new hash, or NULL. A file that has gone may be made again, and tells nothing. */
static const char *change_of(struct rs_input_files *files, const struct list *list, size_t index,
                             uint64_t until_unix_ns)
{
    const char *hash = hash_of(files, list->paths.items[index], until_unix_ns);
    return hash && strcmp(hash, list->hashes.items[index]) != 0 ? hash : NULL;
}

uint64_t rs_input_files_key(struct rs_input_files *files, const char *directory, uint64_t key,
                            uint64_t until_unix_ns)
{
    char *name = list_name(key);
    struct list list = load_list(directory, name);
    uint64_t other = key;
    for (size_t i = 0; i < list.paths.count && other == key; i++) {
        if (may_differ_by_node(files, list.paths.items[i], directory))
            continue;
        const char *hash = change_of(files, &list, i, until_unix_ns);
        other = hash ? rs_hash(rs_hash(key, list.paths.items[i]), hash) : key;
    }
    free_list(&list);
    free(name);
    /* The list of the edited job tells of any further change. */
    return other == key ? key : rs_input_files_key(files, directory, other, until_unix_ns);
}

/* Gives a file of any list that has changed, or NULL; the caller frees it. With `drops`, those
 * that are not proven are taken off their lists, and the others become so. */
static char *find_changes(const char *directory, bool drops)
{
    struct rs_strings names = { 0 };
    struct rs_input_files files = { 0 };
    char *folder = rs_format("%s/" RS_INPUTS_FOLDER, directory), *changed = NULL;
    rs_list_folder(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct list list = load_list(folder, names.items[i]), rest = { 0 };
        for (size_t file = 0; file < list.paths.count; file++) {
            if ((drops && file < list.proven) || !change_of(&files, &list, file, UINT64_MAX))
                add_to_list(&rest, list.paths.items[file], list.hashes.items[file]);
            else if (!changed)
                changed = rs_strdup(list.paths.items[file]);
        }
        rest.proven = rest.paths.count;
        if (drops && list.proven < list.paths.count)
            store_list(folder, names.items[i], &rest);
        free_list(&rest);
        free_list(&list);
    }
    rs_input_files_free(&files);
    rs_strings_free(&names);
    free(folder);
    return changed;
}

bool rs_input_files_check(const char *directory, struct rs_error *err)
{
    char *changed = find_changes(directory, false);
    const bool same =
        !changed || rs_refuse(err,
                              "%s was measured with another %s; if it is the same job, remove "
                              "%s/" RS_INPUTS_FOLDER,
                              directory, changed, directory);
    free(changed);
    return same;
}

void rs_input_files_drop_changed(const char *directory)
{
    free(find_changes(directory, true));
}
