/* What people text to the station, what staff hear at dusk, and who gets a picture. */
#include "tests/station/site.h"

#include "base/numbers.h"
#include "common/thumbnail.h"
#include "station/alerts/incidents.h"
#include "station/core/sms.h"
#include "station/inbox/inbox.h"
#include "station/manage/roster.h"

#define WEST "+915550000001"
#define NEIGHBOUR "+915550000002"
#define EAST "+915550000003"
#define RANGER "+915550000004"
#define STRANGER "+915550000099"

static void open_village(void)
{
    site_open("incoming_secret = a-secret-of-16-or-more\n[text hi]\nwords_elephant = हाथी, "
              "haathi\nwords_join = जोड़ें\njoining = धन्यवाद");
    site_add_contact("Neighbour", "villager", "main", 0.2, 1.6);
    site_sql(
        "UPDATE contacts SET village = iif(name = 'East', 'Upper Ford', 'Ford') WHERE role = 'villager'");
    site_sql("UPDATE contacts SET address = CASE name WHEN 'West' THEN '" WEST
             "' WHEN 'Neighbour' THEN '" NEIGHBOUR "' WHEN 'East' THEN '" EAST "' WHEN 'Ranger' THEN '" RANGER
             "' ELSE address END");
}

static void text(const char *sender, const char *words)
{
    tk_inbox_text(site_begin(), "main", sender, words, "");
    site_commit(true);
}

/* The word, and the code that the latest message to that number ends with. */
static const char *quoting(const char *word, const char *address)
{
    const char *last = site_last(address)->text;
    return tk_pool_printf(&tk_test_pool, "%s %s", word, last + strlen(last) - 6);
}

static void a_report_with_no_place_goes_to_maintainers_where_there_is_no_ranger(void **state)
{
    (void)state;
    open_village();
    text(STRANGER, "Elephant by the school");
    assert_told(RANGER, "tip");
    assert_told("Workshop", "");
    site_sql("DELETE FROM contacts WHERE role = 'ranger'");
    text(STRANGER, "Elephant still there");
    assert_told("Workshop", "tip");
}

static void a_villager_who_stopped_is_warned_again_as_a_ranger(void **state)
{
    for (int promoted = 0; promoted < 2; promoted++) {
        open_village();
        text(WEST, "STOP");
        tk_error error;
        tk_roster_row row = {.id = site_sql("SELECT id FROM contacts WHERE name = 'West'"),
                             .config = &site.config};
        json_t *form = json_pack("{ss ss ss ss}", "name", "West", "channel", "main", "address", WEST, "role",
                                 promoted ? "ranger" : "villager");
        row.db = site_begin()->db;
        assert_true(site_commit(tk_roster_save(&tk_roster_contacts, &row, form, &error)));
        tk_pool_free(&row.pool);
        json_decref(form);
        site_alert(1, NEW_VISIT);
        assert_told(WEST, promoted ? "stopped warning" : "stopped");
        site_close(state);
    }
}

static void a_villagers_report_goes_to_a_ranger_who_confirms_it_with_a_code(void **state)
{
    (void)state;
    open_village();
    text("091 555 000 0001", "Two elephants\nat the {link} well");
    assert_told(WEST, "thanks");
    assert_told(NEIGHBOUR, "");
    assert_contains(site_last(RANGER)->text,
                    "West reports an elephant at Ford at 22:00: \"Two elephants at the {link} well\"");
    const char *yes = quoting("yes", RANGER);
    text(NEIGHBOUR, yes);
    text(RANGER, "YES 000000");
    text(RANGER, "YES");
    assert_told(NEIGHBOUR, "not_done");
    text(RANGER, yes);
    assert_told(NEIGHBOUR, "not_done warning");
    assert_told(EAST, "");
    assert_null(strstr(site_last(NEIGHBOUR)->text, "well"));
    assert_int_equal(site_sql("SELECT count(*) FROM audit WHERE who = 'Ranger'"), 1);

    for (int node = 1; node <= 3; node++)
        site_status(node, 0, 0);
    site_wait(5 * TK_HOUR);
    assert_told(NEIGHBOUR, "not_done warning");
    text(RANGER, tk_pool_printf(&tk_test_pool, "clear%s", yes + 3));
    assert_told(NEIGHBOUR, "not_done warning clear");
}

