#include "lowering/Schedule/Names.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SourceNames.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Transforms/SplitDecoding.h"

#include "llvm/ADT/StringExtras.h"

#include <fnmatch.h>

using namespace mlir;

namespace weft {

namespace {

using Words = std::vector<std::string>;

/// Empty for what a schedule cannot name.
StringRef kindOf(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](ContractOp) { return "dot"; })
      .Case([](KernelOp kernel) { return kernel.getStripAttr() ? "attention" : ""; })
      .Case([](AttentionOp) { return "attention"; })
      .Case([](ReduceOp reduce) { return stringifyReduction(reduce.getKind()); })
      .Case([](MapOp map) { return isBroadcast(map) ? "copy" : "map"; })
      .Case([](GatherOp) { return "gather"; })
      .Case([](ScatterAddOp) { return "scatter"; })
      .Case([](PackOp) { return "pack"; })
      .Case([](QuantizeOp) { return "quantize"; })
      .Case([](FactorOp) { return "factor"; })
      .Case([](LoopOp) { return "loop"; })
      .Case<ConstantOp, IotaOp, SizeOp>([](auto) { return "fill"; })
      .Default(StringRef());
}

/// The op that computes `value`, in whichever kernel. Null for an input or a global.
Operation *computerOf(Value value) {
  value = skipRenames(value);
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto kernel = dyn_cast<KernelOp>(argument.getOwner()->getParentOp());
    return kernel ? computerOf(kernel.getOperand(argument.getArgNumber())) : nullptr;
  }
  if (auto kernel = value.getDefiningOp<KernelOp>())
    return computerOf(
        kernel.getBody()->getTerminator()->getOperand(cast<OpResult>(value).getResultNumber()));
  if (auto map = value.getDefiningOp<MapOp>(); map && map->hasAttr(kGuardAttr))
    return computerOf(map.getInputs().back());
  return value.getDefiningOp<LoadOp>() ? nullptr : value.getDefiningOp();
}

/// A packed tensor is named after what it holds, and a packed weight after its matmul.
std::string namingStage(Operation *op) {
  Operation *source = isa<PackOp>(op) ? computerOf(op->getOperand(0)) : nullptr;
  StringRef stage = stageOf((source ? source : op)->getLoc()).split(':').first;
  return stage.empty() ? "main" : stage.str();
}

Words wordsFor(ArrayRef<DimAttr> dims) {
  Words words;
  llvm::append_range(words, llvm::map_range(withoutBatch(dims), scheduleName));
  return words;
}

Words sorted(Words words) {
  llvm::sort(words);
  return words;
}

/// Tells apart the ops of one stage, kind and dimensions, and puts them in the order of the source.
struct Form {
  unsigned line = 0, column = 0;
  std::string work;

  auto operator<=>(const Form &) const = default;
};

class FormFinder {
public:
  Form of(Operation *op) {
    Form form;
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      form = {place.getLine(), place.getColumn(), ""};
    if (isa<KernelOp, AttentionOp>(op))
      return form;
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      form.work += shapeOf(typeOf(value));
    if (isa<PackOp>(op))
      form.work += spellDims(dimsOf(op->getResult(0)));
    if (auto map = dyn_cast<MapOp>(op))
      for (Operation &scalar : *map.getBody())
        form.work += scalar.getName().stripDialect();
    return form;
  }

  /// The words for the dimensions that `op` is named by, as they are and sorted.
  const std::pair<Words, Words> &namingDims(Operation *op) {
    auto kernel = dyn_cast<KernelOp>(op);
    TensorType type = typeOf(op->getResult(0));
    if (kernel)
      type = type.withDims(kernel.getStripAttr());
    if (auto attention = dyn_cast<AttentionOp>(op); attention && queryOf(attention))
      type = type.withDims(queryOf(attention));
    auto [entry, isNew] = words.try_emplace(type);
    if (isNew)
      entry->second = {wordsFor(type.getDims()), sorted(wordsFor(type.getDims()))};
    return entry->second;
  }

private:
  /// The same for every layout, since a schedule may change that.
  const std::string &shapeOf(TensorType type) {
    auto [entry, isNew] = shapes.try_emplace(type);
    if (isNew) {
      Words dims;
      for (DimAttr dim : type.getDims())
        dims.push_back(withoutNumbers(dim.getName()) + std::to_string(dim.getSize()));
      entry->second = llvm::join(sorted(dims), ",") + ";";
    }
    return entry->second;
  }

  DenseMap<Type, std::string> shapes;
  DenseMap<Type, std::pair<Words, Words>> words;
};

std::string fullSpelling(DimAttr dim) {
  return copyOf(dim) == 0 && dim.getName().contains('$')
             ? scheduleName(dim)
             : dim.getBaseName().str() + std::string(copyOf(dim), '\'');
}

} // namespace

