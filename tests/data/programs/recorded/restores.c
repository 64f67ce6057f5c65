/*
 * Values that pass through registers which a library or the kernel saves and restores, and text
 * that the C library writes. It prints what its buffers end up holding.
 */
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

volatile long in[3] = { 0x1111, 0x2222, 0x3333 }, out[3], other = 0x9999, sink;
char texts[4][64];

static jmp_buf jump;
static ucontext_t caller, coroutine;
static char stack[1 << 16];
static volatile int signals;

KEEP void tick(void)
{
    sink++;
}

/* It needs several preserved registers for values of its own. */
KEEP void jump_back(void)
{
    long a = other, b = other, c = other;
    tick();
    sink = a + b + c;
    longjmp(jump, 1);
}

KEEP void set_jump(void)
{
    if (!setjmp(jump))
        jump_back();
}

KEEP void across_longjmp(void)
{
    long value = in[0];
    set_jump();
    out[0] = value;
}

KEEP void yield_for_ever(void)
{
    for (;;) {
        long a = other, b = other, c = other, d = other;
        swapcontext(&coroutine, &caller);
        sink = a + b + c + d;
    }
}

KEEP void across_swapcontext(void)
{
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    makecontext(&coroutine, yield_for_ever, 0);
    long value = in[1];
    for (int i = 0; i < 3; i++)
        swapcontext(&caller, &coroutine);
    out[1] = value;
}

KEEP void on_alarm(int number)
{
    long a = other, b = other, c = other, d = other;
    tick();
    sink = a * b + c * d + number;
    signals++;
}

KEEP void across_signal(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
    int before = signals;
    long value = in[2];
    while (signals == before)
        continue;
    out[2] = value;
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

KEEP void format(char *into, const char *form, ...)
{
    va_list values;
    va_start(values, form);
    vsnprintf(into, sizeof *texts, form, values);
    va_end(values);
}

KEEP void put(volatile char *into, const char *text)
{
    while ((*into++ = *text++))
        continue;
}

int main(void)
{
    static char name[16], *rest = texts[2];
    across_longjmp();
    across_swapcontext();
    across_signal();
    put(name, "marion");
    snprintf(texts[0], sizeof *texts, "u=%-8s|%#06lx|%c", name, in[0], 'x');
    format(texts[1], "%ld %.3s %.2f %d %d %d %d", in[1], name, 2.5, 1, 2, 3, 4);
    put(texts[2], "left,right");
    strsep(&rest, ",");
    sscanf(name, "%2c%3s", texts[3], texts[3] + 2);
    /* Nothing is known of this call, so no later read says what lay there before it. */
    getpgrp();
    return fwrite(texts, sizeof texts, 1, stdout) ? 7 : 1;
}
