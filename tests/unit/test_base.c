/* decoder/base: containers, the cache, and work on several threads. */
#include <sched.h>

#include "tests/support/probe.h"

#include "decoder/base/array.h"
#include "decoder/base/bytes.h"
#include "decoder/base/cache.h"
#include "decoder/base/file.h"
#include "decoder/base/hash.h"
#include "decoder/base/once.h"
#include "decoder/base/parallel.h"

static void varints_take_seven_bits_a_byte(void **state)
{
    (void)state;
    uint8_t bytes[VARINT_MAX];
    assert_int_equal(varint_store(bytes, 300), 2);
    assert_memory_equal(bytes, "\xac\x02", 2);
    for (unsigned bits = 1; bits <= 64; bits++) {
        const uint8_t *at = bytes;
        assert_int_equal(varint_store(bytes, UINT64_MAX >> (64 - bits)), (bits + 6) / 7);
        assert_int_equal(varint_load(&at), UINT64_MAX >> (64 - bits));
        assert_int_equal(at - bytes, (bits + 6) / 7);
    }
}

static void count_at_most_counts_equal_values(void **state)
{
    (void)state;
    const uint64_t values[] = { 2, 4, 4, 6 }, counts[] = { 0, 0, 1, 1, 3, 3, 4, 4 };
    for (unsigned value = 0; value < COUNT_OF(counts); value++)
        assert_int_equal(count_at_most(values, COUNT_OF(values), value), counts[value]);
    assert_int_equal(count_at_most(NULL, 0, 1), 0);
}

static void an_array_grows_zeroed_and_refuses_to_overflow(void **state)
{
    (void)state;
    ARRAY(uint64_t) array = { 0 };
    for (uint64_t i = 0; i < 1000; i++)
        assert_true(array_append(&array, &i, 1) && array_add(&array, 1));
    assert_false(array_reserve(&array, SIZE_MAX));
    assert_false(array_reserve(&array, SIZE_MAX / 8));
    assert_int_equal(array.count, 2000);
    for (size_t i = 0; i < array.count; i++)
        assert_int_equal(array.items[i], i % 2 ? 0 : i / 2);
    array_free(&array);
}

static void a_map_holds_any_key(void **state)
{
    (void)state;
    struct map map = { 0 };
    struct map_slot entry;
    uint64_t sum = 0;
    assert_null(map_find(&map, 0));
    assert_null(map_find(&map, 1));
    for (uint64_t i = 0; i < 2000; i++)
        *map_add(&map, i % 1000 << 54) += i % 1000;
    assert_int_equal(map.count, 1000);
    assert_null(map_find(&map, 1));
    for (size_t cursor = 0; map_next(&map, &cursor, &entry); sum += entry.value + 1)
        assert_int_equal(entry.value, 2 * (entry.key >> 54));
    assert_int_equal(sum, 1000 * 1000);
    map_free(&map);
}

static void a_hash_depends_on_every_byte_and_the_length(void **state)
{
    (void)state;
    uint8_t bytes[150] = { 0 };
    struct map seen = { 0 };
    for (size_t size = 0; size <= sizeof bytes; size++) {
        assert_int_equal((*map_add(&seen, hash_bytes(0, bytes, size)))++, 0);
        for (size_t at = 0; at < size; bytes[at++] = 0) {
            bytes[at] = 0x80;
            assert_int_equal((*map_add(&seen, hash_bytes(0, bytes, size)))++, 0);
        }
    }
    map_free(&seen);
}

static void a_file_is_read_exactly_or_not_at_all(void **state)
{
    (void)state;
    struct file file;
    struct error error;
    char bytes[4];
    assert_false(file_open(&file, "tests", &error));
    assert_string_equal(error.message, "not a regular file");
    assert_true(file_open(&file, "tests/data/spec-minimal.bin", &error));
    assert_true(file_read(&file, 0, bytes, 4, &error));
    assert_memory_equal(bytes, "TDBQ", 4);
    assert_false(file_read(&file, file.size - 3, bytes, 4, &error));
    assert_null(file_read_all(&file, file.size - 1, &error));
    assert_int_equal(error.kind, ERROR_LIMIT);
    file_close(&file);
}

enum { ITEM_SIZE = 100000, BAD_ITEM = 99 };

struct store {
    struct cache *cache;
    struct cache_group group;
    atomic_uint made;
};

static bool make_item(void *context, size_t index, struct cached *made, struct task *task)
{
    ((struct store *)context)->made++;
    sched_yield();
    if (index == BAD_ITEM)
        return fail(&task->error, "bad");
    *made = (struct cached){ malloc(ITEM_SIZE), ITEM_SIZE };
    return made->data && memset(made->data, (int)index, ITEM_SIZE);
}

static struct cached *get(struct store *store, size_t index)
{
    return cache_get(store->cache, &store->group, index, make_item, store, &(struct task){ 0 });
}

static unsigned made_after(struct store *store, size_t index)
{
    cache_put(store->cache, get(store, index));
    return store->made;
}

static void close_store(struct store *store)
{
    cache_clear(store->cache, &store->group);
    cache_close(store->cache);
}

static void the_cache_evicts_what_was_used_longest_ago(void **state)
{
    (void)state;
    struct store store = { .cache = cache_open(5 * ITEM_SIZE / 2, &(struct error){ 0 }) };
    const unsigned asked[] = { 1, 2, 1, 3, 1, 2 }, made[] = { 1, 2, 2, 3, 3, 4 };
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        assert_int_equal(made_after(&store, asked[i]), made[i]);
    cache_drop(store.cache, &store.group, 2);
    assert_int_equal(made_after(&store, 2), 5);
    assert_null(get(&store, BAD_ITEM));
    assert_null(get(&store, BAD_ITEM));
    assert_int_equal(store.made, 7);
    close_store(&store);
}

