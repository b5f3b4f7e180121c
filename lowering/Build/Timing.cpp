#include "lowering/Build/Timing.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

namespace {

constexpr size_t kPartsShown = 8;

Timing *activeTiming = nullptr;

class PassTimer : public PassInstrumentation {
  void runBeforePass(Pass * /*pass*/, Operation * /*op*/) override { stopwatch = {}; }
  void runAfterPass(Pass *pass, Operation * /*op*/) override {
    // The pass with no name runs others on each function.
    if (!pass->getArgument().empty())
      Timing::addPart(pass->getArgument().str(), stopwatch.seconds());
  }

  Timing::Stopwatch stopwatch;
};

} // namespace

Timing::Timing() { activeTiming = this; }
Timing::~Timing() { activeTiming = nullptr; }

Timing::Phase::Phase(llvm::StringLiteral name) {
  if (activeTiming)
    activeTiming->running = name;
}

Timing::Phase::~Phase() {
  if (activeTiming)
    activeTiming->phases[activeTiming->running].seconds += stopwatch.seconds();
}

void Timing::addPart(const std::string &name, double seconds) {
  if (activeTiming)
    activeTiming->phases[activeTiming->running].parts[name] += seconds;
}

void Timing::watch(PassManager &passes) {
  if (activeTiming)
    passes.addInstrumentation(std::make_unique<PassTimer>());
}

void Timing::print(raw_ostream &stream) const {
  double total = stopwatch.seconds();
  auto printPhase = [&](StringRef name, double seconds) {
    stream << llvm::formatv("{0,8:f3} {1,4:f0}%  {2}\n", seconds, 100 * seconds / total, name);
  };
  auto printPart = [&](StringRef name, double seconds) {
    stream << llvm::formatv("{0,8:f3}          {1}\n", seconds, name);
  };
  stream << " seconds share  phase\n";
  for (const auto &[name, account] : phases) {
    printPhase(name, account.seconds);
    std::vector<std::pair<std::string, double>> parts(account.parts.begin(), account.parts.end());
    llvm::sort(parts, [](const auto &a, const auto &b) { return a.second > b.second; });
    double rest = 0;
    for (auto [index, part] : llvm::enumerate(parts)) {
      if (index < kPartsShown)
        printPart(part.first, part.second);
      else
        rest += part.second;
    }
    if (parts.size() > kPartsShown)
      printPart(std::to_string(parts.size() - kPartsShown) + " more", rest);
  }
  printPhase("total", total);
}

} // namespace weft
