/* time/SECONDS-SECONDS.txt: the events of a period. */
#include "decoder/base/bytes.h"
#include "views/ctf/events.h"
#include "views/ctf/folders.h"

enum { DECIMALS = 9 };

struct instant {
    int64_t nanoseconds;
    bool is_relative;
};

static bool parse_instant(struct word word, struct instant *instant)
{
    struct word whole, fraction;
    uint64_t seconds, part = 0;
    instant->is_relative = word_strip_prefix(&word, "+");
    bool negative = !instant->is_relative && word_strip_prefix(&word, "-");
    if (!word_split(word, '.', &whole, &fraction))
        whole = word;
    else if (fraction.length <= DECIMALS && parse_decimal(fraction, &part))
        for (size_t i = fraction.length; i < DECIMALS; i++)
            part *= 10;
    else
        return false;
    if (!parse_decimal(whole, &seconds) ||
        __builtin_mul_overflow(seconds, CTF_NANOSECONDS, &instant->nanoseconds) ||
        __builtin_add_overflow(instant->nanoseconds, part, &instant->nanoseconds))
        return false;
    instant->nanoseconds *= negative ? -1 : 1;
    return true;
}

static bool parse_period(const char *name, struct instant *first, struct instant *last)
{
    struct word word = word_stem(name);
    /* A dash at the very start is a sign. */
    const char *dash = word.length ? memchr(word.text + 1, '-', word.length - 1) : NULL;
    if (!dash)
        return false;
    struct word before = { word.text, dash - word.text };
    struct word after = { dash + 1, word.length - before.length - 1 };
    if (!parse_instant(before, first))
        return false;
    *last = (struct instant){ INT64_MAX, first->is_relative };
    return (word_is(after, "end") || parse_instant(after, last)) &&
           (first->is_relative != last->is_relative || first->nanoseconds <= last->nanoseconds);
}

static int64_t settle(struct instant instant, int64_t start)
{
    int64_t time;
    if (!instant.is_relative || instant.nanoseconds == INT64_MAX)
        return instant.nanoseconds;
    return __builtin_add_overflow(start, instant.nanoseconds, &time) ? INT64_MAX : time;
}

static bool open_period(const struct node *node, struct log *log, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    struct instant first, last;
    int64_t start = trace->index.totals.earliest;
    return (parse_period(node_name(node), &first, &last) ||
            fail_missing(&task->error, "no such period")) &&
           ctf_events_describe_period(trace, settle(first, start), settle(last, start), log,
                                      &task->error);
}

static const struct view period_file = { NODE_FILE, .open = open_period };

static const struct view *resolve_period(const char *name, struct question *question)
{
    (void)question;
    struct instant first, last;
    return parse_period(name, &first, &last) ? &period_file : NULL;
}

const struct view ctf_time_folder = {
    NODE_FOLDER,
    .help = "The lines of events.txt from one time to another, both ends in. Any such name works\n"
            "without being listed, and `.txt` may be left off. A time has up to nine decimals.\n\n"
            "  1700000000.5-1700000001.txt    in seconds as events.txt prints them\n"
            "  +2-+2.001.txt                  in seconds after the earliest event\n"
            "  +60-end.txt                    to the last event\n\n"
            "A period with no events is an empty file. Events that have no time are in none.\n",
    .resolve = resolve_period,
    .names = "A-B.txt, with two times in seconds, such as 1700000000.5-1700000001 or +2-end",
};
