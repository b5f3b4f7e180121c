#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace weft::runtime {

/// The sets of instructions that kernels are built for. Each of x86-64 includes those before it.
enum class Cpu : uint8_t { Sse4, Avx2, Avx512, Avx512Bf16, Neon };

inline constexpr std::array kCpuNames = {"sse4", "avx2", "avx512", "avx512bf16", "neon"};

inline const char *nameOf(Cpu cpu) { return kCpuNames.at(static_cast<size_t>(cpu)); }

/// `name` must be one of `kCpuNames`.
inline Cpu cpuNamed(std::string_view name) {
  return static_cast<Cpu>(std::ranges::find(kCpuNames, name) - kCpuNames.begin());
}

} // namespace weft::runtime
