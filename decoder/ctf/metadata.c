#include "decoder/ctf/metadata.h"

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/ctf/tsdl/tsdl.h"

enum {
    PACKET_MAGIC = 0x75d11d57,
    AT_UUID = 4,
    AT_CONTENT_BITS = 24,
    AT_PACKET_BITS = 28,
    AT_COMPRESSION = 32,
    AT_ENCRYPTION = 33,
    AT_MAJOR = 35,
    AT_MINOR = 36,
    HEADER_BYTES = 37,
    CTF2_SEPARATOR = 0x1e,
};

#define CTF2_MESSAGE "this is CTF 2 metadata, and only CTF 1.8 can be read"

static uint32_t load_word(const uint8_t *at, bool big_endian)
{
    return big_endian ? __builtin_bswap32(load_le32(at)) : load_le32(at);
}

static bool check_packet(const uint8_t *header, size_t left, size_t at, bool big_endian,
                         struct error *error)
{
    if (left < HEADER_BYTES)
        return fail(error, "byte %zu: the file ends within a packet's header", at);
    if (load_word(header, big_endian) != PACKET_MAGIC)
        return fail(error, "byte %zu: a packet lacks the magic number", at);
    if (header[AT_MAJOR] == 2)
        return fail(error, CTF2_MESSAGE);
    if (header[AT_MAJOR] != 1 || header[AT_MINOR] != 8)
        return fail(error, "byte %zu: the packet is of version %u.%u, and only CTF 1.8 can be read",
                    at, header[AT_MAJOR], header[AT_MINOR]);
    if (header[AT_COMPRESSION] || header[AT_ENCRYPTION])
        return fail(error, "byte %zu: the packet declares %s, which is not supported", at,
                    header[AT_COMPRESSION] ? "compression" : "encryption");
    uint32_t content = load_word(header + AT_CONTENT_BITS, big_endian);
    uint32_t whole = load_word(header + AT_PACKET_BITS, big_endian);
    if (content % 8 || whole % 8 || content / 8 < HEADER_BYTES || content > whole)
        return fail(error, "byte %zu: a packet of %u bits cannot have %u of content", at, whole,
                    content);
    return content / 8 <= left || fail(error, "byte %zu: the file ends within this packet", at);
}

/* Moves the packets' contents together. Only zeros lie past `used`. */
static bool unwrap(struct ctf_metadata *metadata, size_t size, size_t used, bool big_endian,
                   struct error *error)
{
    uint8_t *bytes = (uint8_t *)metadata->text, uuid[CTF_UUID_BYTES];
    metadata->length = 0;
    for (size_t at = 0; at < used;) {
        const uint8_t *header = bytes + at;
        if (!check_packet(header, size - at, at, big_endian, error))
            return false;
        if (at && memcmp(uuid, header + AT_UUID, sizeof uuid) != 0)
            return fail(error, "byte %zu: the packet has another UUID than the first", at);
        memcpy(uuid, header + AT_UUID, sizeof uuid);
        size_t length = load_word(header + AT_CONTENT_BITS, big_endian) / 8 - HEADER_BYTES;
        at += load_word(header + AT_PACKET_BITS, big_endian) / 8;
        memmove(bytes + metadata->length, header + HEADER_BYTES, length);
        metadata->length += length;
    }
    return true;
}

static size_t without_zeros(const char *bytes, size_t size)
{
    while (size && !bytes[size - 1])
        size--;
    return size;
}

/* Ends the text, drops a byte order mark, and refuses what is plainly something else. */
static bool check_text(struct ctf_metadata *metadata, struct error *error)
{
    static const char mark[] = "\xef\xbb\xbf", signature[] = "/* CTF ";
    char *text = metadata->text;
    metadata->length = without_zeros(text, metadata->length);
    text[metadata->length] = 0;
    if (starts_with(text, mark)) {
        metadata->length -= strlen(mark);
        memmove(text, text + strlen(mark), metadata->length + 1);
    }
    if (!metadata->length)
        return fail(error, "the file is empty");
    if (text[0] == CTF2_SEPARATOR)
        return fail(error, CTF2_MESSAGE);
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
        (metadata->length > 1 && (!text[0] || !text[1])))
        return fail(error, "the text looks like UTF-16: save it as UTF-8");
    if (!starts_with(text, signature))
        return true;
    const char *version = text + strlen(signature);
    size_t length = strspn(version, "0123456789.");
    return !length || (length == 3 && starts_with(version, "1.8")) ||
           starts_with(version, "1.8.") ||
           fail(error, "line 1: this is CTF %.*s, and only CTF 1.8 can be read",
                (int)min_u64(length, 20), version);
}

bool ctf_metadata_parse(struct ctf_metadata *metadata, char *bytes, size_t size, const char *path,
                        struct ctf_messages *warnings, struct error *error)
{
    *metadata = (struct ctf_metadata){ .text = bytes, .length = size };
    bool big_endian = size >= 4 && load_word((uint8_t *)bytes, true) == PACKET_MAGIC;
    bool packets = size >= 4 && load_word((uint8_t *)bytes, big_endian) == PACKET_MAGIC;
    if ((packets && !unwrap(metadata, size, without_zeros(bytes, size), big_endian, error)) ||
        !check_text(metadata, error) ||
        !tsdl_read(&metadata->model, bytes, metadata->length, path, warnings, error))
        return false;
    return !packets || big_endian == metadata->model.big_endian ||
           fail(error, "the packets' byte order is not the trace's byte_order");
}

void ctf_metadata_free(struct ctf_metadata *metadata)
{
    free(metadata->text);
    ctf_model_free(&metadata->model);
    *metadata = (struct ctf_metadata){ 0 };
}
