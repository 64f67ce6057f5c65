#include "decoder/analysis/crypto/findings.h"

#include "decoder/analysis/crypto/inspect.h"
#include "decoder/base/hash.h"

enum { USUAL_CLUE_DISTANCE = 50000, MOST_CANDIDATES = 1 << 16 };

/* The clues to one signature in one function. */
struct candidate {
    struct run_point first;
    uint64_t latest, group;
    struct parts parts;
    uint16_t counts[2]; /* below the signature's split, and from it on */
    uint8_t signature;
};

struct candidates {
    ARRAY(struct candidate) list;
    struct map ids; /* 1 more than the index */
};

struct scan {
    struct findings *findings;
    struct inspector *inspector;
    struct candidates open;   /* by function, signature and group */
    struct candidates proved; /* by function and signature */
    struct map call_ids;
    ARRAY(char *) call_names; /* until the findings have their own copies */
};

static uint64_t proof_key(uint32_t function, enum signature_id signature)
{
    return (uint64_t)function << 8 | signature;
}

/* A new one is zeroed. NULL if memory ran out. */
static struct candidate *candidate_at(struct candidates *candidates, uint64_t key)
{
    uint64_t *id = map_add(&candidates->ids, key);
    if (!id || (!*id && !array_add(&candidates->list, 1)))
        return NULL;
    *id = *id ? *id : candidates->list.count;
    return &candidates->list.items[*id - 1];
}

static void candidates_free(struct candidates *candidates)
{
    array_free(&candidates->list);
    map_free(&candidates->ids);
}

/* True if the candidate then has enough parts. */
static bool add_part(struct candidate *candidate, uint8_t part)
{
    const struct signature *signature = &signatures[candidate->signature];
    if (parts_add(&candidate->parts, part))
        candidate->counts[part >= signature->split]++;
    return candidate->counts[1] >= signature->least &&
           (!signature->split || candidate->counts[0] >= signature->least);
}

static bool has_shifts(const struct shifts *seen, const struct shifts *wanted)
{
    return !(wanted->left & ~seen->left) && !(wanted->right & ~seen->right) &&
           (seen->takes_six_bits || !wanted->takes_six_bits);
}

static bool take_clue(struct scan *scan, const struct clue *clue)
{
    const struct signature *signature = &signatures[clue->signature];
    uint64_t key = proof_key(clue->at.function, clue->signature);
    const uint64_t *proof = map_find(&scan->proved.ids, key);
    if (proof)
        add_part(&scan->proved.list.items[*proof - 1], clue->part);
    if (proof || !has_shifts(&scan->inspector->code_facts.by_function.items[clue->at.function],
                             &signature->wants))
        return true;
    if (scan->open.list.count == MOST_CANDIDATES)
        candidates_free(&scan->open);
    struct candidate *candidate = candidate_at(&scan->open, hash_number(key) ^ clue->group);
    if (!candidate)
        return false;
    uint64_t clue_distance =
        signature->clue_distance ? signature->clue_distance : USUAL_CLUE_DISTANCE;
    if (candidate->signature != clue->signature ||
        clue->at.number > candidate->latest + clue_distance)
        *candidate = (struct candidate){ .first = clue->at,
                                         .group = clue->group,
                                         .signature = clue->signature };
    candidate->latest = max_u64(candidate->latest, clue->at.number);
    if (!add_part(candidate, clue->part))
        return true;
    struct candidate *proved = candidate_at(&scan->proved, key);
    if (proved)
        *proved = *candidate;
    return proved;
}

static bool add_call(struct scan *scan, const struct crypto_call *call)
{
    char **name = array_add(&scan->call_names, 1);
    if (!name || !(*name = strdup(call->name)))
        return false;
    struct finding finding = { .at = call->at,
                               .algorithm = call->algorithm,
                               .signature = API_CALL,
                               .name = *name,
                               .detail = call->detail };
    return array_append(&scan->findings->list, &finding, 1);
}

static bool take_call(struct scan *scan, const struct crypto_call *call)
{
    struct findings *findings = scan->findings;
    const uint64_t identity[] = { call->at.function, call->algorithm, (uintptr_t)call->detail };
    uint64_t *id = map_add(&scan->call_ids, hash_bytes(hash_bytes(0, identity, sizeof identity),
                                                       call->name, strlen(call->name)));
    if (!id || (!*id && !add_call(scan, call)))
        return false;
    *id = *id ? *id : findings->list.count;
    findings->list.items[*id - 1].count++;
    return true;
}

static bool begin_chunk(const void *scan, void *inspection, size_t chunk, struct error *error)
{
    (void)chunk;
    return inspect_begin(((const struct scan *)scan)->inspector, inspection, error);
}

static void see_step(const void *scan, void *inspection, const struct replay *replay,
                     const struct step *step)
{
    (void)scan;
    inspect_step(inspection, replay, step);
}

static bool end_chunk(const void *scan, void *inspection, const struct replay *replay,
                      struct error *error)
{
    (void)scan, (void)replay;
    return inspect_end(inspection, error);
}

static void free_inspection(void *inspection)
{
    inspection_free(inspection);
}

