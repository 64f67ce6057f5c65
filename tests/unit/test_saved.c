#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* error.h has one of its own */

#include "decoder/base/bytes.h"
#include "decoder/base/cache_folder.h"
#include "decoder/base/hash.h"
#include "decoder/base/parallel.h"
#include "decoder/base/saved.h"
#include "decoder/base/temporary.h"

enum { FEW = 20, MANY = 100000, HOUR = 3600 };

struct sample {
    uint64_t seed;
    ARRAY(uint64_t) numbers;
    ARRAY(char) empty;
    uint32_t last;
};

static void sample_contents(struct saved *saved, void *context)
{
    struct sample *sample = context;
    saved_value(saved, &sample->seed);
    saved_array(saved, &sample->numbers);
    saved_array(saved, &sample->empty);
    saved_value(saved, &sample->last);
}

static void store_as(uint64_t key, size_t count, struct task *task)
{
    struct sample sample = { .seed = key, .last = 7 };
    if (!array_add(&sample.numbers, count))
        abort();
    for (size_t i = 0; i < count; i++)
        sample.numbers.items[i] = hash_number(key + i);
    saved_store(key, sample_contents, &sample, task);
    array_free(&sample.numbers);
}

static void store(uint64_t key, size_t count)
{
    store_as(key, count, &(struct task){ 0 });
}

/* Whether it loads, and as exactly what store() wrote. */
static bool loads(uint64_t key, size_t count)
{
    struct sample sample = { 0 };
    bool same = saved_load(key, sample_contents, &sample, &(struct task){ 0 }) &&
                sample.seed == key && sample.numbers.count == count && !sample.empty.count &&
                sample.last == 7;
    for (size_t i = 0; same && i < count; i++)
        same = sample.numbers.items[i] == hash_number(key + i);
    array_free(&sample.numbers);
    return same;
}

static void refuse_contents(struct saved *saved, void *context)
{
    (void)saved, (void)context;
    assert_null("an unsound file was handed over");
}

static void assert_refused(uint64_t key)
{
    assert_false(saved_load(key, refuse_contents, NULL, &(struct task){ 0 }));
}

/* Counts the files of the cache folder, and gives the path of one. */
static size_t list_files(char path[PATH_MAX])
{
    size_t count = 0;
    DIR *folder = opendir("qbdtfs");
    assert_non_null(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') {
            snprintf(path, PATH_MAX, "qbdtfs/%s", entry->d_name);
            count++;
        }
    closedir(folder);
    return count;
}

static void set_age(const char *path, time_t seconds)
{
    struct timespec then = { .tv_sec = time(NULL) - seconds };
    assert_return_code(utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, 0), 0);
}

static void plant(const char *path, uint64_t size, time_t age)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_return_code(ftruncate(fd, (off_t)size), 0);
    close(fd);
    set_age(path, age);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : status.st_mode & 0777;
}

