/* The Lepton's SPI port.
 *
 * The camera loses step as soon as one frame goes unread, and regains it after 185 ms of silence. So every
 * capture begins with that silence, of which the time spent classifying the last frame is a part, and then
 * reads without a break. */
#include "common/bytes.h"
#include "common/crc.h"
#include "node/drivers/lepton.h"
#include "node/drivers/lepton_protocol.h"

#define CAPTURE_LIMIT_US TK_SECONDS(3) /* a correction alone can take the video away for a second */
#define FRAME_LIMIT_US TK_MS(300)
#define RESYNC_US (TK_VOSPI_RESYNC_US + 2000)
#define DISCARD_PAUSE_US 400

enum { LEAST_CONTRAST = 8 }; /* the sensor's noise alone spans more */

typedef struct {
    uint32_t status, counter;
    uint16_t sensor_centikelvin;
    uint32_t digest; /* of the pixels */
} frame_facts;

/* Skips discard packets. False if the time runs out or the packet is damaged. */
static bool read_packet(const tk_board *board, uint8_t *packet, uint64_t deadline_us)
{
    for (;;) {
        board->spi(board->context, TK_SPI_CAMERA, NULL, packet, TK_VOSPI_PACKET_BYTES);
        if ((packet[0] & 15) != 15)
            break;
        if (tk_board_now(board) >= deadline_us)
            return false;
        tk_board_wait(board, DISCARD_PAUSE_US);
    }
    uint16_t crc = tk_crc16(0, (uint8_t[]){packet[0] & 15, packet[1], 0, 0}, TK_VOSPI_HEADER_BYTES);
    crc = tk_crc16(crc, packet + TK_VOSPI_HEADER_BYTES, 2 * TK_VOSPI_PACKET_WORDS);
    return crc == tk_big_endian_get(packet + 2, 2);
}

static uint32_t telemetry_value(const uint8_t *words, int at)
{
    return tk_big_endian_get(words + 2 * at, 2) | tk_big_endian_get(words + 2 * at + 2, 2) << 16;
}

/* `row` counts 80-pixel runs; the telemetry comes before row 0. */
static void store_packet(tk_lepton *lepton, const uint8_t *packet, int row, bool first, frame_facts *facts)
{
    const uint8_t *words = packet + TK_VOSPI_HEADER_BYTES;
    if (first)
        *facts = (frame_facts){telemetry_value(words, TK_TELEMETRY_STATUS),
                               telemetry_value(words, TK_TELEMETRY_COUNTER),
                               (uint16_t)telemetry_value(words, TK_TELEMETRY_SENSOR_TEMPERATURE), 0};
    if (row < 0)
        return;
    uint16_t *pixels = lepton->pixels + row * TK_VOSPI_PACKET_WORDS;
    for (int i = 0; i < TK_VOSPI_PACKET_WORDS; i++)
        pixels[i] = (uint16_t)(words[2 * i] << 8 | words[2 * i + 1]);
    facts->digest = facts->digest * 0x9e3779b1u + tk_big_endian_get(packet + 2, 2);
}

/* False if the stream is out of step. */
static bool read_frame(tk_lepton *lepton, frame_facts *facts)
{
    bool segmented = lepton->width > TK_VOSPI_PACKET_WORDS;
    int segments = segmented ? TK_VOSPI_SEGMENTS : 1, telemetry_packets = segmented ? 4 : 3;
    int packets = TK_VOSPI_IMAGE_PACKETS + telemetry_packets / segments;
    uint64_t deadline_us = tk_board_now(lepton->board) + FRAME_LIMIT_US;

    for (int segment = 0; segment < segments;) {
        if (tk_board_now(lepton->board) >= deadline_us)
            return false;
        bool wanted = true; /* until its number, well into the segment, says otherwise */
        for (int number = 0; number < packets; number++) {
            uint8_t packet[TK_VOSPI_PACKET_BYTES];
            if (!read_packet(lepton->board, packet, deadline_us) ||
                (int)(tk_big_endian_get(packet, 2) & 0xfff) != number)
                return false;
            if (segmented && number == TK_VOSPI_SEGMENT_PACKET)
                wanted = (packet[0] >> 4 & 7) == segment + 1;
            int place = segment * packets + number;
            if (wanted)
                store_packet(lepton, packet, place - telemetry_packets, place == 0, facts);
        }
        segment = wanted ? segment + 1 : 0;
    }
    return true;
}

/* One frame cannot show that the video is alive, so the first after a start only serves for comparison. */
static tk_lepton_result judge(tk_lepton *lepton, const frame_facts *facts)
{
    bool fresh = lepton->has_previous && facts->counter != lepton->previous_counter &&
                 facts->digest != lepton->previous_digest;
    lepton->has_previous = true;
    lepton->previous_counter = facts->counter;
    lepton->previous_digest = facts->digest;
    tk_ffc_state correction = facts->status >> TK_TELEMETRY_FFC_SHIFT & 3;
    lepton->corrected |= correction == TK_FFC_DONE;
    if (correction >= TK_FFC_RUNNING && !lepton->corrections)
        lepton->corrections = 1; /* of its own accord */
    lepton->shutter_locked = facts->status & TK_TELEMETRY_SHUTTER_LOCKED;
    lepton->sensor_centikelvin = facts->sensor_centikelvin;
    if (facts->status & TK_TELEMETRY_AGC)
        return TK_LEPTON_REFUSED;
    if (correction == TK_FFC_RUNNING)
        return TK_LEPTON_CORRECTING;
    return fresh ? TK_LEPTON_OK : TK_LEPTON_FROZEN;
}

static tk_lepton_result measure_contrast(tk_lepton *lepton)
{
    uint16_t coldest = UINT16_MAX, hottest = 0;
    for (int i = 0; i < lepton->width * lepton->height; i++) {
        coldest = lepton->pixels[i] < coldest ? lepton->pixels[i] : coldest;
        hottest = lepton->pixels[i] > hottest ? lepton->pixels[i] : hottest;
    }
    lepton->coldest = coldest;
    lepton->hottest = hottest;
    return hottest - coldest >= LEAST_CONTRAST ? TK_LEPTON_OK : TK_LEPTON_BLANK;
}

/* Reads from one resynchronisation until a good frame, a loss of step or the deadline. */
static tk_lepton_result stream(tk_lepton *lepton, uint64_t deadline_us)
{
    const tk_board *board = lepton->board;
    tk_board_wait_until(board, lepton->idle_since_us + RESYNC_US);
    tk_board_set(board, TK_PIN_CAMERA_SELECT, false);
    frame_facts facts = {0};
    tk_lepton_result result;
    do
        result = read_frame(lepton, &facts) ? judge(lepton, &facts) : TK_LEPTON_NO_VIDEO;
    while ((result == TK_LEPTON_FROZEN || result == TK_LEPTON_CORRECTING) &&
           tk_board_now(board) < deadline_us);
    tk_board_set(board, TK_PIN_CAMERA_SELECT, true);
    lepton->idle_since_us = tk_board_now(board);
    return result == TK_LEPTON_OK ? measure_contrast(lepton) : result;
}

tk_lepton_result tk_lepton_capture(tk_lepton *lepton)
{
    uint64_t deadline_us = tk_board_now(lepton->board) + CAPTURE_LIMIT_US;
    tk_lepton_result result;
    do
        result = stream(lepton, deadline_us);
    while (result != TK_LEPTON_OK && tk_board_now(lepton->board) < deadline_us);
    return result;
}
