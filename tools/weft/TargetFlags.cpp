#include "tools/weft/TargetFlags.h"

#include "runtime/native/Processor.h"
#include "runtime/support/Messages.h"

#include "llvm/TargetParser/Host.h"

#include <set>
#include <unistd.h>

namespace weft::tools {

using runtime::fail;
using runtime::UsageError;

namespace {

constexpr std::string_view kAboutEmulation =
    "--emulate-bf16 builds the same rounding with ordinary instructions, to study its numerics";

Precision choosePrecision(const TargetFlags &flags) {
  if (flags.emulatesBf16 && flags.precision == Precision::F32)
    fail<UsageError>("--emulate-bf16 does not go with --precision f32");
  return flags.emulatesBf16 ? Precision::Bf16 : flags.precision.value_or(Precision::F32);
}

/// The best first, without those that would only repeat the next one's code.
std::vector<Cpu> portableCpus(const TargetFlags &flags) {
  std::vector<Cpu> cpus;
  for (Cpu cpu :
       {Cpu::Avx512Bf16, Cpu::Avx512Vnni, Cpu::Avx512, Cpu::AvxVnni, Cpu::Avx2, Cpu::Sse4}) {
    runtime::CpuFeatures has = featuresOf(cpu);
    if (has.bf16Dot ? choosePrecision(flags) == Precision::Bf16
                    : !has.byteDot || flags.multipliesBytes)
      cpus.push_back(cpu);
  }
  return cpus;
}

Target hostTarget(const TargetFlags &flags) {
  Precision precision = choosePrecision(flags);
  std::vector<Cpu> cpus = portableCpus(flags);
  auto best = std::ranges::find_if(cpus, runtime::runsHere);
  if (best == cpus.end())
    fail("this CPU lacks even SSE4.1; name another with --cpu to build for another machine");
  Target target{.cpu = *best, .machine = machineOf(*best), .precision = precision};
  // Some virtual machines report no cache at all.
  target.machine.cacheBytes =
      std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  // Ice Lake reads fastest at 16 places in all, and Zen 3 is a quarter slower with those than
  // with 4.
  if (llvm::sys::getHostCPUName().starts_with("znver"))
    target.machine.streamsOfPanel = 1;
  return target;
}

std::vector<Target> namedTargets(const TargetFlags &flags) {
  Precision precision = choosePrecision(flags);
  std::set<Cpu, std::greater<>> cpus;
  for (const std::string &name : flags.cpus)
    for (Cpu cpu : name == kPortable ? portableCpus(flags) : std::vector{runtime::cpuNamed(name)})
      cpus.insert(cpu);
  if (featuresOf(*cpus.begin()).arm != featuresOf(*cpus.rbegin()).arm)
    fail<UsageError>("--cpu: one program cannot run on both AArch64 and x86-64; build neon alone");
  std::vector<Target> targets;
  targets.reserve(cpus.size());
  for (Cpu cpu : cpus)
    targets.push_back({.cpu = cpu, .machine = machineOf(cpu), .precision = precision});
  return targets;
}

void refuseEmulation(const TargetFlags &flags, Cpu cpu) {
  if (flags.cpus.empty())
    fail("this CPU lacks the bf16 dot instructions; --cpu avx512bf16 builds for one that has them, "
         "and {}",
         kAboutEmulation);
  fail<UsageError>("--cpu {} lacks the bf16 dot instructions, which only avx512bf16 has; {}",
                   nameOf(cpu), kAboutEmulation);
}

Target gpuTarget(const TargetFlags &flags, Backend backend) {
  if (!flags.cpus.empty() || flags.scheduleFor || flags.emulatesBf16)
    fail<UsageError>("--cpu, --schedule-for and --emulate-bf16 go only with --target cpu");
  Precision precision = flags.precision.value_or(Precision::F32);
  if (backend == Backend::OpenCl && precision != Precision::F32)
    fail<UsageError>("--precision {} needs tensor cores, which only --target cuda uses",
                     nameOf(precision));
  return {.precision = precision,
          .backend = backend,
          .usesLibrary = backend == Backend::Cuda && !flags.withoutLibrary};
}

} // namespace

std::vector<Target> chooseTargets(const TargetFlags &flags) {
  if (flags.withoutLibrary && flags.backend != Backend::Cuda)
    fail<UsageError>("--no-cublas goes only with --target cuda");
  if (Backend backend = flags.backend.value_or(Backend::Cpu); backend != Backend::Cpu)
    return {gpuTarget(flags, backend)};
  if (flags.precision == Precision::Tf32)
    fail<UsageError>("--precision tf32 goes only with --target cuda");
  std::vector<Target> targets =
      flags.cpus.empty() ? std::vector{hostTarget(flags)} : namedTargets(flags);
  for (Target &target : targets) {
    if (target.emulatesBf16() && !flags.emulatesBf16)
      refuseEmulation(flags, target.cpu);
    if (flags.scheduleFor)
      target.machine = machineOf(*flags.scheduleFor);
  }
  return targets;
}

} // namespace weft::tools
