#include "train/checkpoint.h"

#include "base/file.h"
#include "formats/safetensors/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "tusker-checkpoint"

enum { VERSION = 1, SPEC_FIELDS = 12, EPOCH_FIELDS = 7 };

_Static_assert(sizeof(tk_layer_spec) == SPEC_FIELDS * sizeof(int32_t), "a new field needs a new version");
_Static_assert(sizeof(tk_epoch) == EPOCH_FIELDS * sizeof(double), "a new field needs a new version");

typedef struct {
    tk_stored_tensor *tensors;
    int count;
} tensor_list;

/* The tensors whose sizes follow from the network. */
static tensor_list list_state(tk_pool *pool, const tk_checkpoint *checkpoint)
{
    const tk_network *network = &checkpoint->network;
    const tk_optimiser *optimiser = &checkpoint->optimiser;
    tensor_list list = {0};
    for (const tk_slot *slot = network->slots; slot < network->slots + network->slot_count; slot++) {
        const tk_layer_spec *spec = &network->layers[slot->layer].spec;
        *TK_APPEND(pool, list.tensors, list.count) = (tk_stored_tensor){
            tk_pool_printf(pool, "layer%d.%s", slot->layer, tk_role_name(slot->role)),
            "F32",
            slot->role == TK_ROLE_KERNEL ? 4 : 1,
            {slot->rows, slot->columns / (spec->height * spec->width), spec->height, spec->width},
            checkpoint->weights + slot->start};
    }
    const tk_stored_tensor whole[] = {
        {"kept", "F32", 1, {network->weight_count}, checkpoint->kept},
        {"optimiser.first", "F32", 1, {network->weight_count}, optimiser->first},
        {"optimiser.second", "F32", 1, {network->weight_count}, optimiser->second},
        {"optimiser.steps", "I32", 1, {network->layer_count}, optimiser->steps},
        {"inherited", "I32", 1, {1}, &checkpoint->inherited}};
    for (size_t i = 0; i < sizeof whole / sizeof *whole; i++)
        *TK_APPEND(pool, list.tensors, list.count) = whole[i];
    return list;
}

/* JSON holds only UTF-8, and a path or a class name can be any bytes; so each byte is stored as a character.
 */
static json_t *store_text(tk_pool *pool, const char *text)
{
    char *wide = tk_pool_alloc(pool, strlen(text) + 1, 2), *to = wide;
    for (const unsigned char *from = (const unsigned char *)text; *from; from++) {
        if (*from >= 0x80)
            *to++ = (char)(0xc0 | *from >> 6);
        *to++ = (char)(*from & (*from >= 0x80 ? 0xbf : 0xff));
    }
    return json_string(wide);
}

static const char *fetch_text(tk_pool *pool, const tk_safetensors *file, const char *key)
{
    char *text = tk_pool_printf(pool, "%s", tk_safetensors_text(file, key)), *to = text;
    for (const unsigned char *from = (unsigned char *)text; *from; from++) {
        int high = *from >= 0x80 && from[1] ? (*from++ & 1) << 6 : 0;
        *to++ = (char)(high | *from);
    }
    *to = 0;
    return text;
}

bool tk_checkpoint_write(const char *path, const tk_checkpoint *checkpoint, tk_error *error)
{
    tk_pool pool = {0};
    const tk_network *network = &checkpoint->network;
    tensor_list state = list_state(&pool, checkpoint);
    tk_layer_spec *specs = TK_NEW(&pool, tk_layer_spec, network->layer_count);
    for (int i = 0; i < network->layer_count; i++)
        specs[i] = network->layers[i].spec;
    tk_stored_tensor *tensors = TK_NEW(&pool, tk_stored_tensor, state.count + 2);
    tensors[0] =
        (tk_stored_tensor){"history", "F64", 2, {checkpoint->epochs, EPOCH_FIELDS}, checkpoint->history};
    tensors[1] = (tk_stored_tensor){"layers", "I32", 2, {network->layer_count, SPEC_FIELDS}, specs};
    memcpy(tensors + 2, state.tensors, state.count * sizeof *tensors);
    json_t *metadata = json_pack("{ss so so so so}", "format", FORMAT, "version", json_sprintf("%d", VERSION),
                                 "recipe", store_text(&pool, checkpoint->recipe), "notes",
                                 store_text(&pool, tk_notes_format(&pool, &checkpoint->notes)), "data",
                                 json_sprintf("%016" PRIx64, checkpoint->data));
    bool written = tk_safetensors_write(path, metadata, tensors, state.count + 2, error);
    tk_pool_free(&pool);
    return written;
}

