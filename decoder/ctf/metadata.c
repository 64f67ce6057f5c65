#include "decoder/ctf/metadata.h"

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"
#include "decoder/ctf/json/json.h"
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
    AT_HEADER_BITS = 40, /* only in CTF 2 */
    CTF1_HEADER_BYTES = 37,
    CTF2_HEADER_BYTES = 44,
};

#define WHITESPACE " \t\r\n"

/* The file that is being read. */
struct input {
    struct ctf_metadata *metadata;
    const char *path;
    struct ctf_messages *warnings;
    struct error *error;
    bool big_endian; /* the byte order of its packets */
};

static uint32_t load_word(const uint8_t *at, bool big_endian)
{
    return big_endian ? __builtin_bswap32(load_le32(at)) : load_le32(at);
}

/* `header` is at byte `at`, with `left` bytes from there to the end of the file. */
static bool check_packet(const struct input *input, const uint8_t *header, size_t left, size_t at,
                         size_t *header_bytes)
{
    struct error *error = input->error;
    bool is_ctf2 = left > AT_MAJOR && header[AT_MAJOR] == 2;
    *header_bytes = is_ctf2 ? CTF2_HEADER_BYTES : CTF1_HEADER_BYTES;
    if (left < *header_bytes)
        return fail(error, "byte %zu: the file ends within a packet's header", at);
    if (load_word(header, input->big_endian) != PACKET_MAGIC)
        return fail(error, "byte %zu: a packet lacks the magic number", at);
    if (!is_ctf2 && header[AT_MAJOR] != 1)
        return fail(error,
                    "byte %zu: the packet is of version %u.%u, and only CTF 1.8 and 2 can be read",
                    at, header[AT_MAJOR], header[AT_MINOR]);
    if (!at && header[AT_MINOR] != (is_ctf2 ? 0 : 8))
        ctf_message_add(input->warnings,
                        "%s: the packets are of version %u.%u, but are read as CTF %s", input->path,
                        header[AT_MAJOR], header[AT_MINOR], is_ctf2 ? "2" : "1.8");
    if (is_ctf2 && load_word(header + AT_HEADER_BITS, input->big_endian) != 8 * CTF2_HEADER_BYTES)
        return fail(error, "byte %zu: the header of a CTF 2 packet must have %d bits", at,
                    8 * CTF2_HEADER_BYTES);
    if (header[AT_COMPRESSION] || header[AT_ENCRYPTION])
        return fail(error, "byte %zu: the packet declares %s, which is not supported", at,
                    header[AT_COMPRESSION] ? "compression" : "encryption");
    uint32_t content = load_word(header + AT_CONTENT_BITS, input->big_endian);
    uint32_t whole = load_word(header + AT_PACKET_BITS, input->big_endian);
    if (content % 8 || whole % 8 || content / 8 < *header_bytes || content > whole)
        return fail(error, "byte %zu: a packet of %u bits cannot have %u of content", at, whole,
                    content);
    return content / 8 <= left || fail(error, "byte %zu: the file ends within this packet", at);
}

/* The size without the NULs at the end, and without any of the `others` among them. */
static size_t trimmed_size(const char *bytes, size_t size, const char *others)
{
    while (size && strchr(others, bytes[size - 1]))
        size--;
    return size;
}

/* Replaces the packets with their contents. */
static bool unwrap(const struct input *input)
{
    struct ctf_metadata *metadata = input->metadata;
    uint8_t *bytes = (uint8_t *)metadata->text, uuid[CTF_UUID_BYTES];
    size_t size = metadata->length, at = 0, header_bytes;
    size_t nonzero = trimmed_size(metadata->text, size, "");
    size_t used = trimmed_size(metadata->text, size, WHITESPACE);
    for (metadata->length = 0; at < used;) {
        const uint8_t *header = bytes + at;
        if (!check_packet(input, header, size - at, at, &header_bytes))
            return false;
        if (at && memcmp(uuid, header + AT_UUID, sizeof uuid) != 0)
            return fail(input->error, "byte %zu: the packet has another UUID than the first", at);
        memcpy(uuid, header + AT_UUID, sizeof uuid);
        size_t length = load_word(header + AT_CONTENT_BITS, input->big_endian) / 8 - header_bytes;
        at += load_word(header + AT_PACKET_BITS, input->big_endian) / 8;
        memmove(bytes + metadata->length, header + header_bytes, length);
        metadata->length += length;
    }
    if (at < nonzero)
        ctf_message_add(input->warnings,
                        "%s: byte %zu: white space follows the last packet, and is ignored",
                        input->path, at);
    return true;
}

/* Ends the text with a NUL, drops a byte order mark, and refuses what is not UTF-8 text. */
static bool check_text(struct ctf_metadata *metadata, struct error *error)
{
    static const char mark[] = "\xef\xbb\xbf";
    char *text = metadata->text;
    metadata->length = trimmed_size(text, metadata->length, "");
    text[metadata->length] = 0;
    if (starts_with(text, mark)) {
        metadata->length -= strlen(mark);
        memmove(text, text + strlen(mark), metadata->length + 1);
    }
    if (!metadata->length)
        return fail(error, "the file is empty");
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
        (metadata->length > 1 && (!text[0] || !text[1])))
        return fail(error, "the text looks like UTF-16: save it as UTF-8");
    return true;
}

/* TSDL may start with a comment that gives the version. */
static bool check_signature(const struct input *input)
{
    static const char signature[] = "/* CTF ";
    if (!starts_with(input->metadata->text, signature))
        return true;
    const char *version = input->metadata->text + strlen(signature);
    int length = (int)min_u64(strspn(version, "0123456789."), 20);
    if (!length || (length == 3 && starts_with(version, "1.8")) || starts_with(version, "1.8."))
        return true;
    if (!starts_with(version, "1."))
        return fail(input->error, "line 1: this is CTF %.*s, and only CTF 1.8 is written in TSDL",
                    length, version);
    ctf_message_add(input->warnings, "%s: line 1: this is CTF %.*s, but it is read as CTF 1.8",
                    input->path, length, version);
    return true;
}

bool ctf_metadata_parse(struct ctf_metadata *metadata, char *bytes, size_t size, const char *path,
                        struct ctf_messages *warnings, struct error *error)
{
    *metadata = (struct ctf_metadata){ .text = bytes, .length = size };
    bool big_endian = size >= 4 && load_word((uint8_t *)bytes, true) == PACKET_MAGIC;
    bool packets = size >= 4 && load_word((uint8_t *)bytes, big_endian) == PACKET_MAGIC;
    struct input input = { metadata, path, warnings, error, big_endian };
    if ((packets && !unwrap(&input)) || !check_text(metadata, error))
        return false;
    char first = bytes[strspn(bytes, WHITESPACE)];
    if (first == CTF_JSON_SEPARATOR)
        return ctf_json_read(&metadata->model, bytes, metadata->length, path, warnings, error);
    if (first == '{' || first == '[')
        return fail(error,
                    "the text looks like JSON, but CTF 2 needs the byte 0x1e before each fragment");
    if (!check_signature(&input) ||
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
