/* Writes records, as the published description has them or with the habits of QBDITrace. */
#pragma once

#include "tests/emulator/container.h"
#include "tests/emulator/truth.h"

enum kind {
    KIND_INST,
    KIND_ANCHOR,
    KIND_THREAD,
    KIND_EVENT,
    KIND_SVC,
    KIND_OBJC,
    KIND_CODE,
    KIND_API,
    KIND_RESULT,
    KIND_IMAGE,
};

enum event { SEQUENCE_ENTRY = 1, SEQUENCE_EXIT, OUTSIDE_CALL, OUTSIDE_RETURN };

enum { MAX_DEFERRED = 64 };

struct records {
    const struct machine *machine;
    struct container out;
    uint64_t last_pc, since_anchor;
    uint32_t *known_code; /* by offset in the program */
    bool is_in_exclusive;
    unsigned deferred_count;
    uint64_t deferred_code[MAX_DEFERRED];
};

/* A call whose result is still to be written. */
struct call {
    enum kind kind; /* KIND_INST if it has no record to answer */
    uint64_t id, site, target, resume;
};

/* Writes all that comes before the first anchor. */
void records_open(struct records *records, const struct machine *machine);

void write_anchor(struct records *records, const struct cpu *cpu, uint64_t pc);
void write_event(struct records *records, enum event event, uint64_t address, uint64_t site);

/* With its code if that is new, and an anchor if it is too far for a delta. */
void write_instruction(struct records *records, const struct step *step, const struct cpu *after);

struct call write_system_call(struct records *records, const struct cpu *cpu);
struct call write_api_call(struct records *records, const struct api *api, const struct cpu *cpu,
                           uint64_t site);
struct call write_objc_call(struct records *records, const struct cpu *cpu, uint64_t site);
void write_result(struct records *records, const struct call *call, const struct cpu *cpu);
