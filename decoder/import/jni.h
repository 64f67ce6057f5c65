/* What the importers know of the Java Native Interface's functions. */
#pragma once

#include "decoder/import/facts.h"

struct jni_function {
    const char *name;
    uint8_t argument_count; /* with the JNIEnv; UNCOUNTED if it varies */
    uint8_t strings;        /* a bit for each argument that is a C string */
};

/* NULL if there is none. Case does not count. */
const struct jni_function *jni_find(const char *name, size_t length);

/*
 * unidbg keeps its JNIEnv, the table of functions and a stub for each in one region. A function
 * that the log does not name is told from the words that the program has read there.
 */
#define JNI_REGION 0xfffe0000
enum { JNI_REGION_BYTES = 1 << 16, JNI_WORD_MIN = 4 };

/* Zeroed at first. It has the low half of each word that points into the region. */
struct jni_region {
    uint16_t words[JNI_REGION_BYTES / JNI_WORD_MIN];
};

static inline bool jni_region_holds(uint64_t address)
{
    return address - JNI_REGION < JNI_REGION_BYTES;
}

static inline void jni_region_note_word(struct jni_region *region, uint64_t address, uint64_t value)
{
    if (unlikely(jni_region_holds(address)) && jni_region_holds(value))
        region->words[(address - JNI_REGION) / JNI_WORD_MIN] = (uint16_t)value;
}

/* The function at `target`, if `environment` is a JNIEnv whose table was seen to lead there. */
const struct jni_function *jni_identify(const struct jni_region *region, unsigned word_size,
                                        uint64_t environment, uint64_t target);
