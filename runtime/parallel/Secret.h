#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace weft::runtime {

/// What the ranks of one job know, and nobody else. They prove that to each other without sending
/// it.
struct Secret {
  std::array<uint64_t, 2> key = {};

  static Secret draw();
  /// SipHash-2-4.
  uint64_t sign(std::string_view message) const;
};

/// From the kernel, so that nobody can foresee it.
uint64_t drawNonce();

} // namespace weft::runtime
