/*
 * Runs the algorithms named on its command line, each once on a short message, with the library
 * chosen when it is built: -DMBEDTLS, -DNETTLE, -DOPENSSL or -DTOMCRYPT. ZLIB adds its CRC-32.
 */
#include <stdint.h>
#include <string.h>

static const uint8_t key[32] = "\x8d\x1f\xe2\x47\xb0\x59\x3c\xa6\x71\xd4\x0b\x9e\x62\xf8\x25\xc3"
                               "sixteen more....";
static const uint8_t text[49] = "GET /v2/orders?user=alice&ts=1700000000&app=Shop";
static const char encoded[] = "R0VUIC92Mi9vcmRlcnM/dXNlcj1hbGljZSZ0cz0xNzAwMDAwMDAwJmFwcD1TaG9w";
static uint8_t out[256], iv[16];
static size_t size = sizeof out;

#define ON(name) if (!strcmp(wanted, name))

#if defined MBEDTLS
#include <mbedtls/aes.h>
#include <mbedtls/arc4.h>
#include <mbedtls/base64.h>
#include <mbedtls/chacha20.h>
#include <mbedtls/des.h>
#include <mbedtls/md.h>
#include <mbedtls/xtea.h>
#include <mbedtls/blowfish.h>
#include <mbedtls/camellia.h>

#define DIGEST(name, id) ON(name) mbedtls_md(mbedtls_md_info_from_type(id), text, 48, out)

static void run(const char *wanted)
{
    static mbedtls_aes_context aes;
    static mbedtls_des_context des;
    static mbedtls_arc4_context rc4;
    static mbedtls_xtea_context tea;
    static mbedtls_blowfish_context blowfish;
    static mbedtls_camellia_context camellia;
    ON("aes") mbedtls_aes_setkey_enc(&aes, key, 128), mbedtls_aes_crypt_ecb(&aes, 1, text, out);
    ON("unaes") mbedtls_aes_setkey_dec(&aes, key, 128), mbedtls_aes_crypt_ecb(&aes, 0, text, out);
    ON("des") mbedtls_des_setkey_enc(&des, key), mbedtls_des_crypt_ecb(&des, text, out);
    ON("rc4") mbedtls_arc4_setup(&rc4, key, 16), mbedtls_arc4_crypt(&rc4, 48, text, out);
    ON("tea") mbedtls_xtea_setup(&tea, key), mbedtls_xtea_crypt_ecb(&tea, 1, text, out);
    ON("chacha") mbedtls_chacha20_crypt(key, iv, 0, 48, text, out);
    DIGEST("md5", MBEDTLS_MD_MD5);
    DIGEST("sha1", MBEDTLS_MD_SHA1);
    DIGEST("sha224", MBEDTLS_MD_SHA224);
    DIGEST("sha256", MBEDTLS_MD_SHA256);
    DIGEST("sha384", MBEDTLS_MD_SHA384);
    DIGEST("sha512", MBEDTLS_MD_SHA512);
    ON("hmac") mbedtls_md_hmac(mbedtls_md_info_from_type(MBEDTLS_MD_MD5), key, 16, text, 48, out);
    ON("base64") mbedtls_base64_encode(out, sizeof out, &size, text, 48);
    ON("unbase64") mbedtls_base64_decode(out, sizeof out, &size, (const uint8_t *)encoded, 64);
    DIGEST("md4", MBEDTLS_MD_MD4);
    DIGEST("ripemd", MBEDTLS_MD_RIPEMD160);
    ON("blowfish") mbedtls_blowfish_setkey(&blowfish, key, 128);
    ON("camellia") mbedtls_camellia_setkey_enc(&camellia, key, 128);
}

#elif defined NETTLE
#include <nettle/arcfour.h>
#include <nettle/base64.h>
#include <nettle/chacha.h>
#include <nettle/des.h>
#include <nettle/hmac.h>
#include <nettle/nettle-meta.h>
#include <nettle/salsa20.h>

static uint64_t state[1024];

#define DIGEST(name, h) ON(name) h.init(state), h.update(state, 48, text), h.digest(state, 16, out)
#define CIPHER(name, c) ON(name) c.set_encrypt_key(state, key), c.encrypt(state, 16, out, text)

static void run(const char *wanted)
{
    void *c = state;
    CIPHER("aes", nettle_aes128);
    ON("unaes") nettle_aes128.set_decrypt_key(c, key), nettle_aes128.decrypt(c, 16, out, text);
    ON("des") des_set_key(c, key), des_encrypt(c, 8, out, text);
    ON("rc4") arcfour_set_key(c, 16, key), arcfour_crypt(c, 48, out, text);
    ON("chacha") chacha_set_key(c, key), chacha_set_nonce(c, iv), chacha_crypt(c, 48, out, text);
    ON("salsa") salsa20_256_set_key(c, key), salsa20_crypt(c, 48, out, text);
    DIGEST("md5", nettle_md5);
    DIGEST("sha1", nettle_sha1);
    DIGEST("sha224", nettle_sha224);
    DIGEST("sha256", nettle_sha256);
    DIGEST("sha384", nettle_sha384);
    DIGEST("sha512", nettle_sha512);
    DIGEST("sha3", nettle_sha3_256);
    DIGEST("sm3", nettle_sm3);
    ON("hmac") hmac_md5_set_key(c, 16, key), hmac_md5_digest(c, 16, out);
    ON("base64") base64_encode_raw((char *)out, 48, text);
    ON("unbase64") base64_decode_init(c), base64_decode_update(c, &size, out, 64, encoded);
    DIGEST("md4", nettle_md4);
    DIGEST("ripemd", nettle_ripemd160);
    CIPHER("twofish", nettle_twofish128);
    CIPHER("serpent", nettle_serpent128);
    CIPHER("cast", nettle_cast128);
}

