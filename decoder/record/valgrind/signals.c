#include "decoder/record/valgrind/signals.h"

#include "decoder/record/valgrind/channel.h"
#include "decoder/record/valgrind/scope.h"
#include "decoder/record/valgrind/steps.h"
#include "decoder/record/valgrind/system_calls.h"

static int latest_signal;

/*
 * Valgrind tells a tool nothing of a fatal signal, or of any signal's address, but it offers each
 * to its debugger interface. The linker sends those calls here. True lets the signal through.
 */
Bool report_signal(vki_siginfo_t *info,
                   ThreadId tid) __asm__("__wrap_vgPlain_gdbserver_report_signal");
Bool report_signal(vki_siginfo_t *info, ThreadId tid)
{
    int number = latest_signal = info->si_signo;
    bool is_memory_fault = number == VKI_SIGSEGV || number == VKI_SIGBUS;
    bool is_fault =
        info->si_code > 0 && (is_memory_fault || number == VKI_SIGILL || number == VKI_SIGFPE);
    if (channel.is_closed || tid == VG_INVALID_THREADID)
        return True;
    struct signal_state *signal = &thread_select(tid)->signal;
    Addr pc = VG_(get_IP)(tid);
    signal->number = number;
    signal->address = !is_fault ? 0 : is_memory_fault ? (Addr)info->_sifields._sigfault._addr : pc;
    if (is_fault) {
        /* A jump to where there is no code faults too, but then the jump is the last to be listed.
         */
        signal->faulted = VG_(am_is_valid_for_client)(pc, 1, VKI_PROT_EXEC) ? site_find(pc) : NULL;
        channel.shared->fault_signal = (uint32_t)number;
        channel.shared->fault_address = signal->address;
    }
    return True;
}

bool signal_is_abort(void)
{
    return latest_signal == VKI_SIGABRT;
}

void signal_list_fault(void)
{
    struct site *site = current_thread->signal.faulted;
    current_thread->signal.faulted = NULL;
    if (site && step_prepare(site)) {
        step_encode(NULL, site, 0);
        encode_annotation(&channel.shared->block, ANNOTATION_SKIPPED, SKIPPED_FAULTED, 0, 0);
    }
}

void signal_note_frame(Addr address, SizeT size)
{
    struct signal_state *signal = &current_thread->signal;
    Addr end = address + size;
    if (signal->frame_size) {
        end = VG_MAX(end, signal->frame + signal->frame_size);
        address = smaller(address, signal->frame);
    }
    signal->frame = address;
    signal->frame_size = end - address;
}

void signal_before_running(ThreadId tid)
{
    struct signal_state *signal = &current_thread->signal;
    if (!signal->is_starting)
        return;
    signal->is_starting = false;
    struct raw_block *block =
        scope_enter_handler(VG_(get_IP)(tid), VG_(get_SP)(tid)) ? step_block() : NULL;
    signal->stored_handlers = signal->stored_handlers << 1 | (block != NULL);
    if (!block)
        return;
    if (signal->frame_size)
        encode_gap(block, GAP_CHANGES_MEMORY, signal->frame, signal->frame_size);
    encode_annotation(block, ANNOTATION_SIGNAL, SIGNAL_DELIVERED, (uint32_t)signal->starting_number,
                      signal->starting_address);
    step_want_anchor();
}

static void before_handler(ThreadId tid, Int number, Bool on_other_stack)
{
    (void)on_other_stack;
    struct signal_state *signal = &thread_select(tid)->signal;
    signal_before_running(tid);
    system_call_abandon();
    signal_list_fault();
    signal->is_starting = true;
    signal->starting_number = number;
    signal->starting_address = signal->number == number ? signal->address : 0;
    signal->frame_size = 0;
}

static void after_handler(ThreadId tid, Int number)
{
    thread_select(tid)->signal.returned_number = number;
}

void signal_after_system_call(void)
{
    struct signal_state *signal = &current_thread->signal;
    if (!signal->returned_number)
        return;
    struct raw_block *block = signal->stored_handlers & 1 ? step_block() : NULL;
    if (block)
        encode_annotation(block, ANNOTATION_SIGNAL, SIGNAL_RETURNED,
                          (uint32_t)signal->returned_number, 0);
    signal->stored_handlers >>= 1;
    signal->returned_number = 0;
    step_want_anchor();
}

void signals_open(void)
{
    VG_(track_pre_deliver_signal)(before_handler);
    VG_(track_post_deliver_signal)(after_handler);
}
