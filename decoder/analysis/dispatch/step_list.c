#include "decoder/analysis/dispatch/step_list.h"

#include <zstd.h>

#include "decoder/base/bytes.h"

/* Within a chunk all three numbers are small, and in a loop they repeat. */
enum { STEP_MAX_BYTES = 3 * VARINT_MAX };

static size_t encode(const dispatch_steps *steps, uint64_t previous, uint8_t *bytes)
{
    uint8_t *at = bytes;
    for (const struct dispatch_step *step = steps->items; step < steps->items + steps->count;
         step++) {
        at += varint_store(at, step->first - previous);
        at += varint_store(at, step->last ? step->last - step->first + 1 : 0);
        at += varint_store(at, step->operation);
        previous = step->first;
    }
    return (size_t)(at - bytes);
}

bool step_list_add(struct step_list *list, const dispatch_steps *steps, uint64_t chunk_first,
                   uint64_t candidates, struct error *error)
{
    struct packed_steps *packed = array_add(&list->chunks, 1);
    if (!packed)
        return fail_memory(error);
    list->is_full |= list->bytes.count > STEP_LIST_MAX_BYTES;
    if (!steps->count || list->is_full)
        return true;
    if (!list->compressor)
        list->compressor = ZSTD_createCCtx();
    uint8_t *plain = malloc(steps->count * STEP_MAX_BYTES);
    size_t size = plain ? encode(steps, chunk_first, plain) : 0, bound = ZSTD_compressBound(size);
    bool sound = plain && list->compressor && array_reserve(&list->bytes, bound);
    if (sound)
        size = ZSTD_compressCCtx(list->compressor, list->bytes.items + list->bytes.count, bound,
                                 plain, size, 1);
    free(plain);
    if (!sound || ZSTD_isError(size))
        return fail_memory(error);
    *packed = (struct packed_steps){ list->bytes.count, candidates, (uint32_t)size,
                                     (uint32_t)steps->count };
    list->bytes.count += size;
    return true;
}

static uint64_t late_end(const struct step_list *list, const struct dispatch_step *step)
{
    const struct dispatch_step *late = list->late.items;
    size_t at = count_while(i, list->late.count, late[i].first < step->first);
    /* Two dispatchers may begin steps with the same instruction. */
    while (at + 1 < list->late.count && late[at + 1].first == step->first &&
           list->renumbering.items[late[at].operation] != step->operation)
        at++;
    return late[at].last;
}

bool step_list_read(const struct step_list *list, size_t chunk, uint64_t chunk_first,
                    dispatch_steps *steps, struct error *error)
{
    const struct packed_steps *packed = &list->chunks.items[chunk];
    if (!packed->count)
        return true;
    size_t room = (size_t)packed->count * STEP_MAX_BYTES;
    uint8_t *plain = malloc(room);
    bool sound = plain && array_add(steps, packed->count) &&
                 !ZSTD_isError(ZSTD_decompress(plain, room, list->bytes.items + packed->offset,
                                               packed->size));
    const uint8_t *at = plain;
    for (size_t i = 0; sound && i < packed->count; i++) {
        struct dispatch_step *step = &steps->items[i];
        step->first = chunk_first += varint_load(&at);
        uint64_t length = varint_load(&at);
        step->operation = list->renumbering.items[varint_load(&at)];
        step->last = length ? step->first + length - 1 : late_end(list, step);
    }
    free(plain);
    return sound || fail_memory(error);
}

void step_list_saved(struct step_list *list, struct saved *saved)
{
    saved_array(saved, &list->chunks);
    saved_array(saved, &list->bytes);
    saved_array(saved, &list->late);
    saved_array(saved, &list->renumbering);
    saved_value(saved, &list->is_full);
}

void step_list_free(struct step_list *list)
{
    array_free(&list->chunks);
    array_free(&list->bytes);
    array_free(&list->late);
    array_free(&list->renumbering);
    ZSTD_freeCCtx(list->compressor);
}