#elif defined OPENSSL
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/aes.h>
#include <openssl/des.h>
#include <openssl/evp.h>
#include <openssl/md5.h>
#include <openssl/rc4.h>
#include <openssl/sha.h>

/* The static library has these, although no public header does. */
int vpaes_set_encrypt_key(const void *, int, void *), aes_v8_set_encrypt_key(const void *, int, void *);
void vpaes_encrypt(const void *, void *, void *), aes_v8_encrypt(const void *, void *, void *);
int ossl_sm4_set_key(const void *, void *);
void ossl_sm4_encrypt(const void *, void *, void *);
int ossl_sm3_init(void *), ossl_sm3_update(void *, const void *, size_t);
void ChaCha20_ctr32(void *, const void *, size_t, const void *, const void *);
size_t SHA3_absorb(void *, const void *, size_t, size_t);
extern unsigned OPENSSL_armcap_P;

static uint64_t state[1024];

#define DIGEST(name, h, finish) ON(name) h##_Init(c), h##_Update(c, text, 48), finish(out, c)

static void run(const char *wanted)
{
    void *c = state;
#ifdef __aarch64__
    ON("fast") OPENSSL_armcap_P = 0x7d; /* NEON, AES, SHA-1, SHA-256, PMULL, SHA-512 */
    ON("aes-v8") aes_v8_set_encrypt_key(key, 128, c), aes_v8_encrypt(text, out, c);
#endif
    ON("aes") AES_set_encrypt_key(key, 128, c), AES_encrypt(text, out, c);
    ON("unaes") AES_set_decrypt_key(key, 128, c), AES_decrypt(text, out, c);
    ON("vpaes") vpaes_set_encrypt_key(key, 128, c), vpaes_encrypt(text, out, c);
    ON("des") DES_set_key_unchecked((void *)key, c), DES_ecb_encrypt((void *)text, (void *)out, c, 1);
    ON("sm4") ossl_sm4_set_key(key, c), ossl_sm4_encrypt(text, out, c);
    ON("rc4") RC4_set_key(c, 16, key), RC4(c, 48, text, out);
    ON("chacha") ChaCha20_ctr32(out, text, 48, key, iv);
    DIGEST("md5", MD5, MD5_Final);
    DIGEST("sha1", SHA1, SHA1_Final);
    DIGEST("sha224", SHA224, SHA224_Final);
    DIGEST("sha256", SHA256, SHA256_Final);
    DIGEST("sha384", SHA384, SHA384_Final);
    DIGEST("sha512", SHA512, SHA512_Final);
    ON("sha3") SHA3_absorb(c, out, 136, 136);
    ON("sm3") ossl_sm3_init(c), ossl_sm3_update(c, encoded, 64);
    ON("base64") EVP_EncodeBlock(out, text, 48);
    ON("unbase64") EVP_DecodeBlock(out, (const uint8_t *)encoded, 64);
}

#elif defined TOMCRYPT
#include <tomcrypt.h>

#define DIGEST(name, h) ON(name) h.init(&hash), h.process(&hash, text, 48), h.done(&hash, out)
#define CIPHER(name, c, bytes) ON(name) c.setup(key, bytes, 0, &cipher), c.ecb_encrypt(text, out, &cipher)

static void run(const char *wanted)
{
    static hash_state hash;
    static symmetric_key cipher;
    static rc4_state rc4;
    static crc32_state crc;
    CIPHER("aes", aes_desc, 16);
    CIPHER("des", des_desc, 8);
    CIPHER("tea", xtea_desc, 16);
    ON("rc4") rc4_stream_setup(&rc4, key, 16), rc4_stream_crypt(&rc4, text, 48, out);
    DIGEST("md5", md5_desc);
    DIGEST("sha1", sha1_desc);
    DIGEST("sha256", sha256_desc);
    DIGEST("sha512", sha512_desc);
    DIGEST("sha3", sha3_256_desc);
    ON("hmac") hmac_memory(register_hash(&md5_desc), key, 16, text, 48, out, &size);
    ON("crc") crc32_init(&crc), crc32_update(&crc, text, 48);
    ON("base64") base64_encode(text, 48, out, &size);
    ON("unbase64") base64_decode((const uint8_t *)encoded, 64, out, &size);
    DIGEST("blake2s", blake2s_256_desc);
    DIGEST("blake2b", blake2b_512_desc);
    CIPHER("rc5", rc5_desc, 16);
    CIPHER("seed", kseed_desc, 16);
}
#endif

#ifdef ZLIB
#include <zlib.h>
#endif

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *wanted = argv[i];
        run(wanted);
#ifdef ZLIB
        ON("zlib") size = crc32(0, text, 40);
#endif
    }
    return 0;
}
