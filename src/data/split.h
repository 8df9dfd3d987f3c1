/* Choosing the validation samples. */
#pragma once

#include "data/dataset.h"

/* Marks whole groups until about `share` of each class is held out. groups[i] is below the number of samples,
 * or negative to ignore sample i. Every class keeps some training samples. */
void tk_split_choose(const tk_dataset *dataset, const int *groups, float share, uint64_t seed,
                     bool *held_out);
