#include "decoder/abi/arguments.h"

#include "decoder/base/bytes.h"

enum { SAVED_VECTOR_SIZE = 16 };

struct argument_cursor arguments_of_call(const struct abi *abi, uint64_t stack)
{
    return (struct argument_cursor){ .abi = abi,
                                     .general.count = abi->argument_count,
                                     .vectors.count = abi->real_argument_count,
                                     .stack = stack };
}

struct argument_cursor arguments_after_fixed(const struct abi *abi, uint64_t stack, unsigned fixed)
{
    struct argument_cursor cursor = arguments_of_call(abi, stack);
    while (fixed--)
        arguments_take(&cursor, ARGUMENT_WORD);
    if (abi->stacks_variadics)
        cursor.general.count = cursor.vectors.count = 0;
    return cursor;
}

unsigned va_list_size(const struct abi *abi)
{
    return abi->va_list_layout == VA_LIST_AAPCS64    ? 32
           : abi->va_list_layout == VA_LIST_SYSTEM_V ? 24
                                                     : 0;
}

/* `used` counts bytes from `start`, and may lie past the area once all of it has been taken. */
static bool place_area(struct register_area *area, uint64_t start, uint32_t used, unsigned size)
{
    area->saved_at = start;
    area->next = used / size;
    return used % size == 0 && area->next <= 2 * area->count;
}

bool arguments_of_va_list(const struct abi *abi, uint64_t argument, const uint8_t *structure,
                          struct argument_cursor *cursor)
{
    uint32_t general_size = abi->argument_count * abi->pointer_size;
    uint32_t vector_size = abi->real_argument_count * SAVED_VECTOR_SIZE;
    *cursor = arguments_of_call(abi, argument);
    cursor->are_saved = true;
    if (abi->va_list_layout == VA_LIST_POINTER) {
        cursor->general.count = cursor->vectors.count = 0;
        return true;
    }
    if (abi->va_list_layout == VA_LIST_AAPCS64) {
        /* The stack, the end of each area, and the negative offset from each end. */
        cursor->stack = load_le64(structure);
        return place_area(&cursor->general, load_le64(structure + 8) - general_size,
                          general_size + load_le32(structure + 24), abi->pointer_size) &&
               place_area(&cursor->vectors, load_le64(structure + 16) - vector_size,
                          vector_size + load_le32(structure + 28), SAVED_VECTOR_SIZE);
    }
    /* Two offsets into one area, the stack, and the start of the area. */
    uint64_t start = load_le64(structure + 16);
    cursor->stack = load_le64(structure + 8);
    return place_area(&cursor->general, start, load_le32(structure), abi->pointer_size) &&
           place_area(&cursor->vectors, start + general_size,
                      load_le32(structure + 4) - general_size, SAVED_VECTOR_SIZE);
}

struct argument_location arguments_take(struct argument_cursor *cursor, enum argument_type type)
{
    const struct abi *abi = cursor->abi;
    bool is_vector = type == ARGUMENT_DOUBLE && abi->real_argument_count;
    struct register_area *area = is_vector ? &cursor->vectors : &cursor->general;
    unsigned size = type == ARGUMENT_WORD ? abi->pointer_size : 8;
    /* A value of two words starts at an even register, or at a multiple of its size. */
    unsigned words = is_vector ? 1 : size / abi->pointer_size;
    unsigned index = area->next + area->next % words;
    area->next = index + words;
    if (area->next > area->count) {
        uint64_t address = cursor->stack + (words > 1 ? -cursor->stack % size : 0);
        cursor->stack = address + size;
        return (struct argument_location){ IN_MEMORY, size, .address = address };
    }
    if (!cursor->are_saved)
        return (struct argument_location){ is_vector ? IN_VECTOR_REGISTER : IN_GENERAL_REGISTER,
                                           size, .index = index };
    unsigned offset = index * (is_vector ? SAVED_VECTOR_SIZE : abi->pointer_size);
    return (struct argument_location){ IN_MEMORY, size, .address = area->saved_at + offset };
}
