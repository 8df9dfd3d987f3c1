/* CIFAR-10's binary files: records of a label byte and three planes of 32x32 bytes. */
#pragma once

#include "data/dataset.h"

/* Maps the file and appends its records. */
bool tk_cifar_add(tk_dataset *dataset, const char *path, tk_error *error);
/* Gives back the memory of the pages read so far. They stay readable. */
void tk_cifar_release(const tk_dataset *dataset);

tk_frame tk_cifar_frame(tk_pool *pool, const uint8_t *record);
