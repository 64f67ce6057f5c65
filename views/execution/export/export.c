#include "views/execution/export/export.h"

#include "views/core/escape.h"

void text_module_path(struct text *out, const char *path)
{
    path = *path ? path : "unknown";
    for (size_t left = strlen(path), length; left; path += length, left -= length) {
        bool breaks = *path == '"' || *path == '\\' || (*path == ',' && path[1] == ' ') ||
                      (*path == ' ' && left == 1);
        length = breaks ? 0 : printable_length((const uint8_t *)path, left);
        text_bytes(out, path, length);
        if (!length) {
            text_format(out, "%%%02X", (uint8_t)*path);
            length = 1;
        }
    }
}

static const struct entry export_entries[] = {
    { "ctf", &ctf_export_folder, "the trace as CTF 1.8, for babeltrace2 and Trace Compass", 0 },
    { "tenet", &tenet_folder, "TID.trace: one thread, for the Tenet plug-in of IDA", 0 },
    { "frinet", &frinet_folder, "the same for Frinet, with the slide", 0 },
    { "ghidra", &ghidra_folder, "the same for Ghidra's debugger", 0 },
    { "coverage.drcov", &drcov_file, "the code that ran, for Lighthouse", 0 },
    { 0 },
};

const struct view export_folder = {
    NODE_FOLDER,
    .entries = export_entries,
    .help =
        "ctf/             CTF 1.8, for babeltrace2, Trace Compass and qbdtfs. Each thread is a\n"
        "                 stream, and an event's time in nanoseconds is its instruction's number.\n"
        "                 The events are instruction, read, write, call, return and syscall.\n"
        "                 A field that the trace does not tell is left out of its event.\n"
        "tenet/TID.trace  one thread, for the Tenet plug-in of IDA\n"
        "frinet/, ghidra/ the same for Frinet and for Ghidra, which rebase by the first line\n"
        "coverage.drcov   the code that ran, for Lighthouse\n",
};
