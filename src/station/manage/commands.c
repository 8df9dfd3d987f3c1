#include "station/manage/commands.h"

#include "base/file.h"
#include "station/manage/accounts.h"
#include "station/manage/import.h"
#include "station/manage/monthly.h"
#include "station/manage/verdicts.h"
#include "station/manage/workbook.h"
#include "station/store/audit.h"
#include "station/store/export.h"

#include <string.h>
#include <unistd.h>

static const char who[] = "the command line";

static bool open_database(tk_job *j, tk_db_mode mode)
{
    return (j->db = tk_db_open(j->config.database, mode, &j->error));
}

static void print_texts(FILE *stream, const char *prefix, const json_t *texts, size_t left_out)
{
    for (size_t i = 0; i + left_out < json_array_size(texts); i++)
        fprintf(stream, "%s%s\n", prefix, json_string_value(json_array_get(texts, i)));
}

/* The last mistake becomes the command's own message. */
static void print_import(tk_job *j, json_t *report, bool stored)
{
    const char *prefix = tk_pool_printf(&j->pool, "tusker-station: %s: ", j->arguments[1]);
    int added = 0, updated = 0, removed = 0;
    json_unpack(report, "{si si si}", "added", &added, "updated", &updated, "removed", &removed);
    const json_t *errors = json_object_get(report, "errors");
    print_texts(stderr, tk_pool_printf(&j->pool, "%snote: ", prefix), json_object_get(report, "notes"), 0);
    print_texts(stderr, prefix, errors, 1);
    if (json_array_size(errors))
        tk_error_set(&j->error, "%s: %s. Nothing was imported.", j->arguments[1],
                     json_string_value(json_array_get(errors, json_array_size(errors) - 1)));
    if (j->json) {
        json_dumpf(report, stdout, 0);
        putchar('\n');
    } else if (stored) {
        if (j->preview)
            print_texts(stdout, "", json_object_get(report, "changes"), 0);
        printf("%s: %d added, %d updated, %d removed%s\n", j->arguments[0], added, updated, removed,
               j->preview ? "; this is a preview, and nothing was changed" : "");
    }
}

bool tk_job_import(tk_job *j)
{
    const char *what = j->arguments[0], *path = j->arguments[1];
    const tk_roster *roster =
        strcmp(what, tk_roster_nodes.name) == 0 ? &tk_roster_nodes : &tk_roster_contacts;
    if (strcmp(what, roster->name) != 0)
        return tk_job_bad_usage(j, "can import nodes or contacts, not \"%s\"", what);
    size_t size;
    const char *file = tk_file_read(&j->pool, path, TK_MAX_ROSTER_BYTES, &size, &j->error);
    if (!file)
        return false;
    if (!tk_workbook_to_csv(&j->pool, roster->columns, roster->column_count, &file, &size, &j->error))
        return tk_fail_within(&j->error, "%s", path);
    if (!open_database(j, TK_DB_CREATE))
        return false;
    json_t *report = json_object();
    tk_db_begin_write(j->db);
    if (!tk_roster_import(roster, j->db, &j->config, file, size,
                          (tk_import_options){j->replace, j->preview, who}, report, &j->error))
        tk_db_abort(j->db, &j->error);
    const bool stored = tk_db_end(j->db, &j->error);
    print_import(j, report, stored);
    json_decref(report);
    return stored;
}

/* To the output file, or else to standard output. */
static bool write_out(tk_job *j, bool (*write_to)(tk_job *, FILE *))
{
    tk_output output;
    if (!open_database(j, TK_DB_EXISTING))
        return false;
    if (!j->output)
        return write_to(j, stdout);
    if (!tk_db_check_other_file(j->db, j->output, &j->error) ||
        !tk_output_open(&output, j->output, &j->error))
        return false;
    if (write_to(j, output.stream))
        return tk_output_commit(&output, &j->error);
    tk_output_abandon(&output);
    return false;
}

