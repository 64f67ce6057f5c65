/* Saves, loads and frees what the indexer builds. */
#include "decoder/trace/trace.h"

void trace_saved(struct trace *trace, struct saved *saved)
{
    saved_array(saved, &trace->blocks.list);
    saved_value(saved, &trace->blocks.losses);
    scratch_saved(&trace->blocks.scratch, saved);
    modules_saved(trace->modules, saved);
    code_saved(&trace->code, saved);
    saved_value(saved, &trace->facts);
    saved_array(saved, &trace->chunks);
    saved_array(saved, &trace->firsts);
    saved_array(saved, &trace->checkpoints);
    saved_array(saved, &trace->calls);
    saved_array(saved, &trace->call_records);
    saved_array(saved, &trace->deferred);
    saved_array(saved, &trace->resumptions);
    saved_array(saved, &trace->functions);
    saved_array(saved, &trace->threads);
    saved_array(saved, &trace->image);
    saved_array(saved, &trace->transfers);
    saved_array(saved, &trace->memory_gaps);
    saved_array(saved, &trace->info);
}

void trace_forget(struct trace *trace)
{
    code_close(&trace->code);
    if (trace->modules)
        modules_forget(trace->modules);
    array_free(&trace->chunks);
    array_free(&trace->firsts);
    array_free(&trace->checkpoints);
    array_free(&trace->calls);
    array_free(&trace->call_records);
    array_free(&trace->deferred);
    array_free(&trace->resumptions);
    array_free(&trace->functions);
    array_free(&trace->threads);
    array_free(&trace->image);
    array_free(&trace->transfers);
    array_free(&trace->memory_gaps);
    array_free(&trace->info);
    memset(&trace->facts, 0, sizeof trace->facts);
}
