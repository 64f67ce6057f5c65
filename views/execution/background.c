#include "views/execution/background.h"

#include "views/execution/analysis/analyses.h"
#include "views/execution/dispatch/dispatch.h"
#include "views/execution/export/export.h"
#include "views/execution/modules.h"

extern const struct result_type histories_result, regions_result, strings_result;

/* The results behind listed files. Those that scan the trace share one pass. */
static const struct result_type *const results[] = {
    &flow_result,         &outline_result,     &crypto_result, &strings_result,
    &regions_result,      &histories_result,   &tenet_result,  &ctf_export_result,
    &module_sizes_result, &dispatchers_result,
};

/*
 * The listed logs that may take long to size. The sizes under diff/ depend on a second
 * trace, which the key of saved files does not cover.
 */
const struct slow_file background_files[] = {
    { "analysis/*.txt", true }, { "calls/*.*", true }, { "disassembly.txt", true },
    { "dispatch/*/*", true },   { "diff/*", false },   { 0 },
};

void background_run(void *execution, struct tree *tree, struct task *task)
{
    results_make_together(execution, results, COUNT_OF(results), task);
    tree_size_slow_files(tree, task);
}
