#include "lowering/Target.h"

#include "runtime/native/Cpu.h"

#include "llvm/Support/FormatVariadic.h"

#include <unistd.h>

namespace weft {

std::string Target::describe() const {
  return llvm::formatv("{0} lanes={1} registers={2} cache={3}", nameOf(cpu), machine.lanes,
                       machine.registers, machine.cacheBytes);
}

std::optional<Cpu> hostCpu() {
  if (runtime::hasAvx512())
    return Cpu::Avx512;
  if (runtime::hasAvx2())
    return Cpu::Avx2;
  return std::nullopt;
}

Machine machineOf(Cpu cpu) {
  // Some virtual machines report no cache at all.
  int64_t cache = std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  if (cpu == Cpu::Avx512)
    return {.lanes = 16, .registers = 32, .cacheBytes = cache};
  return {.lanes = 8, .registers = 16, .cacheBytes = cache};
}

const char *nameOf(Cpu cpu) { return cpu == Cpu::Avx512 ? "avx512" : "avx2"; }

} // namespace weft
