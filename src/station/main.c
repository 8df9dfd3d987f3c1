#include "base/file.h"
#include "base/numbers.h"
#include "station/alerts/timekeeping.h"
#include "station/alerts/wording.h"
#include "station/channels/channel.h"
#include "station/core/sms.h"
#include "station/ingest/intake.h"
#include "station/manage/commands.h"
#include "station/store/export.h"
#include "station/threads.h"
#include "station/web/server.h"

#include <errno.h>
#include <malloc.h>
#include <mosquitto.h>
#include <popt.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct {
    char *config, *database, *listen;
    int help, version;
} flags;

static bool serve(tk_job *j)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* Give large buffers back, and keep a hundred threads from each holding a heap. */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    mosquitto_lib_init();
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    static tk_station station;
    const tk_config *config = &j->config;
    tk_http_server *server = NULL;
    if (tk_station_open(&station, config, TK_STATION_REAL, &j->error) &&
        tk_timekeeping_start(&station, &j->error)) {
        tk_intake_open(&station);
        server = tk_web_server_start(&station, &j->error);
    }
    if (server) {
        printf("Dashboard: %s\n", tk_http_url(server));
        fflush(stdout);
        tk_station_spawn(&station, tk_sender_thread);
        if (config->broker.url)
            tk_station_spawn(&station, tk_subscriber_thread);
        if (config->network.url && config->network.application)
            tk_station_spawn(&station, tk_catch_up_thread);
        if (tk_config_takes_texts(config))
            tk_station_spawn(&station, tk_modem_inbox_thread);
        tk_station_spawn(&station, tk_upkeep_thread);
        if (config->influxdb.url)
            tk_station_spawn(&station, tk_influx_thread);
        sigwait(&endings, &(int){0});
        tk_http_close(server);
        if (!tk_station_stop(&station))
            _exit(0); /* what is still being sent stays in the outbox */
        tk_intake_close(&station);
    }
    tk_station_close(&station);
    return server != NULL;
}

/* With a place and a time of the usual length. */
static void print_sms_size(tk_job *j, const char *language)
{
    const tk_station station = {&j->config};
    const tk_place node = {0.01, 0.01};
    tk_sms_size size = tk_sms_measure(tk_word(
        &j->pool, &station, &(tk_notice){TK_TEXT_WARNING, tk_now(), .node = "River ford", .place = &node},
        &(tk_recipient){.name = "Someone", .language = language}));
    printf("A warning in %s takes about %d %s, or %d SMS.\n", language, size.units,
           size.unicode ? "letters outside the GSM alphabet" : "letters", size.parts);
}

static bool check(tk_job *j)
{
    printf(j->json ? "{\"channels\": %d, \"languages\": %d}\n"
                   : "The configuration is sound. Channels: %d. Languages: %d.\n",
           j->config.channel_count, j->config.language_count);
    for (int i = 0; !j->json && i < j->config.language_count; i++)
        print_sms_size(j, j->config.languages[i].code);
    return true;
}

static const struct command {
    const char *name, *arguments, *summary;
    int argument_count;
    bool (*run)(tk_job *);
} commands[] = {
    {"serve", "", "run the station (the default)", 0, serve},
    {"check", "", "check the configuration file", 0, check},
    {"password", "", "set the first administrator's password, typed or from standard input", 0,
     tk_job_password},
    {"account", "NAME ROLE", "add or reset a viewer, ranger or administrator", 2, tk_job_account},
    {"import", "nodes|contacts FILE", "add or update them from CSV or .xlsx", 2, tk_job_import},
    {"export", "TABLE|verdicts", "write " TK_EXPORT_NAMES " as CSV, or a data set", 1, tk_job_export},
    {"report", "MONTH", "write a month's report as HTML", 1, tk_job_report},
    {"backup", "FILE", "copy the database, even while the station runs", 1, tk_job_backup},
};

static void print_help(poptContext context)
{
    poptPrintHelp(context, stdout, 0);
    puts("\nCommands:");
    for (const struct command *c = commands; c < commands + TK_COUNT(commands); c++)
        printf("  %s %-*s %s\n", c->name, 27 - (int)strlen(c->name), c->arguments, c->summary);
    puts("\nExamples:\n"
         "  tusker-station --db station.db --listen 127.0.0.1:8470\n"
         "  tusker-station check --config station.conf\n"
         "  tusker-station password --config station.conf\n"
         "  tusker-station import contacts contacts.csv --config station.conf\n"
         "  tusker-station export events --days 30 -o events.csv --config station.conf\n"
         "  tusker-station export verdicts --frames from-node -o site-data --config station.conf\n"
         "  tusker-station report 2025-03 -o march.html --config station.conf\n"
         "  tusker-station backup copy.db --config station.conf");
}

