#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_model(data, size, &(tk_error){""});
    return 0;
}
