#include "lowering/Target.h"

#include "llvm/Support/FormatVariadic.h"

namespace weft {

const char *Target::name() const { return isGpu() ? nameOf(backend) : nameOf(cpu); }

std::string Target::describe() const {
  if (isGpu())
    return llvm::formatv("{0} {1} library={2}", name(), nameOf(precision), usesLibrary);
  return llvm::formatv("{0} {1} lanes={2} registers={3} cache={4} streams={5}", nameOf(cpu),
                       nameOf(precision), machine.lanes, machine.registers, machine.cacheBytes,
                       machine.streamsOfPanel);
}

std::string Target::symbolOf(const std::string &base) const { return base + "_" + name(); }

const char *Target::triple() const {
  return features().arm ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu";
}

Machine machineOf(Cpu cpu) {
  runtime::CpuFeatures has = featuresOf(cpu);
  if (has.arm)
    return {.lanes = 4, .registers = 32, .cacheBytes = 512 << 10};
  if (has.avx512)
    return {.lanes = 16, .registers = 32, .cacheBytes = 1 << 20, .streamsOfPanel = 4};
  if (has.avx2)
    return {.lanes = 8, .registers = 16, .cacheBytes = 512 << 10};
  return {.lanes = 4, .registers = 16, .cacheBytes = 256 << 10};
}

const char *nameOf(Precision precision) {
  return std::array{"f32", "bf16", "tf32"}.at(static_cast<size_t>(precision));
}

const char *nameOf(Backend backend) {
  return std::array{"cpu", "cuda", "opencl"}.at(static_cast<size_t>(backend));
}

} // namespace weft
