#include "record/spill_file.h"

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <obstack.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text_pool.h"

/* Less than the first stays in memory. */
enum { FIRST_BATCH = 4 << 20, LATER_BATCH = 1 << 20, WORD = sizeof(uint64_t), PAIR = 2 * WORD };

/* Bytes that are not in the file yet, or that it did not take. */
struct batch {
    uint64_t offset;
    unsigned char *bytes;
    size_t size, capacity;
};

struct rs_spill_file {
    unsigned users;
    pthread_mutex_t lock;  /* of what follows */
    int file;              /* -1 until it is needed */
    bool file_full;        /* it could not be made, or took no more */
    struct batch *batches; /* in order; the last is being filled */
    size_t batch_count;
};

struct rs_spill_transfer {
    bool is_back; /* or else it is on its way to the spill file */
    unsigned char *bytes;
    size_t position, capacity;
    struct obstack arrays;
};

struct rs_spill_file *rs_spill_file_open(void)
{
    struct rs_spill_file *spill = rs_alloc(1, sizeof *spill);
    spill->file = -1;
    (void)RS_PUSH(spill->batches, spill->batch_count);
    pthread_mutex_init(&spill->lock, NULL);
    return rs_spill_file_share(spill);
}

struct rs_spill_file *rs_spill_file_share(struct rs_spill_file *spill)
{
    spill->users++;
    return spill;
}

void rs_spill_file_close(struct rs_spill_file *spill)
{
    if (!spill || --spill->users > 0)
        return;
    if (spill->file >= 0)
        close(spill->file);
    pthread_mutex_destroy(&spill->lock);
    for (size_t i = 0; i < spill->batch_count; i++)
        free(spill->batches[i].bytes);
    free(spill->batches);
    free(spill);
}

/* Most words are small, zero or -1. Each is kept in as few bytes as it needs, after a byte that has
 * the lengths of two. That takes no branch, but touches a whole word at each place. */
static unsigned pack_word(unsigned char *to, const char *from)
{
    uint64_t word;
    memcpy(&word, from, WORD);
    const unsigned length = (word != 0) * (71 - (unsigned)__builtin_clzll((word + 1) | 1)) / 8;
    word = htole64(word + 1);
    memcpy(to, &word, WORD);
    return length;
}

static void unpack_word(const unsigned char *from, unsigned length, char *to)
{
    static const uint64_t masks[] = { 0,          0xff,         0xffff,         0xffffff,
                                      0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                      UINT64_MAX };
    uint64_t word;
    memcpy(&word, from, WORD);
    word = (le64toh(word) & masks[length]) - (length > 0);
    memcpy(to, &word, WORD);
}

static void pack(struct rs_spill_transfer *transfer, const void *bytes, size_t size)
{
    enum { USUAL_SIZE = 32 << 10 };
    const size_t most = transfer->position + size + size / PAIR + 1;
    if (!transfer->bytes || most > transfer->capacity) {
        transfer->capacity = 2 * most + USUAL_SIZE;
        transfer->bytes = rs_resize(transfer->bytes, transfer->capacity);
    }
    unsigned char *to = transfer->bytes + transfer->position;
    const char *from = bytes;
    for (; size >= PAIR; size -= PAIR, from += PAIR) {
        const unsigned first = pack_word(to + 1, from),
                       second = pack_word(to + 1 + first, from + WORD);
        *to = (unsigned char)(first << 4 | second);
        to += 1 + first + second;
    }
    memcpy(to, from, size);
    transfer->position = (size_t)(to - transfer->bytes) + size;
}

static void unpack(struct rs_spill_transfer *transfer, void *bytes, size_t size)
{
    const unsigned char *from = transfer->bytes + transfer->position;
    char *to = bytes;
    for (; size >= PAIR; size -= PAIR, to += PAIR) {
        const unsigned first = *from >> 4, second = *from & 15;
        unpack_word(from + 1, first, to);
        unpack_word(from + 1 + first, second, to + WORD);
        from += 1 + first + second;
    }
    memcpy(to, from, size);
    transfer->position = (size_t)(from - transfer->bytes) + size;
}

void *rs_transfer(struct rs_spill_transfer *transfer, void *array, size_t size)
{
    if (!array)
        return NULL;
    if (transfer->is_back) {
        array = obstack_alloc(&transfer->arrays, size);
        unpack(transfer, array, size);
    } else {
        pack(transfer, array, size);
    }
    return array;
}

char *rs_transfer_text(struct rs_spill_transfer *transfer, char *text)
{
    if (!text)
        return NULL;
    char *pooled;
    if (transfer->is_back) {
        unpack(transfer, &pooled, sizeof pooled);
        return pooled;
    }
    pooled = rs_pooled(text);
    pack(transfer, &pooled, sizeof pooled);
    return text;
}

