/*
 * Code addresses as the views show them, and the symbols at them. Any thread may call these.
 *
 * A shown address is one number, so that it can be sorted and used as a key. For the main module it
 * is the static address, and for code in no file the runtime address. For any other module it
 * holds both the module and the static address, and shown_format() spells it `libc.so.6+0x9d2a0`.
 * With `-o addresses=runtime` it is always the runtime address.
 *
 * One runtime address may belong to several modules in turn, so most of these take the number of an
 * instruction at which the address was in use.
 */
#pragma once

#include "decoder/trace/trace.h"

enum { SHOWN_TEXT_MAX = MODULE_LABEL_MAX + 24, MAX_MEANINGS = 3 };

uint64_t trace_shown_in(const struct trace *trace, uint32_t module, uint64_t pc);
uint64_t trace_shown_at(const struct trace *trace, uint64_t pc, uint64_t number);
uint64_t trace_site_shown(const struct trace *trace, uint32_t site);
uint64_t trace_function_shown(const struct trace *trace, uint32_t function);

/* An outside call's target: shown like code if it lies in a module, and otherwise as it ran. */
uint64_t trace_target_shown(const struct trace *trace, const struct call *call);

/* Whether a shown address is spelled with the name of a module. */
bool shown_has_module(const struct trace *trace, uint64_t shown);

/* Writes a shown address with a NUL after it, and gives its length. */
size_t shown_format(const struct trace *trace, uint64_t shown, char text[SHOWN_TEXT_MAX]);

/*
 * The runtime addresses that an address from the user may mean, the likeliest first. `module` is
 * the `module_length` bytes before its `+`, if it has one. Gives their number.
 */
size_t trace_meanings(const struct trace *trace, const char *module, size_t module_length,
                      uint64_t address, uint64_t pcs[MAX_MEANINGS]);

/* The module that a function lies in, or NO_MODULE. */
uint32_t trace_function_module(const struct trace *trace, uint32_t function);

/* The symbol that covers a runtime address, or NULL. `*start` gets where it starts at run time. */
const struct symbol *trace_symbol_around(const struct trace *trace, uint64_t pc, uint64_t number,
                                         uint64_t *start);

/* The symbol that starts at a runtime address, or NULL. */
const struct symbol *trace_symbol_at(const struct trace *trace, uint64_t pc, uint64_t number);

/*
 * The library function that an outside call reaches, going by symbols alone: the import of the stub
 * that it leaves from, or else the name at its target. NULL if they do not tell.
 */
const char *trace_callee_name(const struct trace *trace, const struct call *call);
