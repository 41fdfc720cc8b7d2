/* fork_during_dlopen LIBRARY: forks while a thread loads it, and prints how many children find the
 * loader's lock held for good. The library sets `is_relocated`, after which the loader itself has
 * no more use for that lock. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

atomic_int is_relocated;
static atomic_int is_loaded;

static void *load(void *path)
{
    void *library = dlopen(path, RTLD_NOW);
    is_loaded = 1;
    return library;
}

static int stop(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    return 1;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int hung = 0, status;
    void *library;
    pthread_create(&thread, NULL, load, argv[argc - 1]);
    for (int forks = 0; !is_loaded && forks < 20;) {
        if (!is_relocated)
            continue;
        if (fork() == 0) {
            alarm(10);
            _exit(dl_iterate_phdr(stop, NULL) != 1);
        }
        forks++;
        usleep(1000);
    }
    pthread_join(thread, &library);
    while (wait(&status) > 0)
        hung += status != 0;
    printf("%d\n", hung);
    return library == NULL;
}
