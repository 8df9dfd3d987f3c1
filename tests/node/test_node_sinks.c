/* `tusker simulate` against a webhook and a Mosquitto of the test's own, on loopback. */
#include "tests/support/testing.h"

#include <arpa/inet.h>
#include <sys/wait.h>
#include <unistd.h>

/* Two nodes and no visitors give two statuses and a condition each. */
#define SIMULATE                                                                                         \
    "tusker simulate \"$TUSKER_SOURCE/models/elephant.tflite\" --inference-ms 200 --nodes 2 --events 0 " \
    "--herds 0 "

static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    TK_CHECK(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                 listen(listener, 4) == 0 && getsockname(listener, (struct sockaddr *)&address, &size) == 0,
             "cannot listen");
    *port = ntohs(address.sin_port);
    return listener;
}

/* Answers with each status in turn, and exits with the number of requests that were as expected. */
_Noreturn static void serve(int listener, const int *statuses)
{
    int good = 0;
    alarm(120);
    for (; *statuses; statuses++) {
        char request[4096] = "";
        int client = accept(listener, NULL, NULL);
        for (ssize_t size = 0, more = 1; more > 0 && !strstr(request, "}}}"); size += more)
            more = read(client, request + size, sizeof request - 1 - (size_t)size);
        good += strstr(request, "POST /hook?event=up ") &&
                strstr(request, "Authorization: Bearer sesame\r\n") && strstr(request, "\"fPort\":42");
        dprintf(client, "HTTP/1.1 %d x\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", *statuses);
        close(client);
    }
    _exit(good);
}

static void the_webhook_gets_every_uplink_with_the_secret(void **state)
{
    (void)state;
    int port, listener = listen_on_loopback(&port), status;
    pid_t server = fork();
    if (server == 0)
        serve(listener, (int[]){503, 200, 204, 200, 200, 200, 200, 401, 0});
    const char *output;
    for (int refused = 0; refused <= 1; refused++)
        assert_int_equal(tk_test_shell(&output,
                                       "TUSKER_WEBHOOK_SECRET=sesame " SIMULATE
                                       "--server chirpstack --webhook http://127.0.0.1:%d/hook",
                                       port),
                         refused);
    assert_contains(output, "401; check $TUSKER_WEBHOOK_SECRET");
    assert_int_equal(waitpid(server, &status, 0), server);
    assert_int_equal(WEXITSTATUS(status), 8);
    close(listener);
}

static void the_broker_gets_every_uplink_on_its_topic(void **state)
{
    (void)state;
    if (tk_test_shell(NULL, "PATH=$PATH:/usr/sbin; command -v mosquitto && command -v mosquitto_sub") != 0) {
        print_message("Skipped: this needs mosquitto and mosquitto-clients.\n");
        skip();
    }
    int port;
    close(listen_on_loopback(&port));
    const char *output,
        *subscribe =
            tk_pool_printf(&tk_test_pool, "mosquitto_sub -h 127.0.0.1 -p %d -i test -c -q 1 -t 'v3/#'", port);
    int status = tk_test_shell(
        &output,
        "PATH=$PATH:/usr/sbin; mosquitto -p %d 2>/dev/null & broker=$!; trap 'kill $broker' EXIT; "
        "for try in $(seq 100); do %s -E 2>/dev/null && break; sleep 0.2; done; " SIMULATE
        "--mqtt 127.0.0.1:%d && %s -v -C 2 -W 30",
        port, subscribe, port, subscribe);
    TK_CHECK(status == 0, "%s", output);
    assert_contains(output, "v3/tusker/devices/node-01/up {\"end_device_ids\"");
    assert_contains(output, "v3/tusker/devices/node-02/up {");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_webhook_gets_every_uplink_with_the_secret),
        cmocka_unit_test(the_broker_gets_every_uplink_on_its_topic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
