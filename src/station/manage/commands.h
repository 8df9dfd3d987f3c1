/* The commands of tusker-station that work on the database, whether or not a station is running. */
#pragma once

#include "station/core/config.h"
#include "station/store/db.h"

typedef struct {
    tk_pool pool;
    tk_config config;
    tk_db *db; /* opened by the command, closed by the caller */
    const char **arguments;
    char *output, *frames; /* these are the options */
    int days, replace, preview, json;
    tk_error error;
    bool is_bad_usage; /* the failure is one of the command line */
} tk_job;

#define tk_job_bad_usage(job, ...) ((job)->is_bad_usage = true, tk_fail(&(job)->error, __VA_ARGS__))

bool tk_job_import(tk_job *job);
bool tk_job_export(tk_job *job);
bool tk_job_report(tk_job *job);
bool tk_job_backup(tk_job *job);
bool tk_job_password(tk_job *job);
bool tk_job_account(tk_job *job);
