#include "decoder/qbdt/apis.h"

#include "decoder/base/bytes.h"

enum { ANY = -1 /* number of arguments: variadic, not known, or recorded in several ways */ };
enum systems { ALL, APPLE, NOT_APPLE };

/* CC_digest stands for CC_MD5, CC_SHA1 and CC_SHA256 alike. */
/* clang-format off */
static const struct row {
    const char *name;
    int argument_count;
    enum systems systems;
} rows[] = {
    [1] = { "memcpy", 3, ALL }, [2] = { "memmove", 3, ALL }, [3] = { "memset", 3, ALL },
    [4] = { "memcmp", 3, ALL }, [5] = { "memchr", 3, ALL }, [6] = { "bcopy", 3, ALL },
    [7] = { "bzero", 2, ALL }, [8] = { "memmem", 4, ALL }, [20] = { "strlen", 1, ALL },
    [21] = { "strnlen", 2, ALL }, [22] = { "strcmp", 2, ALL }, [23] = { "strncmp", 3, ALL },
    [24] = { "strcasecmp", 2, ALL }, [25] = { "strncasecmp", 3, ALL }, [26] = { "strcpy", 2, ALL },
    [27] = { "strncpy", 3, ALL }, [28] = { "strlcpy", 3, ALL }, [29] = { "strcat", 2, ALL },
    [30] = { "strncat", 3, ALL }, [31] = { "strlcat", 3, ALL }, [32] = { "strdup", 1, ALL },
    [33] = { "strndup", 2, ALL }, [34] = { "strchr", 2, ALL }, [35] = { "strrchr", 2, ALL },
    [36] = { "strstr", 2, ALL }, [37] = { "strtok", 2, ALL }, [38] = { "strtok_r", 3, ALL },
    [39] = { "sprintf", ANY, ALL }, [40] = { "snprintf", ANY, ALL }, [41] = { "sscanf", ANY, ALL },
    [42] = { "atoi", 1, ALL }, [43] = { "atol", 1, ALL }, [44] = { "atoll", 1, ALL },
    [45] = { "strtol", 3, ALL }, [46] = { "strtoll", 3, ALL }, [47] = { "strtoul", 3, ALL },
    [48] = { "strtoull", 3, ALL }, [60] = { "malloc", 1, ALL }, [61] = { "calloc", 2, ALL },
    [62] = { "realloc", 2, ALL }, [63] = { "free", 1, ALL }, [64] = { "posix_memalign", 3, ALL },
    [65] = { "valloc", 1, ALL }, [80] = { "fopen", 2, ALL }, [81] = { "fclose", 1, ALL },
    [82] = { "fread", 4, ALL }, [83] = { "fwrite", 4, ALL }, [84] = { "fgets", 3, ALL },
    [85] = { "fputs", 2, ALL }, [86] = { "read", 3, ALL }, [87] = { "write", 3, ALL },
    [88] = { "pread", 4, ALL }, [89] = { "pwrite", 4, ALL }, [90] = { "open", ANY, ALL },
    [91] = { "close", 1, ALL }, [100] = { "arc4random", 0, ALL },
    [101] = { "arc4random_buf", 2, ALL }, [102] = { "getrandom", 3, ALL },
    [130] = { "CFStringCreateWithCString", 3, APPLE },
    [131] = { "CFStringCreateWithBytes", 5, APPLE }, [132] = { "CFDataCreate", 3, APPLE },
    [133] = { "CFDataGetBytes", ANY, APPLE }, [134] = { "CCCrypt", ANY, APPLE },
    [135] = { "CCHmac", 6, APPLE }, [136] = { "CC_digest", 3, APPLE },
    [137] = { "CCKeyDerivationPBKDF", ANY, APPLE }, [138] = { "SecItemCopyMatching", 2, APPLE },
    [139] = { "SecKeyCreateWithData", 3, APPLE }, [140] = { "SecTransformExecute", 2, APPLE },
    [141] = { "CFURLCreateWithBytes", 5, APPLE }, [142] = { "NSURLSession_dataTask", ANY, APPLE },
    [200] = { "strlcpy", 3, ALL }, [201] = { "__android_log_print", ANY, NOT_APPLE },
    [202] = { "__android_log_write", ANY, NOT_APPLE },
    [203] = { "SharedPreferences_getString", ANY, NOT_APPLE },
    [204] = { "SharedPreferences_putString", ANY, NOT_APPLE },
    [205] = { "IBinder_transact", ANY, NOT_APPLE }, [206] = { "dlopen", 2, ALL },
    [207] = { "dlsym", 2, ALL }, [280] = { "GetStringUTFChars", 3, NOT_APPLE },
    [281] = { "ReleaseStringUTFChars", 3, NOT_APPLE }, [282] = { "NewStringUTF", 2, NOT_APPLE },
    [283] = { "GetStringUTFLength", 2, NOT_APPLE },
    [284] = { "GetByteArrayElements", 3, NOT_APPLE },
    [285] = { "ReleaseByteArrayElements", 4, NOT_APPLE },
    [286] = { "GetByteArrayRegion", 5, NOT_APPLE }, [287] = { "SetByteArrayRegion", 5, NOT_APPLE },
    [288] = { "NewByteArray", 2, NOT_APPLE }, [289] = { "FindClass", 2, NOT_APPLE },
    [290] = { "GetMethodID", 4, NOT_APPLE }, [291] = { "GetStaticMethodID", 4, NOT_APPLE },
    [292] = { "CallObjectMethod", ANY, NOT_APPLE },
    [293] = { "CallStaticObjectMethod", ANY, NOT_APPLE },
    [294] = { "CallVoidMethod", ANY, NOT_APPLE }, [295] = { "CallBooleanMethod", ANY, NOT_APPLE },
    [296] = { "CallIntMethod", ANY, NOT_APPLE }, [297] = { "CallLongMethod", ANY, NOT_APPLE },
    [298] = { "ExceptionCheck", 1, NOT_APPLE }, [299] = { "ExceptionClear", 1, NOT_APPLE },
    [300] = { "DefineClass", 5, NOT_APPLE }, [301] = { "RegisterNatives", 4, NOT_APPLE },
    [302] = { "NewString", 3, NOT_APPLE }, [303] = { "GetStringLength", 2, NOT_APPLE },
    [304] = { "GetStringChars", 3, NOT_APPLE }, [305] = { "ReleaseStringChars", 3, NOT_APPLE },
    [306] = { "GetStringRegion", 5, NOT_APPLE },
    [307] = { "GetPrimitiveArrayCritical", 3, NOT_APPLE },
    [308] = { "ReleasePrimitiveArrayCritical", 4, NOT_APPLE },
    [309] = { "NewDirectByteBuffer", 3, NOT_APPLE },
    [310] = { "GetDirectBufferAddress", 2, NOT_APPLE },
    [311] = { "GetDirectBufferCapacity", 2, NOT_APPLE }, [312] = { "GetObjectClass", 2, NOT_APPLE },
    [313] = { "GetSuperclass", 2, NOT_APPLE }, [314] = { "GetObjectRefType", 2, NOT_APPLE },
    [315] = { "NewWeakGlobalRef", 2, NOT_APPLE }, [316] = { "DeleteWeakGlobalRef", 2, NOT_APPLE },
    [317] = { "IsSameObject", 3, NOT_APPLE }, [318] = { "NewLocalRef", 2, NOT_APPLE },
    [319] = { "ExceptionOccurred", 1, NOT_APPLE }, [320] = { "ThrowNew", 3, NOT_APPLE },
    [321] = { "Throw", 2, NOT_APPLE }, [322] = { "UnregisterNatives", 2, NOT_APPLE },
    [323] = { "GetBooleanField", 3, NOT_APPLE }, [324] = { "GetByteField", 3, NOT_APPLE },
    [325] = { "GetCharField", 3, NOT_APPLE }, [326] = { "GetShortField", 3, NOT_APPLE },
    [327] = { "SetIntField", 4, NOT_APPLE }, [328] = { "SetLongField", 4, NOT_APPLE },
    [329] = { "GetStaticObjectField", 3, NOT_APPLE },
    [330] = { "GetStaticBooleanField", 3, NOT_APPLE },
    [331] = { "GetStaticIntField", 3, NOT_APPLE }, [332] = { "GetStaticLongField", 3, NOT_APPLE },
    [333] = { "SetStaticObjectField", 4, NOT_APPLE }, [334] = { "SetStaticIntField", 4, NOT_APPLE },
    [335] = { "SetStaticLongField", 4, NOT_APPLE }, [336] = { "CallByteMethod", ANY, NOT_APPLE },
    [337] = { "CallCharMethod", ANY, NOT_APPLE }, [338] = { "CallShortMethod", ANY, NOT_APPLE },
    [339] = { "CallFloatMethod", ANY, NOT_APPLE }, [340] = { "CallDoubleMethod", ANY, NOT_APPLE },
    [341] = { "CallNonvirtualObjectMethod", ANY, NOT_APPLE },
    [342] = { "CallNonvirtualIntMethod", ANY, NOT_APPLE },
    [343] = { "CallNonvirtualLongMethod", ANY, NOT_APPLE },
    [344] = { "CallNonvirtualVoidMethod", ANY, NOT_APPLE },
    [345] = { "CallStaticLongMethod", ANY, NOT_APPLE },
    [346] = { "CallStaticByteMethod", ANY, NOT_APPLE },
    [347] = { "CallStaticCharMethod", ANY, NOT_APPLE },
    [348] = { "CallStaticDoubleMethod", ANY, NOT_APPLE }, [349] = { "NewCharArray", 2, NOT_APPLE },
    [350] = { "NewShortArray", 2, NOT_APPLE }, [351] = { "NewLongArray", 2, NOT_APPLE },
    [352] = { "NewFloatArray", 2, NOT_APPLE }, [353] = { "NewDoubleArray", 2, NOT_APPLE },
    [354] = { "GetCharArrayElements", 3, NOT_APPLE },
    [355] = { "ReleaseCharArrayElements", 4, NOT_APPLE },
    [356] = { "GetShortArrayElements", 3, NOT_APPLE },
    [357] = { "ReleaseShortArrayElements", 4, NOT_APPLE },
    [358] = { "GetLongArrayElements", 3, NOT_APPLE },
    [359] = { "ReleaseLongArrayElements", 4, NOT_APPLE }, [360] = { "pthread_create", 4, ALL },
    [361] = { "pthread_join", 2, ALL }, [362] = { "pthread_mutex_lock", 1, ALL },
    [363] = { "pthread_mutex_unlock", 1, ALL }, [380] = { "socket", 3, ALL },
    [381] = { "connect", 3, ALL }, [382] = { "send", 4, ALL }, [383] = { "recv", 4, ALL },
    [384] = { "sendto", 6, ALL }, [385] = { "recvfrom", 6, ALL },
    [400] = { "base64_encode", ANY, ALL }, [401] = { "base64_decode", ANY, ALL },
    [420] = { "ptrace", 4, ALL }, [421] = { "sysctl", 6, ALL }, [422] = { "prctl", ANY, NOT_APPLE },
    [423] = { "getenv", 1, ALL }, [424] = { "access", 2, ALL }, [425] = { "stat", 2, ALL },
    [426] = { "kill", 2, ALL }, [427] = { "getpid", 0, ALL }, [428] = { "sysctlbyname", ANY, APPLE },
    [429] = { "isatty", 1, ALL }, [450] = { "rename", 2, ALL }, [451] = { "unlink", 1, ALL },
    [452] = { "mkdir", 2, ALL }, [453] = { "rmdir", 1, ALL }, [454] = { "openat", ANY, ALL },
    [455] = { "pread64", 4, ALL }, [456] = { "pwrite64", 4, ALL }, [457] = { "lseek", 3, ALL },
    [458] = { "mmap", 6, ALL }, [459] = { "munmap", 2, ALL }, [460] = { "mprotect", 3, ALL },
    [470] = { "CC_SHA224", 3, APPLE }, [471] = { "CC_SHA384", 3, APPLE },
    [472] = { "CC_SHA512", 3, APPLE }, [473] = { "CC_SHA256_Init", 1, APPLE },
    [474] = { "CC_SHA256_Update", 3, APPLE }, [475] = { "CC_SHA256_Final", 2, APPLE },
    [476] = { "CCHmacInit", 4, APPLE }, [477] = { "CCHmacUpdate", 3, APPLE },
    [478] = { "CCHmacFinal", 2, APPLE }, [479] = { "CCCryptorCreate", 7, APPLE },
    [480] = { "CCCryptorUpdate", 6, APPLE }, [481] = { "CCCryptorFinal", ANY, APPLE },
    [482] = { "CCCryptorRelease", 1, APPLE }, [483] = { "CCRandomGenerateBytes", 2, APPLE },
    [484] = { "CFStringGetCString", 4, APPLE }, [485] = { "CFStringGetCStringPtr", 2, APPLE },
    [486] = { "CFStringCompare", 3, APPLE }, [487] = { "CFStringHasPrefix", 2, APPLE },
    [488] = { "CFStringHasSuffix", 2, APPLE }, [489] = { "CFDataGetBytePtr", 1, APPLE },
    [490] = { "CFDataGetLength", 1, APPLE }, [491] = { "CFDictionaryGetValue", 2, APPLE },
    [492] = { "CFDictionaryCreate", ANY, APPLE }, [493] = { "CFArrayCreate", ANY, APPLE },
    [494] = { "CFArrayGetValueAtIndex", 2, APPLE }, [495] = { "CFNumberCreate", ANY, APPLE },
    [496] = { "CFNumberGetValue", ANY, APPLE },
    [497] = { "CFPropertyListCreateWithData", ANY, APPLE },
    [498] = { "CFPropertyListCreateXMLData", ANY, APPLE }, [499] = { "CFRelease", 1, APPLE },
    [500] = { "CFRetain", 1, APPLE }, [501] = { "SecRandomCopyBytes", 3, APPLE },
    [502] = { "SecKeyCopyExternalRepresentation", 2, APPLE },
    [503] = { "SecKeyCreateFromData", ANY, APPLE }, [504] = { "SecKeyEncrypt", 6, APPLE },
    [505] = { "SecKeyDecrypt", 6, APPLE }, [506] = { "SecCertificateCreateWithData", ANY, APPLE },
    [507] = { "SecIdentityCopyCertificate", ANY, APPLE },
    [508] = { "SecTrustEvaluate", 2, APPLE }, [509] = { "SecItemAdd", 2, APPLE },
    [510] = { "SecItemUpdate", 2, APPLE }, [511] = { "SecItemDelete", 1, APPLE },
    [512] = { "CFURLGetString", 1, APPLE }, [513] = { "CFHTTPMessageCreateRequest", ANY, APPLE },
    [514] = { "CFHTTPMessageSetHeaderFieldValue", ANY, APPLE },
    [515] = { "CFHTTPMessageSetBody", ANY, APPLE }, [516] = { "dispatch_async", 2, APPLE },
    [517] = { "dispatch_sync", 2, APPLE }, [518] = { "dispatch_after", 3, APPLE },
    [519] = { "dispatch_once", 2, APPLE }, [520] = { "NSString_UTF8String", ANY, APPLE },
    [521] = { "NSString_dataUsingEncoding", ANY, APPLE }, [522] = { "NSData_bytes", ANY, APPLE },
    [523] = { "b64_encode", ANY, ALL }, [524] = { "b64_decode", ANY, ALL },
    [525] = { "iconv_open", 2, ALL }, [526] = { "iconv", 5, ALL },
    [600] = { "EVP_EncryptInit_ex", 5, ALL }, [601] = { "EVP_EncryptUpdate", 5, ALL },
    [602] = { "EVP_EncryptFinal_ex", 3, ALL }, [603] = { "EVP_DecryptInit_ex", 5, ALL },
    [604] = { "EVP_DecryptUpdate", 5, ALL }, [605] = { "EVP_DecryptFinal_ex", 3, ALL },
    [606] = { "EVP_DigestInit_ex", 3, ALL }, [607] = { "EVP_DigestUpdate", 3, ALL },
    [608] = { "EVP_DigestFinal_ex", 3, ALL }, [609] = { "HMAC_CTX_new", 0, ALL },
    [610] = { "HMAC_Init_ex", 5, ALL }, [611] = { "HMAC_Update", 3, ALL },
    [612] = { "HMAC_Final", 3, ALL }, [613] = { "SHA256_Init", 1, ALL },
    [614] = { "SHA256_Update", 3, ALL }, [615] = { "SHA256_Final", 2, ALL },
    [616] = { "AES_set_encrypt_key", 3, ALL }, [617] = { "AES_set_decrypt_key", 3, ALL },
    [618] = { "AES_cbc_encrypt", 6, ALL }, [619] = { "RSA_sign", 6, ALL },
    [620] = { "RSA_verify", 6, ALL }, [621] = { "RAND_bytes", 2, ALL },
    [622] = { "RAND_priv_bytes", 2, ALL }, [623] = { "EVP_md5", 0, ALL },
    [624] = { "EVP_sha1", 0, ALL }, [625] = { "EVP_sha256", 0, ALL },
    [626] = { "BIO_new_mem_buf", 2, ALL }, [627] = { "PEM_read_bio", ANY, ALL },
    [628] = { "Base64_encode", ANY, ALL }, [629] = { "Base64_decode", ANY, ALL },
    [630] = { "sqlite3_open", ANY, ALL }, [631] = { "sqlite3_prepare_v2", 5, ALL },
    [632] = { "sqlite3_step", 1, ALL }, [633] = { "sqlite3_column_text", 2, ALL },
    [634] = { "sqlite3_close", 1, ALL }, [635] = { "sqlite3_exec", 5, ALL },
    [636] = { "keymaster_importKey", ANY, NOT_APPLE },
    [637] = { "keymaster_exportKey", ANY, NOT_APPLE },
    [638] = { "keymaster_finish", ANY, NOT_APPLE }, [639] = { "art_InvokeVirtual", ANY, NOT_APPLE },
    [640] = { "art_Thread_Current", ANY, NOT_APPLE }, [641] = { "getaddrinfo", 4, ALL },
    [642] = { "getnameinfo", ANY, ALL }, [643] = { "inet_aton", 2, ALL },
    [644] = { "inet_ntop", 4, ALL }, [700] = { "GetIntField", 3, NOT_APPLE },
    [701] = { "GetLongField", 3, NOT_APPLE }, [702] = { "GetObjectField", 3, NOT_APPLE },
    [703] = { "SetObjectField", 4, NOT_APPLE }, [704] = { "GetFieldID", 4, NOT_APPLE },
    [705] = { "GetStaticFieldID", 4, NOT_APPLE }, [706] = { "GetStringUTFRegion", 5, NOT_APPLE },
    [707] = { "GetArrayLength", 2, NOT_APPLE }, [708] = { "NewObjectArray", 4, NOT_APPLE },
    [709] = { "GetObjectArrayElement", 3, NOT_APPLE },
    [710] = { "SetObjectArrayElement", 4, NOT_APPLE }, [711] = { "NewIntArray", 2, NOT_APPLE },
    [712] = { "GetIntArrayElements", 3, NOT_APPLE },
    [713] = { "ReleaseIntArrayElements", 4, NOT_APPLE },
    [714] = { "CallStaticIntMethod", ANY, NOT_APPLE },
    [715] = { "CallStaticBooleanMethod", ANY, NOT_APPLE }, [716] = { "NewObject", ANY, NOT_APPLE },
    [717] = { "IsInstanceOf", 3, NOT_APPLE }, [718] = { "NewGlobalRef", 2, NOT_APPLE },
    [719] = { "DeleteGlobalRef", 2, NOT_APPLE }, [720] = { "DeleteLocalRef", 2, NOT_APPLE },
    [721] = { "PushLocalFrame", 2, NOT_APPLE }, [722] = { "PopLocalFrame", 2, NOT_APPLE },
    [723] = { "GetVersion", 1, NOT_APPLE }, [724] = { "MonitorEnter", 2, NOT_APPLE },
    [725] = { "MonitorExit", 2, NOT_APPLE }, [726] = { "GetJavaVM", 2, NOT_APPLE },
    [727] = { "GetIntArrayRegion", 5, NOT_APPLE }, [728] = { "SetIntArrayRegion", 5, NOT_APPLE },
    [729] = { "GetLongArrayRegion", 5, NOT_APPLE }, [730] = { "SetLongArrayRegion", 5, NOT_APPLE },
    [731] = { "CallStaticVoidMethod", ANY, NOT_APPLE },
};
/* clang-format on */

static bool fits(const struct header *header, unsigned id, unsigned argument_count)
{
    const struct row *row = &rows[id];
    return row->name &&
           (row->argument_count == ANY || row->argument_count == (int)argument_count) &&
           (row->systems == ALL || header->os == OS_UNKNOWN ||
            (row->systems == APPLE) == (header->os == OS_IOS));
}

struct api api_identify(const struct header *header, unsigned id, unsigned argument_count)
{
    if (id >= COUNT_OF(rows))
        return (struct api){ 0 };
    if ((header->flags & HAS_CALL_META) || fits(header, id, argument_count))
        return (struct api){ rows[id].name, false };
    const char *name = NULL;
    unsigned candidates = 0;
    for (unsigned whole = id + 256; whole < COUNT_OF(rows); whole += 256) {
        if (fits(header, whole, argument_count)) {
            name = rows[whole].name;
            candidates++;
        }
    }
    return (struct api){ candidates == 1 ? name : candidates ? NULL : rows[id].name, true };
}
