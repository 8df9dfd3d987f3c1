#pragma once

#include "base/pool.h"

/* Unpacks a ZIP file's plain files into a folder. */
bool tk_zip_unpack(const char *path, const char *folder, tk_error *error);
