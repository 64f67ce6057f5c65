#include "fs/options.h"

#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "decoder/base/bytes.h"
#include "decoder/base/parallel.h"
#include "views/core/names.h"

const char command_help[] =
    "Usage: qbdtfs [-f] [-q] [-o OPTION,...] TRACE MOUNTPOINT\n"
    "       qbdtfs -u MOUNTPOINT\n"
    "       qbdtfs --record TRACE [FLAG]... -- PROGRAM [ARGUMENT]...\n"
    "       qbdtfs [-o OPTION,...] --convert LOG TRACE\n"
    "       qbdtfs [-o OPTION,...] --cat TRACE PATH...\n"
    "       qbdtfs [-o OPTION,...] --ls TRACE [PATH]\n"
    "       qbdtfs [-o OPTION,...] --check TRACE\n"
    "\n"
    "Mounts an instruction trace as plain text files. TRACE is a recording, a QBDT file,\n"
    "a log of unidbg, GumTrace, Tenet or Tarmac, or the folder of a CTF trace.\n"
    "MOUNTPOINT is made if it is missing. Start with the README.txt in it.\n"
    "\n"
    "  -f             stay in the foreground until unmounted\n"
    "  -q             return at once on a terminal too, with no progress bar\n"
    "  -u             unmount, a dead mount too\n"
    "      --cat      print files of the tree, with no mount\n"
    "      --ls       list a folder of the tree, with no mount\n"
    "      --check    read the whole trace and say what is wrong with it\n"
    "      --record   run a Linux program and record every instruction of it\n"
    "      --convert  save a log as a QBDT file\n"
    "  -h, --help     print this help\n"
    "  -V, --version  print the version\n"
    "\n"
    "Flags for --record:\n"
    "      --module NAME   record only this module's code; it may be repeated\n"
    "      --function F    record only during calls of F, which is a name or an address\n"
    "      --limit N       stop recording after N instructions\n"
    "      --overwrite     replace TRACE if it exists (also for --convert)\n"
    "\n"
    "Options for -o (in a value, write a comma as \\, and a backslash as \\\\):\n"
    "  image=FILE                the traced ELF or Mach-O file, for names and missing code\n"
    "  symbols=FILE              lines of address and name, from nm, IDA or Ghidra\n"
    "                            (both may be repeated, once for each module)\n"
    "  slide=HEX                 runtime minus static address of the main module\n"
    "  compare=TRACE             a second trace, for diff/\n"
    "  format=NAME               which tracer wrote the log (default: detect)\n"
    "  addresses=static|runtime  code addresses as a disassembler shows them, or as they ran\n"
    "  vectors=pairs|halves      how the trace lays out vector registers (default: detect)\n"
    "  cache=SIZE                memory for rendered text, such as 64M or 1G\n"
    "  threads=N                 for indexing and rendering (default: the cores, up to 16)\n"
    "  nocache                   neither load nor save an index\n"
    "  lazy                      work out nothing in the background\n"
    "  direct_io                 bypass the page cache: faster once, but no shared mmap\n"
    "  allow_other               let other users read the mount\n"
    "\n"
    "Exit status: 0 done, 1 the trace or the mount failed (--check: damage), 2 wrong usage.\n"
    "--record exits as the program does.\n";

/* What mount(8) and fstab add. The mount is always ro, nosuid and nodev, whatever these say. */
static const char *const generic_options[] = {
    "defaults",    "ro",           "rw",
    "dev",         "nodev",        "suid",
    "nosuid",      "exec",         "noexec",
    "atime",       "noatime",      "diratime",
    "nodiratime",  "relatime",     "norelatime",
    "lazytime",    "nolazytime",   "sync",
    "async",       "dirsync",      "auto",
    "noauto",      "user",         "nouser",
    "users",       "owner",        "group",
    "nofail",      "_netdev",      "comment",
    "strictatime", "auto_unmount", "default_permissions",
};

static bool is_generic(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(generic_options); i++)
        if (!strcmp(name, generic_options[i]))
            return true;
    return !strncasecmp(name, "x-", 2);
}

static bool parse_size(const char *text, uint64_t *size)
{
    static const char *const units[] = { "", "K", "KB", "KiB", "M", "MB", "MiB", "G", "GB", "GiB" };
    struct word digits = { text, strspn(text, "0123456789") };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (!strcasecmp(text + digits.length, units[i]))
            return parse_decimal(digits, size) &&
                   !__builtin_mul_overflow(*size, (uint64_t)1 << (i + 2) / 3 * 10, size);
    return false;
}

