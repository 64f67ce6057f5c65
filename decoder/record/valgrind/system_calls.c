#include "decoder/record/valgrind/system_calls.h"

#include "decoder/record/valgrind/channel.h"
#include "decoder/record/valgrind/scope.h"
#include "decoder/record/valgrind/signals.h"
#include "decoder/record/valgrind/steps.h"
#include "decoder/record/valgrind/updates.h"

struct range {
    enum memory_type type;
    Addr address;
    SizeT length;
    void *copy; /* of the start of what is read, which may have changed by the time it is listed */
    SizeT copy_size;
    bool is_released; /* it is written only in that it no longer holds what it did */
};

/* The stream as it was before an execve() that is under way. */
static struct raw_block before_exec;
static bool is_exec_listed;

void system_call_reached(void *guest, struct site *site)
{
    site->slot_writes |= cpu_enter_kernel(cpu_guest(guest));
    current_thread->call.site = current_thread->is_recorded ? site : NULL;
}

static void keep_range(struct system_call *call, const struct range *range)
{
    if (!call->ranges)
        call->ranges = VG_(newXA)(VG_(malloc), "qbdt.ranges", VG_(free), sizeof *range);
    VG_(addToXA)(call->ranges, range);
}

static void add_range(struct system_call *call, enum memory_type type, Addr address, SizeT length)
{
    if (!call->is_wanted || !length || !program_can_read(address, length))
        return;
    struct range range = { .type = type, .address = address, .length = length };
    if (type == MEMORY_READ) {
        range.copy_size = smaller(length, ANNOTATION_MAX_MEMORY);
        range.copy = VG_(malloc)("qbdt.read", range.copy_size);
        VG_(memcpy)(range.copy, program_bytes(address), range.copy_size);
    }
    keep_range(call, &range);
}

static void add_string(struct system_call *call, Addr address)
{
    add_range(call, MEMORY_READ, address,
              program_string_length(address, ANNOTATION_MAX_MEMORY) + 1);
}

static void on_read(CorePart part, ThreadId tid, const HChar *what, Addr address, SizeT length)
{
    (void)what;
    if (part == Vg_CoreSysCall)
        add_range(&thread_select(tid)->call, MEMORY_READ, address, length);
}

static void on_string_read(CorePart part, ThreadId tid, const HChar *what, Addr address)
{
    (void)what;
    if (part == Vg_CoreSysCall)
        add_string(&thread_select(tid)->call, address);
}

/* Valgrind has every futex operation write its word, but waiting and waking do not. */
static bool is_false_write(const struct system_call *call)
{
    uint64_t operation = call->arguments[1] & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
    return call->number == __NR_futex &&
           (operation <= VKI_FUTEX_CMP_REQUEUE || operation == VKI_FUTEX_WAIT_BITSET ||
            operation == VKI_FUTEX_WAKE_BITSET);
}

static void on_write(CorePart part, ThreadId tid, Addr address, SizeT length)
{
    struct thread *thread = thread_select(tid);
    if (part == Vg_CoreSignal)
        signal_note_frame(address, length);
    else if (part == Vg_CoreSysCall && !is_false_write(&thread->call))
        add_range(&thread->call, MEMORY_WRITTEN, address, length);
}

static Word range_count(const struct system_call *call)
{
    return call->ranges ? VG_(sizeXA)(call->ranges) : 0;
}

/* Another version of Valgrind may have reported it already. */
static void add_update(struct system_call *call, Addr address, SizeT length)
{
    if (!address || !VG_(am_is_valid_for_client)(address, length, VKI_PROT_WRITE))
        return;
    for (Word i = 0; i < range_count(call); i++) {
        const struct range *range = VG_(indexXA)(call->ranges, i);
        if (range->type == MEMORY_WRITTEN && range->address <= address &&
            address + length <= range->address + range->length)
            return;
    }
    add_range(call, MEMORY_WRITTEN, address, length);
}

/* What the heap gives back is zero when it grows again, and calloc() counts on that. */
static void on_heap_shrunk(Addr address, SizeT length)
{
    if (current_thread && current_thread->call.is_wanted && length)
        keep_range(&current_thread->call,
                   &(struct range){ MEMORY_WRITTEN, address, length, .is_released = true });
}

static void encode_range(const struct range *range)
{
    struct raw_block *block;
    if (range->type == MEMORY_READ || range->is_released) {
        if ((block = step_block()))
            encode_memory(block, range->type, range->address, range->length, range->copy,
                          range->copy_size);
        return;
    }
    for (SizeT at = 0; at < range->length && (block = step_block()); at += ANNOTATION_MAX_MEMORY) {
        SizeT size = smaller(range->length - at, ANNOTATION_MAX_MEMORY);
        encode_memory(block, MEMORY_WRITTEN, range->address + at, size,
                      program_bytes(range->address + at), size);
    }
}

