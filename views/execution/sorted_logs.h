/* Ties the logs of single functions and threads to their sorted text: see sorted_text.h. */
#pragma once

#include "views/execution/execution.h"

/* Fills in the `sorted` and `slice` of the log that `selection` stands for, if it is a slice. */
void sorted_logs_attach(struct execution *execution, struct selection selection, struct log *log);
