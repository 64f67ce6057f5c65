/*
 * What a parser makes of a log's lines: instructions, each followed by facts about it. A parser
 * states only what the text says, and keeps nothing from one line to the next, so that the pieces
 * of a log can be parsed on all cores.
 */
#pragma once

#include "decoder/arch/arch.h"
#include "decoder/base/array.h"
#include "decoder/base/bytes.h"

enum fact_kind {
    FACT_BEFORE,     /* a register held `value` before the instruction */
    FACT_AFTER,      /* and before the next one that is logged */
    FACT_READ,       /* the bytes were read at the address `value` */
    FACT_WRITE,      /* or written there */
    FACT_ACCESSOR,   /* the next access was made by the code at `value` */
    FACT_CALL,       /* the bytes name a function with `slot` arguments; `value` is 0 or its return
                        address */
    FACT_ARGUMENT,   /* argument number `slot` of that call */
    FACT_STRING,     /* the bytes are the string that argument number `slot` points to */
    FACT_DUMP,       /* the bytes lay at the address `value` when the call was made */
    FACT_RESULT,     /* what the call returned */
    FACT_EXCEPTION,  /* the processor may go anywhere next */
    FACT_OTHER_LINE, /* line number `value` of the piece means nothing to the parser */
};

enum fact_flag {
    FACT_DOUBTFUL = 1,    /* a register that follows text which may be another program's */
    FACT_NO_VALUE = 2,    /* a register or an access whose value is not known */
    FACT_CUT = 4,         /* a string that may go on */
    FACT_HAD_RETURN = 8,  /* its line ended in a carriage return */
    FACT_IS_JNI = 16,     /* a call */
    FACT_IS_BLANK = 32,   /* a line */
    FACT_IS_SCALAR = 64,  /* a vector register that is named by its low part alone */
    FACT_CONTINUES = 128, /* an access in the direction of the one before, whatever its kind */
};

enum {
    UNCOUNTED = 255,        /* in place of the number of arguments */
    RESULT_ARGUMENT = 255,  /* in place of an argument's number */
    FACT_MAX_BYTES = 32000, /* more are cut */
    VECTOR_BYTES = 16,
};

/* Its `length` bytes follow it, padded to a whole number of facts. */
struct fact {
    uint8_t kind, flags;
    uint8_t slot;
    uint8_t size;   /* of a register's value: 8, or less for a part */
    uint8_t offset; /* of that value in a vector register */
    uint8_t bank;   /* the processor mode whose copy of the register is meant, or 0 */
    uint16_t length;
    uint64_t value;
};

static inline const uint8_t *fact_bytes(const struct fact *fact)
{
    return (const uint8_t *)(fact + 1);
}

static inline const struct fact *fact_next(const struct fact *fact)
{
    return fact + 1 + (fact->length + sizeof *fact - 1) / sizeof *fact;
}

enum logged_flag {
    LOGGED_THUMB = 1,
    LOGGED_MODE_UNKNOWN = 2, /* the line does not tell ARM from Thumb */
    LOGGED_SKIPPED = 4,      /* its condition failed */
    LOGGED_EXECUTED = 8,     /* its condition held */
};

/* The texts point into the line. */
struct logged_instruction {
    uint64_t address;
    uint64_t code; /* its bytes, the first lowest, or else a hash of its text, or else 0 */
    uint64_t module_base;
    const char *module, *text;
    uint32_t first_fact;
    uint16_t module_length, text_length;
    uint8_t size;  /* of the bytes; 0 if the line has none */
    uint8_t flags; /* enum logged_flag */
    uint8_t bank;
};

/* Facts before the first instruction are about the last one of an earlier piece. */
struct parsed_piece {
    ARRAY(struct logged_instruction) instructions;
    ARRAY(struct fact) facts;
    uint64_t line_count;
    uint64_t slide;     /* if the log states it */
    uint64_t processor; /* a hash of the first processor's name, if the log has several */
    bool has_slide, out_of_memory;
};
