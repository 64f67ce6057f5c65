/* search/pc/ADDRESS.txt: the lines of trace.txt at one address. */
#include "views/execution/code_address.h"
#include "views/execution/line.h"
#include "views/execution/search/search.h"

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    struct replay *replay =
        replay_open(((const struct execution *)log->trace)->trace, chunk, error);
    if (!replay)
        return false;
    for (const struct step *step; (step = replay_skip_to_address(replay, log->key, span.last));)
        if (step->number >= span.first)
            line_write(log->trace, replay, step, out);
    return replay_close(replay, error);
}

/* The newest site at the address, or NO_SITE if no instruction there ever ran. */
static uint32_t site_that_ran(const struct code *code, uint64_t pc)
{
    uint32_t newest = code_find(code, pc, NEVER);
    for (uint32_t id = newest; id; id = code->sites.items[id].older)
        if (code->sites.items[id].runs)
            return newest;
    return NO_SITE;
}

static uint32_t site_meant(const struct trace *trace, const char *name)
{
    uint64_t pcs[MAX_MEANINGS];
    uint32_t site = NO_SITE;
    struct word word = word_of(name);
    word_strip_suffix(&word, ".txt");
    for (size_t i = 0, count = code_address_meanings(trace, word, pcs); i < count && !site; i++)
        site = site_that_ran(&trace->code, pcs[i]);
    return site;
}

/* The functions that the address ran in. False if memory ran out. */
static bool find_hosts(const struct execution *execution, uint32_t newest, struct map *hosts)
{
    const struct site *sites = execution->trace->code.sites.items;
    for (uint32_t id = newest; id; id = sites[id].older)
        if (sites[id].runs && !map_add(hosts, sites[id].owner))
            return false;
    for (size_t i = 0; newest && i < execution->log_sizes.guests.count; i++) {
        const struct guest *guest = &execution->log_sizes.guests.items[i];
        if (guest->site && sites[guest->site].pc == sites[newest].pc &&
            !map_add(hosts, guest->function))
            return false;
    }
    return true;
}

/* For each chunk, whether the address may have run in it. NULL if memory ran out. */
static bool *find_chunks(const struct execution *execution, uint32_t newest)
{
    struct map hosts = { 0 };
    bool *wanted = find_hosts(execution, newest, &hosts)
                       ? calloc(execution->trace->chunks.count + 1, sizeof *wanted)
                       : NULL;
    struct map_slot host;
    for (size_t cursor = 0; wanted && map_next(&hosts, &cursor, &host);) {
        size_t key = log_sizes_function_key((uint32_t)host.key, LOG_TRACE);
        for (struct table_cursor at = { .table = tables_get(&execution->log_sizes.tables, key) };
             table_next(&at);)
            wanted[at.chunk] = true;
    }
    map_free(&hosts);
    return wanted;
}

static bool may_have(const struct log *log, size_t chunk)
{
    return ((const bool *)log->context)[chunk];
}

static bool open_search(const struct node *node, struct log *log, struct task *task)
{
    const struct execution *execution = execution_of(node);
    uint32_t site = site_meant(execution->trace, node_name(node));
    execution_log(node, log, write_chunk, trace_site(execution->trace, site)->pc);
    log->is_sparse = true;
    log->may_have = may_have;
    log->close = log_free_context;
    log->context = find_chunks(execution, site);
    return log->context || fail_memory(&task->error);
}

static const struct view search_file = { NODE_FILE, .open = open_search, .cuts = true };

static const struct view *resolve_address(const char *name, struct question *question)
{
    (void)question;
    struct word word = word_of(name);
    struct code_address address;
    return word_strip_suffix(&word, ".txt") && parse_code_address(word, &address) ? &search_file
                                                                                  : NULL;
}

const struct view pc_search_folder = {
    NODE_FOLDER,
    .resolve = resolve_address,
    .names = "ADDRESS.txt, in hex, or MODULE+0xOFFSET.txt",
    .help = "ADDRESS.txt has the lines of trace.txt for every execution of that instruction:\n\n"
            "  N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE\n\n"
            "Any such name works without being listed. ADDRESS is hex, with or without 0x: a\n"
            "static address or, if nothing ran there, a runtime one. The file is empty if nothing\n"
            "ran at either. Code in another module is MODULE+0xOFFSET, as trace.txt shows it.\n\n"
            "  0x8d68.txt          every execution\n"
            "  0x8d68/500-900.txt  those among instructions 500 to 900\n",
};
