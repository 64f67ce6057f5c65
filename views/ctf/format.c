#include "views/ctf/format.h"

#include <string.h>
#include <sys/stat.h>

#include "views/core/ignore.h"
#include "views/ctf/events.h"
#include "views/ctf/folders.h"

static const struct entry root_entries[] = {
    { ".ignore", &ignore_file, NULL, 0 },
    { "README.txt", &ctf_readme_file, "this page", 0 },
    { "info.txt", &ctf_info_file, "counts, losses, warnings and the tracer's environment", 0 },
    { "metadata.txt", &ctf_metadata_file, "the metadata as text", 0 },
    { "events.txt", &ctf_events_file, "every event, in time order", 0 },
    { "events", &parts_folder, "A-B.txt: by event number, listed in parts for any editor", 0 },
    { "time", &ctf_time_folder, "SECONDS-SECONDS.txt: by time", 0 },
    { "streams", &ctf_streams_folder, "NAME/events.txt and packets.txt: one stream", 0 },
    { "classes", &ctf_classes_folder, "NAME/events.txt: one kind of event; index.txt counts them",
      0 },
    { 0 },
};

static const struct view root_folder = { NODE_FOLDER, .entries = root_entries };

static struct timespec trace_time(const void *context)
{
    const struct ctf_trace *trace = context;
    return trace->sources.modified;
}

static const char *early_damage(const void *context)
{
    const struct ctf_trace *trace = context;
    return trace->sources.diagnostics.damage.text.items;
}

static const char *found_file(const void *context, size_t index)
{
    const struct ctf_sources *sources = &((const struct ctf_trace *)context)->sources;
    return index < sources->files.count ? sources->files.items[index].path : NULL;
}

static uint64_t event_count(const void *context)
{
    const struct ctf_trace *trace = context;
    return trace->index.totals.events;
}

const struct format ctf_format = {
    .root = &root_folder,
    .main_log = "events.txt",
    .open = ctf_trace_open,
    .close = ctf_trace_close,
    .time = trace_time,
    .early_damage = early_damage,
    .found_file = found_file,
    .index = ctf_trace_index,
    .save = ctf_trace_save,
    .item_count = event_count,
    .report = ctf_write_report,
};

bool ctf_recognises(const char *path)
{
    struct stat status;
    const char *slash = strrchr(path, '/');
    return strcmp(slash ? slash + 1 : path, "metadata") == 0 ||
           (!stat(path, &status) && S_ISDIR(status.st_mode));
}
