/*
 * export/tenet/TID.trace. A line is the difference between the thread's state at its instruction
 * and at the one before, so a segment's first line needs the chunk before it, and is its lead.
 */
#include "decoder/analysis/memory/call_effects.h"
#include "decoder/arch/address.h"
#include "decoder/trace/steps.h"
#include "decoder/trace/transfers.h"
#include "views/core/line_writer.h"
#include "views/execution/export/export.h"
#include "views/execution/threads.h"

/* Tenet keeps showing a value until it is given another, and has no word for one not known. */
#define UNKNOWN_VALUE 0x3f3f3f3f3f3f3f3f /* "????????" */

enum {
    MOST_REGISTERS = 32, /* Tenet's are the slots up to the stack pointer, on both architectures */
    KEY_SIZE = 8,
    STATE_MAX = (MOST_REGISTERS + 1) * (KEY_SIZE + HEX_MAX),
    MOST_BYTES = 512,            /* of one item, which bounds the text of a chunk */
    MOST_TRANSFERRED = 16 << 10, /* bytes of what one call is recorded to read and write */
    ACCESS_MAX = KEY_SIZE + HEX_MAX + 2 * MOST_BYTES,
};

/* "x0=" for each slot, and then for the pc. */
struct keys {
    unsigned register_count;
    uint64_t renamed; /* the slots that are `fp` and `lr` here, but have numbers in Ghidra */
    char texts[MOST_REGISTERS + 1][KEY_SIZE];
    uint8_t lengths[MOST_REGISTERS + 1];
};

struct state {
    uint64_t known, pc;
    uint64_t general[MOST_REGISTERS]; /* meaningless where not known */
};

/* A thread as of its last line, and the accesses that go on its next line. */
struct tenet_thread {
    struct state state;
    uint64_t listed; /* the registers that the last instruction gave a value */
    struct text accesses;
};

struct visit {
    struct segment segment;
    struct keys keys;
    struct state first_state;
    struct tenet_thread thread;
};

static struct keys keys_of(const struct arch *arch)
{
    struct keys keys = { .register_count = arch->sp + 1U };
    for (unsigned i = 0; i <= keys.register_count; i++) {
        const char *name =
            arch_register_name(arch, i < keys.register_count ? i : arch->pc, PART_64);
        const char *alias = strcmp(name, "x29") == 0   ? "fp"
                            : strcmp(name, "x30") == 0 ? "lr"
                                                       : NULL;
        keys.renamed |= (uint64_t)(alias != NULL) << i;
        name = alias ? alias : name;
        size_t length = strlen(name);
        memcpy(keys.texts[i], name, length);
        keys.texts[i][length] = '=';
        keys.lengths[i] = (uint8_t)(length + 1);
    }
    return keys;
}

ALWAYS_INLINE uint64_t take_registers(struct state *state, const uint64_t *general, uint64_t slots)
{
    uint64_t changed = 0;
    for (; slots; slots &= slots - 1) {
        unsigned slot = __builtin_ctzll(slots);
        changed |= (uint64_t)(state->general[slot] != general[slot]) << slot;
        state->general[slot] = general[slot];
    }
    return changed;
}

/* Moves the state on, and gives the registers that show otherwise than before. */
ALWAYS_INLINE uint64_t advance(const struct keys *keys, struct tenet_thread *thread,
                               const uint64_t *general, uint64_t known)
{
    struct state *state = &thread->state;
    uint64_t all = ((uint64_t)1 << keys->register_count) - 1;
    uint64_t changed = take_registers(state, general, thread->listed & all);
    if (unlikely(memcmp(state->general, general, keys->register_count * sizeof *general) != 0))
        changed |= take_registers(state, general, all);
    changed = (changed & known) | (state->known ^ known);
    state->known = known;
    return changed & all;
}

ALWAYS_INLINE void line_put_line(struct line_writer *writer, const struct keys *keys,
                                 const struct state *state, uint64_t changed,
                                 const struct text *accesses)
{
    for (; changed; changed &= changed - 1) {
        unsigned slot = __builtin_ctzll(changed);
        line_put_padded(writer, keys->texts[slot], keys->lengths[slot], KEY_SIZE);
        line_put_hex(writer, state->known >> slot & 1 ? state->general[slot] : UNKNOWN_VALUE);
        line_put_char(writer, ',');
    }
    line_put_padded(writer, keys->texts[keys->register_count], keys->lengths[keys->register_count],
                    KEY_SIZE);
    line_put_hex(writer, state->pc);
    if (accesses->length)
        line_put_bytes(writer, accesses->data, accesses->length);
    line_put_char(writer, '\n');
}

ALWAYS_INLINE void put_line(struct text *out, const struct keys *keys,
                            const struct tenet_thread *thread, uint64_t changed)
{
    struct line_writer writer = line_writer_begin(out, STATE_MAX + thread->accesses.length);
    line_put_line(&writer, keys, &thread->state, changed, &thread->accesses);
    line_writer_end(out, &writer);
}

