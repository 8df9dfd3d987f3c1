/* A FlexBuffer is read from its end, and its offsets point backwards. A map is the offset and width of its
 * keys, its length, its values and then a byte of type for each. */
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/tflite_schema.h"

#include "base/numbers.h"

#include <string.h>

enum { INTEGER = 1, UNSIGNED = 2, REAL = 3, MAP = 9, BOOLEAN = 26 };

#define KEY(name, type, member)                     \
    {                                               \
        name, type, offsetof(tk_op_options, member) \
    }
/* In the order of their names, as a map must be. */
static const struct {
    const char *name;
    int type;
    size_t offset;
} keys[] = {
    KEY("detections_per_class", INTEGER, detections_per_class),
    KEY("h_scale", REAL, box_scales[2]),
    KEY("max_classes_per_detection", INTEGER, classes_per_detection),
    KEY("max_detections", INTEGER, most_detections),
    KEY("nms_iou_threshold", REAL, most_overlap),
    KEY("nms_score_threshold", REAL, least_score),
    KEY("num_classes", INTEGER, classes),
    KEY("use_regular_nms", BOOLEAN, by_class),
    KEY("w_scale", REAL, box_scales[3]),
    KEY("x_scale", REAL, box_scales[1]),
    KEY("y_scale", REAL, box_scales[0]),
};
enum { USUAL_DETECTIONS_PER_CLASS = 100 };

static double number_at(tk_flat *f, uint64_t at, uint64_t width, uint64_t type)
{
    const union {
        uint64_t bits;
        float single;
        double twice;
    } word = {tk_flat_read(f, at, width)};
    f->damaged |= type != INTEGER && type != UNSIGNED && type != REAL && type != BOOLEAN;
    if (type == REAL)
        return width == sizeof(float) ? word.single : word.twice;
    bool negative = type == INTEGER && width && width <= 8 && word.bits >> (8 * width - 1);
    return negative ? -1 : (double)word.bits; /* no option may be */
}

bool tk_detection_options_parse(const uint8_t *data, size_t size, tk_op_options *options)
{
    tk_flat f = {data, size};
    uint64_t root_width = tk_flat_read(&f, size - 1, 1), root_type = tk_flat_read(&f, size - 2, 1),
             root = size - 2 - root_width;
    uint64_t width = 1u << (root_type & 3), map = root - tk_flat_read(&f, root, root_width);
    uint64_t count = tk_flat_read(&f, map - width, width),
             name_width = tk_flat_read(&f, map - 2 * width, width);
    uint64_t names = map - 3 * width - tk_flat_read(&f, map - 3 * width, width);
    options->detections_per_class = USUAL_DETECTIONS_PER_CLASS;
    for (uint64_t i = 0; i < count && !f.damaged; i++) {
        uint64_t name = names + i * name_width - tk_flat_read(&f, names + i * name_width, name_width);
        uint64_t type = tk_flat_read(&f, map + count * width + i, 1) >> 2;
        for (int k = 0; k < TK_COUNT(keys) && name < size; k++) {
            if (strlen(keys[k].name) >= size - name || strcmp((const char *)data + name, keys[k].name) != 0)
                continue;
            double value = number_at(&f, map + i * width, width, type);
            if (keys[k].type == REAL)
                *(float *)((char *)options + keys[k].offset) = (float)value;
            else
                *(int32_t *)((char *)options + keys[k].offset) =
                    value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
        }
    }
    return !f.damaged && root_type >> 2 == MAP;
}

static uint8_t *put_word(uint8_t *at, ptrdiff_t value)
{
    return mempcpy(at, &(uint32_t){(uint32_t)value}, 4);
}

size_t tk_detection_options_format(const tk_op_options *options, uint8_t bytes[TK_DETECTION_OPTIONS_BYTES])
{
    enum { FOUR_BYTES = 2 };
    uint8_t *at = memset(bytes, 0, TK_DETECTION_OPTIONS_BYTES), *names[TK_COUNT(keys)];
    for (int k = 0; k < TK_COUNT(keys); k++)
        at = (uint8_t *)stpcpy((char *)(names[k] = at), keys[k].name) + 1;
    uint8_t *list = at = put_word(bytes + TK_ROUND_UP(at - bytes, 4), TK_COUNT(keys));
    for (int k = 0; k < TK_COUNT(keys); k++)
        at = put_word(at, at - names[k]);
    uint8_t *map = at = put_word(put_word(put_word(at, at - list), 4), TK_COUNT(keys));
    for (int k = 0; k < TK_COUNT(keys); k++)
        at = mempcpy(at, (const char *)options + keys[k].offset, 4);
    for (int k = 0; k < TK_COUNT(keys); k++)
        *at++ = (uint8_t)(keys[k].type << 2 | FOUR_BYTES);
    at[0] = (uint8_t)(at - map);
    at[1] = MAP << 2 | FOUR_BYTES;
    at[2] = 1;
    return (size_t)(at + 3 - bytes);
}
