#include "views/execution/code_address.h"

void text_shown(struct text *out, const struct trace *trace, uint64_t shown)
{
    char text[SHOWN_TEXT_MAX];
    if (shown_has_module(trace, shown))
        text_bytes(out, text, shown_format(trace, shown, text));
    else
        text_hex(out, shown);
}

bool parse_code_address(struct word word, struct code_address *parsed)
{
    /* The name of a module may have a plus of its own, as libstdc++ does. */
    size_t start = word.length;
    while (start && word.text[start - 1] != '+')
        start--;
    parsed->module = (struct word){ word.text, start ? start - 1 : 0 };
    return start != 1 &&
           parse_address((struct word){ word.text + start, word.length - start }, &parsed->address);
}

size_t code_address_meanings(const struct trace *trace, struct word word,
                             uint64_t pcs[MAX_MEANINGS])
{
    struct code_address parsed;
    return parse_code_address(word, &parsed)
               ? trace_meanings(trace, parsed.module.text, parsed.module.length, parsed.address,
                                pcs)
               : 0;
}
