/* The Lepton driver. The input answers on I2C, and then describes runs of video packets, since random bytes
 * would never pass the CRC. */
#include "common/bytes.h"
#include "common/crc.h"
#include "fuzzed_board.h"
#include "node/core/scenery.h"
#include "node/drivers/lepton.h"
#include "node/drivers/lepton_protocol.h"

static struct {
    int left, number;
    uint8_t kind, even, odd;
} run;

static void video(void *context, tk_spi bus, const uint8_t *out, uint8_t *packet, size_t size)
{
    (void)bus, (void)out;
    fuzzed_board *fuzzed = context;
    fuzzed->now_us += fuzzed->size || run.left ? 120 : TK_MS(100);
    if (!run.left) {
        run.kind = fuzzed_byte(fuzzed);
        run.left = 1 + fuzzed_byte(fuzzed) % 64;
        run.number = run.kind & 1 ? fuzzed_byte(fuzzed) << (run.kind & 2 ? 4 : 0) : 0;
        run.even = fuzzed_byte(fuzzed);
        run.odd = fuzzed_byte(fuzzed);
    }
    run.left--;
    for (size_t i = 0; i < size; i++)
        packet[i] = i % 2 ? run.odd : (uint8_t)(run.even * (i < 8 * (size_t)run.number));
    tk_big_endian_put(packet, 4, (uint32_t)(run.number++ & 0xfff) << 16);
    tk_big_endian_put(packet + 2, 2, tk_crc16(0, packet, size) ^ (run.kind & 4));
    packet[0] |= run.kind & 0xf0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fuzzed_board fuzzed;
    static tk_lepton lepton;
    static tk_scenery scenery;
    fuzzed_board_open(&fuzzed, data, size);
    fuzzed.board.spi = video;
    run.left = 0;
    scenery = (tk_scenery){&fuzzed.board};
    uint8_t choice = fuzzed_byte(&fuzzed);
    lepton =
        (tk_lepton){&fuzzed.board, choice & 1 ? 160 : 80, choice & 1 ? 120 : 60, .has_previous = choice & 4};
    bool started = !(choice & 2) || tk_lepton_start(&lepton, &fuzzed.board, 0) == TK_LEPTON_OK;
    assert(fuzzed.now_us < TK_SECONDS(10));
    for (uint32_t turn = 1; started && turn <= 4 && fuzzed.size; turn++) {
        uint64_t start_us = fuzzed.now_us;
        tk_lepton_result result = tk_lepton_capture(&lepton);
        assert(fuzzed.now_us - start_us < TK_SECONDS(7) && *tk_lepton_result_text(result));
        if (result != TK_LEPTON_OK)
            continue;
        assert(lepton.hottest > lepton.coldest);
        tk_sketch sketch;
        tk_comparison comparison;
        tk_sketch_make(&sketch, lepton.pixels, lepton.width);
        tk_scenery_compare(&scenery, &sketch, turn * TK_SCENERY_AGE_S, &comparison);
        tk_scenery_remember(&scenery, &sketch, turn * TK_SCENERY_AGE_S);
    }
    return 0;
}
