#include "decoder/trace/addresses.h"

#include <inttypes.h>
#include <stdio.h>

/* A shown address in another module has a top byte that no code has, the module, and an offset. */
enum { OFFSET_BITS = 40, TAG_SHIFT = 56, MODULE_TAG = 0xfe };

#define OFFSET_MASK (((uint64_t)1 << OFFSET_BITS) - 1)

uint64_t trace_shown_in(const struct trace *trace, uint32_t id, uint64_t pc)
{
    if (trace->runtime_addresses || id == NO_MODULE)
        return pc;
    const struct module *module = modules_item(trace->modules, id);
    uint64_t address = pc - module->slide;
    if (id == MAIN_MODULE)
        return address;
    return module->has_file && address <= OFFSET_MASK
               ? (uint64_t)MODULE_TAG << TAG_SHIFT | (uint64_t)id << OFFSET_BITS | address
               : pc;
}

uint64_t trace_shown_at(const struct trace *trace, uint64_t pc, uint64_t number)
{
    return trace_shown_in(trace, modules_find(trace->modules, pc, number), pc);
}

uint64_t trace_site_shown(const struct trace *trace, uint32_t id)
{
    const struct site *site = trace_site(trace, id);
    return id ? trace_shown_in(trace, site->module, site->pc) : 0;
}

uint32_t trace_function_module(const struct trace *trace, uint32_t id)
{
    const struct function *function = &trace->functions.items[id];
    return id == NO_FUNCTION ? NO_MODULE
                             : modules_find(trace->modules, function->pc, function->first);
}

uint64_t trace_function_shown(const struct trace *trace, uint32_t function)
{
    return trace_shown_in(trace, trace_function_module(trace, function),
                          trace->functions.items[function].pc);
}

bool trace_holds_target(const struct trace *trace, const struct call *call)
{
    const struct insn *site = trace_insn(trace, call->site);
    return modules_find(trace->modules, call->target, call->first) != NO_MODULE &&
           (modules_are_listed(trace->modules) || call->target <= trace->facts.highest_pc ||
            ((site->traits & INSN_DIRECT) && site->target == call->target));
}

uint64_t trace_target_shown(const struct trace *trace, const struct call *call)
{
    return trace_holds_target(trace, call) ? trace_shown_at(trace, call->target, call->first)
                                           : call->target;
}

static uint32_t shown_module(uint64_t shown)
{
    return (uint16_t)(shown >> OFFSET_BITS);
}

bool shown_has_module(const struct trace *trace, uint64_t shown)
{
    return shown >> TAG_SHIFT == MODULE_TAG && !trace->runtime_addresses &&
           shown_module(shown) != MAIN_MODULE &&
           shown_module(shown) < modules_count(trace->modules);
}

size_t shown_format(const struct trace *trace, uint64_t shown, char text[SHOWN_TEXT_MAX])
{
    if (!shown_has_module(trace, shown))
        return snprintf(text, SHOWN_TEXT_MAX, "0x%" PRIx64, shown);
    return snprintf(text, SHOWN_TEXT_MAX, "%s+0x%" PRIx64,
                    modules_item(trace->modules, shown_module(shown))->name, shown & OFFSET_MASK);
}

static size_t meaning_in_module(const struct trace *trace, const char *name, size_t length,
                                uint64_t address, uint64_t *pc)
{
    for (uint32_t id = 0; id < modules_count(trace->modules); id++) {
        const struct module *module = modules_item(trace->modules, id);
        *pc = address + module->slide;
        if (strlen(module->name) == length && !memcmp(module->name, name, length))
            return *pc >= module->base && *pc < module->end;
    }
    return 0;
}

size_t trace_meanings(const struct trace *trace, const char *module, size_t module_length,
                      uint64_t address, uint64_t pcs[MAX_MEANINGS])
{
    if (module_length)
        return meaning_in_module(trace, module, module_length, address, pcs);
    const struct module *main = modules_item(trace->modules, MAIN_MODULE);
    size_t count = 0;
    if (trace->runtime_addresses)
        pcs[count++] = address;
    if (address + main->slide >= main->base && address + main->slide < main->end)
        pcs[count++] = address + main->slide;
    if (!trace->runtime_addresses)
        pcs[count++] = address;
    /* Where the header's slide was corrected, an address that counts from it still works. */
    const struct header *header = &trace->header;
    if (header->module_slide != main->slide && header_slide_is_sound(header))
        pcs[count++] = address + header->module_slide;
    return count;
}

const struct symbol *trace_symbol_around(const struct trace *trace, uint64_t pc, uint64_t number,
                                         uint64_t *start)
{
    uint32_t id = modules_find(trace->modules, pc, number);
    const struct module *module = id == NO_MODULE ? NULL : modules_item(trace->modules, id);
    const struct symbol *symbol =
        module && module->symbols ? symbols_around(module->symbols, pc - module->slide) : NULL;
    *start = symbol ? symbol->address + module->slide : 0;
    return symbol;
}

const struct symbol *trace_symbol_at(const struct trace *trace, uint64_t pc, uint64_t number)
{
    uint64_t start;
    const struct symbol *symbol = trace_symbol_around(trace, pc, number, &start);
    return start == pc ? symbol : NULL;
}

/* Ghidra, and lists of Mach-O files, give a stub the plain name of its import. */
static bool only_forwards(const struct trace *trace, const struct call *call, uint64_t start)
{
    enum { LONGEST_STUB = 20 /* bytes before its jump */ };
    const struct site *site = trace_site(trace, call->site);
    bool forwards = site->flow == FLOW_JUMP &&
                    !(trace_insn(trace, call->site)->traits & INSN_DIRECT) &&
                    site->pc - start <= LONGEST_STUB;
    for (unsigned i = 0; i < trace->abi->argument_count; i++)
        forwards &= !(call->caller_written >> trace->abi->arguments[i] & 1);
    return forwards;
}

const char *trace_callee_name(const struct trace *trace, const struct call *call)
{
    uint64_t start = 0;
    const struct symbol *symbol =
        call->site
            ? trace_symbol_around(trace, trace_site(trace, call->site)->pc, call->first, &start)
            : NULL;
    if (!symbol || !(symbol->import || (!symbol->is_unnamed && only_forwards(trace, call, start))))
        symbol = (call->flags & CALL_HAS_TARGET) && trace_holds_target(trace, call)
                     ? trace_symbol_at(trace, call->target, call->first)
                     : NULL;
    if (!symbol || symbol->is_unnamed)
        return NULL;
    const char *name = symbol->import ? symbol->import : symbol->name;
    /* A list of a Mach-O file has an underscore before each name. */
    return trace->header.os == OS_IOS && !symbol->import && name[0] == '_' && name[1] != '_'
               ? name + 1
               : name;
}
