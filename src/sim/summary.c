#include "sim/summary.h"

#include "base/numbers.h"
#include "base/report/report.h"
#include "sim/battery.h"

#define MODELLED "Times and charges are modelled, not measured on a board."

static double node_days(const tk_nodes_run *run)
{
    return run->plan->scenario.nodes * (double)run->length_us / (double)TK_HOURS(24);
}

static double node_nights(const tk_nodes_run *run)
{
    return run->plan->scenario.nodes * ceil((double)run->length_us / (double)TK_HOURS(24));
}

static double mean_milliamps(const tk_nodes_run *run)
{
    return tk_meter_total(&run->meter) / (node_days(run) * TK_DAY_S);
}

static double inference_ms(const tk_nodes_run *run)
{
    const tk_sim_setup *hardware = &run->plan->hardware;
    return (double)hardware->inference_cycles / (1000.0 * tk_sim_megahertz(hardware->two_chip));
}

static const char *fault_list(tk_line *line, unsigned faults)
{
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
        if (faults >> bit & 1)
            tk_line_add(line, "%s%s", line->length ? ", " : "", tk_fault_name(bit));
    return faults ? line->text : "none";
}

void tk_summary_print(const tk_nodes_run *run, FILE *stream)
{
    const tk_outcome *o = &run->outcome;
    fprintf(stream, "%d node%s for %.0f hours; %.0f ms for each inference\n", run->plan->scenario.nodes,
            run->plan->scenario.nodes == 1 ? "" : "s", (double)run->length_us / (double)TK_HOURS(1),
            inference_ms(run));
    fprintf(stream, "looks          %d for %d triggers, %.1f frames each; %d failed, %d saw only scenery\n",
            o->looks, o->triggers, (double)o->frames / TK_MAX(o->looks - o->failed_looks, 1), o->failed_looks,
            o->scenery);
    if (run->knows_truth)
        fprintf(stream,
                "elephants      %d came; %d were looked at, %d found\nfalse alerts   %d, or %.2f per node "
                "and night\n",
                o->elephants_shown, o->elephants_looked_at, o->elephants_found, o->false_visits,
                o->false_visits / node_nights(run));
    fprintf(stream, "alerts         %d visits; %d have not arrived, %d wait in the nodes, %d were given up\n",
            o->visits, o->visits_missing, o->alerts_waiting, o->losses_reported);
    if (o->delay_count)
        fprintf(stream,
                "time to alert  %.2f s fastest, %.2f s median, %.2f s slowest, until it has arrived\n",
                tk_outcome_delay_s(o, 0), tk_outcome_delay_s(o, 0.5), tk_outcome_delay_s(o, 1));
    fprintf(stream,
            "airtime        %.1f s in %d frames; at most %.1f s and %d confirmed for a node in a day\n",
            o->airtime_s, o->transmissions, o->busiest_day_s, o->most_confirmed);
    fprintf(stream, "faults told    %s\n", fault_list(&(tk_line){0}, o->faults_reported));
    fprintf(stream, "current        %.3f mA on average, of which\n", mean_milliamps(run));
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        if (run->meter.us[load])
            fprintf(stream, "  %-15s %5.1f%%  %9.1f mC per node and day\n", tk_load_name(load),
                    100 * tk_meter_millicoulombs(&run->meter, load) / tk_meter_total(&run->meter),
                    tk_meter_millicoulombs(&run->meter, load) / node_days(run));
    fputs(MODELLED "\n", stream);
}

static json_t *looks_json(const tk_nodes_run *run)
{
    json_t *list = json_array();
    for (int node = 0; node < run->plan->scenario.nodes; node++) {
        for (int i = 0; i < run->nodes[node].look_count; i++) {
            const tk_sim_look *look = &run->nodes[node].looks[i];
            const tk_look *result = &look->report.look;
            bool failed = look->report.failed;
            if (!look->report.triggered)
                continue;
            const char *shown =
                !run->knows_truth ? NULL
                                  : tk_subject_name(look->trigger ? look->trigger->subject : TK_SUBJECT_NONE);
            json_array_append_new(
                list,
                json_pack("{so sf so* ss* ss ss* si si}", "node", json_sprintf(TK_NODE_NAME, node + 1),
                          "seconds", (double)look->us / 1e6, "file",
                          look->trigger && look->trigger->path ? json_string(look->trigger->path) : NULL,
                          "shown", shown, "seen", failed ? "failed" : tk_seen_name(result->seen), "label",
                          failed ? NULL : run->plan->model->classifier.notes.labels[result->label], "votes",
                          failed ? 0 : result->votes, "frames", failed ? 0 : result->frames));
        }
    }
    return list;
}

