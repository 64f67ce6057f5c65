#include "decoder/import/importer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* The registers that a log lists before its first instruction, for the mode that that runs in. */
static void take_initial_state(struct importer *importer)
{
    const struct log_step *first = window_step(&importer->window, 1);
    importer->bank = first ? first->bank : 0;
    importer->needs_anchor = true;
    const struct log_step *step = window_step(&importer->window, 0);
    for (const struct fact *fact = step_first(step); fact; fact = step_next(step, fact))
        if (fact->kind == FACT_AFTER && importer->format->lists_changes &&
            (!fact->bank || fact->bank == importer->bank))
            known_take(&importer->known, fact);
}

/* Each block gets an anchor soon, so that a reader can resume there if an earlier block is lost. */
static void encode_state_before(struct importer *importer, const struct log_step *step,
                                struct raw_block *block)
{
    struct known_registers *known = &importer->known;
    if (unlikely(importer->needs_anchor)) {
        known_encode_anchor(known, importer->arch, importer->format->has_vectors,
                            step->code->address, block);
        importer->needs_anchor = importer->block_needs_anchor = false;
    } else if (unlikely(known->changed | known->changed_vectors)) {
        known_encode_changes(known, block, REGISTERS_BEFORE_NEXT);
    }
}

static void encode_instruction(struct importer *importer, const struct log_step *step,
                               const struct sequel *sequel, struct raw_block *block)
{
    struct known_registers *known = &importer->known;
    struct step_accesses accesses;
    bool may_access = (step->code->insn.traits & (INSN_LOADS | INSN_STORES)) ||
                      step_has(step, FACT_READ) || step_has(step, FACT_WRITE) ||
                      sequel->kind != SEQUEL_NONE;
    accesses.pattern = NULL;
    if (may_access)
        accesses_begin(importer, sequel, &accesses);
    results_take_outputs(importer, sequel, &accesses);
    if (!importer->format->has_vectors)
        known->changed_vectors = known->whole_vectors = 0;
    uint8_t *inst = encode_inst(block, importer->format->has_vectors, step->code->address, 0);
    known_encode_diffs(known, block, inst);
    if (may_access)
        accesses_encode(importer, sequel, &accesses, block, inst);
    if (unlikely(sequel->outcome == OUTCOME_SKIPPED))
        encode_annotation(block, ANNOTATION_SKIPPED, 0, 0, 0);
    if (unlikely(known->changed | known->changed_vectors))
        known_encode_changes(known, block, REGISTERS_AFTER_LAST);
    if (may_access && !accesses.pattern && sequel->kind == SEQUEL_NONE)
        accesses_encode_doubt(importer, sequel, &accesses, block);
}

static bool convert_step(struct importer *importer, const struct log_step *step,
                         struct error *error)
{
    struct raw_block *block = writer_block(importer->writer, error);
    if (!block)
        return false;
    importer->block_needs_anchor |= block->record_end == block->records;
    if (unlikely(!step->code->is_stated) &&
        !code_table_state(&importer->codes, step->code, block, error))
        return false;
    if (unlikely(step->bank != importer->bank)) {
        known_forget(&importer->known, importer->banked | slot_bit(importer->arch->sp));
        importer->bank = step->bank;
    }
    results_take_inputs(importer);
    encode_state_before(importer, step, block);
    struct sequel sequel = sequel_find(importer);
    importer->instructions++;
    if (likely(sequel.kind == SEQUEL_NONE && !sequel.omits && !step->lost_facts &&
               step->code->insn.flow != FLOW_SYSCALL)) {
        encode_instruction(importer, step, &sequel, block);
        /* After a branch, an anchor would suggest that outside code has run. */
        importer->needs_anchor = importer->block_needs_anchor && step->code->insn.flow == FLOW_NEXT;
        return true;
    }
    struct known_registers before = importer->known;
    encode_instruction(importer, step, &sequel, block);
    return outside_encode(importer, &sequel, &before, error);
}

static bool convert_oldest(struct importer *importer, struct error *error)
{
    const struct log_step *step = window_step(&importer->window, 0);
    if (unlikely(!step->code))
        take_initial_state(importer);
    else if (!convert_step(importer, step, error))
        return false;
    importer->window.first++;
    return true;
}

