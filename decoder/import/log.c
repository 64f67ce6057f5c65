#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "decoder/base/ascii.h"
#include "decoder/base/parallel.h"
#include "decoder/import/importer.h"
#include "decoder/import/log_internal.h"
#include "decoder/symbols/user_files.h"

/* More threads would only wait for the one that converts what they parse. */
enum { MAX_PARSING_THREADS = 8, MAX_PACKING_THREADS = 2 };

static bool is_system_library(const struct logged_instruction *instruction)
{
    static const char *const names[] = { "libc.so",      "libm.so",    "libdl.so",   "libc++.so",
                                         "libstdc++.so", "liblog.so",  "libz.so",    "libart.so",
                                         "linker",       "libsystem_", "libSystem.", "libobjc.",
                                         "libdyld." };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (instruction->module_length >= strlen(names[i]) &&
            starts_with(instruction->module, names[i]))
            return true;
    return false;
}

/* The main module is the first that runs, unless it is the system's and another soon follows. */
static void choose_main_module(struct header *header, const struct parsed_piece *sample)
{
    const struct logged_instruction *main = NULL;
    for (size_t i = 0; i < sample->instructions.count && (!main || is_system_library(main)); i++) {
        const struct logged_instruction *instruction = &sample->instructions.items[i];
        if (instruction->module_length && instruction->module_base <= instruction->address &&
            (!main || !is_system_library(instruction)))
            main = instruction;
    }
    if (!main)
        return;
    snprintf(header->module, MODULE_NAME_MAX, "%.*s", main->module_length, main->module);
    header->module_base = header->module_slide = main->module_base;
    header->os = strstr(header->module, ".so") ? OS_ANDROID : OS_IOS;
}

static bool read_image(struct text_log *log, const char *given, struct error *error)
{
    struct user_files files = { 0 };
    if (user_files_add(&files, given, true, error)) {
        struct symbol_sources sources = { log->header.arch, .image = &files.list.items->file };
        snprintf(log->header.module, MODULE_NAME_MAX, "%s", files.list.items->name);
        log->image.symbols = symbols_make(&sources, error);
    }
    user_files_free(&files);
    return log->image.symbols;
}

static bool place_image(struct text_log *log, const struct log_options *options,
                        const struct parser *sample, struct error *error)
{
    struct header *header = &log->header;
    struct log_image *image = &log->image;
    if (options->image && !read_image(log, options->image, error))
        return false;
    uint64_t start = image->symbols ? symbols_image_start(image->symbols) : 0;
    image->base = options->has_slide        ? options->slide + start
                  : sample->piece.has_slide ? sample->piece.slide
                                            : start;
    if (image->symbols &&
        !log_image_locate(image, !options->has_slide && !sample->piece.has_slide, sample, error))
        return false;
    header->module_base = image->base;
    header->module_slide = image->base >= start ? image->base - start : image->base;
    return true;
}

static bool examine(struct text_log *log, const struct log_options *options, struct error *error)
{
    struct parser *sample = calloc(1, sizeof *sample);
    if (!sample)
        return fail_memory(error);
    bool examined = log_detect(log, options->format, sample, error) &&
                    (log->format->has_code || place_image(log, options, sample, error));
    if (examined)
        choose_main_module(&log->header, &sample->piece);
    parser_free(sample);
    free(sample);
    return examined;
}

bool text_log_open(struct text_log **log, const struct file *file,
                   const struct log_options *options, struct error *error)
{
    struct log_text text = { *file, .encoding = NULL };
    bool is_text;
    *log = NULL;
    if (!log_text_examine(&text, &is_text, error))
        return false;
    if (!is_text)
        return true;
    struct text_log *opened = calloc(1, sizeof *opened);
    if (!opened)
        return fail_memory(error);
    opened->text = text;
    opened->text.piece_bytes = options->piece_bytes ? options->piece_bytes : text.piece_bytes;
    opened->text.file.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    if (opened->text.file.fd < 0 ? fail(error, "%s", strerror(errno))
                                 : examine(opened, options, error))
        return (*log = opened);
    text_log_close(opened);
    return false;
}

