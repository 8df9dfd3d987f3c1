#include "data/augment.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    size_t offset;
    float most;
} settings[] = {
    {"balance", offsetof(tk_augment, balance), 1},     {"variety", offsetof(tk_augment, variety), 1},
    {"shift", offsetof(tk_augment, shift), 0.5f},      {"flip", offsetof(tk_augment, flip), 1},
    {"zoom", offsetof(tk_augment, zoom), 2},           {"rotate", offsetof(tk_augment, rotate), 180},
    {"intensity", offsetof(tk_augment, intensity), 1}, {"colour", offsetof(tk_augment, colour), 1},
    {"sensor", offsetof(tk_augment, sensor), 1},       {"cutout", offsetof(tk_augment, cutout), 1},
    {"mixup", offsetof(tk_augment, mixup), 1},         {"scenes", offsetof(tk_augment, scenes), 1},
};

static const struct {
    const char *name;
    tk_augment augment;
} presets[] = {
    {"none", {.balance = 1}},
    {"photo", {.balance = 1, .shift = 0.125f, .flip = 0.5f, .cutout = 0.25f}},
    {"thermal", {.balance = 1, .shift = 0.05f, .flip = 0.5f, .zoom = 0.1f, .intensity = 0.3f}},
    {"field",
     {.balance = 0.75f,
      .variety = 0.6f,
      .shift = 0.08f,
      .flip = 0.5f,
      .zoom = 0.25f,
      .rotate = 6,
      .intensity = 0.35f,
      .sensor = 0.7f,
      .scenes = 0.85f}},
};

static bool parse_item(char *item, tk_augment *augment, tk_error *error)
{
    const char *value = strchr(item, '=');
    item[strcspn(item, "=")] = 0;
    for (int i = 0; !value && i < TK_COUNT(presets); i++) {
        if (strcasecmp(item, presets[i].name) == 0) {
            *augment = presets[i].augment;
            return true;
        }
    }
    for (int i = 0; i < TK_COUNT(settings); i++) {
        if (strcasecmp(strcasecmp(item, "color") ? item : "colour", settings[i].name) != 0)
            continue;
        char *end = NULL;
        float number = value ? strtof(value + 1, &end) : -1;
        if (!value || end == value + 1 || *end || !(number >= 0 && number <= settings[i].most))
            return tk_fail(error, "the augmentation \"%s\" needs a number from 0 to %g, as in %s=0.2", item,
                           settings[i].most, item);
        memcpy((char *)augment + settings[i].offset, &number, sizeof number);
        return true;
    }
    return tk_fail(error, "there is no augmentation \"%s\"; give " TK_AUGMENT_HELP, item);
}

bool tk_augment_parse(const char *text, tk_augment *augment, tk_error *error)
{
    tk_pool pool = {0};
    bool ok = true;
    char *rest = tk_pool_printf(&pool, "%s", text);
    for (char *item; ok && (item = strsep(&rest, ",; \t"));)
        ok = !*item || parse_item(item, augment, error);
    tk_pool_free(&pool);
    return ok;
}
