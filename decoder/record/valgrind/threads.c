#include "decoder/record/valgrind/threads.h"

#include "decoder/record/valgrind/channel.h"

struct thread *current_thread;

static struct thread *threads; /* by Valgrind's numbers, which it reuses */

void threads_open(void)
{
    threads = VG_(calloc)("qbdt.threads", VG_N_THREADS, sizeof *threads);
}

struct thread *thread_select(ThreadId tid)
{
    struct thread *thread = &threads[tid];
    if (thread != current_thread)
        channel.fast_end = NULL;
    return current_thread = thread;
}

void thread_forget(struct thread *thread)
{
    if (thread->call.ranges)
        VG_(deleteXA)(thread->call.ranges);
    *thread = (struct thread){ 0 };
    channel.fast_end = NULL;
}

void thread_read_guest(ThreadId tid, guest_state *guest)
{
    VG_(get_shadow_regs_area)(tid, (UChar *)guest, 0, 0, sizeof *guest);
}

static bool update(uint64_t *known, uint64_t value)
{
    bool differs = *known != value;
    *known = value;
    return differs;
}

void thread_catch_up(struct thread *thread, const guest_state *guest)
{
    bool changed = update(&thread->registers[SLOT_FLAGS], cpu_flags(guest));
    for (unsigned slot = 0; slot < PLAIN_SLOTS; slot++)
        changed |= update(&thread->registers[slot], cpu_register(guest, slot));
    for (unsigned i = 0; i < 2 * VECTORS; i++) {
        const uint64_t *vector = cpu_vector(guest, i / 2);
        changed |= update(&thread->vectors[i], vector[i % 2]);
        if (VECTOR_SIZE > 16)
            thread->needs_upper_halves |= update(&thread->upper_halves[i], vector[2 + i % 2]);
    }
    thread->needs_anchor |= changed || thread->needs_upper_halves;
    if (thread->needs_anchor)
        channel.fast_end = NULL;
}
