/* search/value/VALUE.txt: the lines of trace.txt that show one number. */
#include "views/execution/line.h"
#include "views/execution/search/search.h"

/* Up to 128 bits. */
struct number {
    uint64_t low, high;
};

/* False if the product does not fit. Halves of 32 bits keep every carry within a word. */
static bool append_digit(struct number *number, unsigned base, uint64_t digit)
{
    uint64_t bottom = (number->low & UINT32_MAX) * base + digit;
    uint64_t top = (number->low >> 32) * base + (bottom >> 32);
    number->low = top << 32 | (bottom & UINT32_MAX);
    return !__builtin_mul_overflow(number->high, base, &number->high) &&
           !__builtin_add_overflow(number->high, top >> 32, &number->high);
}

static bool parse_file_name(const char *name, struct number *number)
{
    struct word word = word_of(name);
    if (!word_strip_suffix(&word, ".txt"))
        return false;
    unsigned base = word_strip_prefix(&word, "0x") || word_strip_prefix(&word, "0X") ? 16 : 10;
    *number = (struct number){ 0 };
    for (size_t i = 0; i < word.length; i++) {
        uint64_t digit;
        if (!parse_address((struct word){ word.text + i, 1 }, &digit) || digit >= base ||
            !append_digit(number, base, digit))
            return false;
    }
    return word.length > 0;
}

ALWAYS_INLINE bool is_number(const uint64_t value[2], struct number number)
{
    return value[0] == number.low && value[1] == number.high;
}

static bool register_shows(const struct trace *trace, const struct registers *registers,
                           unsigned slot, enum part part, struct number number)
{
    if (!registers_know_part(registers, slot, part))
        return false;
    if (slot >= VECTOR_SLOT)
        return trace_has(trace, HAS_VECTORS) &&
               is_number(registers->vectors[slot - VECTOR_SLOT], number);
    /* The flags of AArch64 show as letters. */
    return !number.high && part_value(registers->general[slot], part) == number.low &&
           (slot != trace->arch->flags || !trace->arch->has_nzcv);
}

static bool registers_show(const struct trace *trace, const struct step *step, struct number number)
{
    const struct insn *insn = trace_insn(trace, step->site);
    for (unsigned i = 0; i < insn->read_count; i++)
        if (register_shows(trace, step->before, insn->reads[i].slot, insn->reads[i].part, number))
            return true;
    for (unsigned i = 0; i < insn->write_count && !step->is_skipped; i++)
        if (register_shows(trace, step->after, insn->writes[i].slot, insn->writes[i].part, number))
            return true;
    struct surprises surprises = step_surprises(trace, step);
    for (uint64_t left = surprises.general; left; left &= left - 1)
        if (register_shows(trace, step->after, __builtin_ctzll(left), PART_64, number))
            return true;
    for (uint64_t left = surprises.vectors; left; left &= left - 1)
        if (register_shows(trace, step->after, VECTOR_SLOT + __builtin_ctzll(left), PART_64,
                           number))
            return true;
    return false;
}

ALWAYS_INLINE bool access_has(const struct access *access, struct number number)
{
    return (access->address == number.low && !number.high) ||
           (access->value_known && is_number(access->value, number));
}

ALWAYS_INLINE bool access_shows(const struct trace *trace, const struct step *step, unsigned index,
                                enum direction direction, struct number number)
{
    struct access access;
    return step_access(trace, step, index, direction, &access) && access_has(&access, number);
}

static bool step_shows(const struct trace *trace, const struct step *step, struct number number)
{
    for (unsigned i = 0; i < step->access_count; i++)
        if (access_shows(trace, step, i, DIRECTION_READ, number) ||
            access_shows(trace, step, i, DIRECTION_WRITE, number))
            return true;
    return registers_show(trace, step, number);
}

ALWAYS_INLINE bool shown_is(struct shown shown, const uint64_t *values, uint64_t number)
{
    static const uint64_t masks[PART_NONE + 1] = {
        [PART_64] = UINT64_MAX, [PART_32] = UINT32_MAX, [PART_16] = UINT16_MAX, [PART_8] = UINT8_MAX
    };
    return (values[shown.slot] & masks[shown.part]) == number && shown.part != PART_NONE;
}

/* The usual number of registers is compared whether they are there or not: that needs no branch. */
ALWAYS_INLINE bool plain_step_shows(const struct line_template *template,
                                    const struct plain_step *step, struct number number)
{
    for (unsigned i = 0; i < step->access_count; i++) {
        struct access access = plain_access(step, i);
        if (unlikely(access_has(&access, number)))
            return true;
    }
    bool found = false;
    for (unsigned i = 0; i < USUAL_READS || unlikely(i < template->read_count); i++)
        found = shown_is(template->reads[i], step->before, number.low) || found;
    for (unsigned i = 0; i < USUAL_WRITES || unlikely(i < template->write_count); i++)
        found = shown_is(template->writes[i], step->after, number.low) || found;
    return unlikely(found) && !number.high;
}

static void write_matches(const struct execution *execution, struct replay *replay,
                          struct number number, struct span span, struct text *out)
{
    struct numbering numbering = { 0 };
    const struct line_templates *templates = &execution->templates;
    struct steps steps = steps_begin(replay, STEPS_OF_ALL(span.first, span.last));
    for (enum step_form form; (form = steps_next(&steps));) {
        const struct plain_step *plain = steps_plain(&steps);
        if (likely(form == STEP_PLAIN) &&
            plain_step_shows(line_template_of(templates, plain->site), plain, number))
            line_write_plain(templates, plain, &numbering, out, out->counting);
        else if (form == STEP_FULL && step_shows(execution->trace, steps_full(&steps), number))
            line_write_fully(execution, replay, steps_full(&steps), out);
    }
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const struct execution *execution = log->trace;
    struct replay *replay = replay_open(execution->trace, chunk, error);
    if (!replay)
        return false;
    write_matches(execution, replay, *(const struct number *)log->context, span, out);
    return replay_close(replay, error);
}

static bool open_search(const struct node *node, struct log *log, struct task *task)
{
    execution_log(node, log, write_chunk, 0);
    log->is_sparse = true;
    log->close = log_free_context;
    if (!(log->context = malloc(sizeof(struct number))))
        return fail_memory(&task->error);
    parse_file_name(node_name(node), log->context);
    return true;
}

static const struct view search_file = { NODE_FILE, .open = open_search, .cuts = true };

static const struct view *resolve_value(const char *name, struct question *question)
{
    (void)question;
    struct number number;
    return parse_file_name(name, &number) ? &search_file : NULL;
}

const struct view value_search_folder = {
    NODE_FOLDER,
    .resolve = resolve_value,
    .names = "VALUE.txt, in hex with 0x or else in decimal",
    .help = "VALUE.txt has the lines of trace.txt where a register, a memory value or the address\n"
            "of an access is that number, as the line shows it: w6 is 32 bits, v0 all 128.\n\n"
            "  N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE\n\n"
            "Any such name works without being listed. VALUE is hex with 0x, otherwise decimal.\n"
            "The disassembly and the note are not searched.\n\n"
            "  0xe9b5dba5.txt          every such line\n"
            "  0xe9b5dba5/500-900.txt  those among instructions 500 to 900\n",
};