/* Takes the steps in order, before any is converted, so that looking ahead can tell calls too. */
static bool is_linked_jump(struct importer *importer, const struct log_code *code)
{
    const struct arch *arch = importer->arch;
    const struct insn *insn = &code->insn;
    if (insn->general_writes & slot_bit(arch->link)) {
        bool is_constant = code->sum_result == arch->link && code->sum_source == NO_SLOT;
        importer->stated_link = is_constant ? arch_code_address(arch, code->addend) : 0;
    }
    return insn_may_call_by_jumping(arch, insn) &&
           importer->stated_link == code->address + insn->size;
}

bool importer_add_piece(struct importer *importer, const struct parsed_piece *piece,
                        struct error *error)
{
    struct window *window = &importer->window;
    const struct fact *facts = piece->facts.items;
    if (!window->end)
        window_push(window);
    for (size_t i = 0, taken = 0;; i++) {
        bool is_end = i == piece->instructions.count;
        size_t end = is_end ? piece->facts.count : piece->instructions.items[i].first_fact;
        if (end > taken && !window_add_facts(window, facts + taken, facts + end))
            return fail_memory(error);
        if (is_end)
            break;
        taken = end;
        if (window_is_full(window) && !convert_oldest(importer, error))
            return false;
        const struct logged_instruction *logged = &piece->instructions.items[i];
        struct log_step *step = window_push(window);
        step->flags = logged->flags;
        step->bank = logged->bank;
        if (!(step->code =
                  code_table_next(&importer->codes, logged, &step->follows_skipped, error)))
            return false;
        step->is_linked_jump =
            importer->arch->calls_by_jumping && is_linked_jump(importer, step->code);
    }
    window->lines += piece->line_count;
    return true;
}

__attribute__((format(printf, 3, 4))) static void
put_info(struct raw_block *block, enum info_type type, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    encode_info(block, type, text, strlen(text));
}

static void put_summary(const struct importer *importer, struct raw_block *block)
{
    const struct window *window = &importer->window;
    put_info(block, INFO_SOURCE, "%s", importer->format->name);
    if (window->passed_over)
        put_info(
            block, INFO_OTHER, "passed_over: %" PRIu64 " line%s, the first being line %" PRIu64,
            window->passed_over, window->passed_over == 1 ? "" : "s", window->first_passed_over);
    else
        put_info(block, INFO_OTHER, "passed_over: 0 lines");
    if (window->joined)
        put_info(block, INFO_WARNING,
                 "%" PRIu64 " line%s after a call's string may have been read as more of it, the "
                 "first being line %" PRIu64 ": take out any that is a note or other output",
                 window->joined, window->joined == 1 ? "" : "s", window->first_joined);
    if (importer->codes.foreign_count)
        put_info(block, INFO_WARNING,
                 "the log is read as %s, but has code of another architecture, as at 0x%" PRIx64
                 ", which is misread: give each run a file of its own",
                 importer->arch->name, importer->codes.first_foreign);
    if (importer->codes.image.symbols && !importer->codes.image.fits)
        put_info(block, INFO_WARNING,
                 "the image's code does not match the start of the log: check that it is the "
                 "file that was traced, and give -o slide=HEX if it was loaded elsewhere");
    if (importer->gaps)
        put_info(block, INFO_WARNING,
                 "the log leaves out instructions in %" PRIu64 " place%s: registers are ? after "
                 "each, and so is the memory that they pointed to",
                 importer->gaps, importer->gaps == 1 ? "" : "s");
    if (importer->unplaced_accesses)
        put_info(block, INFO_WARNING,
                 "the log does not tell the address of %" PRIu64 " load%s or store%s, which the "
                 "views of memory lack",
                 importer->unplaced_accesses, importer->unplaced_accesses == 1 ? "" : "s",
                 importer->unplaced_accesses == 1 ? "" : "s");
}

bool importer_finish(struct importer *importer, struct error *error)
{
    while (window_step(&importer->window, 0))
        if (!convert_oldest(importer, error))
            return false;
    struct raw_block *block = writer_block(importer->writer, error);
    if (!block)
        return false;
    known_encode_changes(&importer->known, block, REGISTERS_BEFORE_NEXT);
    put_summary(importer, block);
    return true;
}
