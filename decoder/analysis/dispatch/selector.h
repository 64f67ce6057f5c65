/* Questions about the value that a decision chooses by. */
#pragma once

#include "decoder/analysis/dispatch/decisions.h"
#include "decoder/analysis/dispatch/origins.h"

/* What the branch at a site tests, before the constant that a switch subtracts from it. */
uint32_t selector_of(const struct origins *origins, const struct comparison *tested,
                     uint32_t branch);

/* Whether two values are one, or were worked out alike from one. */
bool selector_is_same(const struct origins *origins, uint32_t a, uint32_t b);

/* The same, or they are two forms of one loaded opcode, as compilers test an encrypted one. */
bool selector_is_related(const struct origins *origins, uint32_t a, uint32_t b);

/* Whether a jump's target was worked out from the selector. */
bool selector_feeds(const struct origins *origins, uint32_t selector, uint32_t target);

/* The load that gave a jump its target, or NO_VALUE. */
uint32_t selector_table_entry(const struct origins *origins, uint32_t target);

/* The site at which the value became what it is. It also marks the value as `was_selector`. */
uint32_t selector_setter(struct origins *origins, uint32_t id);

/* The recent loads that the value was worked out from, the latest first. Gives their number. */
uint16_t selector_loads(const struct origins *origins, uint32_t id,
                        struct selector_load loads[MAX_SELECTOR_LOADS]);
