/* The standard streams, and other descriptors that the process starts with. */
#pragma once

#include <stdbool.h>

/* Fills descriptors 0 to 2 where they are closed, or the trace could be taken for one of them. */
void streams_reserve(void);

/* Points descriptors 0 to 2 at /dev/null. */
void streams_silence(void);

/* Closes the descriptors above 2 that came from the caller, who may be waiting for their end. */
void streams_close_inherited(void);

/*
 * Runs `act` with descriptors 0 to 2 set aside, so that no program it starts can keep them, and
 * puts the first line that it wrote into `said`. No other thread may be running.
 */
enum { SAID_BYTES = 300 };
bool streams_capture(bool (*act)(void *), void *context, char said[SAID_BYTES]);