static bool write_table(tk_job *j, FILE *stream)
{
    tk_export export;
    tk_export_start(&export, j->arguments[0], j->days > 0 ? tk_now() - j->days * TK_DAY : 0);
    while (!export.finished && !ferror(stream))
        if (!tk_export_write_piece(&export, j->db, stream, &j->error))
            return false;
    return true;
}

static bool export_verdicts(tk_job *j)
{
    tk_verdict_counts counts;
    if (!j->output)
        return tk_job_bad_usage(j, "export verdicts needs -o FOLDER");
    if (!open_database(j, TK_DB_EXISTING) ||
        !tk_verdicts_write_folder(j->db, j->output, j->frames, &counts, &j->error))
        return false;
    printf(j->json ? "{\"pictures\": %d, \"frames\": %d, \"frames_without_verdict\": %d}\n"
                   : "Pictures: %d. New full frames: %d. Frames left out for want of a verdict: %d.\n",
           counts.pictures, counts.frames, counts.unjudged_frames);
    return true;
}

bool tk_job_export(tk_job *j)
{
    if (strcmp(j->arguments[0], "verdicts") == 0)
        return export_verdicts(j);
    if (!tk_export_start(&(tk_export){0}, j->arguments[0], 0))
        return tk_job_bad_usage(j, "can export verdicts, " TK_EXPORT_NAMES ", not \"%s\"", j->arguments[0]);
    return write_out(j, write_table);
}

static bool write_report(tk_job *j, FILE *stream)
{
    tk_db_begin_read(j->db);
    if (!tk_monthly_write(j->db, &j->config, j->arguments[0], stream, &j->error))
        tk_db_abort(j->db, &j->error);
    return tk_db_end(j->db, &j->error);
}

bool tk_job_report(tk_job *j)
{
    return write_out(j, write_report);
}

bool tk_job_backup(tk_job *j)
{
    return open_database(j, TK_DB_EXISTING) && tk_db_backup(j->db, j->arguments[0], &j->error);
}

static const char *ask_password(tk_job *j, const char *prompt)
{
    char line[TK_MAX_PASSWORD_BYTES + 2];
    const char *typed = isatty(STDIN_FILENO) ? getpass(prompt) : fgets(line, sizeof line, stdin);
    return typed ? tk_pool_printf(&j->pool, "%.*s", (int)strcspn(typed, "\r\n"), typed) : "";
}

/* A NULL name is the first administrator's. */
static bool save_account(tk_job *j, const char *name, tk_role role)
{
    const char *password = ask_password(j, "New password: ");
    tk_password_hash hash;
    if (isatty(STDIN_FILENO) && strcmp(password, ask_password(j, "Again: ")) != 0)
        return tk_fail(&j->error, "the two differ");
    if (!tk_password_hash_make(password, &hash, &j->error) || !open_database(j, TK_DB_CREATE))
        return false;
    tk_db_begin_write(j->db);
    if (!name)
        name = tk_pool_printf(&j->pool, "%s",
                              tk_row_text(tk_db_first(j->db, "SELECT " TK_FIRST_ADMINISTRATOR), 0));
    if (!tk_account_save(j->db, name, role, &hash, &j->error))
        tk_db_abort(j->db, &j->error);
    tk_audit(j->db, who, "Gave %s the role of %s and a password", name, tk_role_name(role));
    if (!tk_db_end(j->db, &j->error))
        return false;
    printf("Log in as %s.\n", name);
    return true;
}

bool tk_job_password(tk_job *j)
{
    return save_account(j, NULL, TK_ROLE_ADMINISTRATOR);
}

bool tk_job_account(tk_job *j)
{
    const tk_role role = tk_role_named(j->arguments[1]);
    if (role == TK_ROLE_NONE)
        return tk_job_bad_usage(j, "the role is viewer, ranger or administrator, not \"%s\"",
                                j->arguments[1]);
    return save_account(j, j->arguments[0], role);
}
