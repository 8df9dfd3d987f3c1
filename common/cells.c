#include "common/cells.h"

#include "common/text.h"

const tk_cell tk_cells[TK_CHEMISTRY_COUNT] = {
    [TK_CHEMISTRY_LI_ION] = {3600, 3350, 3000, 200, 3450, 3250, true, false, 6},
    [TK_CHEMISTRY_LIFEPO4] = {3200, 3300, 3000, 200, 3150, 2950, true, true, 6},
    [TK_CHEMISTRY_LI_SOCL2] = {3600, 17000, 14000, 15, 3350, 3000, false, true, 2},
};

enum { POINTS = 7 };
static const int16_t shares[POINTS] = {0, 10, 50, 150, 500, 950, 1000};
static const int16_t curves[TK_CHEMISTRY_COUNT][POINTS] = {
    [TK_CHEMISTRY_LI_ION] = {3000, 3200, 3350, 3500, 3700, 4105, 4150},
    [TK_CHEMISTRY_LIFEPO4] = {2700, 2900, 3080, 3210, 3280, 3340, 3450},
    [TK_CHEMISTRY_LI_SOCL2] = {2700, 3150, 3520, 3610, 3640, 3660, 3670},
};

bool tk_chemistry_parse(const char *name, tk_chemistry *chemistry)
{
    for (int i = 0; i < TK_CHEMISTRY_COUNT; i++) {
        if (tk_text_same(name, tk_chemistry_name(i))) {
            *chemistry = i;
            return true;
        }
    }
    return false;
}

uint16_t tk_cell_millivolts(tk_chemistry chemistry, int permille)
{
    const int16_t *curve = curves[chemistry];
    if (permille <= 0)
        return (uint16_t)curve[0];
    for (int i = 1; i < POINTS; i++)
        if (permille <= shares[i])
            return (uint16_t)(curve[i - 1] + (curve[i] - curve[i - 1]) * (permille - shares[i - 1]) /
                                                 (shares[i] - shares[i - 1]));
    return (uint16_t)curve[POINTS - 1];
}

uint64_t tk_pack_millicoulombs(tk_chemistry chemistry, uint32_t usable_mah)
{
    return (uint64_t)usable_mah * 3600 * tk_cells[chemistry].nominal_mv * TK_REGULATOR_PERCENT /
           (TK_RAIL_MV * 100ull);
}
