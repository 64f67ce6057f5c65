/* export/: the trace in formats that other programs read. */
#pragma once

#include "views/execution/export/segments.h"
#include "views/execution/threads.h"

extern const struct view export_folder;
extern const struct view ctf_export_folder, tenet_folder, frinet_folder, ghidra_folder, drcov_file;

/* What the exports that are built on the Tenet files share with them. */
extern const struct thread_naming tenet_naming;
bool tenet_list(const struct node *folder, const struct listing *listing, struct task *task);
bool tenet_log(const struct node *node, struct log *log, struct task *task);

/* A module's path, with %NN for what would break a drcov row or a string of CTF metadata. */
void text_module_path(struct text *out, const char *path);

extern const struct result_type tenet_result, ctf_export_result;
