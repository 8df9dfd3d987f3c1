#include "cli/rehearse.h"

#include "base/file.h"
#include "cli/command.h"
#include "sim/site/account.h"

static tk_picture_list *sort_pictures(tk_pool *pool, const tk_nodes_plan *line)
{
    tk_picture_list *lists = TK_NEW(pool, tk_picture_list, TK_SUBJECT_COUNT);
    int guessed = 0;
    for (int i = 0; i < line->picture_count; i++) {
        tk_subject subject;
        if (!tk_scenario_subject_of(line->pictures[i], &subject)) {
            subject = tk_sim_model_guess(line->model, line->pictures[i]);
            guessed++;
        }
        *TK_APPEND(pool, lists[subject].paths, lists[subject].count) = line->pictures[i];
    }
    if (guessed)
        fprintf(
            stderr,
            "tusker simulate: no folder's name says what %d pictures show, so the model's word is taken\n",
            guessed);
    return lists;
}

static bool find_traced(const tk_site *site, const char *name, int *node, tk_error *error)
{
    *node = name ? tk_site_find_node(site, name) : -1;
    for (int i = 0; name && i < site->node_count; i++)
        if (tk_text_same(site->nodes[i].name, name))
            *node = i;
    return !name || *node >= 0 || tk_fail(error, "the site has no node \"%s\"", name);
}

static bool report(tk_pool *pool, const tk_rehearsal *rehearsal, const tk_rehearse_options *options,
                   int traced, tk_error *error)
{
    tk_score score = tk_score_rehearsal(pool, rehearsal);
    if (options->page && !tk_account_write_page(rehearsal, &score, options->page, error))
        return false;
    if (options->timeline || options->traced)
        tk_account_print_timeline(rehearsal, traced, options->as_json ? stderr : stdout);
    if (options->as_json)
        tk_print_json(tk_account_json(rehearsal, &score));
    else
        tk_account_print(rehearsal, &score, stdout);
    return true;
}

bool tk_rehearse_site(tk_pool *pool, const tk_nodes_plan *line, const tk_rehearse_options *options,
                      tk_error *error)
{
    const char *scratch = tk_folder_make_temporary(pool, error);
    if (!scratch)
        return false;
    const char *database = tk_pool_printf(pool, "%s/station.db", scratch);
    tk_site site;
    int traced;
    if (!tk_site_read(pool, options->folder, database, options->server, options->start_us, &site, error) ||
        !find_traced(&site, options->traced, &traced, error))
        return false;
    tk_scenario scenario = line->scenario;
    scenario.nodes = site.node_count;
    if (!tk_scenario_check_size(&scenario, error))
        return false;
    tk_schedule schedule;
    tk_schedule_visitors(pool, &site, &scenario, line->pictures ? sort_pictures(pool, line) : NULL,
                         &schedule);
    tk_schedule_faults(pool, &site, &scenario, line->faults, &schedule);
    tk_output uplinks = {0};
    if (options->uplinks && !tk_output_open(&uplinks, options->uplinks, error))
        return false;
    tk_rehearsal_plan plan = {&site,         line->model,    line->hardware,
                              &schedule,     line->commands, scenario.seed,

                              uplinks.stream};
    tk_rehearsal rehearsal;
    bool done = tk_rehearse(pool, &plan, &rehearsal, error);
    if (options->uplinks && done)
        done = tk_output_commit(&uplinks, error);
    else if (options->uplinks)
        tk_output_abandon(&uplinks);
    return done && report(pool, &rehearsal, options, traced, error);
}
