#include "lowering/Halide/HalideTarget.h"

namespace weft::halide {

Halide::Target halideTarget(Cpu cpu) {
  using Feature = Halide::Target::Feature;
  // The runtime supplies the scratch allocator, the threads and buffers of the right size.
  Halide::Target target(Halide::Target::Linux,
                        cpu == Cpu::Neon ? Halide::Target::ARM : Halide::Target::X86, 64,
                        {Feature::NoRuntime, Feature::NoAsserts, Feature::NoBoundsQuery});
  if (cpu == Cpu::Neon)
    return target;
  target.set_feature(Feature::SSE41);
  if (cpu >= Cpu::Avx2)
    target.set_features({Feature::AVX, Feature::AVX2, Feature::FMA, Feature::F16C});
  if (cpu >= Cpu::Avx512)
    target.set_features({Feature::AVX512, Feature::AVX512_Skylake});
  if (cpu >= Cpu::Avx512Bf16)
    target.set_features({Feature::AVX512_Cannonlake, Feature::AVX512_Zen4});
  return target;
}

} // namespace weft::halide
