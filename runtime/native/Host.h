#pragma once

#include <cstdint>

// Where generated code and the runtime meet.

namespace weft::runtime {
inline constexpr int kCacheLineBytes = 64, kPrefetchLines = 4;
struct Feed;
} // namespace weft::runtime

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
  /// Runs a host function, which hands `call` to the four functions below.
  void (*run)(void *call, int32_t function);
};

/// The best first, and then one of nulls.
extern const WeftVariant weft_variants[];

/// `host.launch`, `host.subset`, `host.advance` and `host.next_step`. `operands` are indices into
/// the call's table of buffers.
void weft_launch(void *call, int32_t launch, WeftRoutine routine, const int32_t *operands);
int32_t weft_subset(void *call, int32_t subset, const int32_t *operands);
bool weft_advance(void *call, int32_t loop);
bool weft_next_step(void *call, int32_t until, const weft::runtime::Feed *feeds, int32_t count);

/// For a compiled kernel that prefetches: what this thread's next tile needs and this one does not,
/// in pieces of `kPrefetchLines` cache lines. Their count comes first, and then their addresses.
/// The list is empty unless it is `wanted`.
const uintptr_t *weft_next_pieces(int32_t wanted);
}
// NOLINTEND(readability-identifier-naming, modernize-avoid-c-arrays)
