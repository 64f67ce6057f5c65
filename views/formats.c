#include "views/formats.h"

#include "views/ctf/format.h"
#include "views/execution/format.h"

/* QBDT comes last: its header check says what an unknown file looks like. */
const struct format *format_for(const char *path)
{
    return ctf_recognises(path) ? &ctf_format : &execution_format;
}
