#include "frontend/emit/Adaptation.h"

#include "dialect/IR/TensorBuilder.h"
#include "frontend/emit/Elementwise.h"

#include <cmath>
#include <fnmatch.h>

namespace weft::frontend {
namespace {

using runtime::Adapter;

constexpr llvm::StringLiteral kInitializeFactors = "adapter.initialize";

/// A pattern stands for whole parts of a path, anywhere in it.
bool namesParameter(const std::string &pattern, const Global &parameter) {
  return fnmatch(("*." + pattern + ".*").c_str(), ("." + parameter.name + ".").c_str(), 0) == 0;
}

/// The uses of `value` under all its names.
llvm::SmallVector<mlir::OpOperand *> usesOf(mlir::Value value) {
  llvm::SmallVector<mlir::OpOperand *> uses;
  for (mlir::OpOperand &use : value.getUses())
    if (llvm::isa<RenameOp>(use.getOwner()))
      llvm::append_range(uses, usesOf(use.getOwner()->getResult(0)));
    else
      uses.push_back(&use);
  return uses;
}

/// Whether its owner is a contraction that is linear in `weights`.
bool multiplies(mlir::OpOperand *use, llvm::ArrayRef<mlir::OpOperand *> all) {
  return llvm::isa<ContractOp>(use->getOwner()) && llvm::count_if(all, [&](auto *other) {
                                                     return other->getOwner() == use->getOwner();
                                                   }) == 1;
}

/// The axes that a matrix is summed over. Empty if it is no matrix, or is read in any other way.
std::vector<int> findInputAxes(mlir::Value weights) {
  llvm::SmallVector<mlir::OpOperand *> uses = usesOf(weights);
  if (uses.empty() || !llvm::all_of(dimsOf(weights), std::mem_fn(&DimAttr::isStatic)) ||
      !llvm::all_of(uses, [&](mlir::OpOperand *use) { return multiplies(use, uses); }))
    return {};
  mlir::OpOperand *first = *llvm::min_element(
      uses, [](auto *a, auto *b) { return a->getOwner()->isBeforeInBlock(b->getOwner()); });
  std::vector<int> axes;
  for (auto [axis, dim] : llvm::enumerate(dimsOf(first->get())))
    if (!typeOf(first->getOwner()->getResult(0)).has(dim))
      axes.push_back(static_cast<int>(axis));
  return axes.size() < dimsOf(weights).size() ? axes : std::vector<int>();
}

/// The dimensions of the two factors of a matrix over `dims`.
std::pair<Dims, Dims> dimsOfFactors(llvm::ArrayRef<DimAttr> dims, llvm::ArrayRef<int> inputs,
                                    DimAttr rank) {
  Dims down, up = {rank};
  for (auto [axis, dim] : llvm::enumerate(dims))
    (llvm::is_contained(inputs, static_cast<int>(axis)) ? down : up).push_back(dim);
  down.push_back(rank);
  return {down, up};
}

} // namespace

void Adaptation::begin(const AdapterOptions &given) {
  flags = given;
  isEverywhere = !flags.isOff && (flags.stored || !flags.patterns.empty());
  if (!isEverywhere)
    return;
  if (!flags.stored) {
    settle(flags);
    return;
  }
  asked = AdapterOptions();
  adapter = *flags.stored;
  for (const Global *parameter : context.parameters())
    if (auto inputs = adapter.inputs.find(parameter->name); inputs != adapter.inputs.end())
      addFactors(*parameter, inputs->second);
  if (factors.size() != adapter.inputs.size())
    refuse("the adapter of --config is for parameters that this model lacks");
}

void Adaptation::settle(const AdapterOptions &wanted) {
  asked = wanted;
  adapter.rank = flags.rank.value_or(wanted.rank.value_or(adapter.rank));
  adapter.alpha = flags.alpha.value_or(wanted.alpha.value_or(2 * adapter.rank));
  if (!isEverywhere)
    llvm::append_range(asked->also, flags.also);
}

void Adaptation::ask(const AdapterOptions &wanted, Range range) {
  if (flags.isOff || isEverywhere)
    return;
  if (asked && range.begin != line.begin)
    context.fail(Fault::Task, range, "a model has one adapter", {{line, "it is asked for here"}});
  line = range;
  settle(wanted);
  context.recipe.adapts = true;
}

bool Adaptation::coversTask() const { return isEverywhere || context.recipe.adapts; }

void Adaptation::refuse(const std::string &message) {
  if (isEverywhere)
    throw DefineError(printable(message));
  context.fail(Fault::Task, line, message);
}

void Adaptation::addFactors(const Global &parameter, const std::vector<int> &inputs) {
  if (!rank) {
    Dimension dimension;
    dimension.size = adapter.rank;
    rank = context.dims.declare({"lora_rank", parameter.range}, dimension);
  }
  auto [down, up] = dimsOfFactors(parameter.dims, inputs, rank);
  if (down.size() != inputs.size() + 1)
    refuse("the adapter of --config sums axes that '" + parameter.name + "' lacks");
  auto add = [&](const char *prefix, const Dims &dims) {
    return &context.globals.emplace_back(
        Global{Role::Parameter, dims, parameter.range, prefix + parameter.name});
  };
  factors[&parameter] = {add(Adapter::kDown, down), add(Adapter::kUp, up)};
  adapter.inputs[parameter.name] = inputs;
}

void Adaptation::applyTo(Emitter &emitter, mlir::func::FuncOp function) {
  if (!emitter.seesExamples() || !(emitter.purpose == Purpose::Entry ? isEverywhere : coversTask()))
    return;
  llvm::StringMap<mlir::Value> loads;
  for (LoadOp load : function.getOps<LoadOp>())
    loads[load.getGlobal()] = load;
  for (const Global *parameter : context.parameters()) {
    mlir::Value weights = loads.lookup(parameter->name);
    if (!weights)
      continue;
    for (const std::string &pattern : asked.value().patterns)
      if (std::vector<int> inputs =
              namesParameter(pattern, *parameter) ? findInputAxes(weights) : std::vector<int>();
          !inputs.empty()) {
        matched.insert(pattern);
        if (!factors.contains(parameter))
          addFactors(*parameter, inputs);
      }
    if (factors.contains(parameter))
      rewrite(emitter, weights, *parameter);
  }
  if (emitter.purpose != Purpose::Train)
    return;
  freezeBase();
  // A mistaken name is the likeliest reason for a task that has nothing to learn.
  if (llvm::all_of(context.parameters(), [&](const Global *parameter) {
        return !loads.contains(parameter->name) ||
               (context.recipe.frozen.contains(parameter) && !factors.contains(parameter));
      }))
    refuseUnmatched();
}

void Adaptation::rewrite(Emitter &emitter, mlir::Value weights, const Global &parameter) {
  mlir::OpBuilder::InsertionGuard restore(emitter.builder);
  emitter.builder.setInsertionPointAfterValue(weights);
  mlir::Value down = emitter.read({factors[&parameter].down, parameter.range}).tensor,
              up = emitter.read({factors[&parameter].up, parameter.range}).tensor;
  llvm::SmallVector<mlir::OpOperand *> uses = usesOf(weights);
  for (mlir::OpOperand *use : uses) {
    mlir::Operation *user = use->getOwner();
    bool isProduct = multiplies(use, uses);
    mlir::Value plain = isProduct ? user->getResult(0) : use->get();
    TensorBuilder t(mlir::OpBuilder(isProduct ? user->getNextNode() : user), user);
    auto named = [&](mlir::Value factor, const Dims &dims) -> mlir::Value {
      return dimsOf(factor) == llvm::ArrayRef(dims)
                 ? factor
                 : t.create<RenameOp>(typeOf(factor).withDims(dims), factor);
    };
    auto [ofDown, ofUp] = dimsOfFactors(dimsOf(use->get()), adapter.inputs[parameter.name], rank);
    llvm::SmallVector<mlir::Value> operands;
    for (mlir::OpOperand &other : user->getOpOperands())
      if (isProduct && &other != use)
        operands.push_back(other.get());
    operands.append({named(down, ofDown), named(up, ofUp)});
    mlir::Value sum =
        t.map(dimsOf(plain), {plain, t.create<ContractOp>(typeOf(plain), operands)},
              [&](ScalarBuilder s, mlir::ValueRange x) {
                return s.add(x[0], s.mul(x[1], s.real(static_cast<float>(adapter.scale()))));
              });
    if (isProduct)
      emitter.replace(plain, sum);
    else
      use->set(sum);
  }
}

/// A head over learned labels is new, or else may have to change.
bool Adaptation::isTrained(const Global &parameter) {
  for (const std::string &pattern : asked.value().also)
    if (namesParameter(pattern, parameter)) {
      matched.insert(pattern);
      adapter.trained.insert(parameter.name);
    }
  return adapter.trained.contains(parameter.name) ||
         llvm::any_of(parameter.dims, std::mem_fn(&DimAttr::isLearned));
}

void Adaptation::freezeBase() {
  Recipe &recipe = context.recipe;
  for (const auto &[parameter, pair] : factors)
    for (const Global *factor : {pair.down, pair.up}) {
      if (recipe.frozen.contains(parameter))
        recipe.frozen.insert(factor);
      if (double scale = recipe.rateScales.lookup(parameter); scale > 0)
        recipe.rateScales[factor] = scale;
    }
  for (const Global *parameter : context.parameters())
    if (!Adapter::isFactor(parameter->name) && !isTrained(*parameter))
      recipe.frozen.insert(parameter);
}

void Adaptation::refuseUnmatched() {
  for (const std::string &pattern :
       llvm::concat<std::string>(asked.value().patterns, asked.value().also))
    if (!matched.contains(pattern) && context.diagnostics.count() == 0)
      refuse("'" + pattern + "' names no parameter" +
             (llvm::is_contained(asked.value().also, pattern) ? "" : " that only matmuls read") +
             "; 'info --json' lists the names");
}

mlir::DictionaryAttr Adaptation::finish() {
  if (!asked) {
    if (!flags.isOff && (flags.rank || flags.alpha || !flags.also.empty()))
      throw DefineError("no task here has an adapter; name its parameters with --lora");
    return nullptr;
  }
  for (const Global *parameter : context.parameters())
    if (!Adapter::isFactor(parameter->name))
      isTrained(*parameter);
  refuseUnmatched();
  if (factors.empty())
    return nullptr;

  // As in PEFT: A is uniform within the root of its inputs, and B is 0.
  Range range = factors.front().first->range;
  Emitter emitter(context, Purpose::Initialize, kInitializeFactors.str(), {"initialize", range});
  mlir::Builder &builder = emitter.builder;
  mlir::NamedAttrList inputs, description;
  for (const auto &[parameter, pair] : factors) {
    double count = 1;
    for (DimAttr dim : llvm::drop_end(pair.down->dims))
      count *= static_cast<double>(dim.getSize());
    context.site = Site().enter(pair.down->name);
    Operand centred{
        apply(emitter, "-", {{Tensor{emitter.uniform(pair.down->dims)}, range}, {0.5, range}}),
        range};
    emitter.store(*pair.down,
                  {apply(emitter, "*", {centred, {2 / std::sqrt(count), range}}), range});
    emitter.store(*pair.up, {0.0, range});
    inputs.set(parameter->name, builder.getI32ArrayAttr(adapter.inputs[parameter->name]));
  }
  emitter.finish();
  description.set("rank", builder.getI64IntegerAttr(adapter.rank));
  description.set("alpha", builder.getF64FloatAttr(adapter.alpha));
  description.set("inputs", inputs.getDictionary(builder.getContext()));
  description.set("trained",
                  builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(adapter.trained)));
  description.set("initialize", builder.getStringAttr(kInitializeFactors));
  return description.getDictionary(builder.getContext());
}

} // namespace weft::frontend
