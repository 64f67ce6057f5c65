/* An indirect function with two implementations, which stripping leaves without names. */
int has_vectors;

static int plain(const char *text)
{
    return text[0] + 1;
}

static int vectors(const char *text)
{
    return text[1] + 2;
}

static void *pick(void)
{
    return has_vectors ? (void *)vectors : (void *)plain;
}

int length(const char *text) __attribute__((ifunc("pick")));
