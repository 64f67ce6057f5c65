#include "decoder/import/jni.h"

#include <strings.h>

/* clang-format off */
#define ROW(name, count) { name, count, 0 }
#define PRIMITIVES(row, start, end, count)                                                         \
    row(start "Boolean" end, count), row(start "Byte" end, count), row(start "Char" end, count),   \
    row(start "Short" end, count), row(start "Int" end, count), row(start "Long" end, count),      \
    row(start "Float" end, count), row(start "Double" end, count)
#define VALUES(row, start, end, count)                                                             \
    row(start "Object" end, count), PRIMITIVES(row, start, end, count)
#define THREE_FORMS(name, count) ROW(name, UNCOUNTED), ROW(name "V", count), ROW(name "A", count)
#define CALLS(start, count)                                                                        \
    VALUES(THREE_FORMS, start, "Method", count), THREE_FORMS(start "VoidMethod", count)

enum { RESERVED_SLOTS = 4, SECOND = 1 << 1, THIRD = 1 << 2, FOURTH = 1 << 3 };

/* In the order of JNINativeInterface. */
static const struct jni_function functions[] = {
    ROW("GetVersion", 1), { "DefineClass", 5, SECOND }, { "FindClass", 2, SECOND },
    ROW("FromReflectedMethod", 2), ROW("FromReflectedField", 2), ROW("ToReflectedMethod", 4),
    ROW("GetSuperclass", 2), ROW("IsAssignableFrom", 3), ROW("ToReflectedField", 4),
    ROW("Throw", 2), { "ThrowNew", 3, THIRD }, ROW("ExceptionOccurred", 1),
    ROW("ExceptionDescribe", 1), ROW("ExceptionClear", 1), { "FatalError", 2, SECOND },
    ROW("PushLocalFrame", 2), ROW("PopLocalFrame", 2), ROW("NewGlobalRef", 2),
    ROW("DeleteGlobalRef", 2), ROW("DeleteLocalRef", 2), ROW("IsSameObject", 3),
    ROW("NewLocalRef", 2), ROW("EnsureLocalCapacity", 2), ROW("AllocObject", 2),
    THREE_FORMS("NewObject", 4), ROW("GetObjectClass", 2), ROW("IsInstanceOf", 3),
    { "GetMethodID", 4, THIRD | FOURTH }, CALLS("Call", 4), CALLS("CallNonvirtual", 5),
    { "GetFieldID", 4, THIRD | FOURTH },
    VALUES(ROW, "Get", "Field", 3), VALUES(ROW, "Set", "Field", 4),
    { "GetStaticMethodID", 4, THIRD | FOURTH }, CALLS("CallStatic", 4),
    { "GetStaticFieldID", 4, THIRD | FOURTH },
    VALUES(ROW, "GetStatic", "Field", 3), VALUES(ROW, "SetStatic", "Field", 4),
    ROW("NewString", 3), ROW("GetStringLength", 2), ROW("GetStringChars", 3),
    ROW("ReleaseStringChars", 3), { "NewStringUTF", 2, SECOND }, ROW("GetStringUTFLength", 2),
    ROW("GetStringUTFChars", 3), { "ReleaseStringUTFChars", 3, THIRD },
    ROW("GetArrayLength", 2), ROW("NewObjectArray", 4), ROW("GetObjectArrayElement", 3),
    ROW("SetObjectArrayElement", 4), PRIMITIVES(ROW, "New", "Array", 2),
    PRIMITIVES(ROW, "Get", "ArrayElements", 3), PRIMITIVES(ROW, "Release", "ArrayElements", 4),
    PRIMITIVES(ROW, "Get", "ArrayRegion", 5), PRIMITIVES(ROW, "Set", "ArrayRegion", 5),
    ROW("RegisterNatives", 4), ROW("UnregisterNatives", 2), ROW("MonitorEnter", 2),
    ROW("MonitorExit", 2), ROW("GetJavaVM", 2), ROW("GetStringRegion", 5),
    ROW("GetStringUTFRegion", 5), ROW("GetPrimitiveArrayCritical", 3),
    ROW("ReleasePrimitiveArrayCritical", 4), ROW("GetStringCritical", 3),
    ROW("ReleaseStringCritical", 3), ROW("NewWeakGlobalRef", 2), ROW("DeleteWeakGlobalRef", 2),
    ROW("ExceptionCheck", 1), ROW("NewDirectByteBuffer", 3), ROW("GetDirectBufferAddress", 2),
    ROW("GetDirectBufferCapacity", 2), ROW("GetObjectRefType", 2),
};
/* clang-format on */

_Static_assert(RESERVED_SLOTS + COUNT_OF(functions) == 233, "JNI 1.6 has 233 slots");

const struct jni_function *jni_find(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strlen(functions[i].name) == length && !strncasecmp(functions[i].name, name, length))
            return &functions[i];
    return NULL;
}

const struct jni_function *jni_identify(const struct jni_region *region, unsigned word_size,
                                        uint64_t environment, uint64_t target)
{
    if (!jni_region_holds(environment) || !jni_region_holds(target))
        return NULL;
    size_t pointer = (uint16_t)environment, table = region->words[pointer / JNI_WORD_MIN];
    /* The pointer follows its table. That of a JavaVM, which is used alike, is far shorter. */
    if (!table || table + COUNT_OF(functions) * word_size > pointer)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        size_t slot = table + (RESERVED_SLOTS + i) * word_size;
        if (slot < pointer && region->words[slot / JNI_WORD_MIN] == (uint16_t)target)
            return &functions[i];
    }
    return NULL;
}
