/* The input is a metadata file. A model that comes of it must be one that can be trusted. */
#include <assert.h>
#include <string.h>

#include "decoder/ctf/metadata.h"
#include "views/ctf/form.h"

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
    struct ctf_findings findings = { 0 };
    struct form form = { 0 };
    struct error error = { 0 };
    char *bytes = malloc(size + 1);
    if (!bytes)
        return 0;
    memcpy(bytes, data, size);
    if (ctf_metadata_parse(&metadata, bytes, size, "metadata", &findings.warnings, &error)) {
        for (uint32_t i = 1; i < metadata.model.fields.count; i++)
            check_field(&metadata.model, i);
        form_build(&form, &metadata.model, &error);
    } else {
        assert(error.message[0]);
    }
    form_free(&form);
    ctf_metadata_free(&metadata);
    ctf_findings_free(&findings);
    return 0;
}
