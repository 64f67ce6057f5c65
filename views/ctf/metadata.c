/* metadata.txt: the TSDL text, out of its packets. */
#include "views/core/escape.h"
#include "views/ctf/folders.h"

/* Tabs stay, every kind of line end becomes \n, and what is not printable \xNN. */
static void write_text(struct text *out, const struct ctf_metadata *metadata)
{
    const uint8_t *at = (const uint8_t *)metadata->text, *end = at + metadata->length;
    while (at < end) {
        size_t length = *at == '\t' || *at == '\n' ? 1 : printable_length(at, end - at);
        if (length)
            text_bytes(out, at, length);
        else if (*at != '\r')
            text_escaped(out, at, 1);
        else if (at[1] != '\n')
            text_char(out, '\n');
        at += length ? length : 1;
    }
    if (end[-1] != '\n' && end[-1] != '\r')
        text_char(out, '\n');
}

static bool write_metadata(const struct node *node, struct text *out, struct task *task)
{
    (void)task;
    const struct ctf_sources *sources = &((const struct ctf_trace *)node_trace(node))->sources;
    for (size_t i = 0, written = 0; i < sources->folders.count; i++) {
        const struct ctf_folder *folder = &sources->folders.items[i];
        if (folder->metadata != written)
            continue;
        if (sources->metadata.count > 1) {
            text_put(out, "// ");
            text_message(out, ctf_relative(sources, folder->metadata_path));
            text_char(out, '\n');
        }
        write_text(out, &sources->metadata.items[written++]);
    }
    return true;
}

const struct view ctf_metadata_file = { NODE_FILE, .early = true, .write = write_metadata };