json_t *tk_summary_json(const tk_nodes_run *run, bool looks)
{
    const tk_outcome *o = &run->outcome;
    json_t *charges = json_object(), *faults = json_array();
    for (int load = 0; load < TK_LOAD_COUNT; load++)
        json_object_set_new(charges, tk_load_name(load),
                            json_real(tk_meter_millicoulombs(&run->meter, load) / node_days(run)));
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
        if (o->faults_reported >> bit & 1)
            json_array_append_new(faults, json_string(tk_fault_name(bit)));
    json_t *summary = json_pack(
        "{si sf sf si si si si si si si si si si si sf sf si so sf so s{so? so? so?} so*}", "nodes",
        run->plan->scenario.nodes, "hours", (double)run->length_us / (double)TK_HOURS(1), "inference_ms",
        inference_ms(run), "triggers", o->triggers, "looks", o->looks, "failed_looks", o->failed_looks,
        "frames", o->frames, "scenery", o->scenery, "visits", o->visits, "visits_missing", o->visits_missing,
        "alerts_waiting", o->alerts_waiting, "alerts_given_up", o->losses_reported, "transmissions",
        o->transmissions, "uplinks", o->uplinks_arrived, "airtime_s", o->airtime_s, "busiest_day_s",
        o->busiest_day_s, "most_confirmed_in_a_day", o->most_confirmed, "faults", faults, "mean_ma",
        mean_milliamps(run), "millicoulombs_per_day", charges, "time_to_alert_s", "fastest",
        json_real(tk_outcome_delay_s(o, 0)), "median", json_real(tk_outcome_delay_s(o, 0.5)), "slowest",
        json_real(tk_outcome_delay_s(o, 1)), "verdicts", looks ? looks_json(run) : NULL);
    if (run->knows_truth)
        json_object_update_new(summary, json_pack("{si si si si sf}", "elephants_shown", o->elephants_shown,
                                                  "elephants_looked_at", o->elephants_looked_at,
                                                  "elephants_found", o->elephants_found, "false_alerts",
                                                  o->false_visits, "false_alerts_per_node_and_night",
                                                  o->false_visits / node_nights(run)));
    return summary;
}

static void write_trace(tk_report *report, const tk_meter *meter)
{
    double seconds[TK_TRACE_STEPS];
    for (int i = 0; i < TK_TRACE_STEPS; i++)
        seconds[i] = i * (TK_TRACE_STEP_US / 1e6);
    tk_series current = {"current", TK_CHART_LINE, TK_TRACE_STEPS, seconds, meter->trace_milliamps};
    tk_report_chart(
        report,
        &(tk_chart){
            "Current during one alert", {"seconds from the PIR's edge"}, {"mA at 3.3 V"}, &current, 1});
}

bool tk_summary_write_page(const tk_nodes_run *run, const char *path, tk_error *error)
{
    static const char *const headings[] = {"Load", "mA", "Seconds per day", "mC per day", "Share"};
    const tk_outcome *o = &run->outcome;
    tk_report report;
    if (!tk_report_open(&report, path, "Simulated nodes", error))
        return false;
    tk_report_text(&report, "%d nodes for %.0f hours. " MODELLED, run->plan->scenario.nodes,
                   (double)run->length_us / (double)TK_HOURS(1));
    tk_report_figure(&report, "visits alerted", "%d", o->visits);
    if (o->delay_count)
        tk_report_figure(&report, "median time to alert", "%.2f s", tk_outcome_delay_s(o, 0.5));
    if (run->knows_truth)
        tk_report_figure(&report, "false alerts per node and night", "%.2f",
                         o->false_visits / node_nights(run));
    tk_report_figure(&report, "airtime on the busiest day", "%.1f s", o->busiest_day_s);
    tk_report_figure(&report, "mean current", "%.3f mA", mean_milliamps(run));
    if (run->has_alert_trace)
        write_trace(&report, &run->meter);
    tk_report_heading(&report, "Charge of one node");
    tk_report_table(&report, headings, TK_COUNT(headings));
    for (int load = 0; load < TK_LOAD_COUNT; load++) {
        double charge = tk_meter_millicoulombs(&run->meter, load);
        if (!run->meter.us[load])
            continue;
        tk_report_cell(&report, "%s", tk_load_name(load));
        tk_report_cell(&report, "%.3g", run->meter.currents.milliamps[load]);
        tk_report_cell(&report, "%.1f", (double)run->meter.us[load] / 1e6 / node_days(run));
        tk_report_cell(&report, "%.0f", charge / node_days(run));
        tk_report_cell(&report, "%.1f%%", 100 * charge / tk_meter_total(&run->meter));
    }
    return tk_report_close(&report, error);
}
