/* named: each of two threads goes 10 times through "outer", which touches 100 pages and holds
 * "inner", which touches 200. 500 more pages belong to neither. `named unmatched` also ends a
 * region that it never began, and `named many` opens 3000 different ones. `named unended` exits
 * within a region, after 700 pages and 50 ms. `named twice` does it all again after an exec. */
#include <pthread.h>
#include <rankstat.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

static void *work(void *unused)
{
    for (int i = 0; i < 10; i++) {
        rankstat_region_begin("outer");
        touch_pages(100);
        rankstat_region_begin("inner");
        touch_pages(200);
        rankstat_region_end("inner");
        rankstat_region_end("outer");
        touch_pages(50);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    if (argc > 1 && strcmp(argv[1], "unmatched") == 0)
        rankstat_region_end("never begun");
    for (int i = 0; argc > 1 && strcmp(argv[1], "many") == 0 && i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "region %d", i);
        rankstat_region_begin(name);
        rankstat_region_end(name);
    }
    if (argc > 1 && strcmp(argv[1], "twice") == 0)
        execl(argv[0], argv[0], NULL);
    if (argc > 1 && strcmp(argv[1], "unended") == 0) {
        rankstat_region_begin("unended");
        touch_pages(700);
        sleep_ms(50);
    }
    return 0;
}
