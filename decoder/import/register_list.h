/* The lists of `NAME=0xVALUE` that follow an instruction in the logs of unidbg and GumTrace. */
#pragma once

#include "decoder/import/parser.h"

/*
 * Adds the registers from `text` on, as facts of `kind` until an arrow and as FACT_AFTER from
 * there. Tokens that mean nothing are passed over. False if it met any that may be another
 * program's.
 */
bool register_list_parse(struct parser *parser, const struct log_line *line, const char *text,
                         enum fact_kind kind);
