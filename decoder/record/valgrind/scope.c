#include "decoder/record/valgrind/scope.h"

#include "decoder/record/valgrind/channel.h"
#include "decoder/record/valgrind/steps.h"

enum trait { IS_SELECTED = 1, IS_ENTRY = 2, IS_STUB = 4, IS_FUNCTION = 8, ENDS_IN_RETURN = 16 };

enum {
    EVENT_LEAVE = 3,
    EVENT_RETURN = 4,
    ARITY_UNKNOWN = 255,
    STRING_IS_CUT = 1,
    MAX_STRING = 1024,
    /* From a stub, the first call of an import passes two more on its way to the loader. */
    MAX_STUB_AGE = 2,
};

/* What the command line asked for. */
static bool selects_modules, selects_function;

/* Some thread has run outside --function since the last instruction that was listed. */
static bool has_unseen_work;

void scope_open(void)
{
    selects_modules = channel.shared->selects_modules;
    selects_function = channel.shared->selects_function;
}

bool scope_is_partial(void)
{
    return selects_modules || selects_function;
}

uint64_t scope_traits(struct module *module, Addr pc, IRJumpKind ending)
{
    bool is_selected = module->facts.is_selected;
    const struct function_name *name =
        selects_modules && is_selected ? module_name_at(module, pc) : NULL;
    uint64_t traits = !name || !name->text[0] ? 0 : name->is_stub ? IS_STUB : IS_FUNCTION;
    return traits | (is_selected ? IS_SELECTED : 0) |
           (module_has_entry(module, pc) ? IS_ENTRY : 0) | (ending == Ijk_Ret ? ENDS_IN_RETURN : 0);
}

static void set_recorded(bool is_recorded)
{
    current_thread->is_recorded = is_recorded;
    step_want_anchor();
}

static void store_gap(unsigned flags)
{
    struct raw_block *block = channel.shared->instructions ? step_block() : NULL;
    if (block)
        encode_gap(block, flags, 0, 0);
    step_want_anchor();
}

/* A higher stack pointer on the same stack also tells of a longjmp() or an exception. */
static bool has_left_function(const struct scope_state *scope, Addr pc, Addr sp)
{
    if (sp == scope->entry_sp)
        return pc == scope->entry_link;
    return sp > scope->entry_sp &&
           VG_(am_find_nsegment)(sp) == VG_(am_find_nsegment)(scope->entry_sp);
}

/* Says that control has gone to code that is not recorded. NULL if there was nothing to say. */
static struct raw_block *store_departure(Addr pc)
{
    const struct site *last = current_thread->last_site;
    struct raw_block *block = last && current_thread->is_recorded ? step_block() : NULL;
    if (block)
        encode_event(block, EVENT_LEAVE, pc, last->pc);
    set_recorded(false);
    return block;
}

static void follow_function(struct scope_state *scope, const guest_state *guest, Addr pc,
                            bool is_entry)
{
    Addr sp = cpu_register(guest, SLOT_SP);
    if (scope->is_in_function && has_left_function(scope, pc, sp)) {
        if (scope->was_returning)
            store_departure(pc);
        set_recorded(false);
        *scope = (struct scope_state){ .has_left_function = true };
    }
    if (!scope->is_in_function && is_entry) {
        scope->is_in_function = true;
        scope->entry_sp = sp;
        scope->entry_link = cpu_link(guest);
    }
    if (!scope->is_in_function) {
        has_unseen_work = true;
    } else if (has_unseen_work || scope->has_left_function) {
        store_gap(GAP_CHANGES_MEMORY | (scope->has_left_function ? GAP_ENDS_CALLS : 0));
        has_unseen_work = scope->has_left_function = false;
    }
}

/* Whether it could be UTF-8, and has no control character that text would not. */
static bool is_text(const uint8_t *bytes, SizeT size)
{
    for (SizeT i = 0; i < size; i++) {
        uint8_t byte = bytes[i], before = i ? bytes[i - 1] : 0;
        bool is_control = byte < ' ' && !VG_(isspace)((HChar)byte) && byte != '\033';
        bool continues = (byte & 0xc0) == 0x80;
        if (is_control || byte > 0xf4 || (continues ? before < 0x80 : before >= 0xc0))
            return false;
    }
    return size > 0;
}

