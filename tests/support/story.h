/* A short run with something of everything in it, for tests that need no particular trace. */
#pragma once

#include "tests/support/builder.h"

/*
 * Calls, recursion, a tail call, a stub, library, Objective-C and system calls, a callback, a
 * longjmp, long jumps, late and changed code, vectors, a memory image and three threads. The flags
 * that the recipe lacks leave out records, but never change the run.
 */
struct builder *build_story(struct recipe recipe);

/* Names that are questions, which the story has an answer to. Ended by NULL. */
extern const char *const story_questions[];
