/* Small data sets made for a test. */
#pragma once

#include "data/corpus.h"
#include "tests/support/testing.h"

/* Writes a 32x24 PNG under the scratch folder, making its folder. Pictures of one `scene` differ only by the
 * slight noise that `take` chooses. */
const char *tk_fixture_picture(const char *name, int scene, int take);

const char *tk_fixture_text(const char *name, const char *text);

/* `count` CIFAR-10 records of random pixels; record i has the label i % 10. */
const char *tk_fixture_cifar(const char *name, int count);

tk_dataset tk_fixture_open(const char *path);

tk_corpus tk_fixture_corpus(const tk_dataset *dataset, tk_corpus_options options);
