#include "tests/support/testing.h"

#include "base/numbers.h"
#include "base/random.h"
#include "station/manage/position.h"

#include <stdio.h>

static void check(const char *text, tk_place expected, double metres)
{
    tk_place place;
    TK_CHECK(tk_position_parse(text, &place), "refused: %s", text);
    TK_CHECK(tk_place_distance_km(place, expected) * 1000 < metres, "%s gave %f, %f", text, place.latitude,
             place.longitude);
}

static void every_spelling_gives_the_same_place(void **state)
{
    (void)state;
    const char *texts[] = {"26.6006, 93.4",
                           "26.6006 93.4",
                           "(26.6006,93.4)",
                           "26,6006; 93,4",
                           "26,6006, 93,4",
                           "26,6006 93,4",
                           "26.6006N93.4E",
                           "26.6006° N, 93.4° E",
                           "93.4 E 26.6006 N",
                           "26°36'02.2\"N 93°24'00.0\"E",
                           "26° 36′ 2.2″ N, 93° 24′ 0″ E",
                           "26 deg 36' 2.2\" N, 93 deg 24' 0.0\" E",
                           "26:36:02.2 93:24:00",
                           "N26°36.036' E093°24.000'",
                           "N 26 36.036 E 93 24.000",
                           "26.6006 93.4 81.5 4.9",
                           "geo:26.6006,93.4;u=10",
                           "POINT (93.4 26.6006)",
                           "SRID=4326;PointZ(93.4 26.6006 80)",
                           "https://maps.example/?q=26.6006,93.4",
                           "https://maps.example/search/?api=1&query=26.6006%2c93.4",
                           "https://maps.example/place/Ford/@26.7,93.5,15z/data=!3d26.6006!4d93.4",
                           "https://maps.example/?mlat=26.6006&mlon=93.4#map=15/26.7/93.5"};
    for (int i = 0; i < TK_COUNT(texts); i++)
        check(texts[i], (tk_place){26.6006, 93.4}, 3);
    check("-0°30', -0°30'", (tk_place){-0.5, -0.5}, 1);
    check("2°30'S 37°15'W", (tk_place){-2.5, -37.25}, 1);
}

/* The grid's numbers are from PROJ 9.1. */
static void utm_agrees_with_proj(void **state)
{
    (void)state;
    check("46R 539826 2942262", (tk_place){26.6006, 93.4}, 1);
    check("46 N 539825.51mE, 2942261.52mN", (tk_place){26.6006, 93.4}, 0.5);
    check("37M 177507.33 9706715.70", (tk_place){-2.65, 36.1}, 0.5);
    check("35S 351375.79 6292135.23", (tk_place){-33.5, 25.4}, 0.5);
    check("43S 481552.09 3773261.92", (tk_place){34.1, 74.8}, 0.5);
}

static void what_is_ambiguous_or_impossible_is_refused(void **state)
{
    (void)state;
    const char *texts[] = {"",
                           "north field",
                           "26,6",
                           "26 36",
                           "26.6",
                           "93.4, 26.6",
                           "26.6 N 93.4 N",
                           "-26.6 S, 93.4 E",
                           "26°61'N 93°24'E",
                           "2636.036,N,09324.000,E",
                           "POINT (539827 2942145)",
                           "61R 539827 2942145",
                           "geo:nan,nan",
                           "26.5 36 N 93 24 E",
                           "26.6, 93.4, 27.1, 94.0"};
    tk_place place;
    for (int i = 0; i < TK_COUNT(texts); i++)
        TK_CHECK(!tk_position_parse(texts[i], &place), "\"%s\" gave %f, %f", texts[i], place.latitude,
                 place.longitude);
    assert_false(tk_degrees_parse("(2.65)", TK_LATITUDE, &place.latitude)); /* an accountant's minus */
    assert_false(tk_degrees_parse("93.4 E", TK_LATITUDE, &place.latitude));
    assert_false(tk_degrees_parse("26.6 N", TK_LONGITUDE, &place.longitude));
}

static void any_place_survives_being_written_in_minutes_and_seconds(void **state)
{
    (void)state;
    tk_random random = {7};
    for (int i = 0; i < 2000; i++) {
        const int north = (int)tk_random_below(&random, 2 * 89 * 3600) - 89 * 3600;
        const int east = (int)tk_random_below(&random, 2 * 179 * 3600) - 179 * 3600;
        const int a = north < 0 ? -north : north, b = east < 0 ? -east : east;
        const tk_place place = {north / 3600.0, east / 3600.0};
        char text[100];
        snprintf(text, sizeof text, "%d°%d'%d\"%c %d°%d'%d\"%c", a / 3600, a / 60 % 60, a % 60,
                 "NS"[north < 0], b / 3600, b / 60 % 60, b % 60, "EW"[east < 0]);
        check(text, place, 0.1);
        snprintf(text, sizeof text, "%c%d %.4f %c%d %.4f", "NS"[north < 0], a / 3600, a % 3600 / 60.0,
                 "EW"[east < 0], b / 3600, b % 3600 / 60.0);
        check(text, place, 0.5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_place),
        cmocka_unit_test(utm_agrees_with_proj),
        cmocka_unit_test(what_is_ambiguous_or_impossible_is_refused),
        cmocka_unit_test(any_place_survives_being_written_in_minutes_and_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
