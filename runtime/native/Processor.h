#pragma once

// All that the runtime does differently on x86-64 and on AArch64.

#include "runtime/native/Cpu.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <pmmintrin.h>
#else
#include <sys/auxv.h>
#endif

namespace weft::runtime {

#ifdef __x86_64__

inline constexpr uint64_t kFlushSubnormals = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
inline uint64_t floatMode() { return _mm_getcsr(); }
inline void setFloatMode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }

inline void pauseSpinning() { _mm_pause(); }

struct CpuidLeaf {
  explicit CpuidLeaf(unsigned leaf, unsigned subleaf = 0) {
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  }
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// The kinds of register that the operating system saves.
[[gnu::target("xsave")]] inline uint64_t savedRegisters() { return __builtin_ia32_xgetbv(0); }

/// A set is all that LLVM may use for the CPU that Halide names: Penryn, Haswell, Skylake's server
/// models and Zen 4. Halide's own test takes any CPU with AVX-512 to have bf16.
inline bool runsHere(Cpu cpu) {
  constexpr uint64_t kYmm = 0x06, kZmm = 0xe6;
  auto has = [](uint64_t bits, uint64_t wanted) { return (bits & wanted) == wanted; };
  CpuidLeaf basic(1), extended(7);
  switch (cpu) {
  case Cpu::Sse4:
    return has(basic.ecx, bit_SSSE3 | bit_SSE4_1);
  case Cpu::Avx2:
    return has(basic.ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE) &&
           has(extended.ebx, bit_AVX2 | bit_BMI | bit_BMI2) && has(savedRegisters(), kYmm);
  case Cpu::AvxVnni:
    return runsHere(Cpu::Avx2) && has(CpuidLeaf(7, 1).eax, bit_AVXVNNI);
  case Cpu::Avx512Vnni:
    return runsHere(Cpu::Avx512) && has(extended.ecx, bit_AVX512VNNI);
  case Cpu::Avx512:
    return runsHere(Cpu::Avx2) && has(savedRegisters(), kZmm) &&
           has(extended.ebx,
               bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ);
  case Cpu::Avx512Bf16:
    return runsHere(Cpu::Avx512) && has(CpuidLeaf(7, 1).eax, bit_AVX512BF16) &&
           has(extended.ebx, bit_AVX512IFMA) &&
           has(extended.ecx, bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG |
                                 bit_AVX512VPOPCNTDQ | bit_GFNI);
  default:
    return false;
  }
}

#else

inline constexpr uint64_t kFlushSubnormals = 1 << 24;
inline uint64_t floatMode() { return __builtin_arm_rsr64("fpcr"); }
inline void setFloatMode(uint64_t mode) { __builtin_arm_wsr64("fpcr", mode); }

inline void pauseSpinning() { __builtin_arm_yield(); }

inline bool runsHere(Cpu cpu) {
  return cpu == Cpu::Neon || (cpu == Cpu::NeonDot && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0);
}

#endif

} // namespace weft::runtime
