/* Real runs, held against the state of the emulator that ran them. */
#include <inttypes.h>
#include <stdio.h>

#include "decoder/trace/replay.h"
#include "tests/support/probe.h"
#include "tests/support/truth.h"
#include "views/execution/access_line.h"
#include "views/execution/line.h"

struct sample {
    const char *name;
    unsigned least_share; /* of instructions in the function that the symbols name, per 10,000 */
    char *truth;
    struct tree *tree;
    const struct trace *trace;
};

static uint64_t number_of(const char *object, const char *key)
{
    return json_number(json_member(object, key));
}

static uint64_t offset_shown(const struct sample *sample, uint64_t offset)
{
    return sample->trace->header.module_base - sample->trace->header.module_slide + offset;
}

static void check_totals(const struct sample *sample)
{
    const char *const keys[] = { "instructions", "reads", "writes" };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char line[60];
        snprintf(line, sizeof line, "\n%s: %" PRIu64 "\n", keys[i],
                 number_of(sample->truth, keys[i]));
        assert_file_has(sample->tree, "info.txt", line);
    }
    assert_file_has(sample->tree, "info.txt", "\ndamage: none\n");
}

static void check_hits(const struct sample *sample)
{
    char *text = file_text(sample->tree, "disassembly.txt"), *rest;
    const char *hit = json_first(json_member(sample->truth, "hits"));
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        uint64_t address, runs;
        if (sscanf(line, "0x%" SCNx64 " %*s %" SCNu64, &address, &runs) != 2 || !runs)
            continue;
        assert_non_null(hit);
        assert_int_equal(address, offset_shown(sample, json_number(json_item(hit, 0))));
        assert_int_equal(runs, json_number(json_item(hit, 1)));
        hit = json_next(hit);
    }
    assert_null(hit);
    free(text);
}

/* With diffs every register must be known; without, what is known must be right. */
static void check_registers(const struct trace *trace, const struct registers *registers,
                            const char *general, const char *vectors)
{
    unsigned slot = 0;
    for (const char *value = json_first(general); value; value = json_next(value), slot++) {
        if (slot == trace->arch->pc)
            continue;
        assert_true(registers_know(registers, slot) || !trace_has(trace, HAS_DIFFS));
        if (registers_know(registers, slot))
            assert_int_equal(registers->general[slot], json_number(value));
    }
    slot = 0;
    for (const char *value = vectors ? json_first(vectors) : NULL; value;
         value = json_next(value), slot++) {
        char digits[40];
        snprintf(digits, sizeof digits, "\"%" PRIx64 "%016" PRIx64 "\"",
                 registers->vectors[slot][1], registers->vectors[slot][0]);
        assert_true(registers_know(registers, VECTOR_SLOT + slot));
        assert_memory_equal(value, digits, strlen(digits));
    }
}

static void check_step(const struct trace *trace, const struct step *step, const char *truth)
{
    const char *before = json_member(truth, "before");
    assert_int_equal(trace_site(trace, step->site)->pc,
                     json_number(json_item(before, trace->arch->pc)));
    check_registers(trace, step->before, before, json_member(truth, "v_before"));
    check_registers(trace, step->after, json_member(truth, "after"), json_member(truth, "v_after"));
    if (json_member(truth, "thread"))
        assert_int_equal(trace->threads.items[step->thread].id, number_of(truth, "thread"));
}

static void check_steps(const struct sample *sample)
{
    for (const char *truth = json_first(json_member(sample->truth, "samples")); truth;
         truth = json_next(truth)) {
        struct error error;
        uint64_t number = number_of(truth, "sample");
        struct replay *replay =
            replay_open(sample->trace, trace_chunk_of(sample->trace, number), &error);
        check_step(sample->trace, replay_skip_to(replay, number), truth);
        assert_true(replay_close(replay, &error));
    }
}

/* A value is its bytes backwards, with no leading zeros. */
static void put_access(struct text *line, const char *access, bool in_log)
{
    const char *bytes = json_item(access, 2) + 1;
    int digits = (int)strcspn(bytes, "\""), top = digits - 2;
    uint64_t address = json_number(json_item(access, 1));
    if (in_log)
        text_format(line, " 0x%" PRIx64 " %d 0x", address, digits / 2);
    else
        text_format(line, " %c%d@0x%" PRIx64 "=0x", access[2] == 'r' ? 'R' : 'W', digits / 2,
                    address);
    while (top && !strncmp(bytes + top, "00", 2))
        top -= 2;
    text_bytes(line, bytes + top + (bytes[top] == '0'), 2 - (bytes[top] == '0'));
    while ((top -= 2) >= 0)
        text_bytes(line, bytes + top, 2);
    if (in_log)
        text_format(line, " %.*s |", digits, bytes);
}