static bool configure(tk_job *j)
{
    if (j->output)
        tk_file_declare_output(j->output);
    if (!tk_config_read(&j->pool, flags.config, &j->config, &j->error) ||
        !tk_channels_check(&j->config, &j->error))
        return false;
    if (flags.database) /* SQLite keeps nothing under a name such as "" or ":memory:" */
        j->config.database =
            tk_pool_printf(&j->pool, "%s%s", *flags.database == '/' ? "" : "./", flags.database);
    j->config.listen = flags.listen ? flags.listen : j->config.listen;
    if (j->config.timezone)
        setenv("TZ", j->config.timezone, 1);
    tzset();
    return sodium_init() >= 0 || tk_fail(&j->error, "cannot start libsodium");
}

static bool run(tk_job *j, poptContext context)
{
    int code = poptGetNextOpt(context), count = 0;
    if (code < -1)
        return tk_job_bad_usage(j, "%s: %s", poptBadOption(context, 0), poptStrerror(code));
    if (flags.version)
        puts("tusker-station " TUSKER_VERSION);
    else if (flags.help)
        print_help(context);
    if (flags.help || flags.version)
        return true;
    const char *name = poptPeekArg(context) ? poptGetArg(context) : "serve";
    for (j->arguments = poptGetArgs(context); j->arguments && j->arguments[count];)
        count++;
    for (const struct command *c = commands; c < commands + TK_COUNT(commands); c++) {
        if (strcmp(c->name, name) != 0)
            continue;
        if (count != c->argument_count)
            return tk_job_bad_usage(j, "%s takes %s", name,
                                    c->argument_count ? c->arguments : "no arguments");
        return configure(j) && c->run(j);
    }
    return tk_job_bad_usage(j, "there is no command \"%s\"", name);
}

int main(int argc, const char **argv)
{
    static tk_job j;
    const struct poptOption options[] = {
        {"config", 'c', POPT_ARG_STRING, &flags.config, 0, "the configuration file", "FILE"},
        {"db", 0, POPT_ARG_STRING, &flags.database, 0, "the database (default tusker-station.db)", "FILE"},
        {"listen", 0, POPT_ARG_STRING, &flags.listen, 0,
         "where to serve (default 127.0.0.1:8470; port 0 picks one)", "HOST:PORT"},
        {"replace", 0, POPT_ARG_NONE, &j.replace, 0, "import: remove contacts that are not in the file",
         NULL},
        {"preview", 0, POPT_ARG_NONE, &j.preview, 0, "import: show what would change, and change nothing",
         NULL},
        {"frames", 0, POPT_ARG_STRING, &j.frames, 0, "export verdicts: also label what `tusker frames` read",
         "FOLDER"},
        {"days", 0, POPT_ARG_INT, &j.days, 0, "export: only the last N days", "N"},
        {"output", 'o', POPT_ARG_STRING, &j.output, 0, "export, report: write here, not to standard output",
         "FILE"},
        {"json", 0, POPT_ARG_NONE, &j.json, 0, "check, import, export verdicts: report as JSON", NULL},
        {"version", 0, POPT_ARG_NONE, &flags.version, 0, "show the version", NULL},
        {"help", 'h', POPT_ARG_NONE, &flags.help, 0, "show this help", NULL},
        POPT_TABLEEND,
    };
    umask(077); /* positions and contacts are private */
    signal(SIGXFSZ, SIG_IGN);
    poptContext context = poptGetContext(NULL, argc, argv, options, POPT_CONTEXT_NO_EXEC);
    poptSetOtherOptionHelp(
        context,
        "[COMMAND] [OPTION...]\nStores the uplinks of Tusker's nodes, shows them, and warns people.\n");
    bool done = run(&j, context) && ((fflush(stdout) == 0 && !ferror(stdout)) ||
                                     tk_fail(&j.error, "cannot write the output: %s", strerror(errno)));
    if (!done)
        tk_log("%s%s", j.error.message, j.is_bad_usage ? "\nTry `tusker-station --help`." : "");
    tk_db_close(j.db);
    tk_pool_free(&j.pool);
    poptFreeContext(context);
    return j.is_bad_usage ? 2 : !done;
}
