#include "base/random.h"
#include "common/crc.h"
#include "common/lorawan.h"
#include "common/message.h"
#include "common/text.h"
#include "tests/support/testing.h"

static void assert_encodes(tk_uplink uplink, const char *hex)
{
    uint8_t bytes[TK_UPLINK_MAX_BYTES];
    tk_line line = {0};
    tk_line_add_hex(&line, bytes, tk_uplink_encode(&uplink, bytes));
    assert_string_equal(line.text, hex);
}

/* Nodes in the field send these bytes for years, so they are pinned. */
static void version_1_keeps_its_bytes(void **state)
{
    (void)state;
    assert_encodes((tk_uplink){TK_UPLINK_ALERT, .alert = {0x0102, 243, 2, 3, 0x012345, true, 7, 9}},
                   "110102F323012345070901");
    assert_encodes(
        (tk_uplink){TK_UPLINK_STATUS, .status = {3700, -5, 0x21, TK_RESET_WATCHDOG, 5000, 3, 4, 1, 0xbeef}},
        "12B9FB212FFF030401BEEF");
    assert_encodes((tk_uplink){TK_UPLINK_RECEIPT, .receipt = {7, true, {0, 5, 600, 1440}}},
                   "130701000005025805A0");
    assert_encodes((tk_uplink){TK_UPLINK_LINK_TEST, .link_test = 3}, "1403");
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    assert_int_equal(tk_downlink_encode(&(tk_downlink){9, 5, {900, 3, 60, 720}}, bytes), 10);
    assert_memory_equal(bytes, "\x18\x09\x05\x03\x84\x03\x00\x3c\x02\xd0", 10);
}

static void later_kinds_keep_their_bytes(void **state)
{
    (void)state;
    tk_alert alert = {0x0102, 243, 2, 3, 5, false, 7, 9, true, 3, TK_DIRECTION_RIGHT, TK_DOUBT_SCENERY};
    assert_encodes((tk_uplink){TK_UPLINK_ALERT, .alert = alert}, "110102F32300000507096A");
    assert_encodes((tk_uplink){TK_UPLINK_DOUBT, .alert = alert}, "150102F32300000507036A");
    assert_int_equal(tk_alert_visit(&alert), 0xfc);
    assert_encodes((tk_uplink){TK_UPLINK_VISIT_END, .visit_end = {0x0103, 2, 1200, 1}},
                   "160103020004B000000100");
    assert_encodes((tk_uplink){TK_UPLINK_PICTURE, .picture = {0xfc, 48, 2, {0xab, 0xcd}}}, "17FC18ABCD");
    assert_encodes(
        (tk_uplink){
            TK_UPLINK_CONDITION,
            .condition = {TK_FAULT_MOVED, TK_CHEMISTRY_LI_SOCL2, 80, 1000, {0, 5, 600, 1440, false, 192}}},
        "1A02025003E805A008");
    assert_encodes(
        (tk_uplink){TK_UPLINK_RECEIPT, .receipt = {7, true, {0, 5, 600, 1440, true, 96, 10}, true}},
        "1B0701000005025805A055");
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    uint16_t visit;
    assert_true(tk_heard_decode(bytes, tk_heard_encode(0x0102, bytes), &visit) && visit == 0x0102);
    assert_memory_equal(bytes, "\x1c\x01\x02", 3);
}

static void boxes_come_back_no_smaller(void **state)
{
    (void)state;
    tk_picture_boxes boxes = {2, {{3, 5, 21, 30}, {40, 0, 80, 60}}}, decoded;
    uint8_t stream[16];
    assert_int_equal(tk_picture_boxes_encode(&boxes, stream), 7);
    assert_int_equal(tk_picture_boxes_decode(stream, 6, &decoded), 0);
    assert_int_equal(tk_picture_boxes_decode(stream, 7, &decoded), 7);
    assert_memory_equal(&decoded, (&(tk_picture_boxes){2, {{2, 5, 22, 30}, {40, 0, 80, 60}}}),
                        sizeof decoded);
    stream[6] |= 63;
    assert_int_equal(tk_picture_boxes_decode(stream, 7, &decoded), 0);
}

