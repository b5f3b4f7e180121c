// Where a tensor is kept, in what order its elements lie, and the order of a contraction's sums.

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Stages.h"
#include "dialect/Transforms/Loops/ChunkLoops.h"
#include "dialect/Transforms/MeanField/Pieces.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/SplitDecoding.h"
#include "lowering/Schedule/Directives.h"
#include "lowering/Schedule/Names.h"

using namespace mlir;

namespace weft {

namespace {

std::optional<Args> ifKept(Operation *op, KeepHint keep) {
  return Hints::of(op).keep == keep ? std::optional(Args()) : std::nullopt;
}

/// Done if fusion decides where the result of `op` goes.
Verdict checkBetweenKernels(Operation *op) {
  if (isa<KernelOp, PackOp>(op))
    return {Verdict::OtherKind, "its result is always in memory, as its readers want it"};
  if (isInAttention(op) || isInBlockOfKeys(op))
    return unfit("it is inside an attention, where 'place' says how it is kept");
  return {};
}

Verdict hintStore(const Args &, Operation *op, const Limits &) {
  if (Verdict verdict = checkBetweenKernels(op); !verdict.isDone())
    return verdict;
  setHint(op, &Hints::keep, KeepHint::Store);
  return {};
}

/// For a matmul, `fuse(none)` says the same.
std::optional<Args> currentStore(Operation *op, const Limits &limits) {
  return directives::fuse.current(op, limits) ? std::nullopt : ifKept(op, KeepHint::Store);
}

bool readsByElement(OpOperand &use) {
  Operation *user = use.getOwner();
  if (std::optional<Product> product = Product::match(user))
    return product->sumsOverBatch() ||
           (product->tall == &use && use.get().getDefiningOp<GatherOp>());
  return isa<MapOp, ReduceOp, ContractOp, ScatterAddOp, YieldOp>(user) ||
         (isa<GatherOp>(user) && use.getOperandNumber() > 0);
}

Verdict refuseSecondRounding() {
  return unfit("it is compared with its own maximum or minimum, so it must be computed only once");
}

bool isBackward(Operation *op) { return stageOf(op->getLoc()).contains(".grad"); }

/// Whether the backward pass reads the result of `op`, or that of its epilogue.
bool isKeptForBackward(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return isBackward(user) || (isa<MapOp, RenameOp>(user) && isKeptForBackward(user));
  });
}

Verdict hintRecompute(const Args &, Operation *op, const Limits &limits) {
  bool isElementwise = isa<MapOp>(op) || (isa<GatherOp>(op) && !limits.isGpu());
  if (isInAttention(op) || isInBlockOfKeys(op))
    return checkBetweenKernels(op);
  if (isElementwise && llvm::any_of(op->getUses(), readsByElement)) {
    if (isComparedWithItsExtreme(op))
      return refuseSecondRounding();
    setHint(op, &Hints::keep, KeepHint::Recompute);
    return {};
  }
  if (isBackward(op) || !isKeptForBackward(op))
    return isElementwise ? unfit("all its readers need it in memory")
                         : Verdict{Verdict::OtherKind, "no backward pass keeps its result"};
  setHint(op, &Hints::again, true);
  return {};
}

std::optional<Args> currentRecompute(Operation *op, const Limits &) {
  return Hints::of(op).again ? Args() : ifKept(op, KeepHint::Recompute);
}

bool isRealPointwise(Operation *op) {
  return isa<MapOp, GatherOp>(op) && typeOf(op->getResult(0)).getElementType().isF32();
}

std::vector<Args> onlyForRealMaps(Operation *op, const Limits &) {
  return isa<MapOp>(op) && isRealPointwise(op) ? std::vector<Args>{{}} : std::vector<Args>();
}

Verdict hintPlace(const Args &args, Operation *op, const Limits &limits) {
  const std::string &where = args.front().word;
  if (where != "scratch" && where != "inline")
    return refused("a tensor is placed in 'scratch' or 'inline', not '{0}'", where);
  if (limits.isGpu())
    return {Verdict::OtherKind, "that is for a CPU"};
  if (!isRealPointwise(op))
    return {Verdict::OtherKind,
            "only an elementwise op or a gather of reals has a choice of place"};
  auto feedsRows = [](OpOperand &use) {
    std::optional<Product> product = Product::match(use.getOwner());
    return product && product->tall == &use;
  };
  if (where == "inline" && llvm::any_of(op->getUses(), feedsRows))
    return unfit("the inner loop of a matmul reads it, so it must be in scratch memory");
  if (where == "inline" && isComparedWithItsExtreme(op))
    return refuseSecondRounding();
  setHint(op, &Hints::place, *symbolizePlaceHint(where));
  return {};
}

