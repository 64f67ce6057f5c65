#include "decoder/base/temporary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "decoder/base/bytes.h"
#include "decoder/base/cache_folder.h"
#include "decoder/base/os/os.h"

int temporary_file(bool may_use_cache)
{
    int fd = -1, folder = may_use_cache ? cache_folder_open(true) : -1;
    if (folder >= 0) {
        fd = os_nameless_file(folder, ".");
        close(folder);
    }
    const char *places[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
    for (size_t i = 0; fd < 0 && i < COUNT_OF(places); i++)
        if (places[i] && *places[i] == '/')
            fd = os_nameless_file(AT_FDCWD, places[i]);
    return fd >= 0 ? fd : os_memory_file();
}
