/* The entries of a CTF trace's root, each in a file of its own. */
#pragma once

#include "views/ctf/trace.h"

extern const struct view ctf_readme_file, ctf_info_file, ctf_metadata_file;
extern const struct view ctf_time_folder, ctf_streams_folder, ctf_classes_folder;

/* The format's report(). */
void ctf_write_report(const void *trace, struct report *report);
