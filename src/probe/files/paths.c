#include "probe/files/paths.h"

#include <fcntl.h>
#include <string.h>

#include "probe/kernel.h"
#include "probe/linking/elf_object.h"

#define DELETED " (deleted)"

bool rs_path_of_descriptor(int fd, char *path, size_t size)
{
    char link[40] = "/proc/thread-self/fd/", *digit = link + strlen(link);
    for (int rest = fd; rest >= 10; rest /= 10)
        digit++;
    for (*digit = (char)('0' + fd % 10); fd >= 10; *digit = (char)('0' + fd % 10)) {
        fd /= 10;
        digit--;
    }
    const long length = rs_syscall(SYS_readlinkat, AT_FDCWD, link, path, size - 1);
    if (length <= 0)
        return false;
    path[length] = '\0';
    if ((size_t)length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
        path[(size_t)length - strlen(DELETED)] = '\0';
    return true;
}

bool rs_path_of_folder(int folder, char *path, size_t size)
{
    return folder == AT_FDCWD ? rs_syscall(SYS_getcwd, path, size) > 0
                              : rs_path_of_descriptor(folder, path, size);
}

bool rs_append_path(char *path, size_t size, const char *given)
{
    size_t used = strcmp(path, "/") == 0 ? 0 : strlen(path);
    for (size_t length; *given; given += length + (given[length] == '/')) {
        length = strcspn(given, "/");
        if (length == 2 && given[0] == '.' && given[1] == '.') {
            while (used > 0 && path[--used] != '/')
                continue;
        } else if (length > 1 || (length == 1 && *given != '.')) {
            if (used + length + 2 > size)
                return false;
            path[used++] = '/';
            memcpy(path + used, given, length);
            used += length;
        }
    }
    if (used == 0)
        path[used++] = '/';
    path[used] = '\0';
    return true;
}

static bool is_within(const char *path, const char *folder)
{
    return rs_has_prefix(path, folder) && (!path[strlen(folder)] || path[strlen(folder)] == '/');
}

bool rs_is_path_of_file(const char *path)
{
    return *path == '/' && !is_within(path, "/proc") && !is_within(path, "/sys") &&
           (!is_within(path, "/dev") || is_within(path, "/dev/shm")) &&
           !rs_has_prefix(path, "/memfd:");
}

void rs_shorten_path(char shortened[RS_FILE_PATH_SIZE], const char *path)
{
    enum { HEAD = 64, TAIL = RS_FILE_PATH_SIZE - HEAD - sizeof "..." };
    const size_t length = strlen(path);
    if (length < RS_FILE_PATH_SIZE) {
        memcpy(shortened, path, length + 1);
        return;
    }
    /* Not within a UTF-8 character. */
    size_t head = HEAD, tail = TAIL;
    while (head > HEAD - 3 && (path[head] & 0xc0) == 0x80)
        head--;
    while (tail > TAIL - 3 && (path[length - tail] & 0xc0) == 0x80)
        tail--;
    memcpy(shortened, path, head);
    memcpy(shortened + head, "...", sizeof "...");
    memcpy(shortened + head + strlen("..."), path + length - tail, tail + 1);
}
