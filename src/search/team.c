#include "search/team.h"

#include "base/numbers.h"
#include "base/pool.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct tk_team {
    int rank, size, on_this_machine;
    bool launched, started;
    tk_team_answer *answer;
    void *context;
    pthread_mutex_t answering;
    pthread_t server;
};

static int answer_alone(tk_team *team, int request, const char *data, size_t size)
{
    pthread_mutex_lock(&team->answering);
    int reply = team->answer(team->context, request, data, size);
    pthread_mutex_unlock(&team->answering);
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

static void *serve(void *context)
{
    tk_team *team = context;
    for (int present = team->size - 1; present;) {
        MPI_Status status = await_message(MPI_ANY_SOURCE);
        int size;
        MPI_Get_count(&status, MPI_BYTE, &size);
        tk_pool pool = {0};
        char *data = tk_pool_alloc(&pool, (size_t)size + 1, 1);
        MPI_Recv(data, size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        present -= status.MPI_TAG == LEAVING;
        int reply = status.MPI_TAG == LEAVING ? 0 : answer_alone(team, status.MPI_TAG, data, size);
        MPI_Send(&reply, 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD);
        tk_pool_free(&pool);
    }
    return NULL;
}

static int ask_leader(int request, const char *data, size_t size)
{
    int reply;
    MPI_Send(data, (int)size, MPI_BYTE, 0, request, MPI_COMM_WORLD);
    await_message(0);
    MPI_Recv(&reply, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return reply;
}

static bool connect_all(tk_team *team, tk_error *error)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm machine;
    MPI_Comm_rank(MPI_COMM_WORLD, &team->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team->size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &team->on_this_machine);
    MPI_Comm_free(&machine);
    return level >= MPI_THREAD_SERIALIZED ||
           tk_fail(error, "this MPI library cannot be called from a thread");
}

static bool start_all(tk_team *team, bool ready)
{
    int mine = ready, all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (all && team->rank == 0 && pthread_create(&team->server, NULL, serve, team) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return all;
}

static void disconnect(tk_team *team)
{
    if (team->started && team->rank == 0)
        pthread_join(team->server, NULL);
    else if (team->started)
        ask_leader(LEAVING, "", 0);
    MPI_Finalize();
}
#else
#define connect_all(team, error) tk_fail(error, "this tusker was built without MPI; run it without mpirun")
#define start_all(team, ready) false
#define ask_leader(request, data, size) 0
#define disconnect(team) (void)0
#endif

tk_team *tk_team_join(tk_error *error)
{
    static tk_team team = {.size = 1, .on_this_machine = 1, .answering = PTHREAD_MUTEX_INITIALIZER};
    team.launched = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
    return !team.launched || connect_all(&team, error) ? &team : NULL;
}

int tk_team_rank(const tk_team *team)
{
    return team->rank;
}

int tk_team_cores(const tk_team *team)
{
    int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / team->on_this_machine;
    return TK_CLAMP(share, 1, omp_get_max_threads());
}

bool tk_team_start(tk_team *team, bool ready, tk_team_answer *answer, void *context)
{
    team->answer = answer;
    team->context = context;
    return team->started = team->launched ? start_all(team, ready) : ready;
}

int tk_team_ask(tk_team *team, int request, const char *data, size_t size)
{
    return team->rank == 0 ? answer_alone(team, request, data, size) : ask_leader(request, data, size);
}

void tk_team_leave(tk_team *team)
{
    if (team->launched)
        disconnect(team);
}
