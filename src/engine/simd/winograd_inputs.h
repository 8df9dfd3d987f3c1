/* Patches of input pixels become terms. See winograd.h. */
#pragma once

INLINE void transform_inputs(const terms *d, terms *t)
{
    const terms even = d[4] - 4 * d[2], odd = d[3] - 4 * d[1], even_gap = d[4] - d[2], odd_gap = d[3] - d[1];
    const terms first = 4 * (d[0] - d[2]) + even_gap, last = d[5] - d[3] - 4 * odd_gap;
    t[0] = first;
    t[1] = even + odd;
    t[2] = even - odd;
    t[3] = even_gap + 2 * odd_gap;
    t[4] = even_gap - 2 * odd_gap;
    t[5] = last;
}

/* Clears the values from `first` to `end` of a strip's rows, and up to a vector more. */
INLINE void clear_strip(int8_t *strip, ptrdiff_t row_bytes, ptrdiff_t first, ptrdiff_t end)
{
    for (ptrdiff_t i = first; i < end; i += TERMS)
        UNROLLED_FOR (int y = 0; y < SIDE; y++)
            store_bytes(strip + y * row_bytes + i * TERM_BYTES, (bytes){0});
}

/* Transforms each column of pixels under some neighbouring patches once. A strip is [point down][x][channel],
 * without the zero point. Only the point 1 holds that, since a constant has no term at the others. */
INLINE void transform_strip(const packed_winograd *conv, const scalar *image, patch_corner at,
                            int32_t patches, int8_t *strip)
{
    const tk_window *w = &conv->layer.window;
    const ptrdiff_t top = at.y - w->pad_top, left = at.x - w->pad_left, depth = w->in_c,
                    columns = (patches - 1) * conv->patch_w + SIDE, row_bytes = conv->strip_row_bytes;
    const ptrdiff_t first = TK_CLAMP(-left, 0, columns), end = TK_CLAMP(w->in_w - left, first, columns);
    const terms zero_point = IS_FLOAT ? (terms){0} : SIDE * load_terms(conv->padding_row);
    const scalar *rows[SIDE];
    UNROLLED_FOR (int y = 0; y < SIDE; y++)
        rows[y] = (size_t)(top + y) < (size_t)w->in_h && first < end
                      ? image + ((top + y) * w->in_w + left + first) * depth
                      : conv->padding_row;
    clear_strip(strip, row_bytes, 0, first * depth);
    for (ptrdiff_t i = 0; i < (end - first) * depth; i += TERMS) {
        terms column[SIDE];
        UNROLLED_FOR (int y = 0; y < SIDE; y++)
            column[y] = load_terms(rows[y] + i);
        transform_inputs(column, column);
        column[1] += zero_point;
        UNROLLED_FOR (int y = 0; y < SIDE; y++)
            store_bytes(strip + y * row_bytes + (first * depth + i) * TERM_BYTES, (bytes)column[y]);
    }
    /* The last pixel is read in pairs of words, whose spare terms must be small enough to cross. */
    clear_strip(strip, row_bytes, end * depth, columns * depth + 2 * WORD_TERMS);
}

/* Fills [vector][patch of the chunk][point], from `out` on, for some patches of one row. */
static void transform_patches(const packed_winograd *conv, const scalar *image, patch_corner at,
                              int32_t patches, int8_t *strip, terms *out)
{
    const ptrdiff_t pixel_bytes = conv->layer.window.in_c * TERM_BYTES, row_bytes = conv->strip_row_bytes,
                    patch_bytes = conv->patch_w * pixel_bytes, step = conv->chunk * POINTS;
    transform_strip(conv, image, at, patches, strip);
    for (ptrdiff_t c = 0; c < pixel_bytes; c += VECTOR_BYTES, out += step)
        for (ptrdiff_t p = 0; p < patches; p++) {
            const int8_t *from = strip + p * patch_bytes + c;
            for (terms *to = out + p * POINTS, *end = to + POINTS; to < end; to += SIDE, from += row_bytes) {
                terms row[SIDE];
                UNROLLED_FOR (int x = 0; x < SIDE; x++) {
                    row[x] = (terms)load_bytes(from + x * pixel_bytes);
                    KEEP_IN_REGISTER(row[x]);
                }
                transform_inputs(row, to);
            }
        }
}