static void what_decodes_encodes_to_the_same_bytes(void **state)
{
    (void)state;
    tk_random random = {1};
    int decoded = 0;
    for (int i = 0; i < 200000; i++) {
        uint8_t bytes[TK_MESSAGE_MAX_BYTES], again[TK_MESSAGE_MAX_BYTES];
        for (size_t at = 0; at < sizeof bytes; at++)
            bytes[at] = (uint8_t)tk_random_bits(&random);
        bytes[0] = 0x10 | bytes[0] % 13;
        bytes[4] %= bytes[0] == 0x12 ? 0x60 : 256; /* values that are unknown are not kept */
        bytes[10] &= bytes[0] == 0x16 ? 1 : 0xef;
        if (bytes[0] == 0x15)
            bytes[9] = 1 + bytes[9] % 3;
        if (bytes[0] == 0x1a) {
            bytes[2] %= 4;
            bytes[3] %= 101;
        }
        size_t size = (size_t)tk_random_below(&random, sizeof bytes + 1);
        tk_uplink uplink;
        if (tk_uplink_decode(bytes, size, &uplink) != TK_MESSAGE_OK)
            continue;
        decoded++;
        assert_int_equal(tk_uplink_encode(&uplink, again), size);
        assert_memory_equal(bytes, again, size);
    }
    assert_true(decoded > 1000);
    assert_int_equal(tk_uplink_decode((const uint8_t *)"\x24\x01", 2, &(tk_uplink){0}),
                     TK_MESSAGE_BAD_VERSION);
}

static void a_downlink_changes_all_or_nothing(void **state)
{
    (void)state;
    tk_settings settings = TK_DEFAULT_SETTINGS;
    assert_false(tk_downlink_apply(&(tk_downlink){1, TK_SET_THRESHOLD | TK_SET_FRAMES, {500, 6}}, &settings));
    assert_false(tk_downlink_apply(&(tk_downlink){1, TK_SET_UNKNOWN}, &settings));
    assert_false(tk_downlink_apply(&(tk_downlink){1, TK_SET_THRESHOLD, {997}}, &settings));
    assert_false(tk_downlink_apply(&(tk_downlink){1, TK_SET_PICTURE, {.picture_bytes = 100}}, &settings));
    tk_downlink without_options;
    tk_downlink_decode((const uint8_t[10]){0x18, 1, TK_SET_FAIR_USE}, 10, &without_options);
    assert_false(tk_downlink_apply(&without_options, &settings));
    assert_int_equal(settings.threshold_permille, 0);
    assert_true(tk_downlink_apply(&(tk_downlink){1, TK_SET_THRESHOLD, {500, 6}}, &settings));
    assert_true(settings.threshold_permille == 500 && settings.frames == TK_MAX_FRAMES);
}

static void checksums_and_airtimes_match_their_check_values(void **state)
{
    (void)state;
    assert_int_equal(tk_crc16(0, "123456789", 9), 0x31c3);
    uint8_t packet[164] = {0x00, 0x14};
    for (int i = 0; i < 80; i++) {
        packet[4 + 2 * i] = 0x10;
        packet[5 + 2 * i] = i;
    }
    assert_int_equal(tk_crc16(0, packet, sizeof packet), 0xd118);
    assert_int_equal(tk_crc8(TK_CRC8_START, (const uint8_t *)"123456789", 9), 0x18);
    assert_int_equal(tk_crc8(TK_CRC8_START, (const uint8_t *)"\x06\x19\x09", 3), 0x37);
    assert_int_equal(tk_airtime_us(7, 11), 61696);
    assert_int_equal(tk_airtime_us(10, 11), 370688);
    assert_int_equal(tk_airtime_us(10, 12), 411648);
    assert_int_equal(tk_airtime_us(12, 51), 2793472);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_keeps_its_bytes),
        cmocka_unit_test(later_kinds_keep_their_bytes),
        cmocka_unit_test(boxes_come_back_no_smaller),
        cmocka_unit_test(what_decodes_encodes_to_the_same_bytes),
        cmocka_unit_test(a_downlink_changes_all_or_nothing),
        cmocka_unit_test(checksums_and_airtimes_match_their_check_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
