/* export/: the trace in formats that other programs read. */
#pragma once

#include "views/execution/execution.h"

extern const struct view export_folder;
extern const struct view ctf_export_folder, tenet_folder, drcov_file;

/* The module's path, with %NN for what would break a drcov row or a string of CTF metadata. */
void text_module_path(struct text *out, const struct header *header);

extern const struct result_type tenet_result, ctf_export_result;
