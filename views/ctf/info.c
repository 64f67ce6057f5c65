/* info.txt and the report. */
#include <inttypes.h>

#include "views/core/escape.h"
#include "views/ctf/folders.h"
#include "views/ctf/scalars.h"

static void write_messages(struct text *out, const struct ctf_messages *messages)
{
    for (size_t at = 0; at < messages->text.count; at += strlen(messages->text.items + at) + 1) {
        text_message(out, messages->text.items + at);
        text_char(out, '\n');
    }
    if (messages->count > CTF_MAX_MESSAGES)
        text_format(out, "and %" PRIu64 " more\n", messages->count - CTF_MAX_MESSAGES);
}

static size_t count_occurring(const struct ctf_trace *trace)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->class_counts.count; i++)
        count += trace->class_counts.items[i] != 0;
    return count;
}

void ctf_write_report(const void *context, struct report *report)
{
    const struct ctf_trace *trace = context;
    const struct ctf_index *index = &trace->index;
    text_count(&report->summary, index->totals.events, "event");
    text_put(&report->summary, ", ");
    text_count(&report->summary, count_occurring(trace), "class");
    text_put(&report->summary, ", ");
    text_count(&report->summary, index->streams.count, "stream");
    text_char(&report->summary, '\n');
    write_messages(&report->damage, &trace->sources.diagnostics.damage);
    write_messages(&report->damage, &index->diagnostics.damage);
    write_messages(&report->warnings, &trace->sources.diagnostics.warnings);
    write_messages(&report->warnings, &index->diagnostics.warnings);
}

static void write_counts(struct text *out, const struct ctf_trace *trace)
{
    const struct ctf_index *index = &trace->index;
    bool counts_events = false, is_numbered = false;
    for (size_t i = 0; i < index->streams.count; i++) {
        const struct ctf_packet *first =
            &index->packets.items[index->streams.items[i].first_packet];
        counts_events |= first->counts_events;
        is_numbered |= first->is_numbered;
    }
    text_format(out, "streams: %zu\npackets: %zu\nclasses: %zu\nevents: %" PRIu64 "\nbegin: ",
                index->streams.count, index->packets.count, count_occurring(trace),
                index->totals.events);
    text_ctf_time(out, index->totals.earliest);
    text_put(out, "\nend: ");
    text_ctf_time(out, index->totals.latest);
    text_format(out, counts_events ? "\nlost_events: %" PRIu64 : "\nlost_events: ?",
                index->totals.lost_events);
    text_format(out, is_numbered ? "\nlost_packets: %" PRIu64 "\n" : "\nlost_packets: ?\n",
                index->totals.lost_packets);
}

/* Writes the parts that are not empty, with a space before each. */
static void write_identity(struct text *out, const struct ctf_model *model,
                           const struct ctf_identity *identity)
{
    const uint32_t parts[] = { identity->space, identity->name, identity->uid };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        text_put(out, parts[i] ? " " : "");
        text_message(out, ctf_string(model, parts[i]));
    }
    text_put(out, identity->space || identity->name || identity->uid ? "\n" : " ?\n");
}

static const char *version_text(const struct ctf_sources *sources)
{
    size_t ctf2_count = 0;
    for (size_t i = 0; i < sources->metadata.count; i++)
        ctf2_count += sources->metadata.items[i].model.is_ctf2;
    return !ctf2_count ? "1.8" : ctf2_count == sources->metadata.count ? "2" : "1.8, 2";
}

static void write_model(struct text *out, const struct ctf_model *model)
{
    if (model->has_uuid) {
        text_put(out, "uuid: ");
        for (size_t i = 0; i < CTF_UUID_BYTES; i++)
            text_format(out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", model->uuid[i]);
        text_char(out, '\n');
    }
    if (model->is_ctf2) {
        text_put(out, "identity:");
        write_identity(out, model, &model->identity);
    } else {
        text_format(out, "byte_order: %s\n", model->big_endian ? "be" : "le");
    }
    for (size_t i = 0; i < model->clocks.count; i++) {
        const struct ctf_clock *clock = &model->clocks.items[i];
        text_put(out, "clock: ");
        text_message(out, ctf_string(model, clock->name));
        text_format(out, ", %" PRIu64 " Hz, from ", clock->frequency);
        text_ctf_time(out, clock->offset);
        text_char(out, '\n');
        if (model->is_ctf2) {
            text_put(out, "clock_origin:");
            write_identity(out, model, &clock->origin);
        }
    }
    for (size_t i = 0; i < model->environment.count; i++) {
        const struct ctf_env_entry *setting = &model->environment.items[i];
        text_put(out, "env.");
        text_message(out, ctf_string(model, setting->name));
        text_put(out, setting->negative ? ": -" : ": ");
        if (setting->is_number)
            text_decimal(out, setting->magnitude);
        text_message(out, ctf_string(model, setting->text));
        text_char(out, '\n');
    }
}

static bool write_info(const struct node *node, struct text *out, struct task *task)
{
    const struct ctf_trace *trace = node_trace(node);
    const struct ctf_sources *sources = &trace->sources;
    const struct error *failure;
    if (!tree_outcome(node_tree(node), &failure, task))
        return false;
    text_format(out, "format: CTF\nversion: %s\ntraces: %u\nfiles: %zu\n", version_text(sources),
                sources->trace_count, sources->files.count);
    if (!failure)
        write_counts(out, trace);
    if (!tree_write_findings(node_tree(node), out, task))
        return false;
    /* Metadata is numbered in the order of the folders that first have it. */
    for (size_t i = 0, written = 0; i < sources->folders.count; i++) {
        const struct ctf_folder *folder = &sources->folders.items[i];
        text_put(out, "metadata: ");
        text_message(out, ctf_relative(sources, folder->metadata_path));
        text_char(out, '\n');
        if (folder->metadata == written)
            write_model(out, &sources->metadata.items[written++].model);
    }
    return true;
}

const struct view ctf_info_file = { NODE_FILE, .early = true, .write = write_info };
