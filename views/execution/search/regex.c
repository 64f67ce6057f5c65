/* search/regex/PATTERN.txt: the lines of trace.txt that match a Perl-style pattern. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <time.h>

#include "views/execution/logs.h"
#include "views/execution/search/pattern.h"
#include "views/execution/search/search.h"

enum {
    MATCH_LIMIT = 200000, /* PCRE2's steps from one place in a line */
    /* A chunk cannot be interrupted, so the time that it may take is limited too. */
    CHUNK_SECONDS = 3,
    BATCH_BYTES = 32 << 10, /* that are searched between two looks at the clock */
};

struct regex {
    struct log trace_log;
    pcre2_code *code;
    pcre2_match_context *limits;
    bool stays_in_line;
    struct literal literal;
};

/* The search of one chunk. */
struct search {
    const struct regex *regex;
    pcre2_match_data *match;
    struct text *out;
    struct literal_finder finder; /* if the pattern has a literal */
};

/* Sets what follows from the pattern alone. The caller frees `code`. */
static bool compile(struct regex *regex, const struct node *node, struct error *error)
{
    uint8_t bytes[NAME_MAX_BYTES + 1] = { 0 };
    struct word pattern = { (const char *)bytes,
                            parse_text(word_stem(node_question(node)->word), bytes) };
    int number;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile(bytes, pattern.length, PCRE2_MULTILINE | PCRE2_NEVER_UTF, &number,
                                &offset, NULL);
    if (regex->code) {
        regex->stays_in_line = pattern_stays_in_line(pattern);
        regex->literal = pattern_literal(pattern);
        return true;
    }
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(number, reason, sizeof reason);
    return number == PCRE2_ERROR_HEAP_FAILED
               ? fail_memory(error)
               : fail_missing(error, "bad pattern, at byte %zu: %s", offset, (const char *)reason);
}

static bool pattern_is_sound(const struct node *node, struct error *error)
{
    struct regex regex;
    bool is_sound = compile(&regex, node, error);
    pcre2_code_free(regex.code);
    return is_sound;
}

static bool fail_match(int number, struct error *error)
{
    if (number == PCRE2_ERROR_NOMEMORY)
        return fail_memory(error);
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(number, reason, sizeof reason);
    return fail_limit(error, "the pattern backtracks too much: %s", (const char *)reason);
}

/* The start of the line that holds `place`, given that a line starts at `first`. */
static const char *line_start(const char *first, const char *place)
{
    const char *newline = memrchr(first, '\n', place - first);
    return newline ? newline + 1 : first;
}

/*
 * Writes those of the whole lines from `at` to `end` that match. PCRE2 is given only the lines that
 * hold the literal; without one, all lines at once if that is safe, or else one after another.
 */
static bool search_lines(const struct search *search, const char *at, const char *end,
                         struct error *error)
{
    const struct regex *regex = search->regex;
    for (const char *last; at < end; at = last + 1) {
        const char *place = regex->literal.length ? literal_find(&search->finder, at, end) : at;
        if (!place)
            break;
        at = line_start(at, place);
        last = regex->stays_in_line && !regex->literal.length ? end - 1
                                                              : memchr(place, '\n', end - place);
        int found =
            pcre2_match(regex->code, (PCRE2_SPTR)at, last - at, 0, 0, search->match, regex->limits);
        if (found == PCRE2_ERROR_NOMATCH)
            continue;
        if (found < 0)
            return fail_match(found, error);
        place = at + pcre2_get_startchar(search->match);
        at = line_start(at, place);
        last = memchr(place, '\n', end - place);
        text_bytes(search->out, at, last + 1 - at);
    }
    return true;
}

static time_t thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec;
}

static bool search_text(struct search *search, const struct text *lines, struct error *error)
{
    if (search->regex->literal.length)
        search->finder = literal_finder_for(&search->regex->literal,
                                            (struct word){ lines->data, lines->length });
    time_t deadline = thread_seconds() + CHUNK_SECONDS;
    for (size_t start = 0, end; start < lines->length; start = end) {
        for (end = min_u64(start + BATCH_BYTES, lines->length); lines->data[end - 1] != '\n';)
            end++;
        if (!search_lines(search, lines->data + start, lines->data + end, error))
            return false;
        if (thread_seconds() > deadline)
            return fail_limit(error,
                              "the pattern backtracks too much: it took over %d seconds "
                              "for one chunk",
                              CHUNK_SECONDS);
    }
    return true;
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    enum { USUAL_LINE_BYTES = 128 };
    const struct regex *regex = log->context;
    struct search search = { .regex = regex,
                             .match = pcre2_match_data_create(1, NULL),
                             .out = out };
    struct text lines = { 0 };
    text_reserve(&lines, (log->firsts[chunk + 1] - log->firsts[chunk]) * USUAL_LINE_BYTES);
    bool searched = (search.match || fail_memory(error)) &&
                    regex->trace_log.write(&regex->trace_log, chunk, span, &lines, error) &&
                    search_text(&search, &lines, error);
    text_free(&lines);
    pcre2_match_data_free(search.match);
    return searched;
}

static void close_search(struct log *log)
{
    struct regex *regex = log->context;
    if (regex->trace_log.close)
        regex->trace_log.close(&regex->trace_log);
    pcre2_code_free(regex->code);
    pcre2_match_context_free(regex->limits);
    free(regex);
}

static bool open_search(const struct node *node, struct log *log, struct task *task)
{
    struct regex *regex = calloc(1, sizeof *regex);
    if (!regex)
        return fail_memory(&task->error);
    execution_log(node, log, write_chunk, 0);
    log->is_sparse = true;
    log->context = regex;
    log->close = close_search;
    logs_open(node, &regex->trace_log, LOG_TRACE);
    if (!compile(regex, node, &task->error))
        return false;
    if (!(regex->limits = pcre2_match_context_create(NULL)))
        return fail_memory(&task->error);
    pcre2_set_match_limit(regex->limits, MATCH_LIMIT);
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* without it, PCRE2 interprets */
    return true;
}

static const struct view search_file = { NODE_FILE, .exists = pattern_is_sound, .open = open_search,
                                         .cuts = true };

static const struct view *resolve_pattern(const char *name, struct question *question)
{
    struct word word = word_of(name);
    question->word = name;
    return word_strip_suffix(&word, ".txt") && word.length ? &search_file : NULL;
}

const struct view regex_search_folder = {
    NODE_FOLDER,
    .resolve = resolve_pattern,
    .names = "PATTERN.txt",
    .help = "PATTERN.txt has the lines of trace.txt that match a Perl-style regular expression.\n"
            "The search runs on every core, and is much faster than grep through trace.txt.\n\n"
            "  cat 'eor w[0-9]+, w6.txt'        every such line\n"
            "  cat '(?i)0xDEADBEEF|strcmp.txt'  either word, in any case\n"
            "  cat 'ldrb.*=0x41/500-900.txt'    only among instructions 500 to 900\n\n"
            "Any such name works without being listed. Write %2f for a slash, %25 for a percent\n"
            "sign, and %NN for any other byte. A bad pattern has no file; for the reason, run\n\n"
            "  qbdtfs --cat TRACE 'search/regex/PATTERN.txt'\n",
};
