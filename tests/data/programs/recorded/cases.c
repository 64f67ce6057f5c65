/* What the recorder's tests record. The first argument names the case. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static char **words;
static volatile long counter;
static sigjmp_buf escape;

KEPT static long mix(long a, long b) { return a * 31 ^ b; }
KEPT static long twice(long a) { return mix(a, 1) + mix(a, 2); }
KEPT static void poke(volatile int *place) { *place = 1; }
KEPT static void on_signal(int number) { counter = number; }
KEPT static void on_fault(int number) { siglongjmp(escape, number); }
KEPT static void jump_out(void) { siglongjmp(escape, 1); }

static void announce(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
}

static void plain(void) { printf("%lx\n", twice(0x1234) + twice(0x5678)); }

static void environment(void)
{
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    printf("%d %d\n", dup(0), dup(0));
}

static void copy(void)
{
    static char text[3 << 20];
    ssize_t size = read(open(words[0], O_RDONLY), text, sizeof text);
    printf("%p\n", (void *)text);
    fflush(stdout);
    counter = write(1, text, size < 64 ? size : 64);
}

static void *wait_for_ever(void *unused)
{
    for (counter = 1;;)
        pause();
    return unused;
}

static void start_waiter(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    while (!counter)
        usleep(1000);
}

static void crash(void) { start_waiter(), poke((int *)0x10), counter++; }
static void give_up(void) { start_waiter(), abort(); }
static void wild_call(void) { ((void (*)(void))(0x20 + counter))(), counter++; }
static void trap(void) { __builtin_trap(); }
static void divide(void) { counter = (long)words / counter; }
KEPT static void overflow(void) { volatile char room[4000]; room[0] = 0, overflow(), room[1] = 0; }
static void handle(void) { signal(SIGUSR1, on_signal), raise(SIGUSR1); }

static void recover(void)
{
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(escape, 1))
        poke((int *)0x10);
}

static void leave_by_jump(void)
{
    if (!sigsetjmp(escape, 0))
        jump_out();
}

static int ends[2];
KEPT static void on_alarm(int number) { counter = write(ends[1], &number, 1); }

static void restart(void)
{
    char byte;
    signal(SIGALRM, on_alarm);
    if (pipe(ends) == 0 && !setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 200000 }, NULL))
        counter = read(ends[0], &byte, 1);
}

KEPT static void wait_busily(void)
{
    while (!counter)
        continue;
    mix(1, 2);
    counter = 0;
}

static void interrupt(void)
{
    signal(SIGALRM, on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 30000 }, NULL);
    wait_busily();
    raise(SIGALRM);
    counter = 0;
}

static void spin(void)
{
    for (announce();;)
        __asm__ volatile("");
}

static void wait_for_input(void)
{
    char byte;
    mix(1, 2);
    announce();
    counter = read(0, &byte, 1);
}

static void churn(void)
{
    for (long i = 0; i < 300000; i++)
        counter = mix(counter, i);
    puts("done");
}

static void *take_turns(void *parity)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int done = 0; done < 50; sched_yield()) {
        pthread_mutex_lock(&lock);
        if (counter % 2 == (long)parity)
            counter++, done++;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t both[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&both[i], NULL, take_turns, (void *)i);
    for (long i = 0; i < 2; i++)
        pthread_join(both[i], NULL);
    printf("%p\n", (void *)&counter);
}

static void plugins(void)
{
#ifndef STATIC
    for (char **path = words; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        counter = ((long (*)(long))dlsym(library, "answer"))(10);
        dlclose(library);
    }
#endif
}

/* Writes a function that returns `number`, and calls it. */
static void compile_and_call(void *place, uint16_t number)
{
#ifdef __x86_64__
    uint8_t code[] = { 0xb8, number, number >> 8, 0, 0, 0xc3 };
#else
    uint32_t code[] = { 0x52800000 | number << 5, 0xd65f03c0 };
#endif
    memcpy(place, code, sizeof code);
    __builtin___clear_cache(place, (char *)place + sizeof code);
    printf("%x\n", ((int (*)(void))place)());
}

static void jit(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    compile_and_call(page, 0x111), compile_and_call(page, 0x222), compile_and_call(page, 0x111);
}

KEPT static int patched(int a) { return a * a * a + 0x333; }

static void patch(void)
{
    printf("%x\n", patched(0));
    mprotect((void *)((uintptr_t)patched & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
    compile_and_call((void *)patched, 0x444);
}

static void children(void)
{
    pid_t child = fork();
    if (!child)
        printf("%lx\n", mix(0xc, 0xc)), exit(0);
    waitpid(child, NULL, 0);
    posix_spawnp(&child, "echo", NULL, NULL, (char *[]){ "echo", "spawned", NULL }, environ);
    waitpid(child, NULL, 0);
}

static void replace(void)
{
    execl("/no/such/program", "none", NULL);
    execl("/bin/sh", "sh", "-c", "echo replaced; exit 9", NULL);
}

KEPT static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

static void sort(void)
{
    int numbers[] = { 2, 1 };
    qsort(numbers, 2, sizeof *numbers, compare);
    printf("%d %s\n", numbers[0], "sorted");
}

#define CASE(name) { #name, name }

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        CASE(plain), CASE(environment), CASE(copy), CASE(crash), CASE(give_up), CASE(wild_call),
        CASE(trap), CASE(divide), CASE(overflow), CASE(handle), CASE(recover), CASE(leave_by_jump),
        CASE(restart), CASE(spin), CASE(wait_for_input), CASE(churn), CASE(threads), CASE(plugins),
        CASE(jit), CASE(patch), CASE(children), CASE(replace), CASE(sort), CASE(interrupt),
    };
    words = arguments + 2;
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(arguments[1], cases[i].name))
            cases[i].run();
    mix(0xe, 0xe);
    return 7;
}
