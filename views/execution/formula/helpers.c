/* The few functions that a formula's program defines for itself. */
#include "views/execution/formula/expression.h"

/* In a name or a definition, `@` is the number of bits, `$` that of bytes and `?` their mask. */
static const struct {
    const char *name, *definition;
} helpers[HELPER_COUNT] = {
    [HELPER_MASK] = { "M@", "M@ = ?" },
    [HELPER_SIGNED] = { "s@", "def s@(x): return (x & ?) - (x << 1 & 1 << @)" },
    [HELPER_ROL] = { "rol@", "def rol@(x, n): return (x << n % @ | (x & ?) >> -n % @) & ?" },
    [HELPER_ROR] = { "ror@", "def ror@(x, n): return ((x & ?) >> n % @ | x << -n % @) & ?" },
    [HELPER_SWAP_BYTES] = { "bswap@", "def bswap@(x): return int.from_bytes((x & ?).to_bytes($, "
                                      "\"big\"), \"little\")" },
    [HELPER_REVERSE_BITS] = { "rbit@",
                              "def rbit@(x): return int(format(x & ?, \"0@b\")[::-1], 2)" },
    [HELPER_LEADING_ZEROS] = { "clz@", "def clz@(x): return @ - (x & ?).bit_length()" },
    [HELPER_TRAILING_ZEROS] = { "ctz@", "def ctz@(x): return (~x & x - 1 & ?).bit_length()" },
    [HELPER_LITTLE_ENDIAN] = { "le@",
                               "def le@(b, at): return int.from_bytes(b[at:at + $], \"little\")" },
    [HELPER_BIG_ENDIAN] = { "be@", "def be@(b, at): return int.from_bytes(b[at:at + $], \"big\")" },
    [HELPER_EXTEND] = { "signed",
                        "def signed(x, bits): return x % (1 << bits) - (x << 1 & 1 << bits)" },
    [HELPER_COUNT_ONES] = { "popcount", "def popcount(x): return bin(x).count(\"1\")" },
    [HELPER_DIVIDE] = { "div", "def div(a, b): return b and abs(a) // abs(b) * (1 if (a < 0) == (b "
                               "< 0) else -1)" },
    [HELPER_REMAINDER] = { "rem", "def rem(a, b): return a if b == 0 else abs(a) % abs(b) * (-1 if "
                                  "a < 0 else 1)" },
    [HELPER_CHOOSE] = { "ch", "def ch(x, y, z): return x & y | ~x & z" },
    [HELPER_MAJORITY] = { "maj", "def maj(x, y, z): return x & y | x & z | y & z" },
    [HELPER_ENTRY] = { "entry", "def entry(table, i):\n"
                                "    if table[i] is None:\n"
                                "        sys.exit(f\"this input needs entry {i} of a table, which "
                                "the trace does not show\")\n"
                                "    return table[i]" },
    [HELPER_UNKNOWN] = { "unknown", "def unknown(n): sys.exit(f\"the trace does not show a value "
                                    "needed at instruction {n}\")" },
    [HELPER_CHECK] = { "check", "def check(holds, n):\n"
                                "    if not holds:\n"
                                "        print(f\"this input takes another path at instruction "
                                "{n}, so the result may be wrong\",\n"
                                "              file=sys.stderr)" },
};

static void write_template(struct text *out, const char *template, unsigned bits)
{
    for (; *template; template ++)
        if (*template == '@' || *template == '$')
            text_decimal(out, *template == '@' ? bits : bits / 8);
        else if (*template == '?')
            text_hex(out, low_bits(bits));
        else
            text_char(out, *template);
}

void expression_write_helper(struct expression_writer *writer, enum python_helper helper,
                             unsigned bits)
{
    writer->used[helper] |= helper < FIRST_SINGLE_HELPER ? bits / 8 : 1;
    write_template(writer->out, helpers[helper].name, bits);
}

void python_write_number(struct text *out, uint64_t value)
{
    (value < 10 ? text_decimal : text_hex)(out, value);
}

void python_write_helpers(const struct expression_writer *writer, struct text *out)
{
    for (unsigned helper = 0; helper < HELPER_COUNT; helper++)
        for (unsigned size = 1; size <= 8; size *= 2)
            if (writer->used[helper] & size) {
                write_template(out, helpers[helper].definition, 8 * size);
                text_char(out, '\n');
            }
}
