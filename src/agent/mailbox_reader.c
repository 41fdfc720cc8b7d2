#include "agent/mailbox_reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "agent/container_listeners.h"
#include "agent/node_page.h"
#include "agent/process_arrival.h"
#include "agent/process_threads.h"
#include "base/clock.h"
#include "base/memory.h"

/* For a process whose other threads run on while it waits, where bare they would have ended. */
#define BRIEF_HOLD_NS (10 * RS_NS_PER_MS)

/* False if it cannot be held. The slot in the process's own mapping must then be answered. */
static bool hold(struct rs_held_slots *held, const struct rs_segment_map *segment,
                 struct rs_mail_slot *slot, bool is_last, uint64_t latest_ns)
{
    struct rs_segment_map *own = rs_segment_map_open(fcntl(segment->fd, F_DUPFD_CLOEXEC, 0));
    if (!own)
        return false;
    slot->message.kind = 0; /* it stays posted, and must not be dealt with again */
    *RS_PUSH(held->items, held->count) =
        (struct rs_held_slot){ &own->mailbox->slots[slot - segment->mailbox->slots], own, is_last,
                               latest_ns };
    return true;
}

static void handle_exit(struct rs_node *node, struct rs_held_slots *held,
                        struct rs_process *process, struct rs_mail_slot *slot,
                        const struct rs_message *exit_message)
{
    const bool was_final = node->was_final;
    /* The end of process 1 is that of its namespace, and may be the agent's. */
    const bool is_brief =
        process->own_pid != 1 && rs_process_has_other_threads(process, exit_message->tid);
    struct rs_segment_map *segment =
        rs_process_table_exit(&node->process_table, process, exit_message);
    rs_node_follow_process_table(node);
    /* Once the last process has gone, the launcher may kill the agent. */
    const bool is_last = node->process_table.process_count == 0 || (node->was_final && !was_final);
    if (!is_last ||
        !hold(held, segment, slot, true, is_brief ? rs_now_ns() + BRIEF_HOLD_NS : UINT64_MAX)) {
        rs_mail_slot_answer(slot);
        segment->mailbox->closed = true;
    }
    rs_segment_map_close(segment);
}

static void read_mailbox(struct rs_node *node, struct rs_held_slots *held,
                         struct rs_process *process)
{
    struct rs_message message;
    rs_process_take_rows(&node->process_table, process);
    for (size_t i = 0; i < RS_MAILBOX_SLOTS; i++) {
        struct rs_mail_slot *slot = rs_segment_next_slot(process->segment, &message);
        if (!slot)
            return;
        if (message.kind == RS_MESSAGE_EXIT) {
            rs_process_take_rows(&node->process_table, process);
            handle_exit(node, held, process, slot, &message);
            return;
        }
        if (message.kind == RS_MESSAGE_MPI_STARTED) {
            rs_process_table_mpi_started(&node->process_table, process, &message);
            rs_node_follow_process_table(node);
        } else if (message.kind == RS_MESSAGE_OTHER_NETWORK) {
            process->totals->entered_other_network = true;
            rs_listen_for_other_networks();
        } else if (message.kind == RS_MESSAGE_CUT_OFF) {
            process->totals->loss = RS_WHY_CUT_OFF;
        } else if (message.kind == RS_MESSAGE_MPI_ABORT) {
            rs_node_checkpoint_now(node);
        } else if (message.kind == RS_MESSAGE_EXEC || message.kind == RS_MESSAGE_EXEC_FAILED) {
            rs_process_table_exec(&node->process_table, process, &message);
        }
        if (message.kind != RS_MESSAGE_MPI_ABORT ||
            !hold(held, process->segment, slot, false, UINT64_MAX))
            rs_mail_slot_answer(slot);
    }
}

bool rs_mailboxes_read(struct rs_node *node, struct rs_held_slots *held)
{
    const struct rs_process_table *process_table = &node->process_table;
    bool churns = false;
    rs_node_page_rearm();
    /* Backwards, since the last process takes the place of one that ends. */
    for (size_t i = process_table->process_count; i-- > 0;) {
        struct rs_process *process =
            i < process_table->process_count ? process_table->processes[i] : NULL;
        if (process && process->segment && process->segment->mailbox->has_news) {
            process->segment->mailbox->has_news = false;
            churns = churns || rs_process_churns(process);
            read_mailbox(node, held, process);
            rs_note_progress();
        }
    }
    return churns;
}

static void answer(struct rs_node *node, const struct rs_held_slot *item)
{
    struct rs_mailbox *mailbox = item->segment->mailbox;
    if (item->is_last)
        rs_node_take_final_notice(node, mailbox->notice);
    rs_mail_slot_answer(item->slot);
    if (item->is_last)
        mailbox->closed = true;
    rs_segment_map_close(item->segment);
}

uint64_t rs_mailboxes_answer_held(struct rs_node *node, struct rs_held_slots *held)
{
    const bool waits = held->count > 0 && rs_node_is_worth_waiting_for(node);
    uint64_t due_ns = UINT64_MAX;
    for (size_t i = held->count; i-- > 0;) {
        const struct rs_held_slot *item = &held->items[i];
        if (waits && rs_now_ns() < item->latest_ns) {
            due_ns = item->latest_ns < due_ns ? item->latest_ns : due_ns;
        } else {
            answer(node, item);
            held->items[i] = held->items[--held->count];
        }
    }
    return due_ns;
}
