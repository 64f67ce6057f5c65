/*
 * Annotations: what qbdtfs writes into a trace beyond the published format. They travel in zstd
 * skippable frames, which other readers pass over. docs/writing-qbdt.md gives every field.
 *
 * This is a stored format, so no value here may change. The Valgrind tool includes this file too,
 * so it must need no C library.
 */
#pragma once

enum {
    ANNOTATION_FRAME_MAGIC = 0x184d2a5b,
    ANNOTATION_SIGNATURE = 0x41444251, /* "QBDA" */
    ANNOTATION_VERSION = 1,
    ANNOTATION_FRAME_HEAD = 20,
    ANNOTATION_MAX_SIZE = 32 << 10,  /* of one annotation */
    ANNOTATIONS_PER_BLOCK = 1 << 20, /* bytes, before compression */
    QBDT_ARCH_ARM = 0x4001,          /* the header's tag for 32-bit ARM */
};

/* The first byte. These follow the kinds of the published records, with which they share a stream.
 */
enum annotation_kind {
    ANNOTATION_INFO = 0x80,
    ANNOTATION_MODULE,
    ANNOTATION_UNLOAD,
    ANNOTATION_SYMBOLS,
    ANNOTATION_REGISTERS,
    ANNOTATION_MEMORY,
    ANNOTATION_CODE_TEXT,
    ANNOTATION_CALL,
    ANNOTATION_SIGNAL,
    ANNOTATION_GAP,
    ANNOTATION_SKIPPED,
};

/* The offsets of the 16 bytes with which every annotation starts. */
enum {
    ANNOTATION_TYPE = 1,    /* u8 */
    ANNOTATION_SIZE = 2,    /* u16, of the whole annotation */
    ANNOTATION_NUMBER = 4,  /* u32 */
    ANNOTATION_ADDRESS = 8, /* u64 */
    ANNOTATION_BODY = 16,
};

/* The type byte of each kind. */
enum info_type { INFO_SOURCE, INFO_ENDED, INFO_WARNING, INFO_OTHER };
enum module_flag { MODULE_IS_MAIN = 1, MODULE_HAS_NO_FILE = 2 };
enum registers_type { REGISTERS_BEFORE_NEXT, REGISTERS_AFTER_LAST };
enum memory_type { MEMORY_READ = 1, MEMORY_WRITTEN = 2 };
enum signal_type { SIGNAL_DELIVERED, SIGNAL_RETURNED };
enum gap_flag { GAP_CHANGES_MEMORY = 1, GAP_ENDS_CALLS = 2 };
enum skipped_type { SKIPPED_BY_CONDITION, SKIPPED_FAULTED };

/* The flags of one symbol in ANNOTATION_SYMBOLS. */
enum stored_symbol_flag { STORED_SYMBOL_IS_STUB = 1, STORED_SYMBOL_IS_UNNAMED = 2 };

/* The register numbers of ANNOTATION_REGISTERS beyond the general registers' slots. */
enum { STORED_VECTOR = 64, STORED_UPPER_HALF = 128, STORED_LOW_HALF = 192 };
