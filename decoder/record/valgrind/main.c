/*
 * The recorder: a Valgrind tool that encodes every instruction for `qbdtfs --record`, which starts
 * it. Valgrind's core is linked in, so the executable is under the GPL.
 */
#include "decoder/record/valgrind/channel.h"
#include "decoder/record/valgrind/instrument.h"
#include "decoder/record/valgrind/scope.h"
#include "decoder/record/valgrind/signals.h"
#include "decoder/record/valgrind/steps.h"
#include "decoder/record/valgrind/system_calls.h"

enum {
    AUXILIARY_END = 0,
    AUXILIARY_ENTRY = 9,
    USUAL_TRANSLATION_SIZE = 640,
    LAST_EMULATED_SIGNAL = 60
};

static Long socket_fd = -1, memory_id = -1, spare_fd = -1;
static Bool is_emulated;

/*
 * The linker sends Valgrind's reading of debugging information here. The tool needs none, and
 * Valgrind gives up on a program whose information is newer than it understands.
 */
ULong skip_debug_info(void) __asm__("__wrap_vgPlain_di_notify_mmap");
ULong skip_debug_info(void)
{
    return 0;
}

/*
 * The linker sends Valgrind's sigaction() here. It stops threads with the highest signal that this
 * accepts, and qemu-user accepts the highest few but never delivers them.
 */
Int set_action(Int number, const void *action, void *old) __asm__("__wrap_vgPlain_sigaction");
Int really_set_action(Int number, const void *action,
                      void *old) __asm__("__real_vgPlain_sigaction");
Int set_action(Int number, const void *action, void *old)
{
    return is_emulated && number > LAST_EMULATED_SIGNAL ? -1
                                                        : really_set_action(number, action, old);
}

static Bool take_option(const HChar *word)
{
    return VG_BOOL_CLO(word, "--emulated", is_emulated) ||
           VG_INT_CLO(word, "--socket-fd", socket_fd) ||
           VG_INT_CLO(word, "--memory-id", memory_id) || VG_INT_CLO(word, "--close-fd", spare_fd);
}

static void print_usage(void)
{
    VG_(printf)("    This tool is for qbdtfs --record to start.\n");
}

/* The auxiliary vector follows the environment on the program's first stack. */
static UWord *auxiliary_vector(void)
{
    HChar **variable = VG_(client_envp);
    while (*variable)
        variable++;
    return (UWord *)(variable + 1);
}

static UWord *auxiliary_entry(UWord type)
{
    UWord *entry = auxiliary_vector();
    while (*entry != type && *entry != AUXILIARY_END)
        entry += 2;
    return entry;
}

/* Valgrind puts a library of its own first in LD_PRELOAD, which would run as the program's code. */
static void undo_preload(void)
{
    static const HChar prefix[] = "LD_PRELOAD=";
    HChar **variable = VG_(client_envp);
    while (*variable && VG_(strncmp)(*variable, prefix, sizeof prefix - 1) != 0)
        variable++;
    if (!*variable)
        return;
    HChar *value = *variable + sizeof prefix - 1, *rest = VG_(strchr)(value, ':');
    if (rest) {
        VG_(memmove)(value, rest + 1, VG_(strlen)(rest));
        return;
    }
    const UWord *end = auxiliary_entry(AUXILIARY_END) + 2;
    VG_(memmove)(variable, variable + 1, (Addr)end - (Addr)(variable + 1));
}

static void before_running(ThreadId tid, ULong superblocks)
{
    (void)superblocks;
    struct thread *thread = thread_select(tid);
    if (channel.is_closed)
        return;
    if (!thread->id) {
        thread->id = (uint64_t)VG_(gettid)();
        thread->is_recorded = !scope_is_partial();
        step_want_anchor();
    }
    signal_before_running(tid);
    if (thread->is_recorded) {
        guest_state guest;
        thread_read_guest(tid, &guest);
        thread_catch_up(thread, &guest);
    }
}

/* After abort(), the other threads' waits are left out, so that the trace ends with its cause. */
static void before_thread_ends(ThreadId tid)
{
    struct thread *thread = thread_select(tid);
    if (signal_is_abort())
        system_call_drop();
    system_call_abandon();
    signal_list_fault();
    thread_forget(thread);
}

static void in_child_of_fork(ThreadId tid)
{
    (void)tid;
    channel_close();
}

static void start(void)
{
    VG_(close)((Int)spare_fd);
    channel_open((Int)socket_fd, (Int)memory_id);
    undo_preload();
    sites_open();
    threads_open();
    scope_open();
    modules_open(auxiliary_entry(AUXILIARY_ENTRY)[1]);
}

static void finish(Int status)
{
    (void)status;
    if (!channel.is_closed)
        channel.shared->reached_end = true;
}

static void set_up(void)
{
    VG_(details_name)("qbdt");
    VG_(details_description)("the recorder of qbdtfs");
    VG_(details_copyright_author)("Under the GNU GPL, as Valgrind is.");
    VG_(details_bug_reports_to)("the qbdtfs project");
    VG_(details_avg_translation_sizeB)(USUAL_TRANSLATION_SIZE);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(take_option, print_usage, print_usage);
    VG_(track_start_client_code)(before_running);
    VG_(track_pre_thread_ll_exit)(before_thread_ends);
    VG_(atfork)(NULL, NULL, in_child_of_fork);
    instrument_configure();
    system_calls_open();
    signals_open();
}

VG_DETERMINE_INTERFACE_VERSION(set_up)
