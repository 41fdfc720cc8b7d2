/* rankstat.h - names parts of a program, so that rankstat reports them apart.
 *
 * Link with `pkg-config --libs rankstat`. Unless the job is being measured, these do nothing. */
#ifndef RANKSTAT_H
#define RANKSTAT_H
#ifdef __cplusplus
extern "C" {
#endif

/* Regions belong to the calling thread and may nest, and a region's numbers include those of the
 * regions inside it. The first 255 bytes of `name` count, and are copied. An end that matches no
 * open region is ignored, and the report says so. Both keep errno; neither suits a signal handler.
 */
void rankstat_region_begin(const char *name);
void rankstat_region_end(const char *name);

#ifdef __cplusplus
}
#endif
#endif
