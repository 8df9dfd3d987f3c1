#include "common/lorawan.h"

#include "common/text.h"

const tk_region_rules tk_regions[TK_REGION_COUNT] = {
    [TK_REGION_IN865] = {"IN865", 12, 12, false},    [TK_REGION_EU868] = {"EU868", 12, 12, true},
    [TK_REGION_US915] = {"US915", 10, 10, false},    [TK_REGION_AU915] = {"AU915", 10, 12, false},
    [TK_REGION_AS923_1] = {"AS923-1", 10, 12, true}, [TK_REGION_AS923_2] = {"AS923-2", 10, 12, true},
    [TK_REGION_AS923_3] = {"AS923-3", 10, 12, true},
};

bool tk_region_parse(const char *name, tk_region *region)
{
    for (int i = 0; i < TK_REGION_COUNT; i++) {
        if (tk_text_same(name, tk_regions[i].name)) {
            *region = i;
            return true;
        }
    }
    return false;
}

int tk_most_payload(tk_region region, int spreading)
{
    static const uint8_t plain[] = {242, 242, 115, 51, 51, 51}, within_dwell[] = {242, 125, 53, 11, 0, 0};
    bool has_dwell_limit = tk_regions[region].slowest_spreading < 12;
    int at = spreading - TK_FASTEST_SPREADING;
    return has_dwell_limit ? within_dwell[at] : plain[at];
}

uint32_t tk_airtime_us(int spreading, int bytes)
{
    enum { FRAME_OVERHEAD = 13, CHIP_US = 8 };
    int bits = 8 * (bytes + FRAME_OVERHEAD) - 4 * spreading + 44;
    int bits_per_block = 4 * (spreading >= 11 ? spreading - 2 : spreading);
    int symbols = 8 + 5 * ((bits + bits_per_block - 1) / bits_per_block);
    int quarter_symbols = 49 + 4 * symbols; /* the preamble has 12.25 */
    return (uint32_t)quarter_symbols * (CHIP_US / 4) << spreading;
}