std::optional<Args> currentPlace(Operation *op, const Limits &) {
  return Hints::of(op).place != PlaceHint::Auto
             ? std::optional(Args{{stringifyEnum(Hints::of(op).place).str()}})
             : std::nullopt;
}

/// A result that nothing else in its kernel reads has nothing to gain.
std::vector<Args> placeOptions(Operation *op, const Limits &) {
  if (llvm::all_of(op->getUsers(), llvm::IsaPred<YieldOp>))
    return {};
  return {{{"scratch"}}, {{"inline"}}};
}

/// Whether a reader of `value` goes by the positions of its dimensions, and not by their names.
bool hasFixedLayout(Value value) {
  return llvm::any_of(value.getUses(), [](OpOperand &use) {
    if (auto kernel = dyn_cast<KernelOp>(use.getOwner()))
      return hasFixedLayout(kernel.getBody()->getArgument(use.getOperandNumber()));
    return isa<RenameOp, StoreOp, YieldOp, func::ReturnOp>(use.getOwner());
  });
}

Verdict applyLayout(const Args &args, Operation *op, const Limits &) {
  if (Verdict verdict = checkBetweenKernels(op); !verdict.isDone())
    return {verdict.kind, "an attention chooses the layouts of its own tensors"};
  Value value = op->getResult(0);
  ArrayRef<DimAttr> own = withoutBatch(dimsOf(value));
  Dims dims = subtract(dimsOf(value), own);
  for (const Arg &arg : args)
    if (DimAttr dim = findDim(own, arg.word))
      dims = unite(dims, dim);
  if (args.size() != own.size() || dims.size() != dimsOf(value).size())
    return unfit("a layout names each of its dimensions, which are {0}", spellDims(own));
  if (hasFixedLayout(value))
    return unfit("its layout is fixed, since it is returned, stored or renamed");
  value.setType(typeOf(value).withDims(dims));
  for (OpOperand &use : value.getUses())
    if (auto kernel = dyn_cast<KernelOp>(use.getOwner()))
      kernel.getBody()->getArgument(use.getOperandNumber()).setType(value.getType());
  setHint(op, &Hints::layout, true);
  return {};
}

Args layoutArgs(ArrayRef<DimAttr> dims) {
  Args args;
  for (DimAttr dim : withoutBatch(dims))
    args.push_back({spellAmong(dims, dim)});
  return args;
}

std::optional<Args> currentLayout(Operation *op, const Limits &) {
  return Hints::of(op).layout ? std::optional(layoutArgs(dimsOf(op->getResult(0)))) : std::nullopt;
}

/// Each way to swap two of them.
std::vector<Args> swapsOf(const Args &args) {
  std::vector<Args> options;
  for (size_t second : llvm::seq(args.size())) {
    for (size_t first : llvm::seq(second)) {
      Args &swapped = options.emplace_back(args);
      std::swap(swapped[first], swapped[second]);
    }
  }
  return options;
}

std::vector<Args> layoutOptions(Operation *op, const Limits &) {
  return checkBetweenKernels(op).isDone() ? swapsOf(layoutArgs(dimsOf(op->getResult(0))))
                                          : std::vector<Args>();
}

bool namesOneOf(const Args &args, ArrayRef<DimAttr> dims) {
  return llvm::any_of(args, [&](const Arg &arg) { return findDim(dims, arg.word); });
}

/// The factors of `op`, with those of each contraction among them that sums a named dimension.
SmallVector<Value> factorsToOrder(const Args &args, ContractOp op) {
  SmallVector<Value> factors(op.getFactors());
  for (size_t index = 0; index < factors.size();) {
    auto inner = factors[index].getDefiningOp<ContractOp>();
    // A name that the inner contraction sums over may mean another axis in the outer one.
    if (!inner || !namesOneOf(args, reducedDims(inner)) ||
        !intersect(reducedDims(inner), alignedDims(factors)).empty()) {
      ++index;
      continue;
    }
    factors.insert(factors.erase(factors.begin() + index), inner.getFactors().begin(),
                   inner.getFactors().end());
  }
  return factors;
}

void setSumOrder(Operation *op, const Args &args) {
  op->setAttr(kSumOrderAttr, Builder(op).getStrArrayAttr(llvm::map_to_vector(
                                 args, [](const Arg &arg) { return StringRef(arg.word); })));
}

