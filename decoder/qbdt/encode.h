/*
 * Encodes records and annotations into a block, for writer.h to store. docs/writing-qbdt.md gives
 * every field. The Valgrind tool includes this file too, so it must need no C library.
 *
 * An INST has an absolute pc and an access has no old value. Nothing here checks for room: ask
 * raw_block_has_room() before each instruction.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "decoder/qbdt/annotation.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are");

enum {
    RECORDS_PER_BLOCK = 1 << 20, /* bytes */
    /* What raw_block_has_room() promises: the largest INST with an anchor and a few CODE records,
       and seven of the largest annotations. */
    RECORD_ROOM = 24 << 10,
    ANNOTATION_ROOM = 256 << 10,
    ANNOTATION_MAX_TEXT = 16 << 10, /* longer text and names are cut */
    ANNOTATION_MAX_MEMORY = ANNOTATION_MAX_SIZE - 24,
};

/* A block before compression. Its buffers hold RECORDS_PER_BLOCK and ANNOTATIONS_PER_BLOCK. */
struct raw_block {
    uint8_t *records, *record_end;
    uint8_t *annotations, *annotation_end;
    uint8_t *last_annotation; /* the one that the encode_more_*() functions add to */
};

static inline struct raw_block raw_block_over(uint8_t *records, uint8_t *annotations)
{
    return (struct raw_block){ records, records, annotations, annotations, NULL };
}

static inline bool raw_block_has_room(const struct raw_block *block)
{
    return block->record_end - block->records <= RECORDS_PER_BLOCK - RECORD_ROOM &&
           block->annotation_end - block->annotations <= ANNOTATIONS_PER_BLOCK - ANNOTATION_ROOM;
}

static inline bool raw_block_is_empty(const struct raw_block *block)
{
    return block->record_end == block->records && block->annotation_end == block->annotations;
}

static inline uint8_t *encode_bytes(uint8_t *at, const void *bytes, size_t size)
{
    if (size)
        __builtin_memcpy(at, bytes, size);
    return at + size;
}

