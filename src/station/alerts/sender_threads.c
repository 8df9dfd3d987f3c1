/* This is the only file that calls a channel's functions. */

#include "base/numbers.h"
#include "station/alerts/sender.h"
#include "station/threads.h"

#define LONGEST_WAIT (TK_SECOND / 2)
enum { STACK_BYTES = 512 << 10 };

typedef struct {
    tk_station *station;
    atomic_int threads;
} transport;

static void *make_request(void *context)
{
    tk_send *send = context;
    transport *t = send->context;
    tk_delivery delivery = send->call(&send->sending, &send->message);
    tk_sender_finish(send, &delivery);
    tk_station_wake_sender(t->station);
    t->threads--;
    return NULL;
}

static void start(tk_send *send)
{
    transport *t = send->context;
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    t->threads++;
    if (pthread_create(&thread, &attributes, make_request, send) != 0) {
        t->threads--;
        tk_delivery delivery = tk_delivery_problem(TK_RETRY, "cannot start a thread");
        tk_sender_finish(send, &delivery);
    }
    pthread_attr_destroy(&attributes);
}

/* When the station stops, it goes on for as long as there is something to send at once. */
void *tk_sender_thread(void *context)
{
    transport t = {context};
    tk_sender *sender = tk_sender_open(t.station, (tk_transport){start, &t});
    for (uint64_t wakes = 0;;) {
        bool stopping = t.station->stopping;
        tk_time next = tk_sender_run(sender);
        if (stopping && !tk_sender_is_busy(sender) && !t.threads)
            break;
        tk_time now = tk_monotonic();
        tk_station_await_wake(t.station, &wakes,
                              stopping ? 10 : TK_CLAMP(next, now, now + LONGEST_WAIT) - now);
    }
    tk_sender_close(sender);
    return NULL;
}