/* The stub's name is preferred, as the target may be the loader or one variant of the function. */
static const struct function_name *name_call(const struct scope_state *scope, Addr target)
{
    Addr named = scope->stub ? scope->stub : target;
    struct module *module = module_at(named);
    return module ? module_name_at(module, named) : NULL;
}

static void store_call(struct raw_block *block, const guest_state *guest, Addr target,
                       const char *name)
{
    struct stored_call call = { .target = target,
                                .argument_count = ARITY_UNKNOWN,
                                .known_arguments = (1 << ARGUMENT_COUNT) - 1,
                                .name = name,
                                .name_size = VG_(strlen)(name) };
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++)
        call.arguments[i] = cpu_register(guest, cpu_argument_slot(i));
    encode_call(block, &call);
    for (unsigned i = 0; i < ARGUMENT_COUNT; i++) {
        Addr address = call.arguments[i];
        SizeT size = program_string_length(address, MAX_STRING);
        bool is_whole = size < MAX_STRING && program_can_read(address + size, 1);
        if (is_text(program_bytes(address), size))
            encode_more_string(block, (uint8_t)i, is_whole ? 0 : STRING_IS_CUT,
                               program_bytes(address), size);
    }
}

static void leave_module(struct scope_state *scope, const guest_state *guest, Addr pc)
{
    /* A handler's return to the C library is no outside call, and SIGNAL will tell of it. */
    if (scope->was_returning && cpu_register(guest, SLOT_SP) - scope->handler_sp <= sizeof(Addr)) {
        scope->handler_sp = 0;
        set_recorded(false);
        return;
    }
    const struct function_name *name = scope->was_returning ? NULL : name_call(scope, pc);
    struct raw_block *block = store_departure(pc);
    if (!block)
        return;
    if (name && name->text[0])
        store_call(block, guest, pc, name->text);
    scope->is_in_outside_call = !scope->was_returning;
    for (unsigned i = 0; i < 2; i++)
        scope->outside_arguments[i] = cpu_register(guest, cpu_argument_slot(i));
}

static void enter_module(struct scope_state *scope, const guest_state *guest, Addr pc)
{
    struct raw_block *block =
        scope->was_returning && current_thread->last_site ? step_block() : NULL;
    if (block)
        encode_event(block, EVENT_RETURN, pc, 0);
    scope->is_in_outside_call = false;
    set_recorded(true);
    thread_catch_up(current_thread, guest);
}

void scope_enter_superblock(void *guest_argument, Addr pc, uint64_t traits)
{
    const guest_state *guest = cpu_guest(guest_argument);
    struct scope_state *scope = &current_thread->scope;
    if (channel.is_closed)
        return;
    if (selects_function)
        follow_function(scope, guest, pc, traits & IS_ENTRY);
    if (selects_function && !scope->is_in_function)
        return;
    if ((traits & IS_SELECTED) && !current_thread->is_recorded)
        enter_module(scope, guest, pc);
    else if (!(traits & IS_SELECTED) && current_thread->is_recorded)
        leave_module(scope, guest, pc);
    if (traits & IS_STUB) {
        scope->stub = pc;
        scope->stub_age = 0;
    } else if (!(traits & IS_SELECTED) || (traits & IS_FUNCTION) ||
               ++scope->stub_age > MAX_STUB_AGE) {
        scope->stub = 0;
    }
    scope->was_returning = traits & ENDS_IN_RETURN;
}

bool scope_enter_handler(Addr pc, Addr sp)
{
    struct scope_state *scope = &current_thread->scope;
    if (channel.is_closed || (selects_function && !scope->is_in_function))
        return false;
    scope->was_returning = false;
    if (!selects_modules)
        return true;
    const struct module *module =
        VG_(am_is_valid_for_client)(pc, 1, VKI_PROT_EXEC) ? module_at(pc) : NULL;
    scope->handler_sp = module && module->facts.is_selected ? sp : 0;
    if (scope->handler_sp)
        return true;
    if (current_thread->is_recorded)
        store_gap(GAP_CHANGES_MEMORY);
    set_recorded(false);
    return false;
}

bool scope_is_outside_call(const uint64_t *arguments)
{
    const struct scope_state *scope = &current_thread->scope;
    /* The first is often a descriptor, which a wrapper may widen either way. */
    return scope->is_in_outside_call &&
           (uint32_t)arguments[0] == (uint32_t)scope->outside_arguments[0] &&
           arguments[1] == scope->outside_arguments[1];
}
