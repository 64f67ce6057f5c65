/*
 * The types of the arguments and results of system calls and library functions, for showing a call
 * as strace and ltrace do. A type is a word:
 *
 *     d  int          l  long          u  size          x  hex          p  pointer     v  no result
 *     c  character    s  string that is read            S  string that is written
 *     bN bytes that are read, as many as argument N says          BN  the same, written
 *     B  bytes that are written, as many as the result says       mode  file permissions
 *     create_mode  the same, but only if the argument before it asks to create a file
 *     pair  two ints that are written    argv  a list of strings
 *     ...   what the printf format before it asks for
 *     q  long long    Q  unsigned long long; on 32-bit ARM these take a pair of registers
 *
 * bN and BN count registers, so they must not name an argument that follows a q or a Q.
 *
 * Any other word is the name of a set in constants.h.
 */
#pragma once

#include "decoder/abi/abi.h"

struct prototype {
    const char *names;     /* separated by spaces */
    const char *arguments; /* their types, separated by spaces */
    const char *result;
};

/* NULL if the call's types are not known. */
const struct prototype *prototype_find(const struct abi *abi, const char *name, bool is_system);
