#pragma once

#include <cstdint>

// Where the generated host program and the runtime meet.
// NOLINTBEGIN(readability-identifier-naming, modernize-avoid-c-arrays)
extern "C" {

/// Takes a pointer to each of its scalars and buffers. For a GPU it is no function, but the address
/// of the text that `parseRoutine` reads.
using WeftRoutine = int (*)(void **arguments);

/// The model as built for one set of instructions. Packed weights differ between variants, so each
/// has manifests of its own.
struct WeftVariant {
  /// For a GPU, `cpu` names the back end.
  const char *cpu, *manifest, *nativeManifest;
  /// Calls `weft_launch` for each step of a function.
  void (*run)(void *call, int32_t function);
};

/// The best first, and then one of nulls.
extern const WeftVariant weft_variants[];

/// `operands` are indices into the call's table of buffers.
void weft_launch(void *call, int32_t launch, WeftRoutine routine, const int32_t *operands);
}
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)
