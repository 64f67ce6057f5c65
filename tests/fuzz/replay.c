/* Runs a fuzz target on the empty input and on each file named, with no need of libFuzzer. */
#include <stdio.h>
#include <stdlib.h>

#include "decoder/base/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

/* Into a buffer of just its size, so that a sanitizer sees a read past the end. */
static bool replay(const char *path, struct error *error)
{
    struct file file;
    if (!file_open(&file, path, error))
        return false;
    uint8_t *data = malloc(file.size ? file.size : 1);
    bool read = data ? file_read(&file, 0, data, file.size, error) : fail_memory(error);
    file_close(&file);
    if (read)
        LLVMFuzzerTestOneInput(data, file.size);
    free(data);
    return read;
}

int main(int argc, char **argv)
{
    if (LLVMFuzzerInitialize)
        LLVMFuzzerInitialize(&argc, &argv);
    LLVMFuzzerTestOneInput((const uint8_t *)"", 0);
    for (int i = 1; i < argc; i++) {
        struct error error;
        fprintf(stderr, "replaying %s\n", argv[i]);
        if (!replay(argv[i], &error)) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
    }
    return 0;
}