static bool take_inspection(void *state, void *output, size_t chunk, struct error *error)
{
    (void)chunk;
    struct scan *scan = state;
    const struct inspection *inspection = output;
    bool sound = true;
    for (size_t i = 0; sound && i < inspection->clues.list.count; i++)
        sound = take_clue(scan, &inspection->clues.list.items[i]);
    for (size_t i = 0; sound && i < inspection->calls.count; i++)
        sound = take_call(scan, &inspection->calls.items[i]);
    return sound || fail_memory(error);
}

static int by_signature(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = ORDER(first->signature, second->signature);
    return order ? order : ORDER(first->first.number, second->first.number);
}

/* Turns the proofs into findings, except weak ones that other findings explain or rule out. */
static bool make_findings(struct scan *scan)
{
    struct findings *findings = scan->findings;
    uint32_t found = 0;
    for (size_t i = 0; i < findings->list.count; i++)
        found |= 1U << findings->list.items[i].algorithm;
    array_sort(&scan->proved.list, by_signature);
    unsigned last_shown = NO_SIGNATURE;
    for (size_t i = 0; i < scan->proved.list.count; i++) {
        const struct candidate *proof = &scan->proved.list.items[i];
        const struct signature *signature = &signatures[proof->signature];
        if ((signature->needs && (!(found & signature->needs) || last_shown == proof->signature)) ||
            (found & signature->unless) ||
            map_find(&scan->proved.ids, proof_key(proof->first.function, signature->yields_to)))
            continue;
        struct finding finding = { .at = proof->first,
                                   .algorithm = signature->algorithm,
                                   .signature = proof->signature,
                                   .count = (uint64_t)proof->counts[0] + proof->counts[1],
                                   .table = proof->group,
                                   .last = proof->latest };
        if (!array_append(&findings->list, &finding, 1))
            return false;
        found |= 1U << signature->algorithm;
        last_shown = proof->signature;
    }
    return true;
}

static int by_subject(const struct finding *first, const struct finding *second)
{
    int order = ORDER(first->at.function, second->at.function);
    return order ? order : ORDER(first->algorithm, second->algorithm);
}

static int by_time(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    int order = ORDER(first->since, second->since);
    order = order ? order : by_subject(first, second);
    order = order ? order : ORDER(first->at.number, second->at.number);
    return order ? order : ORDER(first->signature, second->signature);
}

/* The first sort groups by function and algorithm, because every `since` is still 0. */
static void put_in_order(struct findings *findings)
{
    struct finding *list = findings->list.items;
    array_sort(&findings->list, by_time);
    for (size_t i = 0; i < findings->list.count; i++)
        list[i].since =
            i && !by_subject(&list[i - 1], &list[i]) ? list[i - 1].since : list[i].at.number;
    array_sort(&findings->list, by_time);
}

static bool copy_text(struct findings *findings, const char *text)
{
    text = text ? text : "";
    return array_append(&findings->texts, text, strlen(text) + 1);
}

static const char *next_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return *text ? text : NULL;
}

static void point_at_texts(struct findings *findings)
{
    const char *at = findings->texts.items;
    for (size_t i = 0; i < findings->list.count; i++) {
        findings->list.items[i].name = next_text(&at);
        findings->list.items[i].detail = next_text(&at);
    }
}

static bool finish_scan(void *state, struct task *task)
{
    struct findings *findings = ((struct scan *)state)->findings;
    if (!make_findings(state))
        return fail_memory(&task->error);
    put_in_order(findings);
    for (size_t i = 0; i < findings->list.count; i++)
        if (!copy_text(findings, findings->list.items[i].name) ||
            !copy_text(findings, findings->list.items[i].detail))
            return fail_memory(&task->error);
    point_at_texts(findings);
    return true;
}

static void close_scan(void *state)
{
    struct scan *scan = state;
    inspector_close(scan->inspector);
    candidates_free(&scan->open);
    candidates_free(&scan->proved);
    map_free(&scan->call_ids);
    for (size_t i = 0; i < scan->call_names.count; i++)
        free(scan->call_names.items[i]);
    array_free(&scan->call_names);
    free(scan);
}

bool findings_consumer(struct findings *findings, const struct trace *trace,
                       struct scan_consumer *consumer, struct task *task)
{
    struct scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return fail_memory(&task->error);
    scan->findings = findings;
    if (!(scan->inspector = inspector_open(trace, task))) {
        free(scan);
        return false;
    }
    *consumer = (struct scan_consumer){ .state = scan,
                                        .output_size = sizeof(struct inspection),
                                        .begin = begin_chunk,
                                        .step = see_step,
                                        .end = end_chunk,
                                        .merge = take_inspection,
                                        .finish = finish_scan,
                                        .free_output = free_inspection,
                                        .close = close_scan };
    return true;
}

void findings_saved(struct findings *findings, struct saved *saved)
{
    bool is_loading = !findings->list.count;
    saved_array(saved, &findings->list);
    saved_array(saved, &findings->texts);
    if (is_loading && saved_check(saved, true))
        point_at_texts(findings);
}

void findings_free(struct findings *findings)
{
    array_free(&findings->list);
    array_free(&findings->texts);
}
