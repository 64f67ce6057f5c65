/* The scheduler's turns and pauses, and the limit on the file of sorted text. */
#include "tests/support/probe.h"

#include <sched.h>

#include "decoder/base/hash.h"
#include "decoder/base/parallel.h"
#include "views/core/sorted_text.h"

enum { REQUESTS = 12, MOST_AT_ONCE = 3, LONG_JOB = 100 };

/* Requests whose first item waits until `open` is set. */
struct crowd {
    struct scheduler *scheduler;
    atomic_bool open, give_up;
    atomic_uint running, too_many, succeeded, interrupted;
};

static bool hold(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker, (void)error;
    struct crowd *crowd = context;
    if (index)
        return true;
    if (++crowd->running > MOST_AT_ONCE)
        crowd->too_many = crowd->running;
    while (!crowd->open)
        sched_yield();
    crowd->running--;
    return true;
}

static void *request(void *context)
{
    struct crowd *crowd = context;
    struct task task = { .stopping = &crowd->give_up, .scheduler = crowd->scheduler };
    if (parallel_for(1, LONG_JOB, hold, crowd, &task))
        crowd->succeeded++;
    else
        crowd->interrupted += task.error.kind == ERROR_INTERRUPTED;
    return NULL;
}

static void start_crowd(struct crowd *crowd, pthread_t threads[REQUESTS])
{
    crowd->scheduler = scheduler_open(2, &(struct error){ 0 });
    for (size_t i = 0; i < REQUESTS; i++)
        assert_true(thread_start(&threads[i], request, crowd));
    while (crowd->running < MOST_AT_ONCE)
        sched_yield();
}

static void end_crowd(struct crowd *crowd, pthread_t threads[REQUESTS])
{
    crowd->open = true;
    for (size_t i = 0; i < REQUESTS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowd->too_many, 0);
}

static bool count_item(void *count, size_t index, unsigned worker, struct error *error)
{
    (void)index, (void)worker, (void)error;
    ++*(atomic_uint *)count;
    return true;
}

static void long_jobs_take_turns_and_a_short_one_passes_them(void **state)
{
    (void)state;
    struct crowd crowd = { 0 };
    pthread_t threads[REQUESTS];
    start_crowd(&crowd, threads);
    atomic_uint count = 0;
    assert_true(
        parallel_for(2, 4, count_item, &count, &(struct task){ .scheduler = crowd.scheduler }));
    assert_int_equal(count, 4);
    assert_int_equal(scheduler_jobs_ended(crowd.scheduler), 0);
    end_crowd(&crowd, threads);
    assert_int_equal(crowd.succeeded, REQUESTS);
    assert_int_equal(scheduler_jobs_ended(crowd.scheduler), REQUESTS + 1);
    scheduler_close(crowd.scheduler);
}

static void waiting_for_a_turn_can_be_interrupted(void **state)
{
    (void)state;
    struct crowd crowd = { 0 };
    pthread_t threads[REQUESTS];
    start_crowd(&crowd, threads);
    crowd.give_up = true;
    while (crowd.interrupted < REQUESTS - MOST_AT_ONCE)
        sched_yield();
    end_crowd(&crowd, threads);
    assert_int_equal(crowd.interrupted, REQUESTS);
    scheduler_close(crowd.scheduler);
}

static bool is_out_of_patience(void *polls_left)
{
    return !--*(unsigned *)polls_left;
}

static bool hurry(void *scheduler)
{
    scheduler_hurry(scheduler);
    return false;
}

static void background_work_pauses_unless_it_is_waited_for(void **state)
{
    (void)state;
    struct crowd crowd = { 0 };
    pthread_t threads[REQUESTS];
    start_crowd(&crowd, threads);
    atomic_uint count = 0;
    unsigned polls_left = 6;
    struct task task = { is_out_of_patience, &polls_left, .scheduler = crowd.scheduler,
                         .in_background = true };
    assert_false(parallel_for(2, LONG_JOB, count_item, &count, &task));
    assert_int_equal(count, 0);
    task.interrupted = hurry;
    task.requester = crowd.scheduler;
    assert_true(parallel_for(2, LONG_JOB, count_item, &count, &task));
    assert_int_equal(count, LONG_JOB);
    end_crowd(&crowd, threads);
    scheduler_close(crowd.scheduler);
}

enum { SLICES = 5, CHUNKS = 32, PIECE_BYTES = 40000 };

/* Bytes that do not compress. */
static uint8_t byte_at(uint32_t slice, uint64_t offset)
{
    return (uint8_t)hash_number(offset * SLICES + slice);
}

static bool write_pieces(const struct sorted_source *source, size_t chunk, struct sliced_text *out,
                         struct error *error)
{
    (void)source, (void)error;
    for (uint32_t slice = 0; slice < SLICES; slice++) {
        sliced_text_switch(out, slice);
        for (size_t i = 0; i < PIECE_BYTES; i++)
            text_char(&out->text, (char)byte_at(slice, chunk * PIECE_BYTES + i));
    }
    return true;
}

/* Checks what the sorted text has of a slice, and gives how much that is. */
static uint64_t check_slice(const struct sorted_text *sorted, uint32_t slice)
{
    uint64_t offset = 0;
    for (const struct sorted_frame *frame; (frame = sorted_text_find(sorted, slice, offset));) {
        struct cached text;
        assert_true(sorted_text_read(sorted, frame, &text, &(struct error){ 0 }));
        for (size_t i = 0; i < text.size; i++, offset++)
            if (((uint8_t *)text.data)[i] != byte_at(slice, offset))
                fail_test("slice %u differs at byte %zu of a frame", slice, i);
        free(text.data);
    }
    return offset;
}

static void sorted_text_keeps_the_start_of_each_slice_within_its_limit(void **state)
{
    (void)state;
    const uint64_t whole = (uint64_t)CHUNKS * PIECE_BYTES;
    for (uint64_t limit = 0; limit <= 3 * whole; limit += 3 * whole) {
        struct sorted_text sorted;
        sorted_text_init(&sorted, (struct sorted_source){ write_pieces, .chunk_count = CHUNKS,
                                                          .slice_count = SLICES, .threads = 2,
                                                          .limit_bytes = limit });
        for (size_t decoded = 0; decoded < 2 * CHUNKS; decoded++) {
            assert_true(sorted_text_prepare(&sorted, &(struct task){ 0 }));
            assert_null(sorted_text_find(&sorted, 0, 0));
            sorted_text_note_decoding(&sorted, decoded < SLICES);
        }
        assert_true(sorted_text_prepare(&sorted, &(struct task){ 0 }));
        for (uint32_t slice = 0; slice < SLICES; slice++)
            assert_int_equal(check_slice(&sorted, slice), limit ? whole / 2 : whole);
        sorted_text_free(&sorted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_jobs_take_turns_and_a_short_one_passes_them),
        cmocka_unit_test(waiting_for_a_turn_can_be_interrupted),
        cmocka_unit_test(background_work_pauses_unless_it_is_waited_for),
        cmocka_unit_test(sorted_text_keeps_the_start_of_each_slice_within_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
