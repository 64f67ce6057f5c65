#include "tests/support/probe.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_SHOWN = 400 };

static struct tree *try_open(struct tree_options options, struct error *error)
{
    options.nocache = true;
    struct tree *tree = tree_open(&options, error);
    if (tree && !tree_start(tree, error)) {
        tree_close(tree);
        return NULL;
    }
    return tree;
}

struct tree *try_open_bytes(const void *bytes, size_t size, struct tree_options options,
                            struct error *error)
{
    char path[32];
    int fd = memfd_create("trace", MFD_CLOEXEC);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    options.trace = path;
    struct tree *tree = try_open(options, error);
    close(fd);
    return tree;
}

struct tree *open_tree(struct tree_options options)
{
    struct error error;
    struct tree *tree = try_open(options, &error);
    if (!tree)
        fail_test("%s: %s", options.trace, error.message);
    return tree;
}

struct tree *open_bytes(const struct text *file, struct tree_options options)
{
    struct error error;
    struct tree *tree = try_open_bytes(file->data, file->length, options, &error);
    if (!tree)
        fail_test("refused: %s", error.message);
    return tree;
}

struct tree *open_built(struct builder *b)
{
    struct text file = builder_file(b);
    builder_free(b);
    struct tree *tree = open_bytes(&file, OPTIONS(0));
    text_free(&file);
    return tree;
}

struct tree *open_sample(const char *name)
{
    char path[256];
    snprintf(path, sizeof path, "tests/data/%s.bin", name);
    return open_tree(OPTIONS(.trace = path));
}

struct text disk_file(const char *path)
{
    struct text text = { 0 };
    char part[4096];
    FILE *file = fopen(path, "rb");
    if (!file) {
        fail_test("cannot open %s", path);
        return text;
    }
    for (size_t got; (got = fread(part, 1, sizeof part, file));)
        text_bytes(&text, part, got);
    fclose(file);
    return text;
}

static struct node *find(struct tree *tree, const char *path, struct task *task)
{
    struct node *node = node_walk(tree_root(tree), path, task);
    if (!node)
        fail_test("%s: %s", path, task->error.message);
    return node;
}

struct text file_bytes(struct tree *tree, const char *path)
{
    struct task task = { 0 };
    struct text text = { 0 };
    struct node *node = find(tree, path, &task);
    uint64_t size = 0;
    if (!node_size(node, &size, &task) || !text_reserve(&text, size + 1) ||
        !node_read(node, 0, text.data, size + 1, &text.length, &task))
        fail_test("%s: %s", path, task.error.message);
    node_put(node);
    assert_int_equal(text.length, size);
    return text;
}

char *file_text(struct tree *tree, const char *path)
{
    struct text text = file_bytes(tree, path);
    text_char(&text, 0);
    return text.data;
}

static bool add_name(void *names, const char *name, enum node_kind kind)
{
    (void)kind;
    text_put(names, name);
    text_char(names, '\n');
    return true;
}

char *folder_text(struct tree *tree, const char *path)
{
    struct task task = { 0 };
    struct text names = { 0 };
    struct node *node = find(tree, path, &task);
    if (!node_list(node, add_name, &names, &task))
        fail_test("%s: %s", path, task.error.message);
    node_put(node);
    text_char(&names, 0);
    return names.data;
}

struct error path_error(struct tree *tree, const char *path)
{
    struct task task = { 0 };
    uint64_t size;
    struct node *node = node_walk(tree_root(tree), path, &task);
    bool sized = node && node_size(node, &size, &task);
    node_put(node);
    if (sized)
        fail_test("%s is there", path);
    return task.error;
}

size_t count_lines(const char *text)
{
    size_t count = 0;
    while (*text)
        count += *text++ == '\n';
    return count;
}

static char *squeeze(char *text)
{
    if (!text)
        abort();
    char *to = text;
    for (const char *from = text; *from; from++)
        if (*from != ' ' || from[1] != ' ')
            *to++ = *from;
    *to = 0;
    return text;
}

/* Where the first line that differs starts. */
static size_t first_difference(const char *one, const char *other)
{
    size_t start = 0;
    for (size_t at = 0; one[at] && one[at] == other[at]; at++)
        if (one[at] == '\n')
            start = at + 1;
    return start;
}

/* Frees `text`. */
static void check_text(char *text, const char *path, enum match match, const char *expected,
                       const char *source, int line)
{
    static const char *const verbs[] = { "be", "be", "hold", "not hold" };
    char *wanted = strdup(expected);
    if (match != MATCH_EXACT) {
        squeeze(text);
        squeeze(wanted);
    }
    bool whole = match <= MATCH_WHOLE;
    bool right = whole ? !strcmp(text, wanted) : !strstr(text, wanted) == (match == MATCH_NO_PART);
    if (!right) {
        size_t from = whole ? first_difference(text, wanted) : 0;
        print_error("%s, from byte %zu, should %s:\n%.*s\n", path, from, verbs[match], MOST_SHOWN,
                    wanted + from);
        print_error("but is:\n%.*s\n", MOST_SHOWN, text + from);
    }
    free(text);
    free(wanted);
    if (!right)
        _fail(source, line);
}

void check_file(struct tree *tree, const char *path, enum match match, const char *expected,
                const char *source, int line)
{
    check_text(file_text(tree, path), path, match, expected, source, line);
}

void check_line(struct tree *tree, const char *path, size_t number, const char *expected,
                const char *source, int line)
{
    char *text = file_text(tree, path), *start = text;
    for (; number && *start; start++)
        number -= *start == '\n';
    size_t length = strcspn(start, "\n");
    memmove(text, start, length);
    text[length] = 0;
    check_text(text, path, MATCH_WHOLE, expected, source, line);
}
