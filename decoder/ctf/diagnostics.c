#include "decoder/ctf/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ctf_message_add(struct ctf_messages *messages, const char *format, ...)
{
    if (messages->count++ >= CTF_MAX_MESSAGES)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start */
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    messages->failed |= !array_append(&messages->text, message, strlen(message) + 1);
}

void ctf_diagnostics_free(struct ctf_diagnostics *diagnostics)
{
    array_free(&diagnostics->damage.text);
    array_free(&diagnostics->warnings.text);
    *diagnostics = (struct ctf_diagnostics){ 0 };
}
