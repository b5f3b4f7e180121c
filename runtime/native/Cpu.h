#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace weft::runtime {

/// The kinds of CPU that kernels are built for. Where several run, the last is the best.
enum class Cpu : uint8_t { Sse4, Avx2, AvxVnni, Avx512, Avx512Vnni, Avx512Bf16, Neon, NeonDot };

inline constexpr std::array kCpuNames = {"sse4",       "avx2",       "avxvnni", "avx512",
                                         "avx512vnni", "avx512bf16", "neon",    "neondot"};

/// The instructions that one has beyond SSE4.1, or beyond the first AArch64.
struct CpuFeatures {
  bool arm = false, avx2 = false, avx512 = false;
  /// Sums of four products of bytes: VNNI, or `sdot`.
  bool byteDot = false;
  bool bf16Dot = false;

  bool operator==(const CpuFeatures &) const = default;
};

inline CpuFeatures featuresOf(Cpu cpu) {
  constexpr std::array<CpuFeatures, kCpuNames.size()> kFeatures = {
      {{},
       {.avx2 = true},
       {.avx2 = true, .byteDot = true},
       {.avx2 = true, .avx512 = true},
       {.avx2 = true, .avx512 = true, .byteDot = true},
       {.avx2 = true, .avx512 = true, .byteDot = true, .bf16Dot = true},
       {.arm = true},
       {.arm = true, .byteDot = true}}};
  return kFeatures.at(static_cast<size_t>(cpu));
}

inline const char *nameOf(Cpu cpu) { return kCpuNames.at(static_cast<size_t>(cpu)); }

/// `name` must be one of `kCpuNames`.
inline Cpu cpuNamed(std::string_view name) {
  return static_cast<Cpu>(std::ranges::find(kCpuNames, name) - kCpuNames.begin());
}

} // namespace weft::runtime