Verdict applyContract(const Args &args, Operation *op, const Limits &) {
  if (!isa<ContractOp, FactorOp>(op))
    return {Verdict::OtherKind, "only a dot or a factor has sums to order"};
  auto contract = dyn_cast<ContractOp>(op);
  SmallVector<Value> factors =
      contract ? factorsToOrder(args, contract) : SmallVector<Value>(cast<FactorOp>(op).getTerms());
  ArrayRef<DimAttr> kept = dimsOf(op->getResult(0));
  Dims summed = subtract(alignedDims(factors), kept);
  for (const Arg &arg : args)
    if (!namesOneOf({arg}, summed))
      return unfit("it does not sum '{0}', only {1}", arg.word, spellDims(summed));
  if (factors.size() < 3)
    return unfit("it is a single contraction, which takes all its sums at once");
  if (factors.size() > ProductTree::kMaxExactFactors)
    return refused("an order is for at most {0} factors", ProductTree::kMaxExactFactors);
  setSumOrder(op, args);
  if (!contract)
    return {};
  NominalSizes sizes(op->getParentOfType<ModuleOp>());
  if (!ProductTree(factors, kept, sizes, op).keepsOrder()) {
    op->removeAttr(kSumOrderAttr);
    return refused("no tree of contractions takes the sums in this order");
  }
  op->setOperands(factors);
  return {};
}

/// The sets of factors that each become one tree. Empty if the compiler may yet regroup them.
std::vector<SmallVector<Value>> treesOf(Operation *op, const NominalSizes &sizes) {
  std::vector<SmallVector<Value>> trees;
  auto isNested = [](Value factor) { return factor.getDefiningOp<ContractOp>(); };
  if (isa<ContractOp>(op) && llvm::none_of(op->getOperands(), isNested))
    trees.emplace_back(op->getOperands());
  if (auto factor = dyn_cast<FactorOp>(op))
    for (const meanfield::Piece &piece :
         meanfield::cutIntoPieces(factor, sizes, DeriveMessagesOptions().copyCost))
      trees.push_back(piece.terms);
  return trees;
}

/// An order under which every tree of `op` stays as the compiler would choose it, if there is one.
/// This leaves dead ops behind.
std::optional<Args> currentContract(Operation *op, const Limits &) {
  if (auto given = op->getAttrOfType<ArrayAttr>(kSumOrderAttr)) {
    Args args;
    for (StringRef word : given.getAsValueRange<StringAttr>())
      args.push_back({word.str()});
    return args;
  }
  if (!isa<ContractOp, FactorOp>(op) || op->getNumOperands() < 3 ||
      op->getNumOperands() > ProductTree::kMaxExactFactors)
    return std::nullopt;
  NominalSizes sizes(op->getParentOfType<ModuleOp>());
  ArrayRef<DimAttr> kept = dimsOf(op->getResult(0));
  Dims own = alignedDims(op->getOperands());
  std::vector<SmallVector<Value>> trees = treesOf(op, sizes);
  for (ArrayRef<Value> leader : trees) {
    Args args;
    for (DimAttr dim : ProductTree(leader, kept, sizes).sumOrder())
      if (Arg arg{scheduleName(dim)}; findDim(own, arg.word) && !llvm::is_contained(args, arg))
        args.push_back(arg);
    setSumOrder(op, args);
    bool keepsAll = llvm::all_of(trees, [&](ArrayRef<Value> factors) {
      ProductTree free(factors, kept, sizes), ordered(factors, kept, sizes, op);
      return free.getCost() == ordered.getCost() && free.sumOrder() == ordered.sumOrder();
    });
    op->removeAttr(kSumOrderAttr);
    if (keepsAll && args.size() > 1)
      return args;
  }
  return std::nullopt;
}

std::vector<Args> contractOptions(Operation *op, const Limits &limits) {
  return swapsOf(currentContract(op, limits).value_or(Args()));
}

Verdict applyChunk(const Args &args, Operation *op, const Limits &) {
  // A chunk holds a score for each pair of its steps.
  constexpr int64_t kLongestChunk = 1024;
  auto loop = dyn_cast<LoopOp>(op);
  if (!loop)
    return {Verdict::OtherKind, "only a loop over a dimension has steps to take in chunks"};
  int64_t steps = args.front().number.value();
  if (steps > kLongestChunk)
    return refused("a chunk has at most {0} steps", kLongestChunk);
  if (std::string fault = whyNotChunk(loop); steps > 1 && !fault.empty())
    return unfit("{0}", fault);
  op->setAttr(kChunkAttr, Builder(op).getI64IntegerAttr(steps));
  return {};
}

