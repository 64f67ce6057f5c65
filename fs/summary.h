/* What the command tells the user about a trace and its indexing. */
#pragma once

#include "views/tree.h"

void summary_say_early_damage(const struct tree *tree);

/* What --check prints. */
void summary_write_check(struct text *out, const struct report *report);

/* The first few lines of damage, if there is any. */
void summary_write_damage(struct text *out, const struct report *report);

/* The counts, the damage and what to try first. */
void summary_write_welcome(struct text *out, const struct report *report, const char *mountpoint);

/* A path as a shell would take it. */
void summary_write_path(struct text *out, const char *path);

/* Each writes over the terminal's current line. */
void summary_draw_bar(int fd, unsigned percent);
void summary_erase_bar(int fd);
