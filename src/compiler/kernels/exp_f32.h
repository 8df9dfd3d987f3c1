/* e^x without the C library, whose errno can cost a kilobyte of RAM. */
#pragma once

#include "compiler/kernels/elements.h"

/* As 2^k e^r with |r| <= ln(2) / 2, to about 2e-7. Beyond 87 either way it stays level. */
TK_KERNEL float tk_exp(float x)
{
    if (!(x > -87.0f && x < 87.0f)) {
        if (!(x < 0 || x > 0))
            return x; /* NaN */
        x = x < 0 ? -87.0f : 87.0f;
    }
    const int32_t k = (int32_t)(x * 1.44269504f + 128.5f) - 128;
    const uint32_t bits = (uint32_t)(k + 127) << 23;
    const float r = x - (float)k * 0.693359375f + (float)k * 2.12194440e-4f;
    const float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
    float power;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + r * (1 + r * (0.5f + r * (1.0f / 6 + r * tail))));
}

/* Near zero the quotient would lose its digits. */
TK_KERNEL float tk_tanh(float x)
{
    const float square = x * x;
    if (square < 0.01f)
        return x * (1 - square * (1.0f / 3 - square * (2.0f / 15)));
    return 1 - 2 / (tk_exp(2 * x) + 1);
}