static void check_sample_in_text(const struct sample *sample, const char *truth)
{
    const struct arch *arch = sample->trace->arch;
    uint64_t number = number_of(truth, "sample");
    char path[80];
    struct text part = { 0 };
    for (const char *access = json_first(json_member(truth, "accesses")); access;
         access = json_next(access)) {
        const char *logs[] = { "trace", access[2] == 'r' ? "memory/reads" : "memory/writes" };
        for (unsigned i = 0; i < 2; i++, part.length = 0) {
            snprintf(path, sizeof path, "%s/%" PRIu64 "+1.txt", logs[i], number);
            put_access(&part, access, i);
            assert_file_has(sample->tree, path, text_string(&part));
        }
    }
    snprintf(path, sizeof path, "registers/after-%" PRIu64 ".txt", number);
    for (unsigned slot = 0; slot < 16 && trace_has(sample->trace, HAS_DIFFS); slot++)
        text_format(&part, "%s 0x%" PRIx64 "\n", arch_register_name(arch, slot, PART_64),
                    json_number(json_item(json_member(truth, "after"), slot)));
    assert_file_has(sample->tree, path, text_string(&part));
    text_free(&part);
}

static void check_text(const struct sample *sample)
{
    unsigned count = 0;
    for (const char *truth = json_first(json_member(sample->truth, "samples")); truth;
         truth = json_next(truth))
        if (count++ % 9 == 0)
            check_sample_in_text(sample, truth);
}

/* The number that the emulator gave the system call or the library function. */
static void check_call_id(const struct trace *trace, const char *kind, uint64_t at, uint64_t id)
{
    struct error error;
    struct api_record api;
    struct objc_record objc;
    struct replay *replay = replay_open(trace, trace_chunk_of(trace, at), &error);
    const struct call *call = replay_call(replay, replay_skip_to(replay, at)->outgoing);
    if (strcmp(kind, "svc") == 0) {
        assert_int_equal(call->kind, CALL_SYSTEM);
        assert_int_equal(call->target, id);
    } else if (strcmp(kind, "api") == 0) {
        assert_true(replay_api(replay, call, &api));
        assert_int_equal(api.id, trace_has(trace, HAS_CALL_META) ? id : id % 256);
    } else {
        assert_true(replay_objc(replay, call, &objc));
        assert_int_equal(objc.variant, id);
    }
    assert_true(replay_close(replay, &error));
}

static void check_calls(const struct sample *sample, const char *kind, const char *path)
{
    char *text = file_text(sample->tree, path), *line = text;
    for (const char *call = json_first(json_member(sample->truth, "calls")); call;
         call = json_next(call)) {
        if (strncmp(json_member(call, "call") + 1, kind, strlen(kind)) != 0)
            continue;
        assert_int_equal(strtoull(line, NULL, 10), number_of(call, "at"));
        check_call_id(sample->trace, kind, number_of(call, "at"), number_of(call, "id"));
        line = strchr(line, '\n') + 1;
    }
    assert_string_equal(line, "");
    free(text);
}

static void check_functions(const struct sample *sample)
{
    const struct trace *trace = sample->trace;
    uint64_t base = trace->header.module_base, named = 0, right = 0;
    struct map starts = { 0 };
    for (const char *function = json_first(json_member(sample->truth, "functions")); function;
         function = json_next(function)) {
        uint64_t start = base + json_number(json_item(function, 0));
        for (uint64_t at = json_number(json_item(function, 1)); at--;)
            *map_add(&starts, start + at) = start;
    }
    for (size_t chunk = 0; chunk < trace->chunks.count; chunk++) {
        struct error error;
        struct replay *replay = replay_open(trace, chunk, &error);
        for (const struct step *step; (step = replay_next(replay));) {
            const uint64_t *start = map_find(&starts, trace_site(trace, step->site)->pc);
            named += start != NULL;
            right += start && *start == trace->functions.items[step->function].pc;
        }
        assert_true(replay_close(replay, &error));
    }
    map_free(&starts);
    assert_true(named);
    assert_in_range(right * 10000 / named, sample->least_share, 10000);
}

