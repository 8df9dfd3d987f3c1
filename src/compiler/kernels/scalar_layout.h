/* What the scalar kernels and their generator agree on. */
#pragma once

enum {
    TK_MOST_WORDS = 6,      /* of two windows each, across a patch */
    TK_LONGEST_RUN = 12,    /* of weights, in C */
    TK_MOST_LINES = 12,     /* input rows under an output row, those of a pool counted apart */
    TK_MOST_SUMS = 18,      /* that C keeps in registers */
    TK_MOST_BLOCK = 8,      /* outputs of a depthwise row, or words of dense weights, at a time */
    TK_MOST_SPAN = 40,      /* input columns under such a block of outputs */
    TK_CHUNK = 8,           /* channels whose sums wait in the scratch to be rescaled */
    TK_LIST_WORDS = 128,    /* of a dense layer's inputs */
    TK_WINOGRAD_UNROLL = 4, /* input channels */
    TK_POINTS = 6,          /* across a tile of Winograd's convolution */
};

/* How sums become bytes. The first two need factors below one half, and sums of at most 29 bits. */
enum {
    TK_SCALAR_RELU,   /* the lowest output is the zero point */
    TK_SCALAR_SIGNED, /* the zero point is within the outputs */
    TK_SCALAR_ANY,
};
