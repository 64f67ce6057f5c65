/* Applies the table of call effects to the calls of a trace. */
#pragma once

#include "decoder/abi/effects/effects.h"
