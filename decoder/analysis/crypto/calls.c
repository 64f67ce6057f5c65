#include "decoder/analysis/crypto/calls.h"

#include <stdio.h>

#include "decoder/analysis/memory/call_effects.h"
#include "decoder/base/ascii.h"
#include "decoder/trace/addresses.h"

/* CommonCrypto takes the algorithm as an argument. */
enum choice { FIXED, CIPHER_IN_1, HASH_IN_0, HASH_IN_1 };

/* By how a name starts; the first that fits counts. */
/* clang-format off */
static const struct family {
    const char *start;
    enum algorithm algorithm;
    enum choice choice;
} families[] = {
    { "CCCryptorCreate", ALGORITHM_UNKNOWN, CIPHER_IN_1 },
    { "CCCryptor", ALGORITHM_UNKNOWN, FIXED },
    { "CCCrypt", ALGORITHM_UNKNOWN, CIPHER_IN_1 }, { "CCHmacInit", ALGORITHM_HMAC, HASH_IN_1 },
    { "CCHmacUpdate", ALGORITHM_HMAC, FIXED }, { "CCHmacFinal", ALGORITHM_HMAC, FIXED },
    { "CCHmac", ALGORITHM_HMAC, HASH_IN_0 },
#define ROW(start, algorithm) { start, ALGORITHM_##algorithm, FIXED }
    ROW("CCKeyDerivationPBKDF", PBKDF2), ROW("PKCS5_PBKDF2", PBKDF2), ROW("CC_digest", UNKNOWN),
    ROW("CC_MD5", MD5), ROW("CC_SHA1", SHA1), ROW("CC_SHA224", SHA224), ROW("CC_SHA256", SHA256),
    ROW("CC_SHA384", SHA384), ROW("CC_SHA512", SHA512),
    ROW("SecKeyEncrypt", UNKNOWN), ROW("SecKeyDecrypt", UNKNOWN), ROW("SecKeyRaw", UNKNOWN),
    ROW("SecKeyCreateSignature", UNKNOWN), ROW("SecKeyCreateEncryptedData", UNKNOWN),
    ROW("SecKeyCreateDecryptedData", UNKNOWN), ROW("SecKeyVerifySignature", UNKNOWN),
    ROW("SecTransformExecute", UNKNOWN), ROW("keymaster_", UNKNOWN),
    ROW("EVP_aes_", AES), ROW("EVP_des_ede", 3DES), ROW("EVP_des_", DES), ROW("EVP_sm4_", SM4),
    ROW("EVP_rc4", RC4), ROW("EVP_chacha20", CHACHA20), ROW("EVP_md5", MD5), ROW("EVP_sha1", SHA1),
    ROW("EVP_sha224", SHA224), ROW("EVP_sha256", SHA256), ROW("EVP_sha384", SHA384),
    ROW("EVP_sha512", SHA512), ROW("EVP_sha3_", SHA3), ROW("EVP_sm3", SM3),
    ROW("EVP_Encode", BASE64), ROW("EVP_Decode", BASE64), ROW("EVP_Encrypt", UNKNOWN),
    ROW("EVP_Decrypt", UNKNOWN), ROW("EVP_Cipher", UNKNOWN), ROW("EVP_Digest", UNKNOWN),
    ROW("AES_", AES), ROW("DES_ede", 3DES), ROW("DES_", DES), ROW("RC4", RC4), ROW("RSA_", RSA),
    ROW("HMAC", HMAC), ROW("MD5", MD5), ROW("SHA1", SHA1), ROW("SHA224", SHA224),
    ROW("SHA256", SHA256), ROW("SHA384", SHA384), ROW("SHA512", SHA512),
    ROW("crc32c", CRC32C), ROW("crc32", CRC32),
    ROW("base64_", BASE64), ROW("Base64_", BASE64), ROW("b64_", BASE64),
};
/* clang-format on */

/* Java's cryptography is reached by looking up one of these classes. */
static const struct family java_classes[] = {
    ROW("javax/crypto/Cipher", UNKNOWN),         ROW("javax/crypto/Mac", UNKNOWN),
    ROW("java/security/MessageDigest", UNKNOWN), ROW("java/security/Signature", UNKNOWN),
    ROW("java/util/zip/CRC32", CRC32),           ROW("android/util/Base64", BASE64),
};

static bool read_class(const struct observed_call *call, struct crypto_call *found)
{
    const struct captured_string *class = call->strings;
    for (size_t i = 0; call->string_count && i < COUNT_OF(java_classes); i++) {
        if (class->size == strlen(java_classes[i].start) &&
            memcmp(class->bytes, java_classes[i].start, class->size) == 0) {
            found->algorithm = java_classes[i].algorithm;
            found->detail = java_classes[i].start;
            return true;
        }
    }
    return false;
}

static void read_choice(const struct call *call, enum choice choice, struct crypto_call *found)
{
    static const enum algorithm ciphers[] = { ALGORITHM_AES, ALGORITHM_DES, ALGORITHM_3DES,
                                              ALGORITHM_UNKNOWN, ALGORITHM_RC4 };
    static const enum algorithm hashes[] = { ALGORITHM_SHA1,   ALGORITHM_MD5,    ALGORITHM_SHA256,
                                             ALGORITHM_SHA384, ALGORITHM_SHA512, ALGORITHM_SHA224 };
    unsigned index = choice != HASH_IN_0;
    uint32_t value = (uint32_t)call->arguments[index];
    if (choice == FIXED || !(call->known_arguments >> index & 1))
        return;
    if (choice == CIPHER_IN_1 && value < COUNT_OF(ciphers))
        found->algorithm = ciphers[value];
    else if (choice != CIPHER_IN_1 && value < COUNT_OF(hashes))
        found->detail = algorithm_name(hashes[value]);
}

static bool read_family(const struct call *call, const char *name, struct crypto_call *found)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        if (*name == *family->start && starts_with(name, family->start)) {
            found->algorithm = family->algorithm;
            read_choice(call, family->choice, found);
            return true;
        }
    }
    return false;
}

static bool is_import_stub(const struct trace *trace, const struct step *step)
{
    const struct function *function = &trace->functions.items[step->function];
    const struct symbol *symbol = trace_symbol_at(trace, function->pc, step->number);
    return (function->stub_api && !function->is_no_stub) || (symbol && symbol->import);
}

bool crypto_call_of(const struct trace *trace, const struct replay *replay, const struct step *step,
                    struct crypto_call *found)
{
    const struct call *call = replay_call(replay, step->outgoing);
    if (call->kind != CALL_OUTSIDE)
        return false;
    struct named_call named;
    call_observe(trace, replay, call, NULL, &named);
    *found = (struct crypto_call){ .at = run_point_of(step), .algorithm = ALGORITHM_UNKNOWN };
    if (!named.name ||
        !(strcmp(named.name, "FindClass") == 0 ? read_class(&named.observed, found)
                                               : read_family(call, named.name, found)))
        return false;
    snprintf(found->name, sizeof found->name, "%s", named.name);
    const struct call *frame = replay_call(replay, step->call);
    if (frame->site && is_import_stub(trace, step)) {
        found->at.site = frame->site;
        found->at.function = replay_call(replay, frame->parent)->function;
    }
    return true;
}
