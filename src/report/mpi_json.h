/* mpi_json.h - the MPI keys of the JSON report. `sum` adds up `runs` executions of the job, and
 * every value shown is its mean. */
#ifndef RS_MPI_JSON_H
#define RS_MPI_JSON_H
#include "record/mpi_profile.h"

/* Sets "mpi" and "mpi_sizes" on the object of a rank or of the job. */
void rs_mpi_report_json(json_t *scope, const struct rs_mpi_profile *sum, double runs);

/* Whether a world rank ran on the same node as the rank being reported. */
typedef bool rs_mpi_on_node(int world_rank, void *context);

/* What was sent to single peers in one execution, by where they ran. Empty when zeroed. */
struct rs_mpi_traffic {
    struct rs_mpi_flow {
        double messages, bytes;
    } on_node, off_node, unplaced;
    bool unknown;
};

/* Adds a rank's traffic to `total`. */
void rs_mpi_traffic_add(struct rs_mpi_traffic *total, const struct rs_mpi_profile *sum, double runs,
                        rs_mpi_on_node *on_node, void *context);
/* Sets "mpi_traffic" on the object of a node or of the job. */
void rs_mpi_report_traffic_json(json_t *scope, const struct rs_mpi_traffic *traffic);
/* Sets "mpi_peers", the rank's row of the matrix, and "mpi_traffic" on the object of a rank. */
void rs_mpi_report_peers_json(json_t *rank, const struct rs_mpi_profile *sum, double runs,
                              rs_mpi_on_node *on_node, void *context);
#endif
