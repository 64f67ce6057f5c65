/* The input is a metadata file. A model that comes of it must be one that can be trusted. */
#include <assert.h>
#include <string.h>

#include "decoder/ctf/metadata.h"
#include "views/ctf/line_template.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_field(const struct ctf_model *model, uint32_t index)
{
    const struct ctf_field *field = &model->fields.items[index];
    assert(field->end > index && field->end <= model->fields.count);
    assert(field->name < model->strings.count && field->source < index);
    assert(field->kind != CTF_NUMBER || field->slot < model->slot_count);
    assert(field->kind != CTF_VARIANT || (field->source && field->mapping.count));
    assert(!field->source || model->fields.items[field->source].kind == CTF_NUMBER);
    for (uint32_t i = 0; field->kind == CTF_VARIANT && i < field->mapping.count; i++) {
        uint32_t option = model->ranges.items[field->mapping.first + i].target;
        assert(option > index && option < field->end);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ctf_metadata metadata;
    struct ctf_diagnostics diagnostics = { 0 };
    struct line_template line_template = { 0 };
    struct error error = { 0 };
    char *bytes = malloc(size + 1);
    if (!bytes)
        return 0;
    memcpy(bytes, data, size);
    if (ctf_metadata_parse(&metadata, bytes, size, "metadata", &diagnostics.warnings, &error)) {
        for (uint32_t i = 1; i < metadata.model.fields.count; i++)
            check_field(&metadata.model, i);
        line_template_build(&line_template, &metadata.model, &error);
    } else {
        assert(error.message[0]);
    }
    line_template_free(&line_template);
    ctf_metadata_free(&metadata);
    ctf_diagnostics_free(&diagnostics);
    return 0;
}
