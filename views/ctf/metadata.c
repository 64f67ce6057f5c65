/* metadata.txt: the TSDL or JSON text, taken out of its packets. */
#include "decoder/ctf/json/json.h"
#include "views/core/escape.h"
#include "views/ctf/folders.h"

/*
 * Tabs stay, every kind of line end becomes \n, and what is not printable becomes \xNN. The
 * separators of CTF 2 are left out, so that each fragment starts a line and jq can read the file.
 */
static void write_text(struct text *out, const struct ctf_metadata *metadata)
{
    const uint8_t *start = (const uint8_t *)metadata->text, *at = start,
                  *end = at + metadata->length;
    while (at < end) {
        size_t length = *at == '\t' || *at == '\n' ? 1 : printable_length(at, end - at);
        if (length)
            text_bytes(out, at, length);
        else if (*at == CTF_JSON_SEPARATOR && metadata->model.is_ctf2)
            text_put(out, at == start || at[-1] == '\n' || at[-1] == '\r' ? "" : "\n");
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
