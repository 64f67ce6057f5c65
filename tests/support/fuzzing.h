/* What the fuzz targets of whole traces share. A broken promise aborts. */
#pragma once

#include "tests/support/probe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Opens and indexes a trace. NULL if it is refused, which it may be for its header or a limit. */
struct tree *fuzz_open(const void *bytes, size_t size, struct tree_options options);

/* All that is listed must be as long as its size, and every .txt inert text. */
void fuzz_walk(struct tree *tree);

/* The same for a path, unless it names nothing or is past a limit. */
void fuzz_ask(struct tree *tree, const char *path);
