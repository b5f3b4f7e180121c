#include "dialect/Interpreter/Passes.h"

#include "dialect/Interpreter/Scenario.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace weft::interpreter {

#define GEN_PASS_DEF_EVALUATE
#define GEN_PASS_DEF_CHECKPRESERVED
#define GEN_PASS_DEF_CHECKGRADIENTS
#include "dialect/Interpreter/Passes.h.inc"

/// Near the cube root of float64's precision, where rounding and curvature err about equally.
static constexpr double kDifferenceStep = 1e-5;
/// A tensor of zeros is matched by one of rounding errors.
static constexpr double kSmallestScale = 1e-2;

static std::string resultName(func::FuncOp function, unsigned index) {
  auto name = function.getResultAttrOfType<StringAttr>(index, kNameAttr);
  return name ? name.str() : "#" + std::to_string(index);
}

static void print(const Twine &name, const Tensor &tensor) {
  llvm::outs() << "  " << name << " =";
  for (const Elements &slice : tensor.slices) {
    llvm::outs() << " [";
    llvm::interleaveComma(slice, llvm::outs(), [](double element) {
      bool whole = element == std::trunc(element) && std::abs(element) <= UINT32_MAX;
      llvm::outs() << (whole ? llvm::format("%.0f", element + 0.0) : llvm::format("%g", element));
    });
    llvm::outs() << "]";
  }
  llvm::outs() << "\n";
}

static double largestMagnitude(const Elements &elements) {
  double largest = kSmallestScale;
  for (double element : elements)
    if (std::isfinite(element))
      largest = std::max(largest, std::abs(element));
  return largest;
}

/// A NaN matches nothing, or else a function that gave only NaNs would pass every check.
static bool isNear(double found, double expected, double bound) {
  return found == expected || std::abs(found - expected) <= bound;
}

namespace {

/// What the three passes share: their scenario, their choice of functions, and errors.
template <typename Base>
class ScenarioPass : public Base {
public:
  using Base::Base;

  void runOnOperation() final {
    try {
      ModuleOp module = this->getOperation();
      runScenario(module, Scenario(module, this->sizes, this->seed));
    } catch (const EvaluationError &error) {
      emitError(error.loc) << error.what();
      this->signalPassFailure();
    }
  }

protected:
  virtual void runScenario(ModuleOp module, const Scenario &scenario) = 0;

  /// At least one, so that no check passes for want of anything to check.
  SmallVector<func::FuncOp> chosen(ModuleOp module, StringRef requiredAttribute = "") {
    SmallVector<func::FuncOp> functions;
    for (auto candidate : module.getOps<func::FuncOp>())
      if (!candidate.isExternal() &&
          (this->function.empty() || candidate.getName() == this->function) &&
          (requiredAttribute.empty() || candidate->hasAttr(requiredAttribute)))
        functions.push_back(candidate);
    if (functions.empty())
      throw EvaluationError(module.getLoc(), "found no function to run");
    return functions;
  }
};

template <typename Base>
class CheckPass : public ScenarioPass<Base> {
public:
  using ScenarioPass<Base>::ScenarioPass;

protected:
  /// Runs the pipeline on the module, and returns a copy of it from before.
  OwningOpRef<ModuleOp> transform(ModuleOp module) {
    OwningOpRef<ModuleOp> original = module.clone();
    OpPassManager passes(ModuleOp::getOperationName());
    if (this->pipeline.empty() || failed(parsePassPipeline(this->pipeline, passes)) ||
        failed(this->runPipeline(passes, module)))
      throw EvaluationError(module.getLoc(), "cannot run the pipeline '" + this->pipeline + "'");
    return original;
  }

  static func::FuncOp counterpart(ModuleOp module, func::FuncOp before) {
    auto after = module.lookupSymbol<func::FuncOp>(before.getName());
    if (!after || after.getNumResults() != before.getNumResults())
      throw EvaluationError(before.getLoc(), "the pipeline drops this function or a result of it");
    return after;
  }

  static Tensor &stored(const Outcome &outcome, StringRef global, Location loc) {
    TensorRef tensor = outcome.stores.lookup(global);
    if (!tensor)
      throw EvaluationError(loc, "the transformed function does not store @" + global.str());
    return *tensor;
  }
};

struct Evaluate : ScenarioPass<impl::EvaluateBase<Evaluate>> {
  using ScenarioPass::ScenarioPass;

  void runScenario(ModuleOp module, const Scenario &scenario) override {
    for (func::FuncOp each : chosen(module)) {
      Outcome outcome = scenario.run(each);
      llvm::outs() << "@" << each.getName() << "\n";
      for (auto [index, result] : llvm::enumerate(outcome.results))
        print(resultName(each, index), *result);
      for (auto &[name, value] : outcome.stores)
        print("@" + name, *value);
    }
    markAllAnalysesPreserved();
  }
};

struct CheckPreserved : CheckPass<impl::CheckPreservedBase<CheckPreserved>> {
  using CheckPass::CheckPass;