ALWAYS_INLINE void line_put_item_start(struct line_writer *writer, bool is_read, uint64_t address)
{
    line_put_bytes(writer, is_read ? ",mr=" : ",mw=", 4);
    line_put_hex(writer, address);
    line_put_char(writer, ':');
}

/* A read of unknown bytes tells nothing, but a write of them must replace what Tenet holds. */
ALWAYS_INLINE void put_accesses(struct text *out, const struct trace *trace,
                                const struct step *step, enum direction direction)
{
    struct access access;
    for (unsigned i = 0; i < step->access_count; i++) {
        if (!step_access(trace, step, i, direction, &access) || !access.size ||
            (!access.value_known && direction == DIRECTION_READ))
            continue;
        struct line_writer writer = line_writer_begin(out, ACCESS_MAX);
        line_put_item_start(&writer, direction == DIRECTION_READ, access.address);
        size_t end = writer.at + 2 * min_u64(access.size, MOST_BYTES);
        for (unsigned half = 0; writer.at < end; half ^= 1)
            line_put_digits(
                &writer, access.value_known ? __builtin_bswap64(access.value[half]) : UNKNOWN_VALUE,
                16);
        writer.at = end;
        line_writer_end(out, &writer);
    }
}

/* Tenet takes a tagged address for another place, so this is the pointer as the program has it. */
static uint64_t tagged_address(const struct arch *arch, const struct call *call,
                               const struct effect *effect)
{
    uint64_t pointer =
        effect->argument != NO_ARGUMENT ? call->arguments[effect->argument] : call->result;
    bool leads_there =
        effect->argument != NO_ARGUMENT || address_untagged(arch, pointer) == effect->address;
    return effect->address | (leads_there ? pointer & ~address_mask(arch) : 0);
}

/* A write whose extent is in doubt is left out: Tenet would blame it for bytes that it spared. */
static void put_effect(struct text *out, uint64_t address, const struct effect *effect)
{
    bool is_read = effect->kind == EFFECT_READ;
    uint64_t size = is_read                          ? effect->byte_count
                    : effect->extent == EXTENT_EXACT ? effect->size
                                                     : 0;
    size += is_read && effect->ends_in_nul && size + 1 == effect->size;
    if (!size || effect->is_context)
        return;
    struct line_writer writer = line_writer_begin(out, ACCESS_MAX);
    line_put_item_start(&writer, is_read, address);
    for (size_t i = 0; i < min_u64(size, MOST_BYTES); i++)
        line_put_digits(&writer,
                        i < effect->byte_count                         ? effect->bytes[i]
                        : effect->ends_in_nul && i + 1 == effect->size ? 0
                        : effect->kind == EFFECT_FILL                  ? effect->fill
                                                                       : UNKNOWN_VALUE,
                        2);
    line_writer_end(out, &writer);
}

/* What the trace recorded of the call that the step made. False if it recorded nothing. */
static bool put_transfers(struct text *out, const struct trace *trace, const struct replay *replay,
                          uint64_t number)
{
    size_t count, room = MOST_TRANSFERRED;
    const struct transfer *transfers = trace_transfers(trace, number, number, &count);
    struct transfer_reader reader = { 0 };
    struct error error;
    for (size_t i = 0; i < count; i++) {
        size_t size = min_u64(transfers[i].byte_count, room);
        const uint8_t *bytes =
            size ? transfer_bytes(trace, &transfers[i], replay, &reader, &error) : NULL;
        out->failed |= size && !bytes;
        if (!bytes)
            continue;
        text_put(out, transfers[i].is_write ? ",mw=" : ",mr=");
        text_hex(out, transfers[i].address);
        text_char(out, ':');
        text_hex_bytes(out, bytes, size);
        room -= size;
    }
    transfer_reader_free(&reader);
    return count;
}

static void put_effects(struct text *out, const struct trace *trace, const struct replay *replay,
                        const struct call *call)
{
    struct effects effects;
    if (!effects_of(trace, replay, call, NULL, &effects))
        return;
    for (const struct effect *effect = effects.list; effect < effects.list + effects.count;
         effect++)
        put_effect(out, tagged_address(trace->arch, call, effect), effect);
}

/*
 * Writes the step's line unless `out` is NULL, and keeps its accesses for the next. Gives the
 * registers that the line has.
 */
