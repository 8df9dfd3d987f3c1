#include "base/file.h"
#include "base/numbers.h"
#include "station/alerts/sender_threads.h"
#include "station/alerts/timekeeping.h"
#include "station/channels/channel.h"
#include "station/ingest/catch_up.h"
#include "station/ingest/intake.h"
#include "station/ingest/subscriber.h"
#include "station/manage/roster.h"
#include "station/store/export.h"
#include "station/upkeep/influx.h"
#include "station/upkeep/upkeep.h"
#include "station/web/access.h"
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

typedef enum { DONE, FAILED, USAGE } status;

#define bad_usage(...) (tk_error_set(__VA_ARGS__), USAGE)

static struct {
    char *config, *database, *listen, *output;
    int days, replace, json, help, version;
} flags;

typedef struct {
    tk_pool pool;
    tk_config config;
    tk_db *db;
    const char **arguments;
    tk_error error;
} job;

static status serve(job *j)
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
    static tk_web_server server;
    bool started = tk_station_open(&station, &j->config, TK_STATION_REAL, &j->error) &&
                   tk_timekeeping_start(&station, &j->error);
    if (started) {
        tk_intake_open(&station);
        started = tk_web_server_start(&server, &station, &j->error);
    }
    if (started) {
        printf("Dashboard: %s\n", server.address);
        fflush(stdout);
        tk_senders_start(&station);
        tk_subscriber_start(&station);
        tk_catch_up_start(&station);
        tk_upkeep_start(&station);
        tk_influx_start(&station);
        sigwait(&endings, &(int){0});
        tk_web_server_stop(&server);
        if (!tk_station_stop(&station))
            _exit(DONE); /* what is still being sent stays in the outbox */
        tk_intake_close(&station);
    }
    tk_station_close(&station);
    return started ? DONE : FAILED;
}

static status check(job *j)
{
    printf(flags.json ? "{\"channels\": %d, \"languages\": %d}\n"
                      : "The configuration is sound. Channels: %d. Languages: %d.\n",
           j->config.channel_count, j->config.language_count);
    return DONE;
}

static status import(job *j)
{
    const char *what = j->arguments[0], *path = j->arguments[1];
    const tk_roster *roster = strcmp(what, "nodes") == 0      ? &tk_roster_nodes
                              : strcmp(what, "contacts") == 0 ? &tk_roster_contacts
                                                              : NULL;
    if (!roster)
        return bad_usage(&j->error, "can import nodes or contacts, not \"%s\"", what);
    size_t size;
    const char *csv = tk_file_read(&j->pool, path, TK_MAX_ROSTER_BYTES, &size, &j->error);
    if (!csv || !(j->db = tk_db_open(j->config.database, TK_DB_CREATE, &j->error)))
        return FAILED;
    tk_roster_changes changes;
    tk_db_begin_write(j->db);
    if (!tk_roster_import(roster, j->db, &j->config, csv, size, flags.replace, &changes, &j->error)) {
        tk_error_prefix(&j->error, "%s", path);
        tk_db_abort(j->db, &j->error);
    }
    if (!tk_db_end(j->db, &j->error))
        return FAILED;
    if (flags.json)
        printf("{\"added\": %d, \"updated\": %d, \"removed\": %d}\n", changes.added, changes.updated,
               changes.removed);
    else
        printf("%s: %d added, %d updated, %d removed\n", what, changes.added, changes.updated,
               changes.removed);
    return DONE;
}

static bool write_export(job *j, tk_export *export, FILE *stream)
{
    while (!export->finished && !ferror(stream))
        if (!tk_export_write_piece(export, j->db, stream, &j->error))
            return false;
    return true;
}

static status export(job *j)
{
    tk_export table;
    tk_output output;
    if (!tk_export_start(&table, j->arguments[0], flags.days > 0 ? tk_now() - flags.days * TK_DAY : 0))
        return bad_usage(&j->error, "can export " TK_EXPORT_NAMES ", not \"%s\"", j->arguments[0]);
    if (!(j->db = tk_db_open(j->config.database, TK_DB_EXISTING, &j->error)))
        return FAILED;
    if (!flags.output)
        return write_export(j, &table, stdout) ? DONE : FAILED;
    if (!tk_db_check_other_file(j->db, flags.output, &j->error) ||
        !tk_output_open(&output, flags.output, &j->error))
        return FAILED;
    if (write_export(j, &table, output.stream))
        return tk_output_commit(&output, &j->error) ? DONE : FAILED;
    tk_output_abandon(&output);
    return FAILED;
}