static void a_second_villager_confirms_it_only_with_a_code(void **state)
{
    (void)state;
    open_village();
    text(WEST, "हाथी");
    text(WEST, "ELEPHANT!");
    text(NEIGHBOUR, "haathi");
    assert_told(WEST, "thanks thanks");
    assert_told(NEIGHBOUR, "confirm_report");
    assert_told(RANGER, "report");
    const char *yes = quoting("Yes.", NEIGHBOUR);
    text(WEST, yes);
    assert_told(WEST, "thanks thanks not_done");
    text(NEIGHBOUR, yes);
    assert_told(WEST, "thanks thanks not_done warning");
}

static void a_ranger_reports_acknowledges_and_writes_to_a_village(void **state)
{
    (void)state;
    open_village();
    text(RANGER, "elephant by the moon");
    text(RANGER, "elephant near n3.");
    assert_told(RANGER, "where confirm_report");
    assert_told(EAST, "");
    const char *yes = quoting("YES", RANGER);
    text(RANGER, yes);
    text(RANGER, yes);
    assert_told(EAST, "warning");
    text(RANGER, "elephant 26.591, 93.4");
    site_wait(16 * TK_MINUTE);
    text(RANGER, quoting("YES", RANGER));
    assert_told(WEST, "");

    text(RANGER, "tell upper ford: The road is {name} closed");
    text(EAST, "tell ford Run!");
    text(RANGER, quoting("YES", RANGER));
    assert_string_equal(site_last(EAST)->text, "The road is {name} closed");
    assert_told(WEST, "");

    site_wait(TK_HOUR);
    site_alert(1, NEW_VISIT);
    assert_null(strstr(site_last(WEST)->text, "Reply"));
    text(RANGER, quoting("ok", RANGER));
    assert_true(site_sql("SELECT acknowledged AND escalate_at IS NULL FROM incidents ORDER BY id DESC"));
}

static void villagers_join_stop_and_ask(void **state)
{
    (void)state;
    open_village();
    text(STRANGER, "जोड़ें Asha Devi , Ford");
    assert_string_equal(site_last(STRANGER)->text, "धन्यवाद");
    assert_true(site_sql("SELECT name = 'Asha Devi' AND village = 'Ford' FROM join_requests"));
    text("915550000001", "stop");
    text(RANGER, "STOP");
    site_alert(1, NEW_VISIT);
    assert_told(WEST, "stopped");
    assert_told(RANGER, "help_ranger warning");
    assert_told(STRANGER, "joining");
    text(WEST, "join");
    text(WEST, "Last?");
    assert_contains(site_last(WEST)->text, "was at N1 (1.0 km north of you) on 2026-12-31");
    text(EAST, "last");
    assert_told(EAST, "no_last");
    site_alert(2, NEW_VISIT);
    assert_told(WEST, "stopped welcome last warning");
}

static void a_stranger_learns_nothing_and_wakes_no_villager(void **state)
{
    (void)state;
    open_village();
    site_alert(1, NEW_VISIT);
    const char *code = quoting("FALSE", RANGER);
    text(STRANGER, "last");
    text(STRANGER, code);
    text(STRANGER, "elephant N3");
    text("VM-ADVERT", "elephant sale");
    text("12345", "join");
    assert_told(STRANGER, "help_stranger thanks");
    assert_told(RANGER, "warning tip");
    assert_told(EAST, "");
    assert_int_equal(site_sql("SELECT count(*) FROM visits WHERE ended IS NULL"), 1);
    assert_int_equal(site_sql("SELECT count(*) FROM inbox"), 3);
}

static void texts_are_limited_in_rate_and_count_once(void **state)
{
    (void)state;
    open_village();
    for (int i = 0; i < 100; i++) {
        tk_station *station = site_begin();
        tk_inbox_text(station, "main", tk_pool_printf(&tk_test_pool, "+9155511%05d", i), "join", "");
        tk_inbox_text(station, "main", WEST, "last", "");
        tk_inbox_text(station, "main", EAST, "last", "the same");
        site_commit(true);
    }
    assert_int_equal(site.sent_count, 30 + 10 + 1);
    text(NEIGHBOUR, "elephant \xff\xfe");
    assert_told(RANGER, "report");
    site_wait(TK_HOUR);
    text(WEST, "stop");
    assert_string_equal(site_last(WEST)->kind, "stopped");
}