static int enter_new_cache(void **state)
{
    char *path = *state = strdup("/tmp/qbdtfs-saved-XXXXXX");
    return !mkdtemp(path) || chdir(path) || setenv("XDG_CACHE_HOME", path, 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_cache(void **state)
{
    int failed = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

static void loads_what_was_stored_under_its_key(void **state)
{
    (void)state;
    assert_refused(1);
    assert_int_equal(mode_of("qbdtfs"), 0);
    store(1, MANY);
    store(2, 0);
    assert_true(loads(1, MANY));
    assert_true(loads(2, 0));
    assert_refused(3);
}

static void is_private(void **state)
{
    (void)state;
    char path[PATH_MAX];
    mode_t mask = umask(0);
    store(1, FEW);
    umask(mask);
    assert_int_equal(list_files(path), 1);
    assert_int_equal(mode_of(path), 0600);
    assert_int_equal(mode_of("qbdtfs"), 0700);
    chmod("qbdtfs", 0777);
    store(1, FEW);
    assert_int_equal(mode_of("qbdtfs"), 0700);
}

static void defaults_to_the_home_folder(void **state)
{
    setenv("HOME", *state, 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    store(1, FEW);
    assert_true(loads(1, FEW));
    assert_int_equal(mode_of(".cache/qbdtfs"), 0700);
}

static void refuses_any_changed_byte_and_any_other_length(void **state)
{
    (void)state;
    char path[PATH_MAX];
    store(1, FEW);
    list_files(path);
    int fd = open(path, O_RDWR);
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t at = 0; at < size; at++) {
        uint8_t byte;
        assert_int_equal(pread(fd, &byte, 1, at), 1);
        assert_int_equal(pwrite(fd, &(uint8_t){ byte ^ 1 << at % 8 }, 1, at), 1);
        assert_refused(1);
        assert_int_equal(pwrite(fd, &byte, 1, at), 1);
    }
    assert_true(loads(1, FEW));
    for (off_t length = size + 1; length >= 0; length -= length > size ? 2 : 1) {
        assert_return_code(ftruncate(fd, length), 0);
        assert_refused(1);
    }
    close(fd);
    store(1, FEW);
    assert_true(loads(1, FEW));
}

static void refuses_the_file_of_another_key(void **state)
{
    (void)state;
    char path[PATH_MAX];
    store(1, FEW);
    list_files(path);
    assert_return_code(rename(path, "aside"), 0);
    store(2, FEW);
    list_files(path);
    assert_return_code(rename("aside", path), 0);
    assert_refused(2);
}

static void fewer_contents(struct saved *saved, void *sample)
{
    saved_value(saved, &((struct sample *)sample)->seed);
}

static void seed_as_count(struct saved *saved, void *sample)
{
    saved_array(saved, &((struct sample *)sample)->numbers);
}

static void fails_if_read_as_other_contents(void **state)
{
    (void)state;
    struct sample sample = { 0 };
    store(UINT64_MAX, FEW);
    assert_false(saved_load(UINT64_MAX, fewer_contents, &sample, &(struct task){ 0 }));
    assert_false(saved_load(UINT64_MAX, seed_as_count, &sample, &(struct task){ 0 }));
    assert_null(sample.numbers.items);
}

static bool store_and_load(void *context, size_t index, unsigned worker, struct error *error)
{
    (void)context, (void)index, (void)worker, (void)error;
    store(1, MANY);
    return loads(1, MANY);
}

static void racing_writers_leave_one_whole_file(void **state)
{
    (void)state;
    char path[PATH_MAX];
    assert_true(parallel_for(8, 40, store_and_load, NULL, &(struct task){ 0 }));
    assert_int_equal(list_files(path), 1);
}

static void a_failed_write_leaves_the_earlier_file(void **state)
{
    (void)state;
    char path[PATH_MAX];
    struct rlimit before;
    store(1, FEW);
    atomic_bool stopping = true;
    store_as(1, MANY, &(struct task){ .stopping = &stopping });
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MANY, before.rlim_max });
    store(1, MANY);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(list_files(path), 1);
    assert_true(loads(1, FEW));
}

static void removes_the_least_recently_used_past_the_size_limit(void **state)
{
    (void)state;
    char used[PATH_MAX];
    store(1, FEW);
    list_files(used);
    set_age(used, 9 * HOUR);
    plant("qbdtfs/000000000000000a.index", CACHE_FOLDER_BYTES / 5 * 2, 3 * HOUR);
    plant("qbdtfs/000000000000000b.index", CACHE_FOLDER_BYTES / 5 * 2, 2 * HOUR);
    plant("qbdtfs/000000000000000c.index", CACHE_FOLDER_BYTES / 5 * 2, 1 * HOUR);
    plant("qbdtfs/notes.txt", CACHE_FOLDER_BYTES, 9 * HOUR);
    assert_true(loads(1, FEW));
    store(2, FEW);
    assert_false(mode_of("qbdtfs/000000000000000a.index"));
    assert_true(mode_of("qbdtfs/000000000000000b.index"));
    assert_true(mode_of("qbdtfs/000000000000000c.index"));
    assert_true(mode_of("qbdtfs/notes.txt"));
    assert_true(loads(1, FEW));
}

static void limits_the_number_of_files(void **state)
{
    (void)state;
    char path[PATH_MAX];
    mkdir("qbdtfs", 0700);
    for (int i = 0; i < CACHE_FOLDER_FILES; i++) {
        snprintf(path, sizeof path, "qbdtfs/%016x.index", i);
        plant(path, 1, 2 * HOUR - i);
    }
    store(1, FEW);
    assert_int_equal(list_files(path), CACHE_FOLDER_FILES);
    assert_false(mode_of("qbdtfs/0000000000000000.index"));
}

static void removes_drafts_whose_writers_died(void **state)
{
    (void)state;
    mkdir("qbdtfs", 0700);
    plant("qbdtfs/000000000000000a.draft-1", 1, HOUR);
    plant("qbdtfs/000000000000000a.draft-2", 1, HOUR);
    int living = open("qbdtfs/000000000000000a.draft-2", O_RDONLY);
    assert_return_code(flock(living, LOCK_EX), 0);
    store(1, FEW);
    close(living);
    assert_false(mode_of("qbdtfs/000000000000000a.draft-1"));
    assert_true(mode_of("qbdtfs/000000000000000a.draft-2"));
}

static void assert_scratch_file_works(bool may_use_cache)
{
    struct stat status;
    char byte;
    int fd = temporary_file(may_use_cache);
    assert_int_equal(pwrite(fd, "x", 1, 5), 1);
    assert_int_equal(pread(fd, &byte, 1, 5), 1);
    assert_return_code(fstat(fd, &status), 0);
    assert_int_equal(status.st_nlink, 0);
    close(fd);
}

static void scratch_files_have_no_name(void **state)
{
    (void)state;
    char path[PATH_MAX];
    assert_scratch_file_works(false);
    assert_int_equal(mode_of("qbdtfs"), 0);
    assert_scratch_file_works(true);
    assert_int_equal(list_files(path), 0);
}

static void does_without_a_usable_folder(void **state)
{
    (void)state;
    plant("qbdtfs", 0, 0);
    store(1, FEW);
    assert_refused(1);
    assert_scratch_file_works(true);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_new_cache, remove_cache)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(loads_what_was_stored_under_its_key),
        TEST(is_private),
        TEST(defaults_to_the_home_folder),
        TEST(refuses_any_changed_byte_and_any_other_length),
        TEST(refuses_the_file_of_another_key),
        TEST(fails_if_read_as_other_contents),
        TEST(racing_writers_leave_one_whole_file),
        TEST(a_failed_write_leaves_the_earlier_file),
        TEST(removes_the_least_recently_used_past_the_size_limit),
        TEST(limits_the_number_of_files),
        TEST(removes_drafts_whose_writers_died),
        TEST(scratch_files_have_no_name),
        TEST(does_without_a_usable_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
