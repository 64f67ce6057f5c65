/* libfuse's low-level interface, at a version that every libfuse 3 in use offers. */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