size_t rs_transferred_size(const struct rs_spill_transfer *transfer)
{
    return transfer->position;
}

static int open_nameless_file(void)
{
    const char *folder = getenv("TMPDIR");
    /* Not /tmp, which is often memory itself. */
    char *path = rs_format("%s/rankstat-XXXXXX", folder && *folder ? folder : "/var/tmp");
    const int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

/* These three are called, and return, with the lock held. NULL if the offset is in the file. */
static struct batch *batch_at(const struct rs_spill_file *spill, uint64_t offset)
{
    for (size_t i = 0; i < spill->batch_count; i++)
        if (offset - spill->batches[i].offset < spill->batches[i].size)
            return &spill->batches[i];
    return NULL;
}

static bool may_grow_to(struct rs_spill_file *spill, uint64_t size)
{
    struct rlimit largest_file; /* to write past it would be fatal */
    if (getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || size > largest_file.rlim_cur)
        return false;
    if (spill->file < 0)
        spill->file = open_nameless_file();
    return spill->file >= 0;
}

/* Other threads fill the next batch meanwhile. */
static void file_last_batch(struct rs_spill_file *spill)
{
    const struct batch full = spill->batches[spill->batch_count - 1];
    spill->file_full = !may_grow_to(spill, full.offset + full.size);
    if (spill->file_full)
        return;
    RS_PUSH(spill->batches, spill->batch_count)->offset = full.offset + full.size;
    pthread_mutex_unlock(&spill->lock);
    const ssize_t written = pwrite(spill->file, full.bytes, full.size, (off_t)full.offset);
    pthread_mutex_lock(&spill->lock);
    if (written != (ssize_t)full.size) {
        spill->file_full = true;
        return;
    }
    struct batch *filed = batch_at(spill, full.offset);
    memmove(filed, filed + 1,
            (size_t)(spill->batches + --spill->batch_count - filed) * sizeof full);
    free(full.bytes);
}

static struct rs_spill_extent append(struct rs_spill_file *spill, const void *bytes, size_t size)
{
    pthread_mutex_lock(&spill->lock);
    struct batch *last = &spill->batches[spill->batch_count - 1];
    const struct rs_spill_extent extent = { last->offset + last->size, size };
    if (last->size + size > last->capacity) {
        last->capacity = 2 * (last->size + size) + (last->offset > 0 ? LATER_BATCH : 0);
        last->bytes = rs_resize(last->bytes, last->capacity);
    }
    memcpy(last->bytes + last->size, bytes, size);
    last->size += size;
    if (last->size > (last->offset > 0 ? LATER_BATCH : FIRST_BATCH) && !spill->file_full)
        file_last_batch(spill);
    pthread_mutex_unlock(&spill->lock);
    return extent;
}

struct rs_spill_extent rs_spill_file_put(struct rs_spill_file *spill, rs_spill_walker *walk,
                                         void *object, size_t size)
{
    struct rs_spill_transfer transfer = { .is_back = false };
    pack(&transfer, object, size);
    walk(&transfer, object);
    const struct rs_spill_extent extent = append(spill, transfer.bytes, transfer.position);
    free(transfer.bytes);
    return extent;
}

static void read_extent(struct rs_spill_file *spill, struct rs_spill_extent extent, void *bytes)
{
    pthread_mutex_lock(&spill->lock);
    const struct batch *batch = batch_at(spill, extent.offset);
    if (batch)
        memcpy(bytes, batch->bytes + (extent.offset - batch->offset), extent.size);
    pthread_mutex_unlock(&spill->lock);
    if (!batch && extent.size > 0 &&
        pread(spill->file, bytes, extent.size, (off_t)extent.offset) != (ssize_t)extent.size)
        err(EXIT_FAILURE, "cannot read its temporary file");
}

struct rs_spill_transfer *rs_spill_file_get(struct rs_spill_file *spill,
                                            struct rs_spill_extent extent, rs_spill_walker *walk,
                                            void *object, size_t size)
{
    struct rs_spill_transfer *transfer = rs_alloc(1, sizeof *transfer);
    transfer->is_back = true;
    transfer->bytes = rs_resize(NULL, extent.size + WORD);
    read_extent(spill, extent, transfer->bytes);
    obstack_specify_allocation(&transfer->arrays, 0, 0, malloc, free);
    unpack(transfer, object, size);
    walk(transfer, object);
    free(transfer->bytes);
    return transfer;
}

void rs_spill_transfer_free(struct rs_spill_transfer *transfer)
{
    if (transfer)
        obstack_free(&transfer->arrays, NULL);
    free(transfer);
}