void text_log_close(struct text_log *log)
{
    if (!log)
        return;
    symbols_close(log->image.symbols);
    file_close(&log->text.file);
    free(log);
}

static struct writer_header writer_header_of(const struct text_log *log)
{
    const struct header *header = &log->header;
    bool has_code = log->format->has_code || log->image.symbols;
    return (struct writer_header){
        .arch = header->arch->id,
        .register_count = header->arch->register_count,
        .os = header->os,
        .flags =
            HAS_MEMORY | (has_code ? HAS_CODE : 0) | (log->format->has_vectors ? HAS_VECTORS : 0),
        .module_base = header->module_base,
        .module_slide = header->module_slide,
        .module = header->module,
    };
}

void text_log_header(const struct text_log *log, struct header *header)
{
    struct writer_header fields = writer_header_of(log);
    *header = log->header;
    header->version = log->format->has_vectors ? 7 : 4; /* as the writer has it */
    header->register_count = fields.register_count;
    header->flags = fields.flags | HAS_DIFFS | HAS_BLOCKS;
    header->os_guessed = header->os == OS_UNKNOWN;
}

struct conversion {
    const struct text_log *log;
    const struct progress *progress;
    struct parser *parsers;
    struct importer importer;
};

static bool parse_piece(void *context, size_t index, unsigned slot, struct error *error)
{
    struct conversion *conversion = context;
    const struct text_log *log = conversion->log;
    struct parser *parser = &conversion->parsers[slot];
    parser->format = log->format;
    parser->arch = log->header.arch;
    parser->processor = log->processor;
    return parser_run(parser, &log->text, index, error);
}

static bool import_piece(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct conversion *conversion = context;
    *done = false;
    progress_tell(conversion->progress, index, log_text_piece_count(&conversion->log->text));
    return importer_add_piece(&conversion->importer, &conversion->parsers[slot].piece,
                              &task->error);
}

static bool run(struct conversion *conversion, unsigned threads, struct task *task)
{
    const struct text_log *log = conversion->log;
    struct importer *importer = &conversion->importer;
    struct writer_header header = writer_header_of(log);
    importer->format = log->format;
    importer->arch = log->header.arch;
    importer->abi =
        abi_find(importer->arch, log->header.os == OS_IOS ? SYSTEM_DARWIN : SYSTEM_LINUX);
    return writer_set_header(importer->writer, &header, &task->error) &&
           code_table_open(&importer->codes, importer->arch, log->image, header.module_base,
                           &task->error) &&
           pipeline_run(&(struct pipeline){ parse_piece, import_piece, conversion }, threads,
                        log_text_piece_count(&log->text), task) &&
           importer_finish(importer, &task->error);
}

bool text_log_convert(const struct text_log *log, int fd, unsigned threads,
                      const struct progress *progress, struct task *task)
{
    threads = (unsigned)min_u64(threads, MAX_PARSING_THREADS);
    struct conversion conversion = { log, progress,
                                     calloc(pipeline_slots(threads), sizeof(struct parser)),
                                     .importer.writer = NULL };
    struct importer *importer = &conversion.importer;
    if (!conversion.parsers)
        return fail_memory(&task->error);
    importer->writer =
        writer_open(fd, (unsigned)min_u64(threads - 1, MAX_PACKING_THREADS), &task->error);
    bool converted = importer->writer && run(&conversion, threads, task);
    struct error later;
    if (importer->writer)
        converted &= writer_close(importer->writer, converted ? &task->error : &later);
    for (unsigned i = 0; i < pipeline_slots(threads); i++)
        parser_free(&conversion.parsers[i]);
    free(conversion.parsers);
    code_table_close(&importer->codes);
    window_free(&importer->window);
    return converted;
}
