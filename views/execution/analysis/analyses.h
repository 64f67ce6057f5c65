/*
 * The scans behind the graphs and analysis/. Each is made when a file first needs it, serves all
 * such files, and is constant from then on. Any thread may ask; NULL is a failure.
 */
#pragma once

#include "decoder/analysis/crypto/findings.h"
#include "decoder/analysis/flow/flow.h"
#include "decoder/analysis/flow/outline.h"
#include "views/execution/execution.h"

extern const struct result_type flow_result, outline_result, crypto_result;

const struct control_flow *analyses_flow(struct execution *execution, struct task *task);
const struct outline *analyses_outline(struct execution *execution, struct task *task);
const struct findings *analyses_crypto(struct execution *execution, struct task *task);

/* A line of folded.txt. */
void text_section(struct text *out, const struct execution *execution,
                  const struct section *section);

/* What a function or an external is called in lines. */
const char *routine_label(const struct execution *execution, const struct control_flow *flow,
                          uint32_t routine);

extern const struct view indirect_file, call_graph_file, stacks_file, cfg_file;
extern const struct view analysis_folder, loops_file, folded_file, crypto_file;