ALWAYS_INLINE uint64_t take_step(const struct trace *trace, const struct keys *keys,
                                 struct tenet_thread *thread, const struct replay *replay,
                                 const struct step *step, struct text *out)
{
    uint64_t changed = advance(keys, thread, step->before->general, step->before->known);
    thread->state.pc = step->site ? trace_site(trace, step->site)->pc : UNKNOWN_VALUE;
    if (out)
        put_line(out, keys, thread, changed);
    thread->listed = step->listed;
    thread->accesses.length = 0;
    if (step->access_count) {
        put_accesses(&thread->accesses, trace, step, DIRECTION_READ);
        put_accesses(&thread->accesses, trace, step, DIRECTION_WRITE);
    }
    if (step->outgoing && !put_transfers(&thread->accesses, trace, replay, step->number))
        put_effects(&thread->accesses, trace, replay, replay_call(replay, step->outgoing));
    return changed;
}

static void measure_step(const void *state, void *output, const struct replay *replay,
                         const struct step *step)
{
    (void)state;
    struct visits *visits = output;
    const struct trace *trace = visits->execution->trace;
    struct visit *visit = (struct visit *)visit_of(visits, step);
    if (!visit)
        return;
    if (unlikely(step->number == visit->segment.first)) {
        visit->keys = keys_of(trace->arch);
        take_step(trace, &visit->keys, &visit->thread, replay, step, NULL);
        visit->first_state = visit->thread.state;
    } else {
        struct text line = { .counting = true };
        uint64_t changed = take_step(trace, &visit->keys, &visit->thread, replay, step, &line);
        if (changed & visit->keys.renamed)
            visit->segment.renamed_count += __builtin_popcountll(changed & visit->keys.renamed);
        visit->segment.body_bytes += line.length;
    }
    visits->failed |= visit->thread.accesses.failed;
}

static void join(const struct execution *execution, struct segment *segment,
                 struct segment *previous, struct text *leads)
{
    const struct keys keys = keys_of(execution->trace->arch);
    const struct state *first_state = &((struct visit *)segment)->first_state;
    struct tenet_thread thread =
        previous ? ((struct visit *)previous)->thread : (struct tenet_thread){ 0 };
    uint64_t changed = advance(&keys, &thread, first_state->general, first_state->known);
    thread.state.pc = first_state->pc;
    changed = previous ? changed : ((uint64_t)1 << keys.register_count) - 1;
    segment->renamed_count += __builtin_popcountll(changed & keys.renamed);
    put_line(leads, &keys, &thread, changed);
}

static void release(struct segment *segment)
{
    text_free(&((struct visit *)segment)->thread.accesses);
}

static void write_body(const struct execution *execution, struct replay *replay,
                       const struct segment *segment, struct text *out)
{
    const struct keys keys = keys_of(execution->trace->arch);
    struct tenet_thread thread = { 0 };
    for (const struct step *step; (step = replay_step(replay)) && step->number <= segment->last;)
        if (step->thread == segment->thread)
            take_step(execution->trace, &keys, &thread, replay, step,
                      step->number == segment->first ? NULL : out);
    out->failed |= thread.accesses.failed;
    text_free(&thread.accesses);
}

static const struct segment_format tenet_format = {
    .visit_size = sizeof(struct visit),
    .result = &tenet_result,
    .step = measure_step,
    .join = join,
    .release = release,
    .write = write_body,
};

static bool scan_trace(void *segments, struct execution *execution, struct scan_consumer *consumer,
                       struct task *task)
{
    return segments_scan(segments, &tenet_format, execution, consumer, task);
}

const struct result_type tenet_result = SEGMENTS_RESULT("tenet", scan_trace);

const struct thread_naming tenet_naming = { "", ".trace", NODE_FILE };

bool tenet_log(const struct node *node, struct log *log, struct task *task)
{
    return segments_log(&tenet_format, execution_of(node), node_thread(node), log, task);
}

static const struct view tenet_file = { NODE_FILE, .exists = thread_exists, .open = tenet_log };

static const struct view *resolve_file(const char *name, struct question *question)
{
    return threads_ask(name, &tenet_naming, question) ? &tenet_file : NULL;
}

bool tenet_list(const struct node *folder, const struct listing *listing, struct task *task)
{
    return threads_list(folder, &tenet_naming, listing, &task->error);
}

const struct view tenet_folder = {
    NODE_FOLDER,
    .resolve = resolve_file,
    .names = "TID.trace",
    .list = tenet_list,
    .help =
        "TID.trace is one thread for the Tenet plug-in of IDA, a line for each instruction:\n\n"
        "  REGISTER=VALUE,...,pc=ADDRESS,mr=ADDRESS:BYTES,mw=ADDRESS:BYTES\n\n"
        "The registers and accesses are the effects of the instruction before, and the first\n"
        "line has every register. Addresses are runtime ones. What a library or system call is\n"
        "known to read and write counts as the effect of the instruction that made it.\n\n"
        "The format cannot say that a value is not known, so such a register is given as\n"
        "0x3f3f3f3f3f3f3f3f, and such a written byte as 3f: question marks in ASCII.\n",
};
