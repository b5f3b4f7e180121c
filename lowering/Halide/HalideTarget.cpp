#include "lowering/Halide/HalideTarget.h"

namespace weft::halide {

Halide::Target halideTarget(Cpu cpu) {
  using Feature = Halide::Target::Feature;
  runtime::CpuFeatures has = featuresOf(cpu);
  // The runtime supplies the scratch allocator, the threads and buffers of the right size.
  Halide::Target target(Halide::Target::Linux, has.arm ? Halide::Target::ARM : Halide::Target::X86,
                        64, {Feature::NoRuntime, Feature::NoAsserts, Feature::NoBoundsQuery});
  if (has.arm)
    return has.byteDot ? target.with_feature(Feature::ARMDotProd) : target;
  target.set_feature(Feature::SSE41);
  if (has.avx2)
    target.set_features({Feature::AVX, Feature::AVX2, Feature::FMA, Feature::F16C});
  // This brings Halide's functions for VNNI, of any width, and by itself no other instruction.
  if (has.byteDot)
    target.set_feature(Feature::AVX512);
  if (has.avx512)
    target.set_features({Feature::AVX512, Feature::AVX512_Skylake});
  if (has.bf16Dot)
    target.set_features({Feature::AVX512_Cannonlake, Feature::AVX512_Zen4});
  return target;
}

} // namespace weft::halide
