#include "decoder/trace/trace.h"

#include "decoder/base/hash.h"
#include "decoder/import/log.h"
#include "decoder/trace/replay.h"

enum { CHUNK_INSTRUCTIONS = 48 << 10, PREPASS_INSTRUCTIONS = 2 << 20 };

static struct chunk_sizes fill_in(struct chunk_sizes chunk_sizes)
{
    return (struct chunk_sizes){
        .chunk_items = chunk_sizes.chunk_items ? chunk_sizes.chunk_items : CHUNK_INSTRUCTIONS,
        .block_bytes = chunk_sizes.block_bytes ? chunk_sizes.block_bytes : BLOCK_USUAL,
        .prepass_items =
            chunk_sizes.prepass_items ? chunk_sizes.prepass_items : PREPASS_INSTRUCTIONS,
    };
}

static bool open_blocks(struct trace *trace, const struct file *file, struct error *error)
{
    if (!blocks_open(&trace->blocks, file, &trace->header, trace->chunk_sizes.block_bytes,
                     trace->nocache, error))
        return false;
    trace->layout = record_layout_of(&trace->header);
    trace->layout.is_annotated = trace_is_annotated(trace);
    return true;
}

/* A log has its header at once, but its blocks only when it has been converted. */
static bool open_file(struct trace *trace, const struct trace_options *options, struct error *error)
{
    struct log_options log = { options->log_format, options->image, options->modules.has_slide,
                               .slide = options->modules.slide };
    trace->converted.fd = -1;
    trace->nocache = options->nocache;
    if (!file_open(&trace->file, options->path, error) ||
        !text_log_open(&trace->log, &trace->file, &log, error))
        return false;
    if (trace->log)
        text_log_header(trace->log, &trace->header);
    return trace->log || (header_read(&trace->header, &trace->file, error) &&
                          open_blocks(trace, &trace->file, error));
}

static bool open_parts(struct trace *trace, const struct trace_options *options,
                       struct error *error)
{
    struct header *header = &trace->header;
    trace->chunk_sizes = fill_in(options->chunk_sizes);
    if (!open_file(trace, options, error)) {
        error_locate(error, options->path);
        return false;
    }
    trace->arch = header->arch;
    trace->abi = abi_find(header->arch, header->os == OS_IOS ? SYSTEM_DARWIN : SYSTEM_LINUX);
    trace->runtime_addresses = options->runtime_addresses;
    trace->vectors = options->vectors;
    struct module_options modules = options->modules;
    modules.image = options->image;
    modules.symbols = options->symbols;
    if (!(trace->modules = modules_open(header, &modules, error)))
        return false;
    return (trace->pool = replay_pool_open(error));
}

struct trace *trace_open(const struct trace_options *options, struct error *error)
{
    struct trace *trace = calloc(1, sizeof *trace);
    if (trace ? open_parts(trace, options, error) : fail_memory(error))
        return trace;
    trace_close(trace);
    return NULL;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    trace_forget(trace);
    replay_pool_close(trace->pool);
    modules_close(trace->modules);
    blocks_close(&trace->blocks);
    file_close(&trace->converted);
    text_log_close(trace->log);
    file_close(&trace->file);
    free(trace);
}

bool trace_convert(struct trace *trace, unsigned threads, const struct progress *progress,
                   struct task *task)
{
    return !trace->log || (text_log_open_converted(trace->log, trace->nocache, threads, progress,
                                                   &trace->converted, task) &&
                           open_blocks(trace, &trace->converted, &task->error));
}

bool trace_key(const struct trace *trace, unsigned threads, uint64_t *key, struct task *task)
{
    uint64_t options[] = { trace->runtime_addresses, trace->vectors,
                           modules_layout_hash(trace->modules), disassembler_version() };
    /* The saved losses say whether the file was still being written. */
    const char *fault = trace->blocks.index_fault;
    *key = hash_bytes(hash_bytes(0, fault, strlen(fault)), options, sizeof options);
    return file_hash(trace->blocks.file, threads, key, task);
}

const struct abi *trace_syscall_abi(const struct trace *trace, uint32_t site, uint64_t number)
{
    if (trace->header.os != OS_UNKNOWN)
        return trace->abi;
    return abi_find(trace->arch,
                    syscall_guess_system(trace->arch, trace_insn(trace, site), number));
}

struct syscall trace_syscall(const struct trace *trace, const struct call *call)
{
    struct syscall_values values = { trace_insn(trace, call->site), call->flags & CALL_HAS_TARGET,
                                     call->flags & CALL_CARRY, call->target, call->result };
    return syscall_describe(trace_syscall_abi(trace, call->site, call->target), &values);
}
