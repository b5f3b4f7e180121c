#include "lowering/Report/Measurement.h"

#include "dialect/IR/SourceNames.h"
#include "lowering/Host/Lifetimes.h"
#include "lowering/Schedule/Apply.h"
#include "lowering/Schedule/Describe.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
namespace json = llvm::json;

namespace weft::report {

namespace {

constexpr double kMibPerElement = 4.0 / (1 << 20);

/// A figure that is not finite is printed as null.
double numberIn(const json::Object &object, StringRef key) {
  return object.getNumber(key).value_or(0);
}

/// The sizes that the program's last call had.
class CallSizes {
public:
  explicit CallSizes(const json::Object &step)
      : examples(*step.getInteger("examples")), sizes(*step.getObject("sizes")) {}

  double mibOf(TensorType type, int64_t copies) const {
    ArrayRef<DimAttr> dims = withoutBatch(type.getDims());
    double total = 0;
    for (int64_t example = 0; example < (type.isBatched() ? examples : 1); ++example) {
      double elements = 1;
      for (DimAttr dim : dims) {
        int64_t size = dim.isStatic()
                           ? dim.getSize()
                           : *(*sizes.getArray(dim.getBaseName()))[example].getAsInteger();
        bool isPadded = type.isPacked() && dim == dims.back();
        elements *= static_cast<double>(llvm::alignTo(size, isPadded ? type.getPanelWidth() : 1));
      }
      total += elements;
    }
    return total * static_cast<double>(copies) * kMibPerElement;
  }

  /// The most that is live at once.
  double arenaMib(func::FuncOp function) const {
    host::Lifetimes lifetimes(function);
    std::map<int, double> changes;
    for (host::AllocOp alloc : host::opsIn<host::AllocOp>(function)) {
      double mib = mibOf(alloc.getTensor(), alloc.getCopies());
      changes[lifetimes.positionOf(alloc)] += mib;
      changes[lifetimes.endOf(alloc) + 1] -= mib;
    }
    double live = 0, most = 0;
    for (double change : llvm::make_second_range(changes))
      most = std::max(most, live += change);
    return most;
  }

private:
  int64_t examples;
  const json::Object &sizes;
};

class Joiner {
public:
  Joiner(ModuleOp module, const Plan &plan, const Target *target, const json::Object &bench)
      : plan(plan), target(target), bench(bench), sizes(*bench.getObject("step")),
        scopes(scopesOf(module)) {}

  Measurement run() {
    result.ms = numberIn(bench, "median_ms");
    result.gflops = numberIn(bench, "gflops");
    result.processMib = numberIn(bench, "peak_mib");
    result.peakGflops = numberIn(bench, "peak_gflops");
    result.readGbPerSecond = numberIn(bench, "read_gb_per_s");
    for (const json::Value &name : *bench.getObject("step")->getArray("functions"))
      addFunction(plan.getHost().lookupSymbol<func::FuncOp>(*name.getAsString()));
    for (const json::Value &row : *bench.getArray("profile"))
      addCosts(*row.getAsObject());
    layOutInTime();
    return std::move(result);
  }

private:
  /// A tensor in some place, from the launch that writes it to the last that reads it.
  struct Tenant {
    size_t kernel = 0, lastLaunch = 0;
    double mib = 0;
  };

  void addFunction(func::FuncOp function) {
    result.arenaMib = std::max(result.arenaMib, sizes.arenaMib(function));
    DenseMap<Value, Tenant> tenants;
    for (host::LaunchOp launch : host::opsIn<host::LaunchOp>(function)) {
      size_t kernel = kernelOf(launch), now = result.memory.size();
      result.memory.push_back({.kernel = kernel});
      for (Value input : launch.getInputs()) {
        if (auto found = tenants.find(input); found != tenants.end()) {
          result.kernels[kernel].sources.insert(found->second.kernel);
          keepAlive(found->second, now);
        }
      }
      for (Value output : launch.getOutputs()) {
        auto alloc = output.getDefiningOp<host::AllocOp>();
        double mib = alloc ? sizes.mibOf(alloc.getTensor(), alloc.getCopies()) : 0;
        tenants[output] = {kernel, now, mib};
        result.memory.back().mib += mib;
      }
    }
  }