static void staff_hear_each_dusk_what_is_ready(void **state)
{
    (void)state;
    site_open("[alerts]\ndusk = 23:00");
    for (int node = 1; node <= 3; node++)
        site_status(node, 0, 0);
    site_wait(2 * TK_HOUR);
    site_restart(TK_MINUTE);
    site_wait(TK_HOUR);
    assert_told("Ranger", "dusk");
    assert_contains(site_last("Workshop")->text, "3 of 3 nodes are ready");
    site_status(1, TK_FAULT_CAMERA, 0);
    site_status(2, TK_FAULT_BATTERY, 0);
    site_status(3, 0, 0);
    site_sql("UPDATE nodes SET muted_until = 9e12 WHERE name = 'N3'");
    site_wait(23 * TK_HOUR);
    assert_contains(site_last("Ranger")->text,
                    "1 of 3 nodes are ready. Needs attention: N1 (fault), N3 (muted), N2 (battery).");
    assert_told("West", "");
}

/* At 26.6 N, 93.4 E the sun sets at about 11:00 UTC on New Year's Day. */
static void dusk_follows_the_sun(void **state)
{
    (void)state;
    site_open("# dusk as usual");
    site_wait(12 * TK_HOUR);
    assert_told("Ranger", "");
    site_wait(TK_HOUR);
    assert_told("Ranger", "dusk_trouble");
}

static void a_picture_goes_to_staff_once_it_has_come(void **state)
{
    (void)state;
    site_open("");
    uint8_t picture[TK_THUMBNAIL_PIXELS], stream[96];
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
        picture[i] = (uint8_t)(i * i / 77);
    static tk_thumbnail_work work;
    size_t start = tk_picture_boxes_encode(&(tk_picture_boxes){1, {{10, 10, 80, 60}}}, stream);
    tk_thumbnail_encode(&work, picture, stream + start, sizeof stream - start);
    site_add_contact("Shared", "ranger", "main", NAN, 0);
    site_add_contact("Shared", "villager", "main", NAN, 0);
    site_alert(1, (tk_alert){0x1234, .sightings = 1, .reports_end = true});
    const int offsets[] = {48, 0, 0};
    for (int i = 0; i < TK_COUNT(offsets); i++) {
        tk_uplink uplink = {TK_UPLINK_PICTURE, .picture = {0x34, offsets[i], 48}};
        memcpy(uplink.picture.bytes, stream + offsets[i], 48);
        site_uplink(1, &uplink);
        assert_int_equal(site_sql("SELECT length(stream) FROM pictures"), i ? 96 : 0);
    }
    site_wait(3 * TK_MINUTE);
    assert_told("Ranger", "warning picture");
    assert_true(site_last("Ranger")->has_picture);
    assert_told("West", "warning");
    assert_told("Shared", "warning");
}

static void sms_parts_follow_the_alphabet(void **state)
{
    (void)state;
    const struct {
        const char *letter;
        int count, parts;
    } cases[] = {{"a", 160, 1}, {"a", 161, 2}, {"é", 306, 2}, {"a", 307, 3}, {"€", 80, 1}, {"{", 153, 3},
                 {"ह", 70, 1},  {"ह", 71, 2},  {"`", 135, 3}, {"🐘", 35, 1},  {"🐘", 67, 3}};
    for (int i = 0; i < TK_COUNT(cases); i++) {
        const char *words = "";
        for (int n = 0; n < cases[i].count; n++)
            words = tk_pool_printf(&tk_test_pool, "%s%s", words, cases[i].letter);
        TK_CHECK(tk_sms_measure(words).parts == cases[i].parts, "%d of %s", cases[i].count, cases[i].letter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_villagers_report_goes_to_a_ranger_who_confirms_it_with_a_code),
        SITE_TEST(a_second_villager_confirms_it_only_with_a_code),
        SITE_TEST(a_ranger_reports_acknowledges_and_writes_to_a_village),
        SITE_TEST(villagers_join_stop_and_ask),
        SITE_TEST(a_stranger_learns_nothing_and_wakes_no_villager),
        SITE_TEST(texts_are_limited_in_rate_and_count_once),
        SITE_TEST(staff_hear_each_dusk_what_is_ready),
        SITE_TEST(dusk_follows_the_sun),
        SITE_TEST(a_picture_goes_to_staff_once_it_has_come),
        SITE_TEST(a_report_with_no_place_goes_to_maintainers_where_there_is_no_ranger),
        SITE_TEST(a_villager_who_stopped_is_warned_again_as_a_ranger),
        SITE_TEST(sms_parts_follow_the_alphabet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
