#include "decoder/record/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/record/executable.h"

enum { MAX_INTERPRETERS = 4 };

#if defined(__x86_64__)
#define HOST_ARCH ARCH_X86_64
#elif defined(__aarch64__)
#define HOST_ARCH ARCH_AARCH64
#else
#define HOST_ARCH 0
#endif

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool search_path(const char *name, char path[PATH_MAX])
{
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : ""; folders; at++) {
        int length = (int)strcspn(at, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", name) < PATH_MAX &&
            is_runnable(path))
            return true;
        if (!*(at += length))
            break;
    }
    return false;
}

static bool check_file(const char *path, struct executable *executable, struct error *error)
{
    struct stat status;
    struct file file;
    if (stat(path, &status) != 0)
        return fail(error, "%s: %s: check the program's path", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a file: name a program", path);
    if (access(path, X_OK) != 0)
        return fail(error, "%s is not executable: allow it with chmod +x", path);
    if (status.st_mode & (S_ISUID | S_ISGID))
        return fail(error, "%s is setuid or setgid, which Valgrind cannot run: record a copy of it",
                    path);
    bool is_open = file_open(&file, path, error);
    bool is_read = is_open && executable_read(executable, &file, error);
    if (is_open)
        file_close(&file);
    if (!is_read)
        error_locate(error, path);
    return is_read;
}

/* Reads the program or, for a script, the interpreter that will really run. */
static bool read_program(const char *path, struct executable *executable, struct error *error)
{
    char interpreter[PATH_MAX];
    if (!check_file(path, executable, error))
        return false;
    for (int left = MAX_INTERPRETERS; left && executable->kind == EXECUTABLE_SCRIPT; left--) {
        memcpy(interpreter, executable->interpreter, PATH_MAX);
        if (!check_file(interpreter, executable, error)) {
            error_locate(error, "the script's interpreter");
            return false;
        }
    }
    if (executable->kind != EXECUTABLE_ELF)
        return fail(error,
                    "%s is neither a Linux program nor a script that starts with #!: if it is a "
                    "script, put its interpreter first",
                    path);
    return executable->arch ||
           fail(error,
                "%s is for another architecture, and only x86-64 and AArch64 can be recorded: "
                "build it for one of those, or mount another tracer's log",
                path);
}

/* The tool is beside qbdtfs in a build, and beside its folder once installed. */
static bool find_tool(struct program *program)
{
    static const char *const places[] = { "libexec", "../libexec" };
    char self[PATH_MAX] = { 0 };
    char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    for (size_t i = 0; slash && i < COUNT_OF(places); i++)
        if (snprintf(program->tool, PATH_MAX, "%.*s/%s/qbdtfs/qbdt-%s-linux", (int)(slash - self),
                     self, places[i],
                     program->arch->id == ARCH_X86_64 ? "amd64" : "arm64") < PATH_MAX &&
            is_runnable(program->tool))
            return true;
    return false;
}

static bool has_loader(const char *root, const char *loader)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root, loader);
    return !*loader || access(path, R_OK) == 0;
}

static bool prepare_emulation(struct program *program, const char *loader, struct error *error)
{
    static const char cross_root[] = "/usr/aarch64-linux-gnu";
    if (program->arch->id != ARCH_AARCH64)
        return fail(error, "%s is for another architecture, x86-64: record it on such a machine",
                    program->path);
    if (!find_tool(program))
        return fail(error,
                    "%s is for another architecture, AArch64: record it on such a machine, or "
                    "build the recorder for qemu-user with scripts/aarch64-recorder",
                    program->path);
    if (!search_path("qemu-aarch64", program->emulator))
        return fail(error, "%s is for another architecture, AArch64: install qemu-user",
                    program->path);
    program->library_root = getenv("QEMU_LD_PREFIX");
    if (!program->library_root && !has_loader("", loader))
        program->library_root = cross_root;
    return !program->library_root || has_loader(program->library_root, loader) ||
           fail(error, "%s needs %s: set QEMU_LD_PREFIX to a folder that has the AArch64 libraries",
                program->path, loader);
}

bool program_find(struct program *program, const char *name, struct error *error)
{
    struct executable executable;
    *program = (struct program){ 0 };
    if (strchr(name, '/'))
        snprintf(program->path, PATH_MAX, "%s", name);
    else if (!search_path(name, program->path))
        return fail(error, "%s: no such program in PATH: install it, or give its path, as in ./%s",
                    name, name);
    if (!read_program(program->path, &executable, error))
        return false;
    program->arch = arch_find(executable.arch);
    if (executable.arch != HOST_ARCH)
        return prepare_emulation(program, executable.interpreter, error);
    if (!has_loader("", executable.interpreter))
        return fail(error, "%s needs the loader %s, which is missing: install its C library",
                    program->path, executable.interpreter);
    return find_tool(program) ||
           fail(error, "the recorder is missing, as when qbdtfs is built without Valgrind: install "
                       "valgrind, then build and install qbdtfs again");
}
