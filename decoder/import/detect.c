/* Tells a log's format and architecture by parsing its start in every way, and taking the best. */
#include <stdio.h>

#include "decoder/import/log_internal.h"

enum {
    SEARCHED_MIB = 16, /* unless the user names the format */
    TRIAL_BYTES = 64 << 10,
    ENOUGH_INSTRUCTIONS = 32,
    TEXTS_SCORED = 64,
};

static const struct log_format *const formats[] = {
    &unidbg_format,
    &gumtrace_format,
    &tarmac_format,
    &tenet_format,
    /* These are tried only by name. */
    &pin_format,
    &frinet_format,
    &frinet_slow_format,
    &qiling_format,
};

enum { TRIED_FORMATS = 4 };

struct candidate {
    const struct log_format *format;
    const struct arch *arch;
    uint64_t score, instructions;
    size_t first_piece;
};

/* A log without values shows its architecture only by the names in its disassembly. */
static uint64_t count_names(struct parser *parser, const struct logged_instruction *instruction)
{
    uint64_t count = 0;
    const char *end = instruction->text ? instruction->text + instruction->text_length : NULL;
    for (const char *at = instruction->text, *word_end; at && at < end; at = word_end + 1) {
        word_end = skip_name(at);
        struct register_name name = parser_register(parser, at, (size_t)(word_end - at));
        count += name.size && name.slot < VECTOR_SLOT;
    }
    return count;
}

static bool try_piece(struct candidate *candidate, struct parser *parser,
                      const struct log_text *text, size_t index, struct error *error)
{
    const struct parsed_piece *piece = &parser->piece;
    parser->format = candidate->format;
    parser->arch = candidate->arch;
    memset(parser->names, 0, sizeof parser->names);
    if (!parser_run(parser, text, index, error))
        return false;
    if (!piece->instructions.count)
        return true;
    if (!candidate->instructions)
        candidate->first_piece = index;
    candidate->instructions += piece->instructions.count;
    candidate->score += piece->instructions.count;
    for (size_t i = 0; i < piece->facts.count;
         i = (size_t)(fact_next(&piece->facts.items[i]) - piece->facts.items))
        candidate->score +=
            piece->facts.items[i].kind <= FACT_AFTER && piece->facts.items[i].slot < VECTOR_SLOT;
    for (size_t i = 0; i < piece->instructions.count && i < TEXTS_SCORED; i++)
        candidate->score += count_names(parser, &piece->instructions.items[i]);
    return true;
}

static size_t list_candidates(const char *wanted, struct candidate *candidates)
{
    size_t count = 0;
    for (size_t i = 0; i < (wanted ? COUNT_OF(formats) : TRIED_FORMATS); i++)
        for (size_t j = 0; j < FORMAT_MAX_ARCHS; j++)
            if (arch_find(formats[i]->archs[j]) &&
                (!wanted || !strcasecmp(wanted, formats[i]->name)))
                candidates[count++] =
                    (struct candidate){ formats[i], arch_find(formats[i]->archs[j]), .score = 0 };
    return count;
}

static bool refuse_name(const char *wanted, struct error *error)
{
    char names[128] = "";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "",
                 formats[i]->name);
    return fail(error, "-o format=%.40s names no format: they are %s", wanted, names);
}

static bool refuse_text(const struct log_text *text, const char *wanted, struct error *error)
{
    if (wanted)
        return fail(error, "no line is an instruction in the format %s", wanted);
    if (text->file.size > (uint64_t)SEARCHED_MIB << 20)
        return fail(error,
                    "not a QBDT trace, but text with no instruction of unidbg, GumTrace, Tenet or "
                    "Tarmac in its first %d MiB: -o format=NAME searches the rest",
                    SEARCHED_MIB);
    return fail(error, "not a QBDT trace, but text with no instruction of unidbg, GumTrace, Tenet "
                       "or Tarmac for AArch64, ARM or x86-64");
}

/* The sample is the whole piece in which the first instruction lies. */
static bool take_sample(struct text_log *log, const struct candidate *best, struct parser *sample,
                        struct error *error)
{
    struct log_text text = log->text;
    size_t pieces = LOG_PIECE_BYTES / TRIAL_BYTES;
    text.piece_bytes = LOG_PIECE_BYTES;
    sample->format = best->format;
    sample->arch = best->arch;
    memset(sample->names, 0, sizeof sample->names);
    if (!parser_run(sample, &text, best->first_piece / pieces, error))
        return false;
    log->format =
        best->format->choose_dialect ? best->format->choose_dialect(sample) : best->format;
    log->header.arch = best->arch;
    log->processor = sample->piece.processor;
    return true;
}

bool log_detect(struct text_log *log, const char *wanted, struct parser *sample,
                struct error *error)
{
    struct candidate candidates[COUNT_OF(formats) * FORMAT_MAX_ARCHS], *best = candidates;
    size_t count = list_candidates(wanted, candidates);
    struct log_text text = log->text;
    text.piece_bytes = TRIAL_BYTES;
    size_t pieces = log_text_piece_count(&text), usual = ((size_t)SEARCHED_MIB << 20) / TRIAL_BYTES;
    if (!count)
        return refuse_name(wanted, error);
    for (size_t piece = 0; piece < pieces && best->instructions < ENOUGH_INSTRUCTIONS &&
                           (piece < usual || (wanted && !best->instructions));
         piece++)
        for (struct candidate *candidate = candidates; candidate < candidates + count;
             candidate++) {
            if (!try_piece(candidate, sample, &text, piece, error))
                return false;
            best = candidate->score > best->score ? candidate : best;
        }
    return best->instructions ? take_sample(log, best, sample, error)
                              : refuse_text(&text, wanted, error);
}
