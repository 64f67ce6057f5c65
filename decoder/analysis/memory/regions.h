/* The address ranges that the recorded accesses touch, and what each seems to be. */
#pragma once

#include "decoder/analysis/memory/events.h"
#include "decoder/analysis/scan.h"

/* Where there is evidence for several, the later wins. */
enum region_kind { REGION_UNKNOWN, REGION_MODULE, REGION_HEAP, REGION_STACK };

struct region {
    uint64_t address, last; /* its lowest and highest byte that is touched */
    uint64_t reads, writes, first_number;
    uint8_t kind;
    bool is_near_sp;
};

typedef ARRAY(struct region) regions;

/* Sets up a zeroed consumer that fills an empty array, by address. */
bool regions_scan(const struct memory *memory, regions *found, struct scan_consumer *consumer,
                  struct error *error);
