#include "decoder/analysis/flow/passes.h"

static bool end_innermost(struct passes *passes, const struct pass_observer *observer)
{
    const struct pass *pass = &passes->open.items[--passes->open.count];
    return observer->ends(observer->context, pass, passes->clock - pass->clock);
}

static bool lies_in(const struct loop *loops, uint32_t inner, uint32_t outer)
{
    while (loops[inner].level > loops[outer].level)
        inner = loops[inner].outer;
    return inner == outer;
}

/* Begins a pass of `loop`, and of those around it that are deeper than `level`. */
static bool begin(struct passes *passes, const struct loop *loops, uint32_t loop, uint32_t level,
                  const struct run *run, const struct pass_observer *observer)
{
    size_t count = loops[loop].level - level;
    struct pass *added = array_add(&passes->open, count);
    for (size_t i = count; added && i--; loop = loops[loop].outer) {
        added[i] = (struct pass){
            .loop = loop,
            .depth = run->depth,
            .clock = passes->clock,
            .own = { .first = run->first, .function = run->function, .site = run->site },
        };
        if (!observer->begins(observer->context, &added[i]))
            return false;
    }
    return added;
}

bool passes_follow(struct passes *passes, const struct nest *nest, const struct run *run,
                   struct loop_position position, const struct pass_observer *observer)
{
    const struct loop *loops = nest->loops.items;
    uint32_t current = NO_LOOP;
    while (passes->open.count) {
        const struct pass *pass = &passes->open.items[passes->open.count - 1];
        if (pass->depth < run->depth)
            break;
        if (pass->depth == run->depth && !run->entered &&
            lies_in(loops, position.loop, pass->loop)) {
            current = pass->loop;
            break;
        }
        if (!end_innermost(passes, observer))
            return false;
    }
    if (current != position.loop &&
        !begin(passes, loops, position.loop, loops[current].level, run, observer))
        return false;
    if (position.is_head)
        passes->open.items[passes->open.count - 1].own.iterations++;
    passes->clock += run->length;
    return true;
}

bool passes_end(struct passes *passes, const struct pass_observer *observer)
{
    while (passes->open.count)
        if (!end_innermost(passes, observer))
            return false;
    return true;
}