static inline uint8_t *encode_u64(uint8_t *at, uint64_t value)
{
    __builtin_memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

/* Records. The low byte of the first word of each is its kind. */

/*
 * Starts an INST, and gives its place for the three functions below, which must be called in the
 * order of their definitions and at most 255 times each. `has_vectors` is the header's flag.
 */
static inline uint8_t *encode_inst(struct raw_block *block, bool has_vectors, uint64_t pc,
                                   unsigned nzcv)
{
    uint8_t *inst = block->record_end;
    uint8_t *at = encode_u64(encode_u64(inst, nzcv << 8), pc);
    block->record_end = has_vectors ? encode_u64(at, 0) : at;
    return inst;
}

static inline void encode_diff(struct raw_block *block, uint8_t *inst, unsigned slot,
                               uint64_t value)
{
    block->record_end = encode_u64(encode_u64(block->record_end, slot), value);
    inst[2]++;
}

static inline void encode_vector_diff(struct raw_block *block, uint8_t *inst, unsigned index,
                                      uint64_t low, uint64_t high)
{
    block->record_end = encode_u64(encode_u64(encode_u64(block->record_end, index), low), high);
    inst[16]++;
}

/* The first word of an access. `direction` is 1 or 2, and `flags` is 4 if the value is unknown. */
static inline uint64_t access_head_word(unsigned direction, unsigned flags, unsigned size)
{
    return direction | flags << 8 | size << 16;
}

static inline void encode_access(struct raw_block *block, uint8_t *inst, uint64_t head_word,
                                 uint64_t address, uint64_t low, uint64_t high)
{
    uint8_t *at = encode_u64(encode_u64(block->record_end, head_word), address);
    block->record_end = encode_u64(encode_u64(at, low), high);
    inst[3]++;
}

/* `vectors` is 32 pairs, low half first, or NULL in a trace without vector registers. */
static inline void encode_anchor(struct raw_block *block, uint64_t pc, const uint64_t *registers,
                                 unsigned count, const uint64_t *vectors)
{
    uint8_t *at = encode_u64(encode_u64(block->record_end, 1), pc);
    at = encode_bytes(at, registers, count * sizeof *registers);
    block->record_end = encode_bytes(at, vectors, vectors ? 64 * sizeof *vectors : 0);
}

static inline void encode_thread(struct raw_block *block, uint64_t id)
{
    block->record_end = encode_u64(encode_u64(block->record_end, 2), id);
}

/* `event` is 3 when control leaves the traced code, and 4 when it comes back. */
static inline void encode_event(struct raw_block *block, unsigned event, uint64_t address,
                                uint64_t site)
{
    uint8_t *at = encode_u64(block->record_end, 3 | event << 8);
    block->record_end = encode_u64(encode_u64(at, address), site);
}

/* Comes before the INST of its instruction. */
static inline void encode_system_call(struct raw_block *block, uint64_t pc, uint64_t number,
                                      const uint64_t arguments[6])
{
    uint8_t *at = encode_u64(encode_u64(encode_u64(block->record_end, 4), pc), number);
    block->record_end = encode_bytes(at, arguments, 6 * sizeof *arguments);
}

/* `mode` is 0 except on 32-bit ARM. */
static inline void encode_code(struct raw_block *block, uint64_t pc, const void *bytes,
                               unsigned size, unsigned mode)
{
    uint8_t *at = encode_u64(encode_u64(block->record_end, 6 | size << 8 | mode << 16), pc);
    block->record_end = encode_bytes(at, bytes, size);
}

/* Annotations. Each belongs just before the next record. */

/* Starts any annotation. SIGNAL, UNLOAD, SKIPPED, REGISTERS and SYMBOLS need no other start. */
static inline void encode_annotation(struct raw_block *block, enum annotation_kind kind,
                                     unsigned type, uint32_t number, uint64_t address)
{
    uint32_t offset = (uint32_t)(block->record_end - block->records);
    uint64_t head = kind | type << 8 | (unsigned)ANNOTATION_BODY << 16 | (uint64_t)number << 32;
    block->last_annotation = encode_bytes(block->annotation_end, &offset, sizeof offset);
    block->annotation_end = encode_u64(encode_u64(block->last_annotation, head), address);
}

/* How many more bytes the last annotation can take. */
static inline size_t annotation_room(const struct raw_block *block)
{
    return ANNOTATION_MAX_SIZE - (size_t)(block->annotation_end - block->last_annotation);
}

static inline void encode_more_bytes(struct raw_block *block, const void *bytes, size_t size)
{
    block->annotation_end = encode_bytes(block->annotation_end, bytes, size);
    uint16_t whole = (uint16_t)(block->annotation_end - block->last_annotation);
    encode_bytes(block->last_annotation + ANNOTATION_SIZE, &whole, sizeof whole);
}

static inline void encode_more_u64(struct raw_block *block, uint64_t value)
{
    encode_more_bytes(block, &value, sizeof value);
}

static inline size_t annotation_text_size(size_t size)
{
    return size < ANNOTATION_MAX_TEXT ? size : ANNOTATION_MAX_TEXT;
}

static inline void encode_info(struct raw_block *block, enum info_type type, const char *text,
                               size_t size)
{
    encode_annotation(block, ANNOTATION_INFO, type, 0, 0);
    encode_more_bytes(block, text, annotation_text_size(size));
}

struct stored_module {
    uint32_t id;
    unsigned flags; /* enum module_flag */
    uint64_t base, end, slide;
    const char *path;
    size_t path_size;
};

static inline void encode_module(struct raw_block *block, const struct stored_module *module)
{
    encode_annotation(block, ANNOTATION_MODULE, module->flags, module->id, module->base);
    encode_more_u64(block, module->end);
    encode_more_u64(block, module->slide);
    encode_more_bytes(block, module->path, annotation_text_size(module->path_size));
}

/* Adds to a SYMBOLS annotation. False, with nothing added, if it is full: start another. */
static inline bool encode_more_symbol(struct raw_block *block, uint64_t address, uint32_t size,
                                      uint8_t flags, const char *name, size_t name_size)
{
    name_size = annotation_text_size(name_size);
    if (annotation_room(block) < sizeof address + sizeof size + sizeof flags + name_size + 1)
        return false;
    encode_more_u64(block, address);
    encode_more_bytes(block, &size, sizeof size);
    encode_more_bytes(block, &flags, sizeof flags);
    encode_more_bytes(block, name, name_size);
    encode_more_bytes(block, "", 1);
    return true;
}

/* Adds to a REGISTERS annotation. `high` is only for a vector or an upper half. */
static inline void encode_more_register(struct raw_block *block, uint8_t number, uint64_t low,
                                        uint64_t high)
{
    encode_more_bytes(block, &number, sizeof number);
    encode_more_u64(block, low);
    if (number >= STORED_VECTOR && number < STORED_LOW_HALF)
        encode_more_u64(block, high);
}

/* `bytes` are the first `size` of the range, at most ANNOTATION_MAX_MEMORY. */
static inline void encode_memory(struct raw_block *block, enum memory_type type, uint64_t address,
                                 uint64_t length, const void *bytes, size_t size)
{
    encode_annotation(block, ANNOTATION_MEMORY, type, 0, address);
    encode_more_u64(block, length);
    encode_more_bytes(block, bytes, size);
}

static inline void encode_code_text(struct raw_block *block, uint64_t pc, unsigned size,
                                    unsigned mode, const char *text, size_t text_size)
{
    encode_annotation(block, ANNOTATION_CODE_TEXT, mode, size, pc);
    encode_more_bytes(block, text, annotation_text_size(text_size));
}

struct stored_call {
    uint64_t target;
    unsigned argument_count; /* 255 if not known */
    uint32_t known_arguments;
    uint64_t arguments[8];
    const char *name;
    size_t name_size;
};

static inline void encode_call(struct raw_block *block, const struct stored_call *call)
{
    uint16_t name_size = (uint16_t)annotation_text_size(call->name_size);
    encode_annotation(block, ANNOTATION_CALL, call->argument_count, call->known_arguments,
                      call->target);
    encode_more_bytes(block, call->arguments, sizeof call->arguments);
    encode_more_bytes(block, &name_size, sizeof name_size);
    encode_more_bytes(block, call->name, name_size);
}

/* Adds to a CALL annotation. A string that does not fit is cut, and flagged so. */
static inline void encode_more_string(struct raw_block *block, uint8_t argument, unsigned flags,
                                      const void *bytes, size_t size)
{
    enum { HEAD = 4, CUT = 1 };
    size_t room = annotation_room(block);
    if (room < HEAD)
        return;
    size_t kept = size < room - HEAD ? size : room - HEAD;
    uint32_t head = argument | (flags | (kept < size ? CUT : 0)) << 8 | (uint32_t)kept << 16;
    encode_more_bytes(block, &head, HEAD);
    encode_more_bytes(block, bytes, kept);
}

/* With GAP_CHANGES_MEMORY, the change lies in the range, or anywhere if `length` is 0. */
static inline void encode_gap(struct raw_block *block, unsigned flags, uint64_t address,
                              uint64_t length)
{
    encode_annotation(block, ANNOTATION_GAP, flags, 0, address);
    encode_more_u64(block, length);
}
