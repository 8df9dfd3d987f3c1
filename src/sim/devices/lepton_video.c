/* The camera's SPI port. A unit is a frame of the 2.5 or a segment of the 3.5. One becomes ready each period,
 * and the host must read every one to its end before the next, or the stream stays out of step until /CS has
 * been high for 185 ms. */
#include "base/numbers.h"
#include "common/bytes.h"
#include "common/crc.h"
#include "sim/devices/lepton.h"

#include <string.h>

enum { FRAME_US = 37720, SEGMENT_US = FRAME_US / 4, FRAMES_PER_IMAGE = 3, PACKET_LIMIT_US = 1500 };
enum { SENSOR_CENTIKELVIN = 29815, FROST_CENTIKELVIN = 26000 };

static int segment_count(const tk_lepton_model *lepton)
{
    return lepton->setup.width > TK_VOSPI_PACKET_WORDS ? TK_VOSPI_SEGMENTS : 1;
}

static int telemetry_packets(const tk_lepton_model *lepton)
{
    return !lepton->live.telemetry ? 0 : segment_count(lepton) > 1 ? 4 : 3;
}

static int unit_packets(const tk_lepton_model *lepton)
{
    return TK_VOSPI_IMAGE_PACKETS + telemetry_packets(lepton) / segment_count(lepton);
}

static int64_t unit_at(const tk_lepton_model *lepton, uint64_t now_us)
{
    uint64_t phase_us = (uint64_t)lepton->power_ups * 7919; /* so that no two starts are alike */
    return (int64_t)((now_us - lepton->live.on_us + phase_us) /
                     (segment_count(lepton) > 1 ? SEGMENT_US : FRAME_US));
}

static tk_ffc_state correction_state(const tk_lepton_model *lepton, uint64_t now_us)
{
    if (!lepton->live.correction_end_us)
        return TK_FFC_NEVER;
    return now_us < lepton->live.correction_end_us ? TK_FFC_RUNNING : TK_FFC_DONE;
}

/* The same on every start: half from the column, half from the pixel. */
static void add_pattern(tk_lepton_model *lepton, int width, int count)
{
    for (int i = 0; i < count; i++) {
        tk_random column = {(uint64_t)(i % width)}, pixel = {(uint64_t)(width + i)};
        int stray = (int)(tk_random_bits(&column) % 256 + tk_random_bits(&pixel) % 256) - 255;
        int value = lepton->pixels[i] + stray * lepton->setup.pattern_centikelvin / 255;
        lepton->pixels[i] = (uint16_t)TK_CLAMP(value, 0, UINT16_MAX);
    }
}

static void take_picture(tk_lepton_model *lepton, uint64_t now_us)
{
    int width = lepton->setup.width, count = width * width * 3 / 4;
    bool correcting = correction_state(lepton, now_us) == TK_FFC_RUNNING;
    bool blank = lepton->fault == TK_CAMERA_BLANK;
    if (blank || (correcting && lepton->fault == TK_CAMERA_CORRECTING)) {
        for (int i = 0; i < count; i++)
            lepton->pixels[i] =
                TK_SHUTTER_CENTIKELVIN + tk_random_below(&lepton->bench->random, blank ? 3 : 60);
    } else if (!lepton->live.has_picture || !(correcting || lepton->fault == TK_CAMERA_FROZEN)) {
        lepton->setup.render(lepton->setup.context, now_us, width, width * 3 / 4, lepton->pixels);
        if (lepton->setup.pattern_centikelvin && correction_state(lepton, now_us) == TK_FFC_NEVER)
            add_pattern(lepton, width, count);
        for (int i = 0; lepton->live.agc && i < count; i++)
            lepton->pixels[i] = lepton->pixels[i] >> 3 & 0xff;
    }
    lepton->live.has_picture = true;
}

static void encode_packet(uint8_t *packet, int number, const uint16_t *words)
{
    tk_big_endian_put(packet, 4, (uint32_t)number << 16);
    for (int i = 0; i < TK_VOSPI_PACKET_WORDS; i++) {
        packet[TK_VOSPI_HEADER_BYTES + 2 * i] = words[i] >> 8;
        packet[TK_VOSPI_HEADER_BYTES + 2 * i + 1] = (uint8_t)words[i];
    }
    tk_big_endian_put(packet + 2, 2, tk_crc16(0, packet, TK_VOSPI_PACKET_BYTES));
}

