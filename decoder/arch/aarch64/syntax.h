/*
 * Writes an AArch64 instruction's text from its syntax, which is the text with placeholders for
 * the fields of the encoding.
 *
 * `%` and two letters is a register: how to spell it, then its field.
 *
 *     x, w  general        r  x if bits 31 and 30 are set, or else w       n  the bare number
 *     p     x or sp        f  x if bit 31 is set       g  x if bit 30 is set
 *
 *     d  bits 4-0     n  bits 9-5     a  bits 14-10     m  bits 20-16     l  bits 19-16
 *     D, M  the register after d or m
 *
 * BITS, below, is a list such as `22,20-12`, the most significant first.
 *
 *     (BITS:A|B|...)   the choice that the bits number; `!`, or none, is not an instruction
 *     <BITS*SCALE>     an immediate                <-BITS*SCALE>  a signed one
 *     <+BITS*SCALE>    a signed offset after a comma, left out when it is zero
 *     <=BITS>          a bare number               <.BITS>        a floating-point immediate
 */
#pragma once

#include "decoder/arch/insn.h"

/* False if a choice says that `word` is not an instruction. The syntax is ours, and is trusted. */
bool syntax_expand(const char *syntax, uint32_t word, char text[INSN_TEXT_MAX]);
