#include "tests/emulator/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void die(const char *why)
{
    fprintf(stderr, "emulator: %s\n", why);
    exit(1);
}

void *allocate(uint64_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        die("out of memory");
    return memory;
}

/* Takes a number, and the colon after it if there is one. */
static uint64_t next_number(char **text)
{
    char *start = *text;
    uint64_t number = strtoull(start, text, 0);
    if (*text == start)
        die("a number is missing");
    *text += **text == ':';
    return number;
}

static bool set_number(struct settings *settings, const char *name, char *value)
{
    const struct {
        const char *name;
        uint64_t *place;
    } numbers[] = {
        { "flags", &settings->flags },
        { "system", &settings->system },
        { "thread", &settings->thread },
        { "base", &settings->base },
        { "static_base", &settings->static_base },
        { "stack", &settings->stack },
        { "limit", &settings->limit },
        { "sample_spacing", &settings->sample_spacing },
        { "anchor_spacing", &settings->anchor_spacing },
        { "block_size", &settings->block_size },
        { "official", &settings->is_official },
        { "sequences", &settings->has_sequences },
        { "objc_send", &settings->objc_send },
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (strcmp(name, numbers[i].name) == 0) {
            *numbers[i].place = next_number(&value);
            return true;
        }
    return false;
}

static void set(struct settings *settings, const char *name, char *value)
{
    if (strcmp(name, "trace") == 0) {
        settings->trace = value;
    } else if (strcmp(name, "truth") == 0) {
        settings->truth = value;
    } else if (strcmp(name, "module") == 0) {
        settings->module = value;
    } else if (strcmp(name, "range") == 0 && settings->range_count < MAX_RANGES) {
        struct range *range = &settings->ranges[settings->range_count++];
        range->start = next_number(&value);
        range->end = next_number(&value);
    } else if (strcmp(name, "api") == 0 && settings->api_count < MAX_APIS) {
        struct api *api = &settings->apis[settings->api_count++];
        api->address = next_number(&value);
        api->id = next_number(&value);
        api->argument_count = next_number(&value);
        api->string_arguments = next_number(&value);
    } else if (!set_number(settings, name, value)) {
        die("an unknown setting, or one too many");
    }
}

int settings_parse(struct settings *settings, int count, char **words)
{
    *settings = (struct settings){
        .flags = WITH_MEMORY | WITH_NZCV | WITH_DIFFS | WITH_CODE | IN_BLOCKS | WITH_HINTS,
        .system = SYSTEM_LINUX,
        .thread = 4242,
        .base = 0x7a3c200000,
        .stack = 0x7fe4000000,
        .limit = UINT64_MAX,
        .sample_spacing = 211,
        .anchor_spacing = 1024,
        .block_size = 1 << 20,
    };
    int at = 1;
    for (char *equals; at < count && (equals = strchr(words[at], '=')); at++) {
        *equals = 0;
        set(settings, words[at], equals + 1);
    }
    if (!settings->trace || at == count)
        die("usage: emulator trace=FILE [SETTING=VALUE...] PROGRAM [ARGUMENT...]");
    if (!settings->module)
        settings->module = basename(words[at]);
    return at;
}
