#include "graph/elementwise.h"

#include <math.h>
#include <string.h>

int tk_elementwise_arity(tk_op_kind kind)
{
    const tk_operator *row = tk_operator_of(kind);
    return row->form == TK_FORM_MAP ? (int)strlen(row->operands) : 0;
}

static float formula(tk_op_kind kind, float a, float b, float alpha, int32_t approximate)
{
#define MAP(formula) formula
#define MOVES(function) NAN
#define RESHAPES NAN
#define SHAPE(function) NAN
#define ROW(name, number, operands, types, form, ...) \
    case number: return form;
    switch (kind) {
        TK_OPERATORS(ROW) /* NOLINT(bugprone-branch-clone) */
    }
    return NAN;
}

float tk_elementwise_apply(const tk_op *op, float a, float b)
{
    float value = formula(op->kind, a, b, op->options.alpha, op->options.approximate), low, high;
    tk_fused_range(op->options.activation, &low, &high);
    return TK_LIMIT(value, low, high);
}

void tk_fused_range(int32_t activation, float *low, float *high)
{
    static const float ranges[][2] = {[TK_FUSED_NONE] = {-INFINITY, INFINITY},
                                      [TK_FUSED_RELU] = {0, INFINITY},
                                      [TK_FUSED_RELU_N1_TO_1] = {-1, 1},
                                      [TK_FUSED_RELU6] = {0, 6}};
    *low = ranges[activation][0];
    *high = ranges[activation][1];
}
