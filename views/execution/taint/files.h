/* The files of a taint folder, each a chunk_writer whose log's context is a struct shared_slice. */
#pragma once

#include "views/execution/execution.h"

chunk_writer taint_write_instructions, taint_write_calls, taint_write_ends;
