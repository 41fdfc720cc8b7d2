#include "probe/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "probe/kernel.h"
#include "probe/link.h"
#include "probe/sandbox.h"
#include "probe/timeout.h"

/* An agent that works, and yet does not answer for this long, has lost sight of the process. */
enum { MOST_SLICES = 10000 / RS_WAIT_SLICE_MS };

static struct rs_node_page *node;
static _Atomic bool is_connected;

void rs_mailbox_connect(int fd)
{
    rs_unmap(node, sizeof *node);
    node =
        rs_mapped(rs_syscall(SYS_mmap, NULL, sizeof *node, PROT_READ | PROT_WRITE, MAP_SHARED, fd));
    rs_syscall(SYS_close, fd);
    is_connected = node != NULL;
    rs_mailbox->wakes_agent = node != NULL;
}

/* The page stays, to tell of a stall. */
void rs_mailbox_disconnect(void)
{
    is_connected = false;
}

bool rs_agent_is_stalled(void)
{
    return node && node->stalled;
}

void rs_note_agent_stalled(void)
{
    if (node)
        node->stalled = true;
}

void rs_wake_agent(void)
{
    if (!rs_mailbox)
        return;
    rs_mailbox->has_news = true;
    if (is_connected && atomic_compare_exchange_strong(&node->has_news, &(uint32_t){ false }, true))
        rs_syscall(SYS_futex, &node->has_news, FUTEX_WAKE, 1);
}

void rs_wake_agent_soon(void)
{
    rs_mailbox->has_news = true;
    if (is_connected && !node->looks_soon)
        rs_wake_agent();
}

bool rs_await_change(_Atomic uint32_t *word, uint32_t value)
{
    const struct timespec slice = { .tv_nsec = RS_WAIT_SLICE_MS * RS_NS_PER_MS };
    if (!is_connected || rs_syscalls_forbidden)
        return *word != value;
    struct rs_timeout timeout = rs_timeout_start(RS_ANSWER_TIMEOUT_MS);
    const uint64_t start_ns = rs_now_ns();
    uint32_t progress = node->progress, slices = 0;
    while (*word == value && is_connected && !rs_mailbox->closed && !node->stalled) {
        slices += rs_syscall(SYS_futex, word, FUTEX_WAIT, value, &slice) == -ETIMEDOUT;
        const bool expired = rs_timeout_expired(&timeout);
        if (progress != node->progress) {
            progress = node->progress;
            rs_timeout_restart(&timeout);
        } else if (expired && *word == value) {
            node->stalled = true;
        }
        if (slices >= MOST_SLICES) {
            is_connected = false;
            rs_mailbox->wakes_agent = false;
        }
    }
    rs_mailbox->waited_ns += rs_now_ns() - start_ns;
    return *word != value;
}

static bool claim(struct rs_mail_slot *slot)
{
    uint32_t state = RS_MAIL_SLOT_FREE;
    return atomic_compare_exchange_strong(&slot->state, &state, RS_MAIL_SLOT_WRITING);
}

/* The last places are kept for the messages that must not be lost when the agent is stalled. */
static struct rs_mail_slot *find_room(uint32_t kind)
{
    enum { KEPT = 3 };
    const bool is_frequent = kind == RS_MESSAGE_EXEC || kind == RS_MESSAGE_EXEC_FAILED;
    struct rs_mail_slot *const first = rs_mailbox->slots;
    do {
        for (size_t i = 0; i < RS_MAILBOX_SLOTS - (is_frequent ? KEPT : 0); i++)
            if (claim(&first[i]))
                return &first[i];
    } while (first->state != RS_MAIL_SLOT_WRITING &&
             rs_await_change(&first->state, RS_MAIL_SLOT_POSTED));
    return NULL;
}

static struct rs_mail_slot *post(const struct rs_message *message)
{
    struct rs_mail_slot *slot = rs_mailbox && !rs_mailbox->closed ? find_room(message->kind) : NULL;
    if (!slot)
        return NULL;
    slot->message = *message;
    slot->sequence = rs_mailbox->next_sequence++;
    slot->state = RS_MAIL_SLOT_POSTED;
    rs_wake_agent();
    return slot;
}

void rs_post(const struct rs_message *message)
{
    post(message);
}

bool rs_post_and_wait(const struct rs_message *message)
{
    struct rs_mail_slot *slot = post(message);
    return slot && rs_await_change(&slot->state, RS_MAIL_SLOT_POSTED);
}

void rs_announce_network(void)
{
    struct stat space;
    if (is_connected && rs_sandbox_allows_sockets() &&
        rs_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/net", &space, 0) == 0 &&
        space.st_ino != node->network &&
        rs_post_and_wait(&(struct rs_message){ .kind = RS_MESSAGE_OTHER_NETWORK }) &&
        !rs_link_sees_socket_file())
        rs_post(&(struct rs_message){ .kind = RS_MESSAGE_CUT_OFF });
}
