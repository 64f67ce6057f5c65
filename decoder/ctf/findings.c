#include "decoder/ctf/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ctf_note(struct ctf_notes *notes, const char *format, ...)
{
    if (notes->count++ >= CTF_MAX_NOTES)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start */
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    notes->failed |= !array_append(&notes->text, message, strlen(message) + 1);
}

void ctf_findings_free(struct ctf_findings *findings)
{
    array_free(&findings->damage.text);
    array_free(&findings->warnings.text);
    *findings = (struct ctf_findings){ 0 };
}