static status backup(job *j)
{
    j->db = tk_db_open(j->config.database, TK_DB_EXISTING, &j->error);
    return j->db && tk_db_backup(j->db, j->arguments[0], &j->error) ? DONE : FAILED;
}

static const char *ask_password(job *j, const char *prompt)
{
    char line[TK_MAX_PASSWORD_BYTES + 2];
    const char *typed = isatty(STDIN_FILENO) ? getpass(prompt) : fgets(line, sizeof line, stdin);
    return typed ? tk_pool_printf(&j->pool, "%.*s", (int)strcspn(typed, "\r\n"), typed) : "";
}

static status set_password(job *j)
{
    const char *password = ask_password(j, "New password: ");
    if (isatty(STDIN_FILENO) && strcmp(password, ask_password(j, "Again: ")) != 0) {
        tk_error_set(&j->error, "the two differ");
        return FAILED;
    }
    j->db = tk_db_open(j->config.database, TK_DB_CREATE, &j->error);
    return j->db && tk_password_set(j->db, password, &j->error) ? DONE : FAILED;
}

static const struct command {
    const char *name, *arguments, *summary;
    int argument_count;
    status (*run)(job *);
} commands[] = {
    {"serve", "", "run the station (the default)", 0, serve},
    {"check", "", "check the configuration file", 0, check},
    {"password", "", "set the dashboard's password, typed or from standard input", 0, set_password},
    {"import", "nodes|contacts FILE", "add or update them from a spreadsheet's CSV", 2, import},
    {"export", "TABLE", "write " TK_EXPORT_NAMES " as CSV", 1, export},
    {"backup", "FILE", "copy the database, even while the station runs", 1, backup},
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
         "  tusker-station backup copy.db --config station.conf");
}

static bool configure(job *j)
{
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

static status run(job *j, poptContext context)
{
    int code = poptGetNextOpt(context), count = 0;
    if (code < -1)
        return bad_usage(&j->error, "%s: %s", poptBadOption(context, 0), poptStrerror(code));
    if (flags.version)
        puts("tusker-station " TUSKER_VERSION);
    else if (flags.help)
        print_help(context);
    if (flags.help || flags.version)
        return DONE;
    const char *name = poptPeekArg(context) ? poptGetArg(context) : "serve";
    for (j->arguments = poptGetArgs(context); j->arguments && j->arguments[count];)
        count++;
    for (const struct command *c = commands; c < commands + TK_COUNT(commands); c++) {
        if (strcmp(c->name, name) != 0)
            continue;
        if (count != c->argument_count)
            return bad_usage(&j->error, "%s takes %s", name,
                             c->argument_count ? c->arguments : "no arguments");
        return configure(j) ? c->run(j) : FAILED;
    }
    return bad_usage(&j->error, "there is no command \"%s\"", name);
}

int main(int argc, const char **argv)
{
    const struct poptOption options[] = {
        {"config", 'c', POPT_ARG_STRING, &flags.config, 0, "the configuration file", "FILE"},
        {"db", 0, POPT_ARG_STRING, &flags.database, 0, "the database (default tusker-station.db)", "FILE"},
        {"listen", 0, POPT_ARG_STRING, &flags.listen, 0,
         "where to serve (default 127.0.0.1:8470; port 0 picks one)", "HOST:PORT"},
        {"replace", 0, POPT_ARG_NONE, &flags.replace, 0, "import: remove contacts that are not in the file",
         NULL},
        {"days", 0, POPT_ARG_INT, &flags.days, 0, "export: only the last N days", "N"},
        {"output", 'o', POPT_ARG_STRING, &flags.output, 0, "export: write here, not to standard output",
         "FILE"},
        {"json", 0, POPT_ARG_NONE, &flags.json, 0, "check, import: report as JSON", NULL},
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
    static job j;
    status result = run(&j, context);
    if (result == DONE && (fflush(stdout) != 0 || ferror(stdout))) {
        tk_error_set(&j.error, "cannot write the output: %s", strerror(errno));
        result = FAILED;
    }
    if (result != DONE)
        tk_log("%s%s", j.error.message, result == USAGE ? "\nTry `tusker-station --help`." : "");
    tk_db_close(j.db);
    tk_pool_free(&j.pool);
    poptFreeContext(context);
    return result;
}