/* The logs are written from plain steps wherever they can be. Full steps must give the same. */
static void check_fast_path(const struct sample *sample)
{
    const struct execution *execution = execution_of(tree_root(sample->tree));
    struct text lines = { 0 }, writes = { 0 };
    struct numbering numbering = { 0 };
    for (size_t chunk = 0; chunk < sample->trace->chunks.count && chunk < 4; chunk++) {
        struct error error;
        struct replay *replay = replay_open(sample->trace, chunk, &error);
        for (const struct step *step; (step = replay_next(replay));) {
            line_write_fully(execution, replay, step, &lines);
            struct line_writer writer =
                line_writer_begin(&writes, (size_t)step->access_count * ACCESS_LINE_MAX);
            line_put_access_lines(&writer, execution, step, DIRECTION_WRITE, &numbering);
            line_writer_end(&writes, &writer);
        }
        assert_true(replay_close(replay, &error));
    }
    char path[80];
    size_t count = count_lines(text_string(&lines));
    snprintf(path, sizeof path, "trace/0+%zu.txt", count);
    assert_file_exactly(sample->tree, path, text_string(&lines));
    snprintf(path, sizeof path, "memory/writes/0+%zu.txt", count);
    if (writes.length)
        assert_file_exactly(sample->tree, path, text_string(&writes));
    text_free(&lines);
    text_free(&writes);
}

static void agrees_with_the_emulator(void **state)
{
    struct sample *sample = *state;
    sample->truth = truth_load(sample->name);
    /* A trace of nothing but addresses shows its functions only with its image. */
    sample->tree = strcmp(sample->name, "spec-minimal") != 0
                       ? open_sample(sample->name)
                       : open_tree(OPTIONS(.trace = "tests/data/spec-minimal.bin",
                                           .image = "tests/data/signer.elf"));
    assert_true(tree_wait(sample->tree, &(struct task){ 0 }));
    sample->trace = execution_of(tree_root(sample->tree))->trace;
    check_totals(sample);
    check_hits(sample);
    check_steps(sample);
    check_text(sample);
    check_calls(sample, "svc", "calls/syscalls.txt");
    check_calls(sample, "api", "calls/api.txt");
    check_calls(sample, "objc", "calls/objc.txt");
    check_functions(sample);
    check_fast_path(sample);
    tree_close(sample->tree);
    free(sample->truth);
}

/*
 * spec-minimal is the first 30,000 instructions of spec-v6-tiny-blocks' run, with only their pcs.
 */
static void an_image_gives_a_minimal_trace_its_code_and_functions(void **state)
{
    (void)state;
    struct tree *minimal = open_tree(
        OPTIONS(.trace = "tests/data/spec-minimal.bin", .image = "tests/data/signer.elf"));
    struct tree *full = open_tree(
        OPTIONS(.trace = "tests/data/spec-v6-tiny-blocks.bin", .image = "tests/data/signer.elf"));
    char *code = file_text(full, "functions/sha256_block/disassembly.txt");
    assert_non_null(strstr(code, " ror "));
    assert_file_exactly(minimal, "functions/sha256_block/disassembly.txt", code);
    free(code);
    tree_close(minimal);
    tree_close(full);
}

#define SAMPLE(name_, share)                                                                       \
    {                                                                                              \
        .name = (name_), .test_func = agrees_with_the_emulator,                                    \
        .initial_state = &(struct sample){ .name = (name_), .least_share = (share) },              \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE("spec-v4", 9990),
        SAMPLE("spec-v4-plain", 9990),
        SAMPLE("spec-v5-stream", 9990),
        SAMPLE("spec-v6-tiny-blocks", 9980),
        SAMPLE("spec-v7", 9990),
        SAMPLE("spec-minimal", 9980),
        SAMPLE("spec-x86-64", 9980),
        SAMPLE("official-v5", 9990),
        SAMPLE("official-v7", 9990),
        SAMPLE("official-sampling", 9990),
        SAMPLE("official-android-v4", 10000),
        SAMPLE("official-android-v9", 10000),
        SAMPLE("official-ios-v8", 10000),
        SAMPLE("official-threads", 9990),
        SAMPLE("official-sqlite", 9990),
        cmocka_unit_test(an_image_gives_a_minimal_trace_its_code_and_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