std::optional<Args> currentChunk(Operation *op, const Limits &) {
  auto loop = dyn_cast<LoopOp>(op);
  if (!loop || !whyNotChunk(loop).empty())
    return std::nullopt;
  return Args{{"", chunkOf(loop)}};
}

std::vector<Args> chunkOptions(Operation *op, const Limits &limits) {
  return currentChunk(op, limits) ? numberOptions({1, 16, 32, 64, 128}) : std::vector<Args>();
}

Verdict applySplit(const Args &args, Operation *op, const Limits &) {
  constexpr int64_t kLongestBlock = 1 << 14;
  auto attention = dyn_cast<AttentionOp>(op);
  if (!attention)
    return {Verdict::OtherKind, "only a call of 'attention' has a softmax to split"};
  KeySplit split;
  for (const Arg &arg : args) {
    DimAttr query = queryOf(attention);
    if (findDim(attention.getKey(), arg.word))
      split.keys = *arg.number;
    else if (query && findDim(query, arg.word))
      split.mostQueries = *arg.number;
    else
      return unfit("'{0}' is neither its keys nor its queries; its keys are '{1}'", arg.word,
                   scheduleName(attention.getKey()));
  }
  if (!args.empty() && (split.keys == 0 || split.keys > kLongestBlock))
    return refused("it needs a block of up to {0} keys, as in split({1}: 256)", kLongestBlock,
                   scheduleName(attention.getKey()));
  if (std::string fault = whyNotSplit(attention, split); !args.empty() && !fault.empty())
    return unfit("{0}", fault);
  split.applyTo(attention);
  return {};
}

Args splitArgs(AttentionOp op, KeySplit split) {
  Args args;
  if (split.keys > 0)
    args.push_back({scheduleName(op.getKey()), split.keys});
  if (split.mostQueries > 0)
    args.push_back({scheduleName(queryOf(op)), split.mostQueries});
  return args;
}

std::optional<Args> currentSplit(Operation *op, const Limits &) {
  auto attention = dyn_cast<AttentionOp>(op);
  if (!attention || (KeySplit::of(attention).keys == 0 && !op->hasAttr(kSplitAttr)))
    return std::nullopt;
  return splitArgs(attention, KeySplit::of(attention));
}

std::vector<Args> splitOptions(Operation *op, const Limits &) {
  std::vector<Args> options;
  if (auto attention = dyn_cast<AttentionOp>(op))
    for (int64_t keys : {3, 16, 64})
      for (int64_t queries : {0, 1, 8})
        if (queries == 0 || queryOf(attention))
          options.push_back(splitArgs(attention, {keys, queries}));
  return options;
}

} // namespace

namespace directives {

const DirectiveKind split = {.name = "split",
                             .shape = "p?p?",
                             .example = "split(key: 256), split(key: 64, seq: 1), or split()",
                             .rewrites = true,
                             .onSums = applySplit,
                             .current = currentSplit,
                             .options = splitOptions};

const DirectiveKind chunk = {.name = "chunk",
                             .shape = "n",
                             .example = "chunk(64)",
                             .rewrites = true,
                             .onSums = applyChunk,
                             .current = currentChunk,
                             .options = chunkOptions};

const DirectiveKind store = {.name = "store",
                             .shape = "()",
                             .example = "store, with no arguments",
                             .onTensors = hintStore,
                             .current = currentStore,
                             .options = onlyForRealMaps};

const DirectiveKind recompute = {.name = "recompute",
                                 .shape = "()",
                                 .example = "recompute, with no arguments",
                                 .slot = "store",
                                 .onTensors = hintRecompute,
                                 .current = currentRecompute,
                                 .options = onlyForRealMaps};

const DirectiveKind place = {.name = "place",
                             .shape = "w",
                             .example = "place(scratch) or place(inline)",
                             .onKernels = hintPlace,
                             .current = currentPlace,
                             .options = placeOptions};

const DirectiveKind layout = {.name = "layout",
                              .shape = "w+",
                              .example = "layout(seq, depth, head)",
                              .rewrites = true,
                              .onTensors = applyLayout,
                              .current = currentLayout,
                              .options = layoutOptions};

const DirectiveKind contract = {.name = "contract",
                                .shape = "ww+",
                                .example = "contract(label', seq')",
                                .rewrites = true,
                                .onSums = applyContract,
                                .current = currentContract,
                                .options = contractOptions};

} // namespace directives
} // namespace weft