bool matchesPattern(const std::string &pattern, const std::string &text) {
  return pattern.find('*') == std::string::npos ? pattern == text
                                                : fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool OpName::matches(const Selector &selector) const {
  return matchesPattern(selector.stage, full.stage) &&
         (selector.kind.empty() || selector.kind == full.kind) &&
         (!selector.dims || std::ranges::is_permutation(*selector.dims, *full.dims)) &&
         (selector.ordinal == 0 || selector.ordinal == full.ordinal);
}

FunctionScope::FunctionScope(std::string name, ArrayRef<func::FuncOp> functions)
    : name(std::move(name)) {
  // By stage and kind, then by dimensions, then by form.
  std::map<std::pair<std::string, StringRef>, std::map<Words, std::map<Form, OpName *>>> tree;
  FormFinder forms;
  auto add = [&](Operation *op) {
    StringRef kind = kindOf(op);
    if (kind.empty())
      return;
    std::string stage = namingStage(op);
    const auto &[dims, sortedDims] = forms.namingDims(op);
    OpName *&shared = tree[{stage, kind}][sortedDims][forms.of(op)];
    if (!shared) {
      Selector selector{stage, kind.str(), dims};
      shared = &names.emplace_back(OpName{selector, selector, {}});
    }
    shared->ops.push_back(op);
    nameOfOp[op] = shared;
  };
  for (func::FuncOp function : functions) {
    for (Operation &op : function.front()) {
      add(&op);
      if (auto kernel = dyn_cast<KernelOp>(op)) {
        kernels.push_back(kernel);
        llvm::for_each(llvm::make_pointer_range(*kernel.getBody()), add);
      }
    }
  }
  for (auto &byDims : llvm::make_second_range(tree)) {
    for (auto &byForm : llvm::make_second_range(byDims)) {
      for (auto [index, each] : llvm::enumerate(llvm::make_second_range(byForm))) {
        each->full.ordinal = static_cast<int64_t>(index) + 1;
        each->brief.ordinal = byForm.size() > 1 ? each->full.ordinal : 0;
        if (byDims.size() == 1)
          each->brief.dims.reset();
      }
    }
  }
  findVariants();
}

void FunctionScope::findVariants() {
  DenseMap<Operation *, llvm::hash_code> contents;
  for (KernelOp kernel : kernels) {
    llvm::hash_code hash = llvm::hash_combine_range(kernel->getResultTypes());
    for (Value input : kernel.getOperands())
      hash = llvm::hash_combine(hash, input.getType(),
                                !typeOf(input).isPlain() && input.getDefiningOp<LoadOp>());
    for (Operation &op : *kernel.getBody())
      hash = llvm::hash_combine(hash, nameOfOp.lookup(&op));
    contents[kernel] = hash;
  }
  for (const OpName &each : names) {
    llvm::SmallMapVector<llvm::hash_code, int64_t, 2> numbers;
    for (Operation *op : each.ops)
      if (KernelOp kernel = kernelOf(op))
        variants[op] = numbers.try_emplace(contents[kernel], numbers.size() + 1).first->second;
  }
}

int64_t FunctionScope::variantOf(Operation *op) const { return variants.lookup(op); }

std::deque<FunctionScope> scopesOf(ModuleOp module) {
  llvm::MapVector<std::string, SmallVector<func::FuncOp>, std::map<std::string, unsigned>> groups;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    StringRef name = function.getName();
    name.consume_back(".prepare");
    groups[withoutNumbers(name)].push_back(function);
  }
  std::deque<FunctionScope> scopes;
  for (auto &[name, functions] : groups)
    scopes.emplace_back(name, functions);
  return scopes;
}

KernelOp kernelOf(Operation *op) {
  return isa<KernelOp>(op) ? cast<KernelOp>(op) : dyn_cast<KernelOp>(op->getParentOp());
}

Operation *anchorOf(KernelOp kernel) {
  if (kernel.getStripAttr())
    return kernel;
  auto rank = [](Operation *op) {
    return Product::match(op) ? 2 : int{isa<ContractOp, ReduceOp, ScatterAddOp>(op)};
  };
  Operation *anchor = nullptr;
  for (Operation &op : *kernel.getBody())
    if (!kindOf(&op).empty() && (!anchor || rank(anchor) == 0 || rank(&op) > rank(anchor)))
      anchor = &op;
  return anchor;
}

DimAttr findDim(ArrayRef<DimAttr> dims, StringRef word) {
  for (auto *spelling : {fullSpelling, scheduleName})
    for (DimAttr dim : dims)
      if (spelling(dim) == word)
        return dim;
  return nullptr;
}

std::string spellAmong(ArrayRef<DimAttr> dims, DimAttr dim) {
  return findDim(dims, scheduleName(dim)) == dim ? scheduleName(dim) : fullSpelling(dim);
}

std::string spellDims(ArrayRef<DimAttr> dims) {
  return "[" + llvm::join(wordsFor(dims), ", ") + "]";
}

} // namespace weft
