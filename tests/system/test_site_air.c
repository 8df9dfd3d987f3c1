/* The air of a rehearsed site, and the sets of time that its score is built on. */
#include "base/numbers.h"
#include "sim/site/server.h"
#include "sim/site/spans.h"
#include "tests/support/testing.h"

enum { NEAR, AS_NEAR, FAR, EDGE, BEYOND, NODES, TRIES = 3000 };

static tk_site_server *open_server(void)
{
    static const double km[NODES] = {1, -1, 3.5, 5.5, 9};
    static tk_site_node nodes[NODES];
    static tk_site_gateway gateway = {"mast", "Mast", {0, 0}};
    static tk_site site = {.server = TK_SERVER_CHIRPSTACK,
                           .nodes = nodes,
                           .gateways = &gateway,
                           .node_count = NODES,
                           .gateway_count = 1};
    for (int i = 0; i < NODES; i++)
        nodes[i] = (tk_site_node){(uint64_t)i, "0000000000000000", "Node", {km[i] / 111.2, 0}};
    return tk_site_server_make(&tk_test_pool, &site, TK_REGION_IN865, 1);
}

static tk_radio_frame frame_at(int node, uint64_t us, int spreading)
{
    return (tk_radio_frame){
        node, true, {us, tk_airtime_us(spreading, 11), .spreading = (uint8_t)spreading, .size = 11}};
}

/* Of the node's frames at SF10, each with one of the rival's on top of it, unless that is -1. */
static double share_heard(int node, int rival, int rival_spreading)
{
    tk_site_server *server = open_server();
    int heard = 0;
    for (int i = 0; i < TRIES; i++) {
        tk_radio_frame frame = frame_at(node, TK_SECONDS(10 * i), 10),
                       other = frame_at(rival, TK_SECONDS(10 * i) + 1000, rival_spreading);
        heard += tk_gateways_hear(&server->gateways, &frame, &other, rival >= 0, &(tk_hearing){0});
    }
    return (double)heard / TRIES;
}

static void range_follows_from_positions(void **state)
{
    (void)state;
    assert_true(share_heard(NEAR, -1, 10) == 1 && share_heard(FAR, -1, 10) == 1 &&
                share_heard(BEYOND, -1, 10) == 0);
    assert_float_equal(share_heard(EDGE, -1, 10), 0.5, 0.05);
}

static void frames_collide_on_one_channel_and_rate_unless_far_stronger(void **state)
{
    (void)state;
    assert_float_equal(share_heard(NEAR, AS_NEAR, 10), 2 / 3.0, 0.05);
    assert_float_equal(share_heard(FAR, NEAR, 10), 2 / 3.0, 0.03);
    assert_true(share_heard(NEAR, FAR, 10) == 1 && share_heard(FAR, NEAR, 9) == 1);
}

static void a_gateway_sends_one_answer_at_a_time_and_is_deaf_meanwhile(void **state)
{
    (void)state;
    tk_site_server *server = open_server();
    assert_true(tk_site_server_queue_downlink(server, NEAR, (uint8_t[]){7, 8}, 2));
    tk_air_reply replies[3];
    for (int node = NEAR; node <= FAR; node++) {
        tk_radio_frame frame = frame_at(node, TK_MS(node), 10);
        frame.sent.confirmed = node != NEAR;
        replies[node] = tk_site_server_carry(server, &frame, NULL, 0);
    }
    assert_true(replies[NEAR].window == 1 && replies[NEAR].downlink_size == 2 &&
                replies[NEAR].downlink[1] == 8);
    assert_true(replies[AS_NEAR].window == 2 && replies[FAR].arrived && replies[FAR].window == 0);
    tk_radio_frame during = frame_at(NEAR, TK_MS(1400), 10), after = frame_at(NEAR, TK_MS(3000), 10);
    assert_false(tk_site_server_carry(server, &during, NULL, 0).arrived);
    assert_true(tk_site_server_carry(server, &after, NULL, 0).arrived);
    assert_int_equal(server->count, 4);
    while (server->count)
        free(tk_site_server_take(server).payload);
}

enum { TICKS = 60 };

static tk_spans draw_spans(tk_random *random, uint64_t *bits)
{
    tk_spans spans = {0};
    *bits = 0;
    for (int start = tk_random_below(random, 9); start < TICKS - 9; start += tk_random_below(random, 12)) {
        int length = tk_random_below(random, 8);
        tk_spans_add(&tk_test_pool, &spans, (tk_span){(uint64_t)start, (uint64_t)(start + length)});
        *bits |= ((UINT64_C(1) << length) - 1) << start;
    }
    return spans;
}

static void spans_agree_with_bits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        tk_random random = {seed};
        uint64_t a_bits, b_bits, unpaused = 0;
        tk_spans a = draw_spans(&random, &a_bits), b = draw_spans(&random, &b_bits);
        tk_spans either = tk_spans_union(&tk_test_pool, a, b),
                 both = tk_spans_intersection(&tk_test_pool, a, b);
        for (uint64_t tick = 0; tick < TICKS; tick++) {
            tk_span moment = {tick, tick + 1};
            TK_CHECK(!tk_spans_find(either, moment) == !((a_bits | b_bits) >> tick & 1) &&
                         !tk_spans_find(both, moment) == !((a_bits & b_bits) >> tick & 1),
                     "seed %d", (int)seed);
            if (!(a_bits >> tick & 1))
                TK_CHECK(tk_spans_elapse(a, 0, ++unpaused) == tick + 1, "seed %d", (int)seed);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(range_follows_from_positions),
        cmocka_unit_test(frames_collide_on_one_channel_and_rate_unless_far_stronger),
        cmocka_unit_test(a_gateway_sends_one_answer_at_a_time_and_is_deaf_meanwhile),
        cmocka_unit_test(spans_agree_with_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
