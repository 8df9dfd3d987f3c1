#include "train/checkpoint.h"

#include "base/file.h"
#include "base/numbers.h"
#include "formats/safetensors/safetensors.h"
#include "formats/tflite/tflite.h"
#include "graph/fold.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "tusker-checkpoint"

enum { VERSION = 2, EPOCH_FIELDS = 7 };

_Static_assert(sizeof(tk_epoch) == EPOCH_FIELDS * sizeof(double), "a new field needs a new version");

static const char *const role_names[] = {"kernel", "bias", "scale", "mean", "variance", "mean", "scale"};

typedef struct {
    tk_stored_tensor *tensors;
    int count;
} tensor_list;

/* Appends the tensors whose sizes follow from the network. */
static tensor_list list_state(tk_pool *pool, const tk_checkpoint *checkpoint, tensor_list list)
{
    const tk_trainable *trainable = checkpoint->trainable;
    const tk_optimiser *optimiser = &checkpoint->optimiser;
    for (const tk_slot *slot = trainable->slots; slot < trainable->slots + trainable->slot_count; slot++) {
        const tk_layer *layer = &trainable->layers[slot->layer];
        *TK_APPEND(pool, list.tensors, list.count) =
            (tk_stored_tensor){tk_pool_printf(pool, "layer%d.%s", slot->layer, role_names[slot->role]),
                               "F32",
                               slot->role == TK_ROLE_KERNEL ? 4 : 1,
                               {slot->rows, slot->columns / TK_MAX(tk_layer_taps(layer), 1),
                                layer->rows.kernel, layer->columns.kernel},
                               checkpoint->weights + slot->start};
    }
    const tk_stored_tensor whole[] = {
        {"kept", "F32", 1, {trainable->weight_count}, checkpoint->kept},
        {"optimiser.first", "F32", 1, {trainable->weight_count}, optimiser->first},
        {"optimiser.second", "F32", 1, {trainable->weight_count}, optimiser->second},
        {"optimiser.steps", "I32", 1, {trainable->layer_count}, optimiser->steps},
        {"inherited", "I32", 1, {1}, &checkpoint->inherited}};
    for (int i = 0; i < TK_COUNT(whole); i++)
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
    size_t size;
    const void *model = tk_tflite_serialize(&pool, &checkpoint->trainable->graph, &size);
    size_t words = TK_CEIL_DIV(size, sizeof(int32_t));
    const void *padded = memcpy(TK_NEW(&pool, int32_t, words), model, size);
    tensor_list list = {0};
    *TK_APPEND(&pool, list.tensors, list.count) =
        (tk_stored_tensor){"history", "F64", 2, {checkpoint->epochs, EPOCH_FIELDS}, checkpoint->history};
    *TK_APPEND(&pool, list.tensors, list.count) = (tk_stored_tensor){"graph", "I32", 1, {words}, padded};
    list = list_state(&pool, checkpoint, list);
    json_t *metadata = json_pack("{ss so so so so}", "format", FORMAT, "version", json_sprintf("%d", VERSION),
                                 "recipe", store_text(&pool, checkpoint->recipe), "notes",
                                 store_text(&pool, tk_notes_format(&pool, &checkpoint->notes)), "data",
                                 json_sprintf("%016" PRIx64, checkpoint->data));
    bool written = tk_safetensors_write(path, metadata, list.tensors, list.count, error);
    tk_pool_free(&pool);
    return written;
}

static bool read_graph(const tk_safetensors *file, tk_checkpoint *checkpoint, tk_error *error)
{
    tk_trainable *trainable = checkpoint->trainable;
    size_t size = 0;
    const void *bytes = tk_safetensors_find(file, checkpoint->version == 1 ? "layers" : "graph", &size);
    if (!bytes)
        return tk_fail(error, "it lacks its network");
    bool read = checkpoint->version == 1 ? tk_checkpoint_v1_graph(bytes, size, &trainable->graph, error)
                                         : tk_tflite_parse(bytes, size, &trainable->graph, error);
    return read && tk_graph_fold(&trainable->graph, error) && tk_trainable_index(trainable, error) &&
           (trainable->weight_count * sizeof(float) <= file->size || tk_fail(error, "it lacks its weights"));
}

static bool read_state(tk_pool *pool, const tk_safetensors *file, tk_checkpoint *checkpoint, tk_error *error)
{
    size_t size = 0, weights = checkpoint->trainable->weight_count;
    checkpoint->weights = TK_NEW(pool, float, weights);
    checkpoint->kept = TK_NEW(pool, float, weights);
    checkpoint->optimiser = tk_optimiser_make(pool, checkpoint->trainable, &(tk_train_options){0});
    tensor_list list = list_state(pool, checkpoint, (tensor_list){0});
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
    long version = strtol(tk_safetensors_text(file, "version"), NULL, 10);
    if (version > VERSION)
        return tk_fail(error, "a newer Tusker wrote it");
    checkpoint->version = (int)version;
    if (!read_graph(file, checkpoint, error))
        return false;
    const char *notes = fetch_text(pool, file, "notes");
    checkpoint->recipe = fetch_text(pool, file, "recipe");
    checkpoint->data = strtoull(tk_safetensors_text(file, "data"), NULL, 16);
    return tk_notes_parse(pool, notes, strlen(notes), &checkpoint->notes, error) &&
           read_state(pool, file, checkpoint, error);
}

bool tk_checkpoint_read(tk_pool *pool, const char *path, tk_checkpoint *checkpoint, tk_error *error)
{
    tk_pool own = {0};
    tk_safetensors file = {0};
    size_t size;
    *checkpoint = (tk_checkpoint){.trainable = tk_trainable_new(pool)};
    const void *bytes = tk_file_read(&own, path, 6 * sizeof(float) * TK_MAX_WEIGHTS, &size, error);
    bool read = bytes && tk_safetensors_parse(bytes, size, &file, error) &&
                read_contents(pool, &file, checkpoint, error);
    if (bytes && !read)
        tk_error_prefix(error, "cannot use the checkpoint %s", path);
    json_decref(file.header);
    tk_pool_free(&own);
    return read;
}
