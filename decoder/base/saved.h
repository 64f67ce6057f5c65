/*
 * The saved index: flat arrays kept between mounts under $XDG_CACHE_HOME/qbdtfs, private to the
 * user, compressed, checksummed, and written whole or not at all. It is only a cache, so nothing
 * here reports an error: what cannot be loaded is rebuilt, and what cannot be saved costs time.
 *
 * A file is found by a key, which the caller makes from the trace's whole content, the options that
 * shape the text and, if it disassembles, disassembler_version(). The identity of this very build
 * is added here, so the arrays may be structs as they lie in memory, if they hold no pointer.
 *
 * One function of the caller's names the arrays, and serves for both directions.
 */
#pragma once

#include <stdint.h>

#include "decoder/base/array.h"
#include "decoder/base/task.h"

struct saved;
typedef void saved_contents(struct saved *saved, void *context);

/* Saves or loads one pointer-free value. */
#define saved_value(saved, value) saved_bytes(saved, value, sizeof *(value))

/* Saves an ARRAY() of pointer-free items, or loads into an empty one. */
#define saved_array(saved, array) saved_items(saved, array, sizeof *(array)->items)

void saved_bytes(struct saved *saved, void *data, size_t size);
void saved_items(struct saved *saved, void *array, size_t item_size);

/* Fails the saving or loading unless `sound`. False if it has failed, now or before. */
bool saved_check(struct saved *saved, bool sound);

/*
 * False if there is no sound file for `key`. The file is verified whole before `contents` is
 * called, but memory may still run out, and from there on values load as zeros and arrays as empty:
 * after false, free whatever was filled.
 */
bool saved_load(uint64_t key, saved_contents *contents, void *context, struct task *task);

/* Also removes the least recently used files, to keep the folder within its size limit. */
void saved_store(uint64_t key, saved_contents *contents, void *context, struct task *task);
