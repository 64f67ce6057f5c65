/* Data-flow rules for the logic, shifts and bit fields that AArch64 and ARM spell alike. */
#pragma once

#include "decoder/arch/dataflow_builder.h"

/* A bitwise operation on 1 or 2 sources, the last of which may be shifted by a constant. */
void dataflow_logic(struct dataflow_builder *builder, unsigned sources);

/* `shift` is an `enum shift`. A shift by a register is left undescribed. */
void dataflow_constant_shift(struct dataflow_builder *builder, unsigned shift);

/* ubfx and its kind, or bfi and its kind if the field `moves_up` to its position. */
void dataflow_field(struct dataflow_builder *builder, unsigned moves_up);

void dataflow_clear_field(struct dataflow_builder *builder, unsigned unused);

/* `width` bits from `low` on are replaced. A byte that they only share keeps its other bits. */
void dataflow_write_field(struct dataflow_builder *builder, struct portion to, unsigned low,
                          unsigned width);
