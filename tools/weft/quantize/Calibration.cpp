#include "tools/weft/quantize/Calibration.h"

#include "dialect/IR/DeadCode.h"
#include "dialect/IR/TensorBuilder.h"
#include "runtime/commands/Synthetic.h"
#include "runtime/session/Sizes.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Meter.h"
#include "tools/weft/Pruning.h"
#include "tools/weft/quantize/LoadedProgram.h"

using namespace mlir;

namespace weft::tools {
namespace {

constexpr StringRef kMomentsPrefix = "moments/";
/// Moments settle within about a thousand tokens.
constexpr int64_t kDataSteps = 16, kRandomSteps = 2, kRandomBatch = 4, kRandomLength = 128;

/// By their leaders, the matmuls of one function.
using Matmuls = std::map<std::string, std::vector<const IntegerMatmul *>>;

Matmuls matmulsIn(func::FuncOp function, const WeightUses &uses) {
  Matmuls matmuls;
  for (const auto &[name, use] : uses)
    for (const IntegerMatmul &matmul : use.matmuls) {
      if (Value(matmul.activations).getParentBlock() != &function.front())
        continue;
      std::vector<const IntegerMatmul *> &known = matmuls[use.leader];
      if (llvm::none_of(known, [&](auto *one) { return one->activations == matmul.activations; }))
        known.push_back(&matmul);
    }
  return matmuls;
}

/// Over the dimensions `row`, which stand for the matmul's own.
Value momentsOf(const IntegerMatmul &matmul, TensorType row) {
  Value x = matmul.activations;
  OpBuilder builder(x.getContext());
  builder.setInsertionPointAfterValue(x);
  TensorBuilder t(builder, *x.user_begin());
  Value lengths = t.sum(t.map(x, [](ScalarBuilder s, ValueRange v) { return s.mul(v[0], v[0]); }),
                        subtract(dimsOf(x), matmul.row));
  Value shares = t.map(dimsOf(x), {x, lengths}, [](ScalarBuilder s, ValueRange v) {
    return s.div(s.mul(v[0], v[0]), s.add(v[1], s.real(QuantizedRow::kLeastPeak)));
  });
  Value sums = t.sum(shares, matmul.row);
  return sums.getType() == row ? sums : t.create<RenameOp>(row, sums);
}

void addMoments(func::FuncOp function, const Matmuls &matmuls) {
  for (const auto &[leader, group] : matmuls) {
    TensorType row = typeOf(group.front()->activations).withDims(group.front()->row);
    OpBuilder builder(function);
    auto global = GlobalOp::create(builder, function.getLoc(), Role::Optimizer,
                                   (kMomentsPrefix + leader).str(), row, {});
    TensorBuilder t(function.front().getTerminator());
    SmallVector<Value> terms = {t.create<LoadOp>(row, FlatSymbolRefAttr::get(global))};
    for (const IntegerMatmul *matmul : group)
      terms.push_back(momentsOf(*matmul, row));
    t.create<StoreOp>(global.getSymNameAttr(), t.add(row.getDims(), terms));
  }
}

/// What only they need, such as the logits, then goes too.
void removeResults(func::FuncOp function) {
  for (StoreOp store : llvm::make_early_inc_range(function.getOps<StoreOp>()))
    store.erase();
  function.front().getTerminator()->setOperands({});
  std::ignore = function.eraseResults(llvm::BitVector(function.getNumResults(), true));
}

/// Those of the function's inputs.
runtime::TypicalSizes randomSizes(const runtime::Manifest &manifest,
                                  const runtime::Function &function) {
  runtime::TypicalSizes sizes;
  auto add = [&](runtime::DimId id) {
    const runtime::Dim &dim = manifest.dims[id];
    bool isMemory = std::ranges::count(manifest.dims, id, &runtime::Dim::follows) > 0;
    if (isFree(dim))
      sizes[id] = isMemory ? 0 : std::min(kRandomLength, dim.limit.value_or(kRandomLength));
  };
  for (const runtime::Port &port : function.inputs)
    llvm::for_each(port.type.dims, add);
  return sizes;
}

void runOnRandomInputs(runtime::Session &session, int function, Meter &meter) {
  const runtime::Manifest &manifest = session.manifest();
  runtime::Random random(0, runtime::Purpose::SyntheticInput);
  runtime::Memory memory(runtime::Memory::Mode::Off);
  const runtime::Function &signature = manifest.functions[function];
  for (int64_t step = 0; step < kRandomSteps; ++step, meter.advance())
    session.run(
        function,
        syntheticBatch(manifest, signature, randomSizes(manifest, signature), kRandomBatch, random),
        memory, {.step = step, .steps = kRandomSteps});
}

Moments readMoments(runtime::Session &session) {
  Moments moments;
  std::vector<std::string> failed;
  for (int id : globalsWith(session.manifest(), runtime::Global::Role::Optimizer)) {
    std::string leader = session.manifest().globals[id].name.substr(kMomentsPrefix.size());
    std::span<const float> sums = session.read(id);
    if (session.isFinite(id) && llvm::any_of(sums, [](float sum) { return sum > 0; }))
      moments[leader].assign(sums.begin(), sums.end());
    else
      failed.push_back(leader);
  }
  if (!failed.empty())
    runtime::notice("these are rounded without calibration, which gave them no activations, or "
                    "some that are not finite: {}",
                    fmt::join(failed, ", "));
  return moments;
}

} // namespace

Calibrator::Calibrator(ModuleOp module, const WeightUses &uses, const runtime::Weights &weights,
                       const Sample *sample, const BuildOptions &options)
    : weights(weights), sample(sample), threads(options.jobs) {
  std::vector<std::pair<func::FuncOp, Matmuls>> left;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    left.emplace_back(function, matmulsIn(function, uses));
  for (auto &[function, matmuls] : left)
    std::erase_if(matmuls, [&](const auto &group) { return !weights.file().find(group.first); });
  auto isSampled = [&](StringRef function) { return sample && function == sample->function; };
  // Of equals the first wins, and entries come before tasks, whose inputs need more care.
  auto merit = [&](auto &one) {
    return std::pair(isSampled(one.first.getName()), one.second.size());
  };
  while (true) {
    auto best = std::ranges::max_element(left, {}, merit);
    if (best == left.end() || merit(*best) == std::pair(false, size_t{0}))
      break;
    auto [function, matmuls] = std::move(*best);
    left.erase(best);
    if (!isSampled(function.getName())) {
      removeResults(function);
      others.push_back(function.getName().str());
    }
    addMoments(function, matmuls);
    for (auto &other : left)
      std::erase_if(other.second, [&](const auto &group) { return matmuls.contains(group.first); });
  }
  if (!sample && others.empty())
    return;

  keepFunctions(module, [&](const std::string &name) {
    return isSampled(name) || llvm::is_contained(others, name);
  });
  initializeOnly(module, [&](const std::string &name) { return weights.isFresh(name); });
  eraseDeadTensors(module);
  Meter meter("compiling the model", 1);
  object = buildLoadable(module, options);
}

Moments Calibrator::measure() const {
  if (object.empty())
    return {};
  LoadedProgram loaded(object, threads);
  runtime::Session &session = loaded.session;
  weights.load(session, runtime::Weights::Use::InPlace, allFunctions(session.manifest()), 0);
  int64_t dataSteps = sample ? std::min(sample->steps, kDataSteps) : 0;
  std::vector<std::string> refusals;
  {
    Meter meter(sample ? "calibrating on the data" : "calibrating on random inputs",
                dataSteps + kRandomSteps * std::ssize(others));
    if (sample) {
      setLearnedSizes(session, *sample->data);
      runtime::Memory memory = sample->emptyMemory();
      for (int64_t step = 0; step < dataSteps; ++step, meter.advance())
        sample->run(session, step, memory);
    }
    for (const std::string &function : others)
      try {
        runOnRandomInputs(session, loaded.find(function), meter);
      } catch (const runtime::UserError &error) {
        refusals.push_back(
            runtime::formatted("'{}' cannot run on random inputs: {}", function, error.what()));
      }
  }
  for (const std::string &refusal : refusals)
    runtime::notice("{}", refusal);
  return readMoments(session);
}

} // namespace weft::tools
