#include "sim/site/fleet.h"

#include "base/numbers.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define STRIDE_US TK_HOURS(1) /* how often a node tells how far it has run */

typedef struct {
    tk_fleet *fleet;
    tk_pool pool;
    tk_sim_setup setup;
    const char *const *commands;
    tk_sim *sim;
    pthread_t thread;
    bool failed;
    tk_error error;

    /* Under the fleet's lock: */
    pthread_cond_t answered;
    uint64_t reached_us; /* no frame that is still to come starts earlier */
    bool waiting;        /* with `frame` on the air */
    tk_radio_frame frame, previous;
    tk_air_reply reply;
} member;

struct tk_fleet {
    member *members;
    int count, started;
    uint64_t length_us;
    pthread_mutex_t lock;
    pthread_cond_t advanced;
    bool stopping;
    atomic_bool has_failed;
};

static tk_air_reply carry(void *context, const tk_transmission *sent, bool audible)
{
    member *self = context;
    tk_fleet *fleet = self->fleet;
    pthread_mutex_lock(&fleet->lock);
    self->previous = self->frame;
    self->frame = (tk_radio_frame){(int)(self - fleet->members), audible, *sent};
    self->reply = (tk_air_reply){0};
    self->waiting = true;
    pthread_cond_signal(&fleet->advanced);
    while (self->waiting && !fleet->stopping)
        pthread_cond_wait(&self->answered, &fleet->lock);
    tk_air_reply reply = self->reply;
    pthread_mutex_unlock(&fleet->lock);
    return reply;
}

/* False once the fleet is stopping. */
static bool tell_progress(member *self, uint64_t us)
{
    pthread_mutex_lock(&self->fleet->lock);
    self->reached_us = us;
    bool going_on = !self->fleet->stopping;
    pthread_cond_signal(&self->fleet->advanced);
    pthread_mutex_unlock(&self->fleet->lock);
    return going_on;
}

static void *run_node(void *context)
{
    member *self = context;
    uint64_t length_us = self->fleet->length_us;
    self->sim = tk_sim_install(&self->pool, &self->setup);
    self->failed = !tk_sim_type_all(self->sim, self->commands, &self->error);
    for (uint64_t us = 0; !self->failed && us < length_us && tell_progress(self, us);) {
        tk_sim_run(self->sim, us = TK_MIN(us + STRIDE_US, length_us));
        self->failed = !tk_sim_check_rules(self->sim, &self->error);
    }
    if (self->failed)
        self->fleet->has_failed = true;
    tell_progress(self, TK_NEVER);
    return NULL;
}

tk_fleet *tk_fleet_start(tk_pool *pool, const tk_fleet_order *orders, int count, uint64_t length_us,
                         tk_error *error)
{
    tk_fleet *fleet = TK_NEW(pool, tk_fleet, 1);
    *fleet = (tk_fleet){TK_NEW(pool, member, count), count, 0, length_us, PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER};
    for (; fleet->started < count; fleet->started++) {
        member *node = &fleet->members[fleet->started];
        *node = (member){fleet, .setup = orders[fleet->started].setup,
                         .commands = orders[fleet->started].commands, .answered = PTHREAD_COND_INITIALIZER};
        tk_pool_adopt(pool, &node->pool);
        node->setup.carry = carry;
        node->setup.carry_context = node;
        int problem = pthread_create(&node->thread, NULL, run_node, node);
        if (problem) {
            tk_fleet_stop(fleet, &(int){0}, error);
            tk_error_set(error, "cannot start a thread for each of %d nodes: %s", count, strerror(problem));
            return NULL;
        }
    }
    return fleet;
}

/* False if a node that is still running might yet send an earlier frame. */
static bool find_earliest(const tk_fleet *fleet, uint64_t until_us, const tk_radio_frame **earliest)
{
    uint64_t known_us = TK_NEVER;
    *earliest = NULL;
    for (const member *node = fleet->members; node < fleet->members + fleet->count; node++) {
        uint64_t end_us = tk_radio_frame_end_us(&node->frame);
        if (!node->waiting) {
            known_us = TK_MIN(known_us, node->reached_us);
        } else if (end_us < until_us || (end_us == until_us && !*earliest)) {
            *earliest = &node->frame;
            until_us = end_us;
        }
    }
    return known_us >= until_us;
}

static bool overlap(const tk_radio_frame *a, const tk_radio_frame *b)
{
    return a->sent.start_us < tk_radio_frame_end_us(b) && b->sent.start_us < tk_radio_frame_end_us(a);
}

const tk_radio_frame *tk_fleet_next(tk_fleet *fleet, uint64_t until_us, tk_radio_frame *rivals,
                                    int *rival_count)
{
    const tk_radio_frame *frame;
    pthread_mutex_lock(&fleet->lock);
    while (!find_earliest(fleet, until_us, &frame))
        pthread_cond_wait(&fleet->advanced, &fleet->lock);
    *rival_count = 0;
    for (const member *node = fleet->members; frame && node < fleet->members + fleet->count; node++) {
        if (&node->frame == frame)
            continue;
        if (overlap(frame, &node->previous))
            rivals[(*rival_count)++] = node->previous;
        if (overlap(frame, &node->frame))
            rivals[(*rival_count)++] = node->frame;
    }
    pthread_mutex_unlock(&fleet->lock);
    return frame;
}

void tk_fleet_answer(tk_fleet *fleet, int node, const tk_air_reply *reply)
{
    member *sender = &fleet->members[node];
    pthread_mutex_lock(&fleet->lock);
    assert(sender->waiting);
    sender->reply = *reply;
    sender->waiting = false;
    pthread_cond_signal(&sender->answered);
    pthread_mutex_unlock(&fleet->lock);
}

bool tk_fleet_has_failed(const tk_fleet *fleet)
{
    return fleet->has_failed;
}

bool tk_fleet_stop(tk_fleet *fleet, int *failed_node, tk_error *error)
{
    pthread_mutex_lock(&fleet->lock);
    fleet->stopping = true;
    for (int i = 0; i < fleet->started; i++)
        pthread_cond_signal(&fleet->members[i].answered);
    pthread_mutex_unlock(&fleet->lock);
    *failed_node = -1;
    for (int i = fleet->started - 1; i >= 0; i--) {
        pthread_join(fleet->members[i].thread, NULL);
        if (fleet->members[i].failed) {
            *failed_node = i;
            *error = fleet->members[i].error;
        }
    }
    return *failed_node < 0;
}

const tk_sim *tk_fleet_node(const tk_fleet *fleet, int node)
{
    assert(fleet->stopping);
    return fleet->members[node].sim;
}
