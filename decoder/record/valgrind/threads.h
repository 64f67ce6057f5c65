/* What the trace has said of each thread, and what is still to be said. */
#pragma once

#include "decoder/record/valgrind/sites.h"

/* A system call is listed when it returns, so that its effects follow it directly. */
struct system_call {
    struct site *site; /* NULL unless one is waiting to be listed */
    uint64_t number, arguments[6];
    XArray *ranges; /* that the kernel read or wrote */
    bool is_wanted; /* its ranges are being gathered */
};

struct signal_state {
    int number; /* of the last that arrived */
    uint64_t address;
    struct site *faulted; /* an instruction that is waiting to be listed */
    bool is_starting;     /* the handler's first instruction is next */
    int starting_number;
    int returned_number; /* of the handler that the system call under way ends, or 0 */
    uint64_t starting_address, frame, frame_size;
    uint64_t stored_handlers; /* a stack of bits: whether the trace has each running handler */
};

/* For --function and --module. */
struct scope_state {
    bool is_in_function, has_left_function;
    uint64_t entry_sp, entry_link;
    bool was_returning; /* the last superblock ended with a return */
    Addr stub;          /* the import stub that control is passing through, or 0 */
    unsigned stub_age;  /* in superblocks */
    bool is_in_outside_call;
    uint64_t outside_arguments[2];
    uint64_t handler_sp; /* at the start of the latest handler that is recorded, or 0 */
};

struct thread {
    /* The registers as the trace has them, which is as the last listed instruction left them. */
    uint64_t registers[SLOT_COUNT];
    const struct site *last_site;
    uint64_t vectors[64], upper_halves[2 * VECTORS];

    uint64_t id;      /* the kernel's; 0 until the thread runs */
    bool is_recorded; /* at present */
    bool needs_anchor, needs_upper_halves;
    struct system_call call;
    struct signal_state signal;
    struct scope_state scope;
};

/* The thread that runs, or that the core is working on. */
extern struct thread *current_thread;

void threads_open(void);

/* Makes a thread the current one. */
struct thread *thread_select(ThreadId tid);

/* Makes its place ready for another. */
void thread_forget(struct thread *thread);

void thread_read_guest(ThreadId tid, guest_state *guest);

/* Takes in registers that changed with no instruction listed. An anchor will state them. */
void thread_catch_up(struct thread *thread, const guest_state *guest);
