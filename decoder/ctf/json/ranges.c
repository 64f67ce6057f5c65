/* Sets of integer ranges, for the labels of integers, the flags of bit maps, and selectors. */
#include <string.h>

#include "decoder/base/bytes.h"
#include "decoder/ctf/json/parser.h"

static bool read_bound(struct ctf2_parser *parser, json_object *bound, bool is_signed,
                       uint64_t *sort_key)
{
    if (!json_object_is_type(bound, json_type_int))
        return fail(parser->error, "the bounds of a range must be integers");
    bool negative = json_object_get_int64(bound) < 0;
    uint64_t value =
        negative ? (uint64_t)json_object_get_int64(bound) : json_object_get_uint64(bound);
    *sort_key = ctf_sort_key(value, is_signed);
    return (is_signed ? negative || value <= INT64_MAX : !negative) ||
           fail(parser->error, "the bound %s does not fit %s integer",
                json_object_get_string(bound), is_signed ? "a signed" : "an unsigned");
}

bool ctf2_add_ranges(struct ctf2_parser *parser, json_object *set, bool is_signed, uint32_t target)
{
    if (!json_object_is_type(set, json_type_array) || !json_object_array_length(set))
        return fail(parser->error, "a range set must be an array of at least one range");
    for (size_t i = 0; i < json_object_array_length(set); i++) {
        json_object *pair = json_object_array_get_idx(set, i);
        struct ctf_range range = { .target = target };
        if (!json_object_is_type(pair, json_type_array) || json_object_array_length(pair) != 2)
            return fail(parser->error, "a range must be an array of two integers");
        if (!read_bound(parser, json_object_array_get_idx(pair, 0), is_signed, &range.low) ||
            !read_bound(parser, json_object_array_get_idx(pair, 1), is_signed, &range.high))
            return false;
        if (range.low > range.high)
            return fail(parser->error, "a range ends before it starts");
        if (parser->model->ranges.count >= CTF_MAX_RANGES)
            return fail(parser->error, "there are more than %d ranges in all", CTF_MAX_RANGES);
        if (!array_append(&parser->model->ranges, &range, 1))
            return fail_memory(parser->error);
    }
    return true;
}

static int compare_low(const void *a, const void *b)
{
    return ORDER(((const struct ctf_range *)a)->low, ((const struct ctf_range *)b)->low);
}

bool ctf2_sort_ranges(struct ctf_model *model, struct ctf_mapping *mapping)
{
    struct ctf_range *ranges = model->ranges.items + mapping->first, *last = ranges;
    qsort(ranges, mapping->count, sizeof *ranges, compare_low);
    for (uint32_t i = 1; i < mapping->count; i++)
        if (ranges[i].low <= ranges[i - 1].high && ranges[i].target != ranges[i - 1].target)
            return false;
        else if (ranges[i].high < ranges[i - 1].high)
            ranges[i].high = ranges[i - 1].high;
    for (uint32_t i = 1; i < mapping->count; i++) {
        if (ranges[i].low <= last->high)
            last->high = ranges[i].high;
        else
            *++last = ranges[i];
    }
    mapping->count = (uint32_t)(last - ranges) + 1;
    mapping->sorted = true;
    return true;
}

static int compare_labels(const void *a, const void *b, void *model)
{
    return strcmp(ctf_string(model, ((const struct ctf_range *)a)->target),
                  ctf_string(model, ((const struct ctf_range *)b)->target));
}

/* Turns each range of bit numbers into a mask. */
static bool make_flag_masks(struct ctf2_parser *parser, const struct ctf_field *field)
{
    struct ctf_range *ranges = parser->model->ranges.items + field->mapping.first;
    for (uint32_t i = 0; i < field->mapping.count; i++) {
        if (ranges[i].high >= field->bits)
            return fail(parser->error, "the flag `%.100s` names a bit that the bit map lacks",
                        ctf_string(parser->model, ranges[i].target));
        ranges[i].low = UINT64_MAX << ranges[i].low & UINT64_MAX >> (63 - ranges[i].high);
    }
    return true;
}

static bool add_labels(struct ctf2_parser *parser, json_object *labels, struct ctf_field *field)
{
    struct ctf_model *model = parser->model;
    struct ctf_mapping *mapping = &field->mapping;
    json_object_iter label;
    mapping->first = (uint32_t)model->ranges.count;
    json_object_object_foreachC(labels, label)
    {
        uint32_t name;
        if (!ctf2_intern(parser, label.key, &name) ||
            !ctf2_add_ranges(parser, label.val, field->is_signed, name))
            return false;
    }
    mapping->count = (uint32_t)model->ranges.count - mapping->first;
    bool is_bit_map = field->notation == CTF_AS_FLAGS;
    /* Where several labels can apply at once, babeltrace2 prints them in alphabetical order. */
    if (is_bit_map || !ctf2_sort_ranges(model, mapping))
        qsort_r(model->ranges.items + mapping->first, mapping->count, sizeof(struct ctf_range),
                compare_labels, model);
    return !is_bit_map || make_flag_masks(parser, field);
}

bool ctf2_read_labels(struct ctf2_parser *parser, json_object *class, struct ctf_field *field)
{
    bool is_bit_map = field->notation == CTF_AS_FLAGS;
    json_object *labels = NULL;
    if (!ctf2_get(parser, class, is_bit_map ? "flags" : "mappings", json_type_object,
                  is_bit_map ? CTF2_REQUIRED : CTF2_OPTIONAL, &labels))
        return false;
    if (!labels || !json_object_object_length(labels))
        return true;
    /* The result is kept with the JSON object, so that all uses of an alias share their ranges. */
    struct ctf_mapping *shared = json_object_get_userdata(labels);
    if (shared) {
        field->mapping = *shared;
        return true;
    }
    if (!add_labels(parser, labels, field))
        return false;
    if (!(shared = malloc(sizeof *shared)))
        return fail_memory(parser->error);
    *shared = field->mapping;
    json_object_set_userdata(labels, shared, json_object_free_userdata);
    return true;
}