static void encode_ranges(const struct system_call *call)
{
    for (Word i = 0; i < range_count(call); i++)
        encode_range(VG_(indexXA)(call->ranges, i));
}

/* Starts a new block if that keeps the call and its annotations together. */
static void make_room(const struct system_call *call)
{
    enum { OVERHEAD = 64 };
    const struct raw_block *block = &channel.shared->block;
    SizeT size = (SizeT)(block->annotation_end - block->annotations) + VKI_PAGE_SIZE;
    for (Word i = 0; i < range_count(call); i++) {
        const struct range *range = VG_(indexXA)(call->ranges, i);
        size += OVERHEAD + (range->copy || range->is_released ? range->copy_size : range->length);
    }
    if (size > ANNOTATIONS_PER_BLOCK - ANNOTATION_ROOM ||
        block->record_end - block->records > RECORDS_PER_BLOCK - 2 * RECORD_ROOM)
        channel_send_block();
}

static bool prepare(const struct system_call *call)
{
    if (!call->site || channel.is_closed)
        return false;
    make_room(call);
    return step_prepare(call->site);
}

/* With no `guest`, the call has no result. */
static void encode(const struct system_call *call, const guest_state *guest)
{
    struct raw_block *block = &channel.shared->block;
    encode_system_call(block, call->site->pc, call->number, call->arguments);
    step_encode(guest, call->site, 0);
    if (!guest) {
        encode_annotation(block, ANNOTATION_REGISTERS, REGISTERS_AFTER_LAST, 0,
                          call->site->slot_writes);
        step_want_anchor();
    }
    encode_ranges(call);
}

static void drop_ranges(struct system_call *call)
{
    for (Word i = 0; i < range_count(call); i++)
        VG_(free)(((struct range *)VG_(indexXA)(call->ranges, i))->copy);
    if (call->ranges)
        VG_(dropTailXA)(call->ranges, range_count(call));
}

void system_call_drop(void)
{
    struct system_call *call = &current_thread->call;
    drop_ranges(call);
    call->site = NULL;
    call->is_wanted = false;
}

void system_call_abandon(void)
{
    if (current_thread->call.is_wanted && prepare(&current_thread->call))
        encode(&current_thread->call, NULL);
    system_call_drop();
}

static bool is_exec(uint64_t number)
{
    return number == __NR_execve || number == __NR_execveat;
}

/* If it succeeds the tool is gone, so it is listed now, and taken back if it fails. */
static void begin_exec(struct system_call *call)
{
    Addr path = call->arguments[call->number == __NR_execveat];
    SizeT length = program_string_length(path, PROTOCOL_TEXT_SIZE - 1);
    VG_(strcpy)(channel.shared->executed, "another program");
    if (length)
        VG_(strlcpy)(channel.shared->executed, program_bytes(path), length + 1);
    add_string(call, path);
    if ((is_exec_listed = prepare(call))) {
        before_exec = channel.shared->block;
        encode(call, NULL);
    }
    drop_ranges(call);
}

static void take_back_exec(void)
{
    channel.shared->executed[0] = 0;
    if (is_exec_listed) {
        channel.shared->block = before_exec;
        channel.shared->instructions--;
    }
}

static void before_call(ThreadId tid, UInt number, UWord *arguments, UInt count)
{
    (void)count;
    struct system_call *call = &thread_select(tid)->call;
    if (channel.is_closed)
        return;
    drop_ranges(call);
    call->number = number;
    VG_(memcpy)(call->arguments, arguments, sizeof call->arguments);
    call->is_wanted = call->site || scope_is_outside_call(call->arguments);
    if (is_exec(number))
        begin_exec(call);
}

static void after_call(ThreadId tid, UInt number, UWord *arguments, UInt count, SysRes result)
{
    (void)arguments, (void)count;
    struct system_call *call = &thread_select(tid)->call;
    if (is_exec(number) && !channel.is_closed)
        take_back_exec();
    if (call->is_wanted)
        updates_list(call, result, add_update);
    guest_state guest;
    thread_read_guest(tid, &guest);
    bool returns = number != __NR_exit && number != __NR_exit_group && number != __NR_rt_sigreturn;
    if (prepare(call))
        encode(call, returns ? &guest : NULL);
    else if (!call->site)
        encode_ranges(call);
    system_call_drop();
    signal_after_system_call();
}

void system_calls_open(void)
{
    VG_(needs_syscall_wrapper)(before_call, after_call);
    VG_(track_pre_mem_read)(on_read);
    VG_(track_pre_mem_read_asciiz)(on_string_read);
    VG_(track_post_mem_write)(on_write);
    VG_(track_die_mem_brk)(on_heap_shrunk);
}
