/* libtusker: open a model, run it, close it. */
#ifndef TUSKER_TUSKER_H
#define TUSKER_TUSKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TK_API __attribute__((visibility("default")))
#define TK_MAX_RANK 6

/* What failed, where, and what to try. */
typedef struct {
    char message[1024];
} tk_error;

typedef enum {
    TK_INT8,
    TK_UINT8,
    TK_FLOAT32,
    TK_FLOAT16,
    TK_INT16,
    TK_INT32,
    TK_INT64,
    TK_BOOL, /* a byte that is 0 or 1 */
    TK_OTHER_TYPE
} tk_type;

/* One input or output tensor. An integer q stands for (q - zero_point) * scale. */
typedef struct {
    tk_type type; /* any but TK_FLOAT16 and TK_OTHER_TYPE */
    int rank;
    int32_t dims[TK_MAX_RANK];
    float scale;
    int32_t zero_point;
    size_t offset, bytes; /* its place among the inputs or outputs, which lie back to back */
} tk_port;

typedef struct {
    int input_count, output_count;
    const tk_port *inputs, *outputs;
    size_t input_bytes, output_bytes, workspace_bytes;
    int label_count;
    const char *const *labels;
    int alert_class;       /* -1 if the model raises no alerts */
    float alert_threshold; /* the least score of that class that raises one */
    const char *kernels;   /* the instructions in use, such as "avx2" */
    size_t state_bytes;    /* what the model keeps from one run to the next; 0 for most */
    /* Of a detector from `tusker train`, else 0. Its first output is the frame's scores, and its second the
     * heat map. */
    int grid_rows, grid_columns;
} tk_description;

/* Rows of interleaved channels, top row first, with no gaps. */
typedef struct {
    const void *pixels; /* uint8_t up to 8 bits, else uint16_t */
    int width, height;
    int channels; /* 1 grey, 3 RGB */
    int bits;     /* 16 suits any raw thermal frame */
} tk_image;

typedef struct tk_model tk_model;

/* Opens a .tflite file. On failure returns NULL and fills *error, unless that is NULL. */
TK_API tk_model *tk_model_open(const char *path, tk_error *error);

/* The same from the file's bytes, which are not needed afterwards. */
TK_API tk_model *tk_model_open_memory(const void *data, size_t size, tk_error *error);

/* Valid until the model is closed. */
TK_API const tk_description *tk_model_describe(const tk_model *model);

/* Resizes and scales an image of any size into the model's input, as in training. Never allocates. */
TK_API bool tk_model_prepare(const tk_model *model, const tk_image *image, void *input, tk_error *error);

/* Never fails and never allocates. The description gives the three sizes; any alignment will do, and the
 * workspace keeps nothing between runs. Threads may share a model if each brings its own workspace. A model
 * with state carries its own from run to run, so it takes one thread at a time. */
TK_API void tk_model_run(const tk_model *model, const void *input, void *output, void *workspace);

/* The same with a state of the caller's, one for each stream: state_bytes at any alignment, which
 * tk_model_reset() has filled and which have not moved since. NULL is the model's own. */
TK_API void tk_model_run_with_state(const tk_model *model, const void *input, void *output, void *workspace,
                                    void *state);

/* Makes a state, or for NULL the model's own, as it is when the model has just been opened. */
TK_API void tk_model_reset(const tk_model *model, void *state);

TK_API void tk_model_close(tk_model *model);

#ifdef __cplusplus
}
#endif
#endif