static bool set_value(struct tree_options *tree, const char *name, const char *value,
                      struct error *error)
{
    uint64_t number;
    if (!strcmp(name, "compare")) {
        tree->compare = value;
        return *value || fail(error, "-o compare= takes a trace");
    }
    if (!strcmp(name, "format")) {
        tree->log_format = value;
        return *value || fail(error, "-o format= takes the name of a log's format");
    }
    if (!strcmp(name, "slide")) {
        tree->has_slide = parse_address(word_of(value), &tree->slide);
        return tree->has_slide || fail(error, "-o slide= takes a hex number, not '%s'", value);
    }
    if (!strcmp(name, "addresses")) {
        tree->runtime_addresses = !strcmp(value, "runtime");
        return tree->runtime_addresses || !strcmp(value, "static") ||
               fail(error, "-o addresses= takes static or runtime, not '%s'", value);
    }
    if (!strcmp(name, "vectors")) {
        tree->vectors = !strcmp(value, "pairs") ? VECTORS_PAIRS : VECTORS_HALVES;
        return tree->vectors == VECTORS_PAIRS || !strcmp(value, "halves") ||
               fail(error, "-o vectors= takes pairs or halves, not '%s'", value);
    }
    if (!strcmp(name, "cache")) {
        if (!parse_size(value, &number))
            return fail(error, "-o cache= takes a size such as 64M or 1G, not '%s'", value);
        tree->cache_bytes = max_u64(number, 1); /* 0 would mean the default */
        return true;
    }
    if (!strcmp(name, "threads")) {
        if (!parse_decimal(word_of(value), &number) || !number || number > MAX_THREADS)
            return fail(error, "-o threads= takes 1 to %d, not '%s'", MAX_THREADS, value);
        tree->threads = number;
        return true;
    }
    return fail(error, "unknown option -o %s", name);
}

/* `last` becomes the new file, and the one that it was goes to the end of `earlier`. */
static bool add_symbol_file(const char **last, const char **earlier, const char *name,
                            const char *value, struct error *error)
{
    size_t count = 0;
    while (earlier[count])
        count++;
    if (count + 1 == MAX_SYMBOL_FILES)
        return fail(error, "-o %s= may be given at most %d times", name, MAX_SYMBOL_FILES);
    earlier[count] = *last;
    *last = value;
    return (value && *value) || fail(error, "-o %s= takes a file", name);
}

static bool set_option(struct command *command, char *option, struct error *error)
{
    const char *name = strsep(&option, "="), *value = option;
    if (!strcmp(name, "image"))
        return add_symbol_file(&command->tree.image, command->more_images, name, value, error);
    if (!strcmp(name, "symbols"))
        return add_symbol_file(&command->tree.symbols, command->more_symbols, name, value, error);
    if (!strcmp(name, "nocache"))
        command->tree.nocache = true;
    else if (!strcmp(name, "lazy"))
        command->tree.lazy = true;
    else if (!strcmp(name, "direct_io"))
        command->direct_io = true;
    else if (!strcmp(name, "allow_other"))
        command->allow_other = true;
    else
        return is_generic(name) || set_value(&command->tree, name, value ? value : "", error);
    return !value || fail(error, "-o %s takes no value", name);
}

/* Cuts the first option off `*list` and undoes its escapes, in place. */
static char *next_option(char **list)
{
    char *option = *list, *from = option, *to = option;
    while (*from && *from != ',') {
        if (*from == '\\' && (from[1] == ',' || from[1] == '\\'))
            from++;
        *to++ = *from++;
    }
    *list = *from ? from + 1 : NULL;
    *to = 0;
    return option;
}

static bool set_options(struct command *command, char *list, struct error *error)
{
    while (list) {
        char *option = next_option(&list);
        if (*option && !set_option(command, option, error))
            return false;
    }
    return true;
}

static bool set_action(struct command *command, enum action action, struct error *error)
{
    if (command->action != ACTION_MOUNT && command->action != action)
        return fail(error, "-u, --cat, --ls, --check, --record and --convert do not go together");
    command->action = action;
    return true;
}

