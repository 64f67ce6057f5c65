/* The cryptographic calls whose sizes depend on a mode or an algorithm. */
#include "decoder/abi/effects/call_model.h"

enum { AES_BLOCK = 16, LARGEST_DIGEST = 64 };

/* A last block that is not full is still whole on the side of the ciphertext. */
static void model_cbc(const struct call_model *model)
{
    uint64_t from, to, size, mode;
    if (!model_argument(model, 0, &from) || !model_argument(model, 1, &to) ||
        !model_argument(model, 2, &size)) {
        model->effects->is_partial = true;
        return;
    }
    uint64_t padded = max_u64(size, size + (-size & (AES_BLOCK - 1)));
    bool has_mode = model_argument(model, 5, &mode), encrypts = (uint32_t)mode;
    enum extent extent = has_mode || padded == size ? EXTENT_EXACT : EXTENT_AT_MOST;
    model_add(model, (struct effect){ from, has_mode && encrypts ? size : padded,
                                      .kind = EFFECT_READ, .extent = extent, .argument = 0 });
    model_add(model, (struct effect){ to, has_mode && !encrypts ? size : padded,
                                      .kind = EFFECT_DERIVED, .extent = extent, .argument = 1 });
}

static void model_hmac(const struct call_model *model)
{
    /* By CCHmacAlgorithm: SHA-1, MD5, SHA-256, SHA-384, SHA-512 and SHA-224. */
    static const uint8_t sizes[] = { 20, 16, 32, 48, 64, 28 };
    struct effect digest = {
        .size = LARGEST_DIGEST, .kind = EFFECT_DERIVED, .extent = EXTENT_AT_MOST, .argument = 5
    };
    uint64_t algorithm;
    if (model_argument(model, 0, &algorithm) && (uint32_t)algorithm < COUNT_OF(sizes)) {
        digest.size = sizes[(uint32_t)algorithm];
        digest.extent = EXTENT_EXACT;
    }
    if (model_argument(model, digest.argument, &digest.address))
        model_add(model, digest);
    else
        model->effects->is_partial = true;
}

void model_crypto_call(const struct call_model *model)
{
    if (model->spec->shape == SHAPE_CBC)
        model_cbc(model);
    else
        model_hmac(model);
}
