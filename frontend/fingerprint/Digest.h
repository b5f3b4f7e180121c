#pragma once

#include "llvm/ADT/SparseBitVector.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/xxhash.h"

#include <array>

namespace weft::frontend {

/// The hash of a piece of syntax and of all that it names. Runs store these, so neither the mixing
/// nor the words that are mixed in may change.
struct Digest {
  explicit Digest(llvm::StringRef kind = "") { add(kind); }

  Digest &add(uint64_t number) {
    std::array<uint8_t, 2 * sizeof(uint64_t)> bytes{};
    llvm::support::endian::write64le(bytes.data(), hash);
    llvm::support::endian::write64le(bytes.data() + sizeof(uint64_t), number);
    hash = llvm::xxh3_64bits(bytes);
    return *this;
  }
  Digest &add(llvm::StringRef text) { return add(llvm::xxh3_64bits(text)); }
  Digest &add(const Digest &part) {
    unknowns |= part.unknowns;
    return add(part.hash);
  }
  Digest &addAll(llvm::ArrayRef<Digest> parts) {
    for (const Digest &part : parts)
      add(part);
    return add(parts.size());
  }

  uint64_t hash = 0;
  /// The settings, arguments and loop-carried names that it depends on, by their numbers.
  llvm::SparseBitVector<> unknowns;
};

} // namespace weft::frontend
