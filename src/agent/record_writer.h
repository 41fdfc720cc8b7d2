/* record_writer.h - writes records on a thread of its own, so that neither a slow file system nor
 * the reading of debug information holds up the agent's answers. One other thread uses it. */
#ifndef RS_AGENT_RECORD_WRITER_H
#define RS_AGENT_RECORD_WRITER_H
#include "agent/destination.h"
#include "agent/profile/profiler.h"

struct rs_record_writer;

/* Borrows `destination`, and `profiler` unless that is NULL. The eventfd `done_fd` is raised
 * whenever all that was asked is done. */
struct rs_record_writer *rs_record_writer_start(const struct rs_destination *destination,
                                                struct rs_profiler *profiler, int done_fd,
                                                struct rs_error *err);
/* Waits for what is still to be written. Accepts NULL. */
void rs_record_writer_finish(struct rs_record_writer *writer);

/* Takes over the ranks, sensors, region energies, timeline and instance of `record`, and borrows
 * the rest until the finish. It replaces any record of that instance that is still waiting. */
void rs_record_writer_add(struct rs_record_writer *writer, const struct rs_record *record);
void rs_record_writer_add_launches(struct rs_record_writer *writer, uint32_t count);

/* When it last began to be busy, or 0 if it is not. */
uint64_t rs_record_writer_busy_since(struct rs_record_writer *writer);
/* The CPU time that the latest record took. */
uint64_t rs_record_writer_cost_ns(struct rs_record_writer *writer);
/* True, once, after a final record could not be written. */
bool rs_record_writer_take_failure(struct rs_record_writer *writer, struct rs_error *err);
#endif
