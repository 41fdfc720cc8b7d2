#include "base/text_pool.h"

#include <pthread.h>

#include "base/name_index.h"

struct pool {
    pthread_rwlock_t lock; /* most texts are known, and so hold up no other thread */
    struct rs_name_index ids;
    struct rs_strings texts;
};

static struct pool numbered = { .lock = PTHREAD_RWLOCK_INITIALIZER },
                   unnumbered = { .lock = PTHREAD_RWLOCK_INITIALIZER };

/* Returns with the lock held. */
static size_t lock_and_intern(struct pool *pool, const char *text)
{
    pthread_rwlock_rdlock(&pool->lock);
    const size_t known = rs_name_index_find(&pool->ids, text);
    if (known != RS_NONE)
        return known;
    pthread_rwlock_unlock(&pool->lock);
    pthread_rwlock_wrlock(&pool->lock);
    const size_t id = rs_name_index_intern(&pool->ids, text);
    if (id == pool->texts.count)
        rs_strings_add(&pool->texts, text);
    return id;
}

int64_t rs_text_id(const char *text)
{
    if (!text)
        return -1;
    const size_t id = lock_and_intern(&numbered, text);
    pthread_rwlock_unlock(&numbered.lock);
    return (int64_t)id;
}

const char *rs_text_of(int64_t id)
{
    if (id < 0)
        return NULL;
    pthread_rwlock_rdlock(&numbered.lock);
    const char *text = numbered.texts.items[id];
    pthread_rwlock_unlock(&numbered.lock);
    return text;
}

char *rs_pooled(const char *text)
{
    if (!text)
        return NULL;
    const size_t id = lock_and_intern(&unnumbered, text);
    char *copy = unnumbered.texts.items[id];
    pthread_rwlock_unlock(&unnumbered.lock);
    return copy;
}
