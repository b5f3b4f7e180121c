#pragma once

#include <cstdint>

// Where generated code and the runtime meet.

namespace weft::runtime {
inline constexpr int kCacheLineBytes = 64, kPrefetchLines = 4;
}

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

/// For a routine that prefetches: what this thread's next tile needs and this one does not, in
/// pieces of `kPrefetchLines` cache lines. Their count comes first, and then their addresses.
const uintptr_t *weft_next_pieces();
}
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)
