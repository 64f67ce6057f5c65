/* Makes sites from the trace's code records, or from the user's image. */
#pragma once

#include "decoder/trace/index/indexer.h"

/* Takes a CODE record or a CODE_TEXT annotation. */
void sites_take_code(struct indexer *indexer, const uint8_t *record);

/* Adds a site for an address that runs ahead of its code. NO_SITE to wait for the next block. */
uint32_t sites_add_unknown(struct indexer *indexer, uint64_t pc);

/* Notes where the innermost call returns to, so that the site is found at once the next time. */
void sites_link_return(struct indexer *indexer, uint32_t site);
