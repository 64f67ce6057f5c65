/* Finds where an executable was loaded, for a log that has neither code nor a slide. */
#include "decoder/import/log_internal.h"

enum {
    PAGE_BYTES = 4096,
    PAGES_TRIED = 1 << 17,
    STEPS_TRIED = 400,
    ENOUGH_JUMPS = 3, /* direct ones that go where the log does */
};

/* -1 if the instruction cannot lead to `next`, 1 if it names that address, and otherwise 0. */
static int judge_step(const struct log_image *image, struct disassembler *disassembler,
                      uint64_t address, unsigned mode, uint64_t next)
{
    uint8_t bytes[INSN_MAX_BYTES];
    char text[INSN_TEXT_MAX];
    struct insn insn;
    size_t size = symbols_code(image->symbols, address - image->base, bytes, sizeof bytes);
    if (!size)
        return 0;
    insn_decode_in_mode(disassembler, bytes, size, address, mode, &insn, text);
    if ((insn.traits & INSN_DIRECT) && insn.target == next)
        return 1;
    /* An emulator leaves out what an IT block skips. */
    bool runs_on = next - (address + insn.size) <= (mode ? LONGEST_IT_BLOCK * 4 : 0) ||
                   (insn.traits & INSN_REPEATS);
    return runs_on || insn.flow > FLOW_BRANCH ? 0 : -1;
}

static bool fits(const struct log_image *image, struct disassembler *disassembler,
                 const struct parser *sample, unsigned least_jumps)
{
    const struct logged_instruction *steps = sample->piece.instructions.items;
    unsigned jumps = 0;
    uint8_t byte;
    if (!symbols_code(image->symbols, steps->address - image->base, &byte, 1))
        return false;
    for (size_t i = 0; i + 1 < sample->piece.instructions.count && i < STEPS_TRIED; i++) {
        int verdict = judge_step(image, disassembler, steps[i].address, 0, steps[i + 1].address);
        if (verdict <= 0 && sample->arch->mode_bits) {
            int in_thumb = judge_step(image, disassembler, steps[i].address, INSN_MODE_THUMB,
                                      steps[i + 1].address);
            verdict = in_thumb > verdict ? in_thumb : verdict;
        }
        if (verdict < 0)
            return false;
        jumps += (unsigned)verdict;
    }
    return jumps >= least_jumps;
}

bool log_image_locate(struct log_image *image, bool may_move, const struct parser *sample,
                      struct error *error)
{
    struct disassembler *disassembler = disassembler_open(sample->arch, error);
    if (!disassembler)
        return false;
    uint64_t page = sample->piece.instructions.items[0].address / PAGE_BYTES;
    struct log_image moved = *image;
    image->fits = fits(image, disassembler, sample, 0);
    for (uint64_t below = 0; may_move && !image->fits && below < PAGES_TRIED && below <= page;
         below++) {
        moved.base = (page - below) * PAGE_BYTES;
        if ((moved.fits = fits(&moved, disassembler, sample, ENOUGH_JUMPS)))
            *image = moved;
    }
    disassembler_close(disassembler);
    return true;
}
