#include "decoder/analysis/dispatch/step_reader.h"

#include <inttypes.h>

const struct step *step_reader_at(struct step_reader *reader, uint64_t number, struct error *error)
{
    if (!reader->replay || number < reader->next || number >= reader->end) {
        size_t chunk = trace_chunk_of(reader->trace, number);
        if (!step_reader_close(reader, error) ||
            !(reader->replay = replay_open(reader->trace, chunk, error)))
            return NULL;
        reader->next = reader->trace->firsts.items[chunk];
        reader->end = reader->trace->firsts.items[chunk + 1];
    }
    const struct step *step = number == reader->next ? replay_next(reader->replay)
                                                     : replay_skip_to(reader->replay, number);
    reader->next = number + 1;
    if (!step && step_reader_close(reader, error))
        error_set(error, ERROR_FAILED, "instruction %" PRIu64 " cannot be read", number);
    return step;
}

bool step_reader_close(struct step_reader *reader, struct error *error)
{
    struct replay *replay = reader->replay;
    reader->replay = NULL;
    return !replay || replay_close(replay, error);
}
