/* Adds the calls of the recorder's helpers to each superblock that Valgrind translates. */
#pragma once

#include "decoder/record/valgrind/valgrind.h"

/* Sets how Valgrind translates, so that every instruction keeps all of its effects. */
void instrument_configure(void);

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word);
