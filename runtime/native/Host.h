#pragma once

#include <cstdint>

// Where the generated host program and the runtime meet.
// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-c-arrays)
extern "C" {

/// Takes a pointer to each of its scalars and buffers.
using WeftRoutine = int (*)(void **arguments);

extern const char weft_manifest[];
extern const char weft_native_manifest[];

/// Calls `weft_launch` for each step of a function.
void weft_run(void *call, int32_t function);

/// `operands` are indices into the call's table of buffers.
void weft_launch(void *call, int32_t launch, WeftRoutine routine, const int32_t *operands);
}
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)
