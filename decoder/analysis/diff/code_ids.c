#include "decoder/analysis/diff/code_ids.h"

#include "decoder/base/hash.h"
#include "decoder/base/map.h"

/* The module and the offset in it. The two main modules count as one, whatever they are called. */
static uint64_t place_hash(const struct trace *trace, const struct site *site)
{
    if (site->module == NO_MODULE)
        return hash_number(site->pc);
    const struct module *module = modules_item(trace->modules, site->module);
    size_t length = site->module == MAIN_MODULE ? 0 : strcspn(module->name, "@");
    return hash_bytes(site->pc - module->base + 1, module->name, length);
}

bool code_ids_make(struct code_ids *ids, const struct trace *const traces[SIDES],
                   struct error *error)
{
    /* The mnemonic tells rewritten code from what lay there before, if both traces have it. */
    bool has_code = !traces[OURS]->facts.codeless && !traces[THEIRS]->facts.codeless;
    struct map known = { 0 };
    bool made = true;
    for (unsigned side = 0; made && side < SIDES; side++) {
        const struct trace *trace = traces[side];
        made = array_add(&ids->by_site[side], trace_site_count(trace));
        for (uint32_t site = 0; made && site < trace_site_count(trace); site++) {
            const char *text = trace_disassembly(trace, site);
            uint64_t place = site == NO_SITE ? 0 : place_hash(trace, trace_site(trace, site));
            uint64_t *id =
                map_add(&known, hash_bytes(place, text, has_code ? strcspn(text, " ") : 0));
            if ((made = id)) {
                *id = *id ? *id : ++ids->count;
                ids->by_site[side].items[site] = (uint32_t)*id - 1;
            }
        }
    }
    map_free(&known);
    return made || fail_memory(error);
}

void code_ids_free(struct code_ids *ids)
{
    for (unsigned side = 0; side < SIDES; side++)
        array_free(&ids->by_site[side]);
}