static bool set_operands(struct command *command, char **words, int count, struct error *error)
{
    static const struct {
        int least, most;
        const char *wanted;
    } forms[] = {
        [ACTION_MOUNT] = { 2, 2, "give a trace and a mount point" },
        [ACTION_UNMOUNT] = { 1, 1, "-u takes one mount point" },
        [ACTION_CAT] = { 2, INT32_MAX, "--cat takes a trace and at least one path in its tree" },
        [ACTION_LIST] = { 1, 2, "--ls takes a trace and at most one path in its tree" },
        [ACTION_CHECK] = { 1, 1, "--check takes one trace" },
        [ACTION_RECORD] = { 2, INT32_MAX,
                            "--record takes a trace to write, then -- and a program" },
        [ACTION_CONVERT] = { 2, 2, "--convert takes a log and a trace to write" },
    };
    if (count < forms[command->action].least || count > forms[command->action].most)
        return fail(error, "%s", forms[command->action].wanted);
    const struct record_request *record = &command->record;
    if (command->action != ACTION_RECORD &&
        (record->module_count || record->function || record->limit))
        return fail(error, "--module, --function and --limit go only with --record");
    if (record->overwrite && command->action != ACTION_RECORD && command->action != ACTION_CONVERT)
        return fail(error, "--overwrite goes only with --record or --convert");
    words[count] = NULL;
    command->tree.trace = words[0];
    command->mountpoint = words[count - 1];
    command->paths = words + 1;
    command->path_count = count - 1;
    return true;
}

enum {
    OPERAND = 1,
    FLAG_CAT = 256,
    FLAG_LIST,
    FLAG_CHECK,
    FLAG_RECORD,
    FLAG_CONVERT,
    FLAG_MODULE,
    FLAG_FUNCTION,
    FLAG_LIMIT,
    FLAG_OVERWRITE,
};

static bool set_record_flag(struct record_request *record, int flag, struct error *error)
{
    if (flag == FLAG_LIMIT)
        return (parse_decimal(word_of(optarg), &record->limit) && record->limit) ||
               fail(error, "--limit takes a number of instructions, not '%s'", optarg);
    if (flag == FLAG_FUNCTION) {
        if (record->function)
            return fail(error, "--function may be given only once");
        record->function = optarg;
        return true;
    }
    if (record->module_count == MAX_RECORDED_MODULES)
        return fail(error, "--module may be given at most %d times", MAX_RECORDED_MODULES);
    record->modules[record->module_count++] = optarg;
    return true;
}

static bool set_flag(struct command *command, int flag, const char *word, struct error *error)
{
    switch (flag) {
    case 'f': command->foreground = true; return true;
    case 'q': command->quiet = true; return true;
    case 'o': return set_options(command, optarg, error);
    case 'u': return set_action(command, ACTION_UNMOUNT, error);
    case FLAG_CAT: return set_action(command, ACTION_CAT, error);
    case FLAG_LIST: return set_action(command, ACTION_LIST, error);
    case FLAG_CHECK: return set_action(command, ACTION_CHECK, error);
    case FLAG_RECORD: return set_action(command, ACTION_RECORD, error);
    case FLAG_CONVERT: return set_action(command, ACTION_CONVERT, error);
    case FLAG_MODULE:
    case FLAG_FUNCTION:
    case FLAG_LIMIT: return set_record_flag(&command->record, flag, error);
    case FLAG_OVERWRITE: command->record.overwrite = true; return true;
    case ':':
        return optopt == 'o' ? fail(error, "-o takes a list of options")
                             : fail(error, "%s takes a value", word);
    default: return fail(error, "unknown option %s", word);
    }
}

bool command_parse(struct command *command, int argc, char **argv, struct error *error)
{
    static const struct option long_flags[] = {
        { "cat", no_argument, NULL, FLAG_CAT },
        { "ls", no_argument, NULL, FLAG_LIST },
        { "check", no_argument, NULL, FLAG_CHECK },
        { "help", no_argument, NULL, 'h' },
        { "version", no_argument, NULL, 'V' },
        { "record", no_argument, NULL, FLAG_RECORD },
        { "convert", no_argument, NULL, FLAG_CONVERT },
        { "module", required_argument, NULL, FLAG_MODULE },
        { "function", required_argument, NULL, FLAG_FUNCTION },
        { "limit", required_argument, NULL, FLAG_LIMIT },
        { "overwrite", no_argument, NULL, FLAG_OVERWRITE },
        { 0 },
    };
    /* mount(8) puts -o last. The leading `-` allows that even under POSIXLY_CORRECT. */
    static const char short_flags[] = "-:fqo:uhV";
    char **operands = argv + 1; /* gathered over the words that getopt is done with */
    int count = 0;
    command->tree.more_images = command->more_images;
    command->tree.more_symbols = command->more_symbols;
    for (int at = 1, flag; (flag = getopt_long(argc, argv, short_flags, long_flags, NULL)) != -1;
         at = optind) {
        if (flag == 'h' || flag == 'V') {
            command->action = flag == 'h' ? ACTION_HELP : ACTION_VERSION;
            return true;
        }
        if (flag == OPERAND)
            operands[count++] = optarg;
        else if (!set_flag(command, flag, argv[at], error))
            return false;
    }
    while (optind < argc)
        operands[count++] = argv[optind++];
    return set_operands(command, operands, count, error);
}
