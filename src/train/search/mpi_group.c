#include "train/search/mpi_group.h"

#include "base/numbers.h"
#include "base/pool.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* A process is in one group at most. */
static struct {
    int rank, size, on_this_machine;
    bool launched, started;
    tk_mpi_group_answer *answer;
    void *context;
    pthread_mutex_t answering;
    pthread_t server;
} group = {.size = 1, .on_this_machine = 1, .answering = PTHREAD_MUTEX_INITIALIZER};

static int answer_alone(int request, const char *data, size_t size)
{
    pthread_mutex_lock(&group.answering);
    int reply = group.answer(group.context, request, data, size);
    pthread_mutex_unlock(&group.answering);
    return reply;
}

#ifdef TUSKER_MPI
#include <mpi.h>

enum { LEAVING = 0 };

/* MPI's own waits spin, which would take a core from training. */
static MPI_Status await_message(int source)
{
    MPI_Status status;
    for (int arrived; MPI_Iprobe(source, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status), !arrived;)
        usleep(2000);
    return status;
}

static void *serve(void *unused)
{
    for (int present = group.size - 1; present;) {
        MPI_Status status = await_message(MPI_ANY_SOURCE);
        int size;
        MPI_Get_count(&status, MPI_BYTE, &size);
        tk_pool pool = {0};
        char *data = tk_pool_alloc(&pool, (size_t)size + 1, 1);
        MPI_Recv(data, size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        present -= status.MPI_TAG == LEAVING;
        int reply = status.MPI_TAG == LEAVING ? 0 : answer_alone(status.MPI_TAG, data, size);
        MPI_Send(&reply, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
        tk_pool_free(&pool);
    }
    return unused;
}

static int ask_leader(int request, const char *data, size_t size)
{
    int reply;
    MPI_Send(data, (int)size, MPI_BYTE, 0, request, MPI_COMM_WORLD);
    await_message(0);
    MPI_Recv(&reply, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return reply;
}

static bool connect_all(tk_error *error)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm machine;
    MPI_Comm_rank(MPI_COMM_WORLD, &group.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &group.size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &group.on_this_machine);
    MPI_Comm_free(&machine);
    return level >= MPI_THREAD_SERIALIZED ||
           tk_fail(error, "this MPI library cannot be called from a thread");
}

static bool start_all(bool ready)
{
    int mine = ready, all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (all && group.rank == 0 && pthread_create(&group.server, NULL, serve, NULL) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return all;
}

static void disconnect(void)
{
    if (group.started && group.rank == 0)
        pthread_join(group.server, NULL);
    else if (group.started)
        ask_leader(LEAVING, "", 0);
    MPI_Finalize();
}
#else
#define connect_all(error) tk_fail(error, "this tusker was built without MPI; run it without mpirun")
#define start_all(ready) false
#define ask_leader(request, data, size) 0
#define disconnect() (void)0
#endif

bool tk_mpi_group_join(tk_error *error)
{
    group.launched = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
    return !group.launched || connect_all(error);
}

int tk_mpi_group_rank(void)
{
    return group.rank;
}

int tk_mpi_group_cores(void)
{
    int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / group.on_this_machine;
    return TK_CLAMP(share, 1, omp_get_max_threads());
}

bool tk_mpi_group_start(bool ready, tk_mpi_group_answer *answer, void *context)
{
    group.answer = answer;
    group.context = context;
    return group.started = group.launched ? start_all(ready) : ready;
}

int tk_mpi_group_ask(int request, const char *data, size_t size)
{
    return group.rank == 0 ? answer_alone(request, data, size) : ask_leader(request, data, size);
}

void tk_mpi_group_leave(void)
{
    if (group.launched)
        disconnect();
}
