/* memory/ and the folder of each buffer. */
#include "views/execution/logs.h"
#include "views/execution/memory/buffer.h"
#include "views/execution/memory/memory.h"
#include "views/execution/views.h"

#define MOMENT_NAMES "N.txt, after-N.txt or end.txt, or the same with .bin"

#define DUMP_HELP                                                                                  \
    "  1042.txt        the bytes just before instruction 1042, with ?? for those not known\n"      \
    "  after-1042.txt  just after it, and after the library call that it makes\n"                  \
    "  end.txt         after the last instruction\n"                                               \
    "  1042.bin        the raw bytes, zero where not known\n\n"                                    \
    "Below the rows, `source ADDRESS+LEN ...` lines say how the bytes are known. `unconfirmed`\n"  \
    "means that code outside the trace has run since, and that no read follows.\n"

static bool buffer_exists(const struct node *node, struct error *error)
{
    struct buffer_name name;
    buffer_parse(word_of(node_question(node)->word), &name);
    return buffer_check(execution_of(node)->trace, &name, error);
}

static const struct view *resolve_moment(const char *name, struct question *question)
{
    struct word word = word_of(name);
    if (word_strip_suffix(&word, ".bin"))
        return parse_moment(word, &question->moment) ? &raw_dump_file : NULL;
    return parse_moment(word_stem(name), &question->moment) ? &dump_file : NULL;
}

static const struct entry buffer_entries[] = { { "history.txt", &buffer_history_file, NULL, 0 },
                                               { 0 } };

static const struct view buffer_folder = {
    NODE_FOLDER,
    .exists = buffer_exists,
    .entries = buffer_entries,
    .resolve = resolve_moment,
    .names = MOMENT_NAMES,
    .help = "history.txt has each access that overlaps this buffer, and each library or system\n"
            "call that is known to; history/500-900.txt is that of instructions 500 to 900:\n\n"
            "  N CODE_ADDRESS R|W DATA_ADDRESS SIZE VALUE BYTES |TEXT| [was=VALUE] [# CALL]\n\n"
            "Any moment works without being listed:\n\n" DUMP_HELP,
};

static const struct view register_buffer_folder = {
    NODE_FOLDER,
    .exists = buffer_exists,
    .resolve = resolve_moment,
    .names = MOMENT_NAMES,
    .help = "The buffer at which the register points at the moment asked for:\n\n" DUMP_HELP,
};

static const struct view *resolve_buffer(const char *name, struct question *question)
{
    struct buffer_name parsed;
    question->word = name;
    if (!buffer_parse(word_of(name), &parsed))
        return NULL;
    return parsed.base == BUFFER_REGISTER ? &register_buffer_folder : &buffer_folder;
}

static const struct entry memory_entries[] = {
    { "writes.txt", &whole_log, "one line per write", WHOLE_LOG(LOG_WRITES) },
    { "reads.txt", &whole_log, "one line per read", WHOLE_LOG(LOG_READS) },
    { "regions.txt", &regions_file, "the address ranges touched", 0 },
    { "strings.txt", &strings_file, "text that the program read or assembled", 0 },
    { 0 },
};

const struct view memory_folder = {
    NODE_FOLDER,
    .entries = memory_entries,
    .resolve = resolve_buffer,
    .names = "ADDRESS+LEN or REGISTER+LEN, such as 0x7ff0+64 or x0+16",
    .help = "writes.txt and reads.txt have a line for each access, its bytes in memory order:\n\n"
            "  N CODE_ADDRESS DATA_ADDRESS SIZE VALUE BYTES |TEXT| [was=VALUE]\n\n"
            "regions.txt has the ranges touched, KIND being stack, module, heap or ?:\n\n"
            "  ADDRESS+LEN READS WRITES FIRST_N KIND\n\n"
            "strings.txt has each string once, N being when it was first whole:\n\n"
            "  N ADDRESS LEN R|W \"text\"\n\n"
            "writes/500-900.txt and the like are the lines of instructions 500 to 900.\n\n"
            "Any buffer of up to 1 MiB is a folder, without being listed. It has history.txt, and\n"
            "N.txt and N.bin for its bytes at any moment:\n\n"
            "  0x7fe47fcf40+97/    a runtime address and a length, which is 64 if left off\n"
            "  static-0x60c68+16/  an address as a disassembler shows it\n"
            "  x2+32/              where that register points at the moment asked for\n",
};