  void runScenario(ModuleOp module, const Scenario &scenario) override {
    OwningOpRef<ModuleOp> original = transform(module);
    for (func::FuncOp before : chosen(*original)) {
      Location loc = before.getLoc();
      Outcome expected = scenario.run(before);
      Outcome found = scenario.run(counterpart(module, before));
      for (int example : llvm::seq(scenario.getExamples())) {
        for (auto [index, result] : llvm::enumerate(expected.results))
          compare(found.results[index]->slice(example), result->slice(example), loc,
                  llvm::formatv("{0} in example {1}", resultName(before, index), example));
        for (auto &[name, value] : expected.stores)
          compare(stored(found, name, loc).slice(example), value->slice(example), loc,
                  llvm::formatv("@{0} in example {1}", name, example));
      }
    }
  }

  void compare(const Elements &found, const Elements &expected, Location loc,
               const std::string &subject) {
    if (found.size() != expected.size())
      throw EvaluationError(loc, llvm::formatv("{0} had {1} elements, and now has {2}", subject,
                                               expected.size(), found.size()));
    double bound = tolerance * largestMagnitude(expected);
    for (auto [index, now, earlier] : llvm::enumerate(found, expected))
      if (!isNear(now, earlier, bound))
        throw EvaluationError(loc, llvm::formatv("element {0} of {1} was {2:e}, and is now {3:e}",
                                                 index, subject, earlier, now));
  }
};

/// The mean of a function's differentiated result, as its parameters move.
class Objective {
public:
  Objective(func::FuncOp function, const Scenario &scenario)
      : function(function), calls(scenario.calls(function)) {
    while (function.getResultAttr(result, kNameAttr) != function->getAttr(kDifferentiateAttr))
      ++result;
    for (Call &call : calls)
      call.atStopGradient = [this](const TensorRef &value) {
        if (nextHeld == held.size())
          held.push_back(std::make_shared<Tensor>(*value));
        return held[nextHeld++];
      };
    evaluate();
  }

  size_t sizeOf(StringRef parameter) { return calls.front().globals[parameter]->slice(0).size(); }

  double slope(StringRef parameter, size_t element) {
    double centre = calls.front().globals[parameter]->slice(0)[element];
    auto moveTo = [&](double value) {
      for (Call &call : calls)
        call.globals[parameter]->slice(0)[element] = value;
    };
    moveTo(centre + kDifferenceStep);
    double above = evaluate();
    moveTo(centre - kDifferenceStep);
    double below = evaluate();
    moveTo(centre);
    return (above - below) / (2 * kDifferenceStep);
  }

private:
  double evaluate() {
    nextHeld = 0;
    Elements all;
    for (const Call &call : calls) {
      TensorRef tensor = interpret(function, call).results[result];
      for (const Elements &slice : tensor->slices)
        llvm::append_range(all, slice);
    }
    return all.empty() ? 0 : std::reduce(all.begin(), all.end()) / static_cast<double>(all.size());
  }

  func::FuncOp function;
  std::vector<Call> calls;
  unsigned result = 0;
  /// The value of every `weft.stop_gradient` in the first evaluation.
  std::vector<TensorRef> held;
  size_t nextHeld = 0;
};

struct CheckGradients : CheckPass<impl::CheckGradientsBase<CheckGradients>> {
  using CheckPass::CheckPass;

  void runScenario(ModuleOp module, const Scenario &scenario) override {
    OwningOpRef<ModuleOp> original = transform(module);
    auto gradients = llvm::filter_to_vector(
        module.getOps<GlobalOp>(), [](GlobalOp op) { return op.getRole() == Role::Gradient; });
    if (gradients.empty() || samples == 0)
      throw EvaluationError(module.getLoc(), "found no gradient to check");
    for (func::FuncOp before : chosen(*original, kDifferentiateAttr))
      if (before->hasAttrOfType<StringAttr>(kDifferentiateAttr))
        check(before, counterpart(module, before), gradients, scenario);
  }

  void check(func::FuncOp before, func::FuncOp after, ArrayRef<GlobalOp> gradients,
             Scenario scenario) {
    if (!isBatched(after))
      scenario.keepFirstExample();
    Outcome outcome = scenario.run(after);
    Objective objective(before, scenario);
    for (GlobalOp global : gradients) {
      // One that is not stored stays as it starts, at 0.
      StringRef parameter = global.getOfAttr().getValue();
      compare(outcome.stores.lookup(global.getSymName())
                  ? stored(outcome, global.getSymName(), before.getLoc()).slice(0)
                  : Elements(objective.sizeOf(parameter)),
              parameter, objective, before.getLoc());
    }
  }

  void compare(const Elements &gradient, StringRef parameter, Objective &objective, Location loc) {
    double bound = tolerance * largestMagnitude(gradient);
    size_t count = std::min<size_t>(samples, gradient.size());
    // A step coprime to the size repeats no element, and does not stay in one column.
    size_t step = count == 0 ? 1 : gradient.size() / count;
    while (std::gcd(step, gradient.size()) != 1)
      ++step;
    for (size_t sample : llvm::seq(count)) {
      size_t index = sample * step % gradient.size();
      double slope = objective.slope(parameter, index);
      if (!isNear(gradient[index], slope, bound))
        throw EvaluationError(loc, llvm::formatv("element {0} of the gradient of @{1} is {2:e}, "
                                                 "but finite differences give {3:e}",
                                                 index, parameter, gradient[index], slope));
    }
  }
};

} // namespace
} // namespace weft::interpreter
