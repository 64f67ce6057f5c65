#include "fs/summary.h"

#include <stdio.h>
#include <string.h>

#include "fs/say.h"
#include "views/core/escape.h"

enum { BAR_CELLS = 25, BAR_COLUMNS = BAR_CELLS + sizeof "indexing [] 100%", DAMAGE_LINES = 5 };

void summary_say_early_damage(const struct tree *tree)
{
    const char *damage = tree_early_damage(tree);
    if (damage)
        say("damage: %s", damage);
}

/* Copies up to `most` lines, each after `label`. False if there were more. */
static bool write_lines(struct text *out, const char *label, const struct text *lines, size_t most)
{
    size_t at = 0;
    for (; at < lines->length && most; most--) {
        const char *line = lines->data + at, *end = memchr(line, '\n', lines->length - at);
        size_t length = end ? (size_t)(end - line) : lines->length - at;
        text_put(out, label);
        text_bytes(out, line, length);
        text_char(out, '\n');
        at += length + 1;
    }
    return at >= lines->length;
}

void summary_write_check(struct text *out, const struct report *report)
{
    write_lines(out, "", &report->summary, SIZE_MAX);
    write_lines(out, "damage: ", &report->damage, SIZE_MAX);
    if (!report->damage.length)
        text_put(out, "damage: none\n");
    write_lines(out, "warning: ", &report->warnings, SIZE_MAX);
}

void summary_write_damage(struct text *out, const struct report *report)
{
    if (!write_lines(out, "qbdtfs: damage: ", &report->damage, DAMAGE_LINES))
        text_put(out, "qbdtfs: info.txt lists the rest of the damage\n");
}

void summary_write_path(struct text *out, const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789/._+,:@%-";
    struct text inert = { 0 };
    text_message(&inert, path);
    const char *at = text_string(&inert), *quote = at[strspn(at, plain)] ? "'" : "";
    text_put(out, *at == '-' ? "./" : "");
    text_put(out, quote);
    for (; *at; at++) {
        if (*at == '\'')
            text_put(out, "'\\'");
        text_char(out, *at);
    }
    text_put(out, quote);
    out->failed |= inert.failed;
    text_free(&inert);
}

static void write_command(struct text *out, const char *start, const char *folder, const char *file)
{
    text_put(out, start);
    summary_write_path(out, folder);
    if (*file && folder[strlen(folder) - 1] != '/')
        text_char(out, '/');
    text_put(out, file);
    text_char(out, '\n');
}

void summary_write_welcome(struct text *out, const struct report *report, const char *mountpoint)
{
    write_lines(out, "", &report->summary, 1);
    summary_write_damage(out, report);
    write_command(out, "Start with:  cat ", mountpoint, "README.txt");
    write_command(out, "             less -nS ", mountpoint, report->main_log);
    write_command(out, "Unmount:     qbdtfs -u ", mountpoint, "");
}

void summary_draw_bar(int fd, unsigned percent)
{
    char cells[BAR_CELLS];
    memset(cells, '.', sizeof cells);
    memset(cells, '#', percent < 100 ? percent * BAR_CELLS / 100 : BAR_CELLS);
    dprintf(fd, "\rindexing [%.*s] %3u%%", BAR_CELLS, cells, percent);
}

/* With spaces, which need no knowledge of the terminal; a few more cover an echoed ^C. */
void summary_erase_bar(int fd)
{
    dprintf(fd, "\r%*s\r", BAR_COLUMNS + 2, "");
}