static void a_lent_item_outlives_its_eviction(void **state)
{
    (void)state;
    struct store store = { .cache = cache_open(1, &(struct error){ 0 }) };
    struct cached *item = get(&store, 7);
    assert_int_equal(made_after(&store, 7), 1);
    assert_int_equal(made_after(&store, 8), 2);
    assert_int_equal(made_after(&store, 7), 3);
    assert_int_equal(((char *)item->data)[ITEM_SIZE - 1], 7);
    cache_put(store.cache, item);
    close_store(&store);
}

static bool use_cache(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)worker;
    struct store *store = context;
    struct cached *item = get(store, index / 40);
    bool right = ((uint8_t *)item->data)[index] == index / 40;
    cache_put(store->cache, item);
    return right || fail(error, "the wrong item");
}

static void an_item_is_made_once_however_many_ask(void **state)
{
    (void)state;
    struct store store = { .cache = cache_open(20 * ITEM_SIZE, &(struct error){ 0 }) };
    assert_true(parallel_for(8, 400, use_cache, &store, &(struct task){ 0 }));
    assert_int_equal(store.made, 10);
    close_store(&store);
}

enum { ITEMS = 300, THREADS = 4 };

struct job {
    size_t failing, last, used;
    atomic_uint times[ITEMS];
    size_t slots[2 * THREADS + 2];
};

static bool do_item(void *context, size_t index, unsigned worker, struct error *error)
{
    struct job *job = context;
    job->times[index]++;
    job->slots[worker] = index;
    return index != job->failing || fail_limit(error, "item %zu", index);
}

static bool use_item(void *context, size_t index, unsigned slot, bool *done, struct task *task)
{
    struct job *job = context;
    *done = index == job->last;
    return (job->slots[slot] == index && job->used++ == index) || fail(&task->error, "disorder");
}

static void parallel_for_does_each_item_once_or_tells_why_not(void **state)
{
    (void)state;
    struct task task = { 0 };
    struct job job = { .failing = ITEMS };
    assert_true(parallel_for(THREADS, ITEMS, do_item, &job, &task));
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(job.times[i], 1);
    job.failing = 150;
    assert_false(parallel_for(THREADS, ITEMS, do_item, &job, &task));
    assert_string_equal(task.error.message, "item 150");
    atomic_bool stopping;
    atomic_init(&stopping, true);
    task.stopping = &stopping;
    assert_false(parallel_for(1, ITEMS, do_item, &job, &task));
    assert_int_equal(task.error.kind, ERROR_INTERRUPTED);
}

static void a_pipeline_uses_items_in_order_until_done_or_failed(void **state)
{
    (void)state;
    for (unsigned threads = 1; threads <= THREADS; threads++) {
        struct task task = { 0 };
        struct job whole = { .failing = ITEMS, .last = ITEMS },
                   early = { .failing = ITEMS, .last = 9 }, bad = { .failing = 50, .last = ITEMS };
        assert_true(
            pipeline_run(&(struct pipeline){ do_item, use_item, &whole }, threads, ITEMS, &task));
        assert_int_equal(whole.used, ITEMS);
        assert_true(
            pipeline_run(&(struct pipeline){ do_item, use_item, &early }, threads, ITEMS, &task));
        assert_int_equal(early.used, 10);
        assert_false(
            pipeline_run(&(struct pipeline){ do_item, use_item, &bad }, threads, ITEMS, &task));
        assert_string_equal(task.error.message, "item 50");
        assert_true(bad.used <= 50);
    }
}

struct attempt {
    struct once once;
    unsigned tries;
    atomic_uint failures;
};

static bool succeed_third(void *context, struct task *task)
{
    sched_yield();
    return ++((struct attempt *)context)->tries >= 3 || fail(&task->error, "not yet");
}

static bool ask(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)index, (void)worker, (void)error;
    struct attempt *attempt = context;
    attempt->failures += !once_run(&attempt->once, succeed_third, attempt, &(struct task){ 0 });
    return true;
}

static void once_tries_again_until_it_succeeds(void **state)
{
    (void)state;
    struct attempt attempt = { .tries = 0 };
    once_init(&attempt.once);
    assert_true(parallel_for(THREADS, 100, ask, &attempt, &(struct task){ 0 }));
    assert_int_equal(attempt.tries, 3);
    assert_int_equal(attempt.failures, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(varints_take_seven_bits_a_byte),
        cmocka_unit_test(count_at_most_counts_equal_values),
        cmocka_unit_test(an_array_grows_zeroed_and_refuses_to_overflow),
        cmocka_unit_test(a_map_holds_any_key),
        cmocka_unit_test(a_hash_depends_on_every_byte_and_the_length),
        cmocka_unit_test(a_file_is_read_exactly_or_not_at_all),
        cmocka_unit_test(the_cache_evicts_what_was_used_longest_ago),
        cmocka_unit_test(a_lent_item_outlives_its_eviction),
        cmocka_unit_test(an_item_is_made_once_however_many_ask),
        cmocka_unit_test(parallel_for_does_each_item_once_or_tells_why_not),
        cmocka_unit_test(a_pipeline_uses_items_in_order_until_done_or_failed),
        cmocka_unit_test(once_tries_again_until_it_succeeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