static void encode_image(tk_lepton_model *lepton, uint64_t now_us)
{
    tk_lepton_model_work(lepton, now_us);
    take_picture(lepton, now_us);
    uint16_t row_a[TK_VOSPI_PACKET_WORDS] = {0}, other_row[TK_VOSPI_PACKET_WORDS] = {0};
    row_a[TK_TELEMETRY_STATUS] = correction_state(lepton, now_us) << TK_TELEMETRY_FFC_SHIFT |
                                 (lepton->live.agc ? TK_TELEMETRY_AGC : 0) |
                                 (lepton->fault == TK_CAMERA_FROSTY ? TK_TELEMETRY_SHUTTER_LOCKED : 0);
    row_a[TK_TELEMETRY_SENSOR_TEMPERATURE] =
        lepton->fault == TK_CAMERA_FROSTY ? FROST_CENTIKELVIN : SENSOR_CENTIKELVIN;
    row_a[TK_TELEMETRY_COUNTER] = (uint16_t)lepton->live.image;
    row_a[TK_TELEMETRY_COUNTER + 1] = (uint16_t)(lepton->live.image >> 16);

    int rows = TK_VOSPI_IMAGE_PACKETS * segment_count(lepton), extra = telemetry_packets(lepton);
    for (int place = 0; place < rows + extra; place++) {
        int row = lepton->live.footer ? place : place - extra;
        const uint16_t *words = row >= 0 && row < rows      ? lepton->pixels + row * TK_VOSPI_PACKET_WORDS
                                : row == rows || place == 0 ? row_a
                                                            : other_row;
        encode_packet(lepton->stream[place], place % unit_packets(lepton), words);
    }
}

static void make_video_packet(tk_lepton_model *lepton, uint64_t now_us)
{
    int segments = segment_count(lepton), cycle = FRAMES_PER_IMAGE * segments;
    int turn = (int)(lepton->live.unit % cycle), number = lepton->live.packet_number;
    if (lepton->live.image != lepton->live.unit / cycle) {
        lepton->live.image = lepton->live.unit / cycle;
        encode_image(lepton, now_us);
    }
    memcpy(lepton->packet, lepton->stream[turn % segments * unit_packets(lepton) + number],
           sizeof lepton->packet);
    if (segments > 1 && number == TK_VOSPI_SEGMENT_PACKET)
        lepton->packet[0] |= turn < segments ? (turn + 1) << 4 : 0;
    else /* not part of the number, and not to be trusted */
        lepton->packet[0] |= (number * 3 & 7) << 4;
    lepton->live.packet_number = number + 1 < unit_packets(lepton) ? number + 1 : 0;
    if (lepton->fault == TK_CAMERA_NOISY)
        tk_bench_damage(lepton->bench, 0.002f, lepton->packet, sizeof lepton->packet);
}

static void make_packet(tk_lepton_model *lepton, uint64_t now_us)
{
    int64_t ready = unit_at(lepton, now_us);
    if (ready > lepton->live.unit + !lepton->live.packet_number)
        lepton->live.in_step = false;
    lepton->live.packet_us = now_us;
    if (!lepton->live.on || !lepton->live.selected || lepton->fault == TK_CAMERA_ZEROS) {
        memset(lepton->packet, 0, sizeof lepton->packet);
    } else if (!lepton->live.in_step) {
        for (size_t i = 0; i < sizeof lepton->packet; i++)
            lepton->packet[i] = (uint8_t)tk_random_bits(&lepton->bench->random);
    } else if (!lepton->live.packet_number && ready == lepton->live.unit) {
        lepton->packet[0] = (uint8_t)(now_us << 4 | 15); /* a discard; the rest is left over */
    } else {
        lepton->live.unit = ready;
        make_video_packet(lepton, now_us);
    }
}

void tk_lepton_model_read(tk_lepton_model *lepton, uint64_t now_us, uint8_t *bytes, size_t size)
{
    while (size) {
        if (lepton->live.packet_at == 0)
            make_packet(lepton, now_us);
        else if (now_us - lepton->live.packet_us > PACKET_LIMIT_US)
            lepton->live.in_step = false;
        size_t part = TK_MIN(size, sizeof lepton->packet - lepton->live.packet_at);
        memcpy(bytes, lepton->packet + lepton->live.packet_at, part);
        lepton->live.packet_at = (lepton->live.packet_at + part) % sizeof lepton->packet;
        bytes += part;
        size -= part;
    }
}

void tk_lepton_model_select(tk_lepton_model *lepton, uint64_t now_us, bool selected)
{
    if (selected == lepton->live.selected || !lepton->live.on)
        return;
    lepton->live.selected = selected;
    if (!selected) {
        lepton->live.idle_since_us = now_us;
    } else if (now_us - lepton->live.idle_since_us > TK_VOSPI_RESYNC_US) {
        lepton->live.in_step = lepton->fault != TK_CAMERA_OUT_OF_STEP || lepton->power_ups % 2;
        lepton->live.unit = unit_at(lepton, now_us);
        lepton->live.packet_number = 0;
        lepton->live.packet_at = 0;
        if (lepton->fault == TK_CAMERA_CORRECTING && !lepton->live.has_picture)
            tk_lepton_model_correct(lepton, now_us);
    }
}