static bool read_network(tk_pool *pool, const tk_safetensors *file, tk_network *network, tk_error *error)
{
    size_t size = 0;
    const char *specs = tk_safetensors_find(file, "layers", &size);
    for (size_t at = 0; at + sizeof(tk_layer_spec) <= size; at += sizeof(tk_layer_spec)) {
        tk_layer_spec spec;
        memcpy(&spec, specs + at, sizeof spec);
        if (tk_network_add(pool, network, spec, error) < 0)
            return false;
    }
    return (tk_network_features(network) > 0 && network->weight_count * sizeof(float) <= file->size) ||
           tk_fail(error, "it lacks its network");
}

static bool read_state(tk_pool *pool, const tk_safetensors *file, tk_checkpoint *checkpoint, tk_error *error)
{
    size_t size = 0, weights = checkpoint->network.weight_count;
    checkpoint->weights = TK_NEW(pool, float, weights);
    checkpoint->kept = TK_NEW(pool, float, weights);
    checkpoint->optimiser = tk_optimiser_make(pool, &checkpoint->network, &(tk_train_options){0});
    tensor_list list = list_state(pool, checkpoint);
    for (const tk_stored_tensor *tensor = list.tensors; tensor < list.tensors + list.count; tensor++) {
        const void *data = tk_safetensors_find(file, tensor->name, &size);
        if (!data || size != tk_stored_tensor_bytes(tensor))
            return tk_fail(error, "its tensor %s is missing or has the wrong size", tensor->name);
        memcpy((void *)tensor->data, data, size);
    }
    const void *history = tk_safetensors_find(file, "history", &size);
    if (!history || size < sizeof(tk_epoch))
        return tk_fail(error, "it lacks its history");
    checkpoint->history = tk_pool_copy(pool, history, size);
    checkpoint->epochs = (int)(size / sizeof(tk_epoch));
    return true;
}

static bool read_contents(tk_pool *pool, const tk_safetensors *file, tk_checkpoint *checkpoint,
                          tk_error *error)
{
    if (strcmp(tk_safetensors_text(file, "format"), FORMAT) != 0)
        return tk_fail(error, "it is not a Tusker checkpoint");
    if (strtol(tk_safetensors_text(file, "version"), NULL, 10) > VERSION)
        return tk_fail(error, "a newer Tusker wrote it");
    const char *notes = fetch_text(pool, file, "notes");
    checkpoint->recipe = fetch_text(pool, file, "recipe");
    checkpoint->data = strtoull(tk_safetensors_text(file, "data"), NULL, 16);
    return tk_notes_parse(pool, notes, strlen(notes), &checkpoint->notes, error) &&
           read_network(pool, file, &checkpoint->network, error) && read_state(pool, file, checkpoint, error);
}

bool tk_checkpoint_read(tk_pool *pool, const char *path, tk_checkpoint *checkpoint, tk_error *error)
{
    tk_pool own = {0};
    tk_safetensors file = {0};
    size_t size;
    *checkpoint = (tk_checkpoint){0};
    const void *bytes = tk_file_read(&own, path, 5 * sizeof(float) * TK_MAX_WEIGHTS, &size, error);
    bool read = bytes && tk_safetensors_parse(bytes, size, &file, error) &&
                read_contents(pool, &file, checkpoint, error);
    if (bytes && !read)
        tk_error_prefix(error, "cannot use the checkpoint %s", path);
    json_decref(file.header);
    tk_pool_free(&own);
    return read;
}
