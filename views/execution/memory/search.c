/* search/text and search/bytes. */
#include "decoder/analysis/memory/search.h"
#include "views/execution/memory/memory.h"

enum spelling { AS_TEXT = 1, AS_HEX };

/* Gives how many bytes the name stands for, or 0 if it is malformed. */
static size_t parse_pattern(const char *name, enum spelling spelling, uint8_t bytes[PATTERN_MOST])
{
    struct word word = word_of(name);
    if (!word_strip_suffix(&word, ".txt") || word.length > PATTERN_MOST)
        return 0;
    if (spelling == AS_TEXT)
        return parse_text(word, bytes);
    if (word.length % 2)
        return 0;
    for (size_t i = 0; i < word.length / 2; i++) {
        uint64_t byte;
        if (!parse_address((struct word){ word.text + 2 * i, 2 }, &byte))
            return 0;
        bytes[i] = (uint8_t)byte;
    }
    return word.length / 2;
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    const memory_matches *found = log->context;
    span = span_in_chunk(log, chunk, span);
    for (size_t i = count_while(k, found->count, found->items[k].number < span.first);
         i < found->count && found->items[i].number <= span.last; i++) {
        const struct memory_match *match = &found->items[i];
        text_sighting(out, match->number, match->address, log->key, match->is_written);
        text_char(out, '\n');
    }
    return !out->failed || fail_memory(error);
}

static void close_search(struct log *log)
{
    memory_matches *found = log->context;
    array_free(found);
    free(found);
}

static bool open_search(const struct node *node, struct log *log, struct task *task)
{
    const struct question *question = node_question(node);
    struct memory memory = memory_of(execution_of(node));
    uint8_t pattern[PATTERN_MOST];
    size_t size = parse_pattern(question->word, (enum spelling)question->key, pattern);
    execution_log(node, log, write_chunk, size);
    if (!(log->context = calloc(1, sizeof(memory_matches))))
        return fail_memory(&task->error);
    log->close = close_search;
    struct span span = log->span;
    return !span_settle(&span, trace_length(memory.trace)) ||
           memory_search(&memory, pattern, size, span.first, span.last, log->context, task);
}

static const struct view search_file = { NODE_FILE, .open = open_search, .cuts = true };

static const struct view *resolve(const char *name, enum spelling spelling,
                                  struct question *question)
{
    uint8_t pattern[PATTERN_MOST];
    question->word = name;
    question->key = spelling;
    return parse_pattern(name, spelling, pattern) ? &search_file : NULL;
}

static const struct view *resolve_text(const char *name, struct question *question)
{
    return resolve(name, AS_TEXT, question);
}

static const struct view *resolve_bytes(const char *name, struct question *question)
{
    return resolve(name, AS_HEX, question);
}

#define MATCHES_HELP                                                                               \
    "  N ADDRESS LEN R|W\n\n"                                                                      \
    "N is the instruction at which the last byte fell into place, however many accesses and\n"     \
    "library calls it took: W if that wrote it, R if it only showed what was there. Reading the\n" \
    "same bytes again adds no line.\n"

const struct view text_search_folder = {
    NODE_FOLDER,
    .resolve = resolve_text,
    .names = "TEXT.txt, with %NN for any byte",
    .help =
        "TEXT.txt says where and when some text lay in memory. Write it as it is, with %NN for\n"
        "any byte: api%2fv1.txt. TEXT/500-900.txt has the lines of those "
        "instructions.\n\n" MATCHES_HELP,
};

const struct view bytes_search_folder = {
    NODE_FOLDER,
    .resolve = resolve_bytes,
    .names = "HEX.txt, with two hex digits for each byte",
    .help = "HEX.txt says where and when some bytes lay in memory. Write two digits a byte, in\n"
            "memory order: 5c8de97c.txt. HEX/500-900.txt has the lines of those "
            "instructions.\n\n" MATCHES_HELP,
};
