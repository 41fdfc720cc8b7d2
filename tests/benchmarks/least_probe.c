/* The least preload whose counts outlive a crash: it hands a page of shared memory to the datagram
 * socket "collector" in the working directory. It wraps nothing and waits for nothing. */
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

__attribute__((constructor)) static void hand_over(void)
{
    enum { SIZE = 4096 };
    const int memory = memfd_create("least", MFD_CLOEXEC),
              link = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = { AF_UNIX, "collector" };
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)];
    const struct msghdr message = { .msg_name = &address,
                                    .msg_namelen = sizeof address,
                                    .msg_control = control,
                                    .msg_controllen = sizeof control };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){ CMSG_LEN(sizeof memory), SOL_SOCKET, SCM_RIGHTS };
    memcpy(CMSG_DATA(header), &memory, sizeof memory);
    char *page = ftruncate(memory, SIZE) == 0
                     ? mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)
                     : MAP_FAILED;
    if (page == MAP_FAILED || sendmsg(link, &message, 0) < 0)
        _exit(1);
    *page = 1;
    close(link);
    close(memory);
}
