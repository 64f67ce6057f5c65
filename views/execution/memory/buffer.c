#include "views/execution/memory/buffer.h"

#include <inttypes.h>

static unsigned pointer_slot(const struct arch *arch, const char *name)
{
    enum part part;
    unsigned slot = arch_register_slot(arch, name, &part);
    return slot < MAX_REGISTERS && slot != arch->flags && part == PART_64 ? slot : NO_SLOT;
}

static bool parse_register(struct word word, struct buffer_name *name)
{
    if (word.length > REGISTER_NAME_MAX)
        return false;
    memcpy(name->register_name, word.text, word.length);
    name->base = BUFFER_REGISTER;
    for (unsigned i = 0; arch_at(i); i++)
        if (pointer_slot(arch_at(i), name->register_name) != NO_SLOT)
            return true;
    return false;
}

bool buffer_parse(struct word word, struct buffer_name *name)
{
    *name = (struct buffer_name){ .size = BUFFER_USUAL };
    struct word base, length;
    bool has_length = word_split(word, '+', &base, &length);
    if (!has_length)
        base = word;
    else if (!parse_value(length, &name->size) || !name->size)
        return false;
    if (word_strip_prefix(&base, "static-"))
        name->base = BUFFER_STATIC;
    return parse_address(base, &name->address) ||
           (has_length && name->base != BUFFER_STATIC && parse_register(base, name));
}

bool buffer_check(const struct trace *trace, const struct buffer_name *name, struct error *error)
{
    if (name->base == BUFFER_REGISTER && pointer_slot(trace->arch, name->register_name) == NO_SLOT)
        return fail_missing(error, "%s has no register %s", trace->arch->name, name->register_name);
    return name->size <= BUFFER_MAX ||
           fail_limit(error, "a buffer of %" PRIu64 " bytes: the limit is %d", name->size,
                      BUFFER_MAX);
}

static bool register_at(const struct execution *execution, const char *name, struct moment moment,
                        uint64_t *value, struct error *error)
{
    const struct trace *trace = execution->trace;
    if (!moment_settle(&moment, trace_length(trace)))
        return fail_missing(error, "past the end: the trace has %" PRIu64 " instructions",
                            trace_length(trace));
    const struct step *step;
    struct replay *replay = execution_replay_at(execution, moment.number, &step, error);
    if (!replay)
        return false;
    unsigned slot = pointer_slot(trace->arch, name);
    const struct registers *registers = moment.after ? step->after : step->before;
    bool is_pc = slot == trace->arch->pc;
    bool known = is_pc ? step->site != NO_SITE : registers_know(registers, slot);
    *value = is_pc ? trace_site(trace, step->site)->pc : registers->general[slot];
    return replay_close(replay, error) &&
           (known || fail_missing(error, "the trace does not tell %s at instruction %" PRIu64, name,
                                  moment.number));
}

bool buffer_settle(const struct execution *execution, const struct buffer_name *name,
                   struct moment moment, struct buffer *buffer, struct error *error)
{
    const struct trace *trace = execution->trace;
    uint64_t address = name->address;
    if (!buffer_check(trace, name, error))
        return false;
    if (name->base == BUFFER_REGISTER &&
        !register_at(execution, name->register_name, moment, &address, error))
        return false;
    if (name->base == BUFFER_STATIC && header_slide_is_sound(&trace->header) &&
        __builtin_add_overflow(address, trace->header.module_slide, &address))
        return fail_missing(error, "that static address lies past the end of memory");
    buffer->address = address_untagged(trace->arch, address);
    buffer->tag = address ^ buffer->address;
    buffer->size = address_room(trace->arch, buffer->address, name->size);
    return true;
}