  void keepAlive(Tenant &tenant, size_t until) {
    while (tenant.lastLaunch < until)
      result.memory[++tenant.lastLaunch].mib += tenant.mib;
  }

  size_t kernelOf(host::LaunchOp launch) {
    std::string origin = describeOrigin(launch.getLoc());
    auto [entry, isNew] = indices.try_emplace(
        {launch.getRoutine().str(), json::isUTF8(origin) ? origin : json::fixUTF8(origin)},
        result.kernels.size());
    if (!isNew)
      return entry->second;
    KernelCost &cost = result.kernels.emplace_back();
    cost.routine = launch.getRoutine();
    if (auto stage = launch.getLoc()->findInstanceOf<NameLoc>())
      cost.stage = stage.getName().str();
    cost.place = StringRef(origin).drop_front(cost.stage.size()).trim();
    auto spell = [](Type written) {
      auto type = cast<TensorType>(written);
      return sourceName(withoutBatch(type.getDims())) + (type.isPacked() ? " packed" : "");
    };
    cost.results = llvm::join(llvm::map_range(launch.getSignature().getResults(), spell), " ");
    // The kernel that adds up partial sums, which follows theirs, has no schedule of its own.
    if (target && described.insert(plan.kernelOf(launch)).second)
      addDirectives(plan.kernelOf(launch), cost);
    return entry->second;
  }

  void addDirectives(KernelOp kernel, KernelCost &cost) const {
    const FunctionScope &scope = *llvm::find_if(scopes, [&](const FunctionScope &candidate) {
      return llvm::is_contained(candidate.getKernels(), kernel);
    });
    Operation *anchor = anchorOf(kernel);
    auto add = [&](Operation *op) {
      for (const Directive &directive : directivesOf(op, Phase::Kernels, limitsOf(*target))) {
        if (op == anchor)
          cost.directives.push_back(directive.str());
        else
          cost.innerDirectives.push_back(scope.nameOf(op).brief.str() + " " + directive.str());
      }
    };
    if (anchor == kernel)
      add(kernel);
    for (Operation &op : kernel.getBody()->without_terminator())
      add(&op);
  }

  /// What runs only now and then, as the packing of weights does, is in no function of the step.
  void addCosts(const json::Object &row) {
    auto index = indices.find({row.getString("kernel")->str(), row.getString("origin")->str()});
    if (index == indices.end())
      return;
    KernelCost &cost = result.kernels[index->second];
    cost.ms = numberIn(row, "ms");
    cost.calls = numberIn(row, "calls");
    cost.gflops = numberIn(row, "gflops");
    cost.megabytes = numberIn(row, "mb");
    cost.percentOfRoofline = numberIn(row, "percent_of_roofline");
    cost.bound = *row.getString("bound");
  }

  /// A kernel's launches share its time equally.
  void layOutInTime() {
    std::vector<double> launches(result.kernels.size());
    for (const MemoryUse &use : result.memory)
      ++launches[use.kernel];
    double now = 0;
    for (MemoryUse &use : result.memory) {
      use.startMs = now;
      use.endMs = now += result.kernels[use.kernel].ms / launches[use.kernel];
    }
  }

  const Plan &plan;
  const Target *target;
  const json::Object &bench;
  CallSizes sizes;
  std::deque<FunctionScope> scopes;
  Measurement result;
  /// By compiled kernel and origin.
  std::map<std::pair<std::string, std::string>, size_t> indices;
  DenseSet<Operation *> described;
};

} // namespace

double Measurement::liveMib() const {
  double most = 0;
  for (const MemoryUse &use : memory)
    most = std::max(most, use.mib);
  return most;
}

Measurement measure(ModuleOp scheduled, const Plan &plan, const Target *target,
                    const json::Object &bench) {
  return Joiner(scheduled, plan, target, bench).run();
}

} // namespace weft::report
