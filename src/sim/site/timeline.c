#include "sim/site/account.h"
#include "sim/site/wording.h"

typedef struct {
    uint64_t us;
    const char *text;
} entry;

typedef struct {
    tk_pool pool;
    entry *entries;
    int count;
} timeline;

#define ADD(t, us, ...) \
    (*TK_APPEND(&(t)->pool, (t)->entries, (t)->count) = (entry){us, tk_pool_printf(&(t)->pool, __VA_ARGS__)})

static const char *target_name(const tk_site *site, const tk_episode *episode)
{
    if (episode->fault < TK_SIM_FAULT_GATEWAY)
        return site->nodes[episode->target].name;
    if (episode->fault == TK_SIM_FAULT_GATEWAY)
        return site->gateways[episode->target].name;
    return episode->fault == TK_SIM_FAULT_SERVICE ? site->config.channels[episode->target].name : "Site";
}

static void add_world(timeline *t, const tk_site *site, const tk_schedule *schedule)
{
    for (const tk_presence *visit = schedule->visits; visit < schedule->visits + schedule->visit_count;
         visit++) {
        ADD(t, visit->start_us, "herd     %s: elephants come", site->nodes[visit->node].name);
        ADD(t, visit->end_us, "herd     %s: elephants leave", site->nodes[visit->node].name);
    }
    for (const tk_episode *e = schedule->episodes; e < schedule->episodes + schedule->episode_count; e++) {
        ADD(t, e->start_us, "FAULT    %s: %s", target_name(site, e), tk_episode_text(e));
        if (e->end_us > e->start_us)
            ADD(t, e->end_us, "mended   %s: the fault is over (%s)", target_name(site, e),
                tk_episode_text(e));
    }
}

static const char *kind_name(const tk_transmission *sent)
{
    if (sent->is_join)
        return "join";
    return sent->uplink.kind ? tk_uplink_kind_name(sent->uplink.kind) : "empty frame";
}

static void add_node(timeline *t, const tk_sim *sim, const char *name)
{
    for (const tk_sim_look *look = sim->looks; look < sim->looks + sim->look_count; look++)
        ADD(t, look->us, "look     %s: %s, with %s in view", name,
            look->report.failed ? "failed" : tk_seen_name(look->report.look.seen),
            look->trigger && look->trigger->subject != TK_SUBJECT_NONE
                ? tk_subject_name(look->trigger->subject)
                : "nothing");
    for (const tk_transmission *sent = sim->transmissions;
         sent < sim->transmissions + sim->transmission_count; sent++) {
        tk_line bytes = {0};
        tk_line_add_hex(&bytes, sent->bytes, sent->is_join ? 0 : sent->size);
        ADD(t, sent->start_us, "uplink   %s: %s%s %s %.22s", name, sent->confirmed ? "confirmed " : "",
            kind_name(sent), sent->arrived ? "arrives" : "is lost", bytes.text);
    }
}

void tk_account_print_timeline(const tk_rehearsal *rehearsal, int traced_node, FILE *stream)
{
    const tk_site *site = rehearsal->plan->site;
    timeline t = {0};
    add_world(&t, site, rehearsal->plan->schedule);
    if (traced_node >= 0)
        add_node(&t, tk_fleet_node(rehearsal->fleet, traced_node), site->nodes[traced_node].name);
    for (const tk_phone_message *m = rehearsal->arrivals; m < rehearsal->arrivals + rehearsal->arrival_count;
         m++)
        ADD(&t, m->us, "message  to %s: %s", site->people[m->person].name, m->text);
    TK_SORT_BY_TIME(t.entries, t.count);
    for (int i = 0; i < t.count; i++)
        fprintf(stream, "%-18s %s\n", tk_phrase_time(rehearsal->plan, t.entries[i].us).text,
                t.entries[i].text);
    tk_pool_free(&t.pool);
}
