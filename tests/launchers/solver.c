/* An MPI program whose ranks meet in every step. The argument names a rank that is late for that.
 * With STUCK set, the ranks each create a file of that name and their rank, and never end. */
#include "tracer/programs/kernels.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 12, BOUNDARY_US = 30000, LATENESS_US = 100000 };

__attribute__((noinline)) static void refine_mesh(void)
{
    usleep(LATENESS_US); /* the cause */
}

static void get_stuck(const char *mark, int rank)
{
    char name[256];
    snprintf(name, sizeof name, "%s%d", mark, rank);
    fclose(fopen(name, "w"));
    pause();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bool is_late = argc > 1 && strtol(argv[1], NULL, 10) == rank;
    cudaFree(NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        __device_stub_scale(0, NULL, 1);
        cudaDeviceSynchronize();
        usleep(BOUNDARY_US);
        if (is_late)
            refine_mesh();
        MPI_Allreduce(&(int){1}, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (getenv("STUCK"))
        get_stuck(getenv("STUCK"), rank);
    printf("rank %d of %d\n", rank, ranks);
    return MPI_Finalize();
}
