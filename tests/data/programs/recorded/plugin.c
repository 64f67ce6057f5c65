/* A library for cases.c to load and unload. Each build gives it another FACTOR. */
long answer(long number)
{
    return number * FACTOR;
}
