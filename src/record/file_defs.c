#include "record/file_defs.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
/* clang-format off */
#define SUM(name, unit, shown, heading) \
    { name, unit, RS_MERGE_SUM, shown, heading, .estimated_if = RS_FILE_WAS_FOLDED }

static const struct rs_ratio_def ratios[] = {
    { "bytes_per_call", "mean size", RS_UNIT_BYTES, { RS_FILE_BYTES_READ, RS_FILE_BYTES_WRITTEN },
      { RS_FILE_READS, RS_FILE_WRITES } },
    { "bytes_per_read", NULL, RS_UNIT_BYTES, { RS_FILE_BYTES_READ }, { RS_FILE_READS } },
    { "bytes_per_write", NULL, RS_UNIT_BYTES, { RS_FILE_BYTES_WRITTEN }, { RS_FILE_WRITES } },
    { "bytes_per_s", "rate", RS_UNIT_BYTES_PER_S, { RS_FILE_BYTES_READ, RS_FILE_BYTES_WRITTEN },
      { RS_FILE_TIME } },
    { NULL },
};

const struct rs_table_def rs_file_table = {
    .name = "file", .grain = RS_PER_RANK,
    .columns = {
        { "path", RS_UNIT_TEXT, RS_MERGE_KEY, "path" },
        SUM("time_ns", RS_UNIT_NS, "time_s", "time"),
        SUM("opens", RS_UNIT_COUNT, "opens", "opens"),
        SUM("reads", RS_UNIT_COUNT, "reads", "reads"),
        SUM("bytes_read", RS_UNIT_BYTES, "bytes_read", "read"),
        SUM("read_ns", RS_UNIT_NS, "read_s", NULL),
        SUM("writes", RS_UNIT_COUNT, "writes", "writes"),
        SUM("bytes_written", RS_UNIT_BYTES, "bytes_written", "written"),
        SUM("write_ns", RS_UNIT_NS, "write_s", NULL),
        SUM("metadata_calls", RS_UNIT_COUNT, "metadata_calls", "metadata calls"),
        SUM("metadata_ns", RS_UNIT_NS, "metadata_s", "in metadata"),
        SUM("syncs", RS_UNIT_COUNT, "syncs", NULL),
        SUM("sync_ns", RS_UNIT_NS, "sync_s", "in syncs"),
        SUM("sync_opens", RS_UNIT_COUNT, "sync_opens", NULL),
        SUM("collective_ns", RS_UNIT_NS, "collective_s", NULL),
        { "was_folded", RS_UNIT_COUNT, RS_MERGE_MAX },
    },
    .ratios = ratios, .time = RS_FILE_TIME, .most_rows = 512, .is_large = true,
    .why_estimated = "at least: earlier use of the file may be summed with its folder, exit "
                     "flushed wide text, or a process ended before a last look at the kernel's "
                     "totals",
    .by = "file", .plural = "Files",
    .why_empty = "No use of files was recorded. Imports and earlier releases' results have none.",
};
/* clang-format on */
