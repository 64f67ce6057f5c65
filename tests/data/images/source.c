/* The program in this folder's images. */
int puts(const char *text);
int greet(int value);

int counter = 1;

static __attribute__((noinline)) int hidden(int value)
{
    return value * counter;
}

int greet(int value)
{
    return hidden(value) + puts("hello");
}

#ifdef __ELF__
int internal_greet(int value) __asm__("__greet") __attribute__((alias("greet")));
int hi(int value) __attribute__((weak, alias("greet")));
#endif
