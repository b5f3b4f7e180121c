#include "runtime/native/Variants.h"

#include "runtime/native/Processor.h"
#include "runtime/support/Messages.h"

#include <cstdlib>

namespace weft::runtime {

namespace {

std::span<const WeftVariant> linkedVariants() {
  size_t count = 0;
  while (weft_variants[count].cpu)
    ++count;
  return {weft_variants, count};
}

std::string_view requestedCpu() {
  const char *name = std::getenv("WEFT_CPU");
  return name ? name : "";
}

bool isRunnable(const WeftVariant &variant) { return runsHere(cpuNamed(variant.cpu)); }

} // namespace

Variants::Variants() : held(linkedVariants()) {
  std::string_view requested = requestedCpu();
  auto found = requested.empty() ? std::ranges::find_if(held, isRunnable)
                                 : std::ranges::find(held, requested, &WeftVariant::cpu);
  if (found == held.end() && !requested.empty())
    fail<UsageError>("WEFT_CPU is '{}', but this program was built for {}", requested,
                     fmt::join(names(), ", "));
  choice = found == held.end() ? &held.back() : &*found;
  runnable = isRunnable(*choice);
}

void Variants::checkCpu() const {
  if (runnable)
    return;
  if (std::ranges::any_of(held, isRunnable))
    fail("WEFT_CPU asks for {}, which this CPU lacks", choice->cpu);
  if (cpuNamed(choice->cpu) == Cpu::Avx512Bf16)
    fail("this program was built for avx512bf16, and this CPU lacks its bf16 dot instructions; "
         "build it again here, in f32 or with --emulate-bf16");
  fail("this program was built for {}, which this CPU lacks; build it again here, or with "
       "another --cpu",
       fmt::join(names(), " or "));
}

std::vector<std::string> Variants::names() const {
  std::vector<std::string> cpus;
  for (const WeftVariant &variant : held)
    cpus.emplace_back(variant.cpu);
  return cpus;
}

} // namespace weft::runtime
