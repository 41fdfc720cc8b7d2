/* spill_file.h - where a report puts aside what it does not need at the moment, so that its memory
 * does not hold a whole job. Past a few megabytes it is a nameless file in $TMPDIR or /var/tmp;
 * where that cannot be written, it stays in memory. Only the process that wrote it reads it. Any
 * threads may put and get at once. */
#ifndef RS_RECORD_SPILL_FILE_H
#define RS_RECORD_SPILL_FILE_H
#include <stddef.h>
#include <stdint.h>

struct rs_spill_file;
/* One object on its way to the spill file or back. Once back, it owns the object's arrays. */
struct rs_spill_transfer;

struct rs_spill_extent {
    uint64_t offset, size; /* size 0: nothing */
};

struct rs_spill_file *rs_spill_file_open(void);
/* Gives the same file, which then needs closing once more. */
struct rs_spill_file *rs_spill_file_share(struct rs_spill_file *spill);
void rs_spill_file_close(struct rs_spill_file *spill); /* accepts NULL */

/* Names each array and text of `object` that is to be spilled with it, outer ones first, in the
 * same way for both directions. Any other pointer comes back as it was. */
typedef void rs_spill_walker(struct rs_spill_transfer *transfer, void *object);
#define RS_TRANSFER(transfer, array, count) \
    ((array) = rs_transfer(transfer, array, (count) * sizeof *(array)))
#define RS_TRANSFER_TEXT(transfer, text) ((text) = rs_transfer_text(transfer, text))
void *rs_transfer(struct rs_spill_transfer *transfer, void *array, size_t size);
char *rs_transfer_text(struct rs_spill_transfer *transfer, char *text);
/* So far. An extent may be cut to that size, for a walker that stops there. */
size_t rs_transferred_size(const struct rs_spill_transfer *transfer);

/* Stores a copy of `object`. */
struct rs_spill_extent rs_spill_file_put(struct rs_spill_file *spill, rs_spill_walker *walk,
                                         void *object, size_t size);
/* Fills `object`, whose texts are then the pool's. An extent serves any number of times. */
struct rs_spill_transfer *rs_spill_file_get(struct rs_spill_file *spill,
                                            struct rs_spill_extent extent, rs_spill_walker *walk,
                                            void *object, size_t size);
void rs_spill_transfer_free(struct rs_spill_transfer *transfer); /* accepts NULL */
#endif
