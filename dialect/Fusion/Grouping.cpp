#include "dialect/Fusion/Grouping.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/RowGroups.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Transforms/AffineIndex.h"

#include <deque>

using namespace mlir;

namespace weft {

namespace {

// Bigger kernels gain nothing more, and take Halide longer.
constexpr size_t kMostOps = 24;
constexpr size_t kMostInputs = 24;
/// How far apart ops may be that merge for a small gain. Moving work keeps its tensors alive
/// longer.
constexpr unsigned kReach = 24;
constexpr int64_t kFewestStripColumns = 2048;

/// Whether an op reads this operand from memory, as opposed to element by element where it is.
bool needsMemory(OpOperand &use) {
  Operation *user = use.getOwner();
  return !Grouping::isArithmetic(user) || isa<PackOp>(user) || Product::match(user) ||
         (isa<GatherOp>(user) && use.getOperandNumber() == 0);
}

/// A weight gradient copies both operands in each tile, and can as well compute them there. Any
/// matmul can gather its LHS.
bool canRecomputeFor(OpOperand &use) {
  std::optional<Product> product = Product::match(use.getOwner());
  if (!product || use.getOwner()->hasAttr(kLibraryAttr))
    return !needsMemory(use);
  return product->sumsOverBatch() || (product->tall == &use && use.get().getDefiningOp<GatherOp>());
}

bool isPerExample(Operation *op) {
  RowLayout layout;
  layout.add(op);
  return layout.isPerExample();
}

/// As `dependsOnPositionsAlone`, where a loop's position is one too.
bool followsFromPositions(Value value) {
  Operation *op = value.getDefiningOp();
  if (auto loop = dyn_cast_if_present<LoopOp>(op))
    return value == loop.getPosition();
  return isa_and_present<IotaOp, SizeOp, ConstantOp, MapOp>(op) &&
         llvm::all_of(op->getOperands(), followsFromPositions);
}

bool isPerExampleIndex(Value value) {
  // A mask over one dimension stays stored, or its readers could not run as flat rows.
  bool isPairMask = llvm::count_if(dimsOf(value), std::mem_fn(&DimAttr::isPerExample)) > 1;
  Type element = typeOf(value).getElementType();
  return typeOf(value).isBatched() &&
         (element.isInteger(32) || (element.isInteger(1) && isPairMask)) &&
         followsFromPositions(value);
}

/// What `op` is a function of, if it is an elementwise op on one tensor of its own shape.
Value soleInputOf(Operation *op) {
  auto map = dyn_cast_if_present<MapOp>(op);
  return map && map.getInputs().size() == 1 && dimsOf(map.getInputs().front()) == dimsOf(map)
             ? map.getInputs().front()
             : nullptr;
}

/// Whether each elementwise op that `step` leads to reads `source` too, as the formula of an
/// activation and that of its slope do.
bool isReadOnlyBeside(Operation *step, Value source) {
  return llvm::all_of(step->getUsers(), [&](Operation *user) {
    if (!isa<MapOp>(user) || dimsOf(user->getResult(0)) != dimsOf(source))
      return false;
    return llvm::is_contained(user->getOperands(), source) ||
           (soleInputOf(user) && isReadOnlyBeside(user, source));
  });
}

/// An op is cheap if computing it again reads far less than reading its result would.
bool isCheap(Operation *op, const DenseSet<Operation *> &cheap, bool indexes) {
  if (indexes && gathersWindows(op) && Hints::of(op).keep != KeepHint::Store) {
    noteRewritten(op);
    for (Operation *user : op->getUsers())
      noteRewritten(user);
    return true;
  }
  if (op->hasAttr(kOnceAttr) ||
      llvm::any_of(op->getUsers(), [&](Operation *user) { return isCheckedBefore(op, user); }))
    return false;
  if (KeepHint keep = Hints::of(op).keep; keep != KeepHint::Auto)
    return keep == KeepHint::Recompute;
  if (isa<ConstantOp, IotaOp, SizeOp>(op) ||
      (isa<MapOp>(op) && isPerExampleIndex(op->getResult(0))))
    return true;
  auto map = dyn_cast<MapOp>(op);
  if (!map || isPerExample(op))
    return false;
  for (Value source = soleInputOf(op); source; source = soleInputOf(source.getDefiningOp()))
    if (isReadOnlyBeside(op, source))
      return true;
  auto isSlow = [](Operation &scalar) {
    return isa<math::MathDialect>(scalar.getDialect()) || isa<arith::DivFOp>(scalar);
  };
  auto isSmall = [&](Value input) {
    return cheap.contains(input.getDefiningOp()) ? !isPerExampleIndex(input)
                                                 : dimsOf(input).size() < dimsOf(map).size();
  };
  return llvm::none_of(*map.getBody(), isSlow) && llvm::all_of(map.getInputs(), isSmall);
}

/// Whether the rows of `value`, or of elementwise ops on it, go into a maximum, as a softmax's do.
bool feedsRowMaximum(Value value, DimAttr column) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (auto reduce = dyn_cast<ReduceOp>(user))
      return reduce.getKind() == Reduction::Max && reducedDims(user) == Dims{column};
    return isa<MapOp>(user) && value.hasOneUse() && dimsOf(user->getResult(0)) == dimsOf(value) &&
           feedsRowMaximum(user->getResult(0), column);
  });
}

/// A learned dimension may have any size, but one that has an embedding is a vocabulary.
bool isLarge(DimAttr column, Block &block) {
  auto embeds = [&](GatherOp gather) {
    return toDims(gather.getDims()) == Dims{column} &&
           skipRenames(gather.getSource()).getDefiningOp<LoadOp>() &&
           dimsOf(gather.getSource()).size() > 1;
  };
  return column.isLearned() ? llvm::any_of(block.getOps<GatherOp>(), embeds)
                            : nominalElements(column) >= kFewestStripColumns;
}

/// Whether a matmul gives so many logits for each position of a sequence that they are better not
/// stored: its kernel then takes whole rows, and what reduces them.
bool runsInStrips(const Product &product) {
  Operation *op = product.wide->getOwner();
  if (Hints::of(op).fuse != FuseHint::Auto)
    return Hints::of(op).fuse == FuseHint::Rows;
  return product.row && product.row.isPerExample() && !isPerExample(op) &&
         withoutBatch(dimsOf(op->getResult(0))).size() == 2 &&
         feedsRowMaximum(op->getResult(0), product.column) &&
         isLarge(product.column, *op->getBlock());
}

/// Empty if nothing is in the way.
using MaybeObstacle = std::optional<Obstacle>;

MaybeObstacle obstacleIf(bool condition, Obstacle obstacle) {
  return condition ? MaybeObstacle(obstacle) : std::nullopt;
}

struct Group {
  SmallVector<Operation *> ops;
  /// What the ops read, seen through recomputed ops.
  llvm::SetVector<Value> reads;
  /// Those of them that recomputed ops gather from.
  llvm::SmallSetVector<Value, 2> gathered;
  /// Those that give the sizes of its ops.
  ComputedSizes::Subsets subsets;
  /// Groups run in the order of their places.
  unsigned place = 0;
  unsigned lastOp = 0;
  /// The batch, if any, and the first other dimension: what the kernel is cut along.
  Dims leading;
  size_t rank = 0;
  RowLayout layout;
  MaybeObstacle staysAlone;
  bool onlyMaps = false;
  bool sumsAcrossTiles = false;
  Operation *product = nullptr;
  /// It has a matmul that `runsInStrips`, and `product` is null.
  bool inStrips = false;
};

bool isGuard(const Group &group) { return group.ops.front()->hasAttr(kGuardAttr); }

Dims leadingDims(Operation *op) {
  Dims dims = iterationDims(op);
  dims.truncate(std::min(dims.size(), dims.size() - withoutBatch(dims).size() + 1));
  return dims;
}

/// Such a result is whole only when every tile has run.
bool reducesAcrossTiles(Operation *op) {
  return !intersect(leadingDims(op), reducedDims(op)).empty();
}

MaybeObstacle whyAlone(Operation *op) {
  // Of the others, only a rename ever stands between two kernels.
  if (!Grouping::isArithmetic(op))
    return isa<KernelOp>(op) ? Obstacle::Attention : Obstacle::Renamed;
  if (isa<PackOp, ScatterAddOp>(op))
    return isa<PackOp>(op) ? Obstacle::Packed : Obstacle::Scatter;
  if (op->hasAttr(kLibraryAttr))
    return Obstacle::Library;
  if (std::optional<Product> product = Product::match(op))
    return obstacleIf(product->sumsOverBatch(), Obstacle::WeightGradient);
  auto reduce = dyn_cast<ReduceOp>(op);
  return obstacleIf(reduce && reduce.getKind() != Reduction::Sum && reducesAcrossTiles(op),
                    Obstacle::ReducedAcrossTiles);
}

/// Whether `op` is in a kernel of the model's own making, as a pack is not.
bool computes(Operation *op) {
  return op && (Grouping::isArithmetic(op) || isa<KernelOp>(op)) && !isa<PackOp>(op);
}

class Merger {
public:
  Merger(const Grouping &grouping, Block &block, bool indexes)
      : grouping(grouping), indexes(indexes), sizes(block), nesting(block) {}

  void add(Operation *op) {
    Group *group = start(op);
    if (takesMatmul(op)) {
      group->staysAlone = isa<GatherOp>(op) ? Obstacle::Gathered : Obstacle::Scatter;
      merge(*group, *groupOf.lookup(op->getOperand(0).getDefiningOp()), group->place);
    } else if (Hints::of(op).fuse == FuseHint::Input) {
      takeInput(*group, op);
    }
    for (Group *other : candidates(*group))
      if (Group *current = groupOf.lookup(other->ops.front()); current != group)
        tryMerge(*group, *current);
    for (Value value : group->reads)
      readers[value].push_back(op);
  }

  std::vector<SmallVector<Operation *>> finish() {
    llvm::SetVector<Group *> live;
    for (Group &group : groups)
      live.insert(groupOf.lookup(group.ops.front()));
    SmallVector<Group *> sorted = live.takeVector();
    llvm::sort(sorted, [](Group *a, Group *b) { return a->place < b->place; });
    std::vector<SmallVector<Operation *>> result;
    for (Group *group : sorted) {
      llvm::sort(group->ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
      result.push_back(group->ops);
    }
    return result;
  }

  /// Once all ops are added. Numbers cost nothing to pass, and are left out.
  void forEachMissed(Block &block, function_ref<void(const MissedFusion &)> report) const {
    for (Operation &op : block) {
      Group *consumer = groupOf.lookup(&op);
      if (!consumer || !(computes(&op) || isa<PackOp>(op)))
        continue;
      for (OpOperand &use : op.getOpOperands()) {
        Value tensor = skipRenames(use.get());
        Group *producer = groupOf.lookup(use.get().getDefiningOp());
        if (computes(tensor.getDefiningOp()) && !grouping.isRecomputed(use) &&
            producer != consumer && !withoutBatch(dimsOf(tensor)).empty())
          report({tensor, &op, obstacleBetween(*producer, *consumer, tensor)});
      }
    }
  }

private:
  bool takesMatmul(Operation *op) const {
    return indexes && takesItsMatmul(op) &&
           nesting.homeOf(op) == nesting.homeOf(op->getOperand(0).getDefiningOp());
  }

  /// Merges the group that computes a matmul's LHS, and the matmuls that only that one reads.
  void takeInput(Group &group, Operation *matmul) {
    std::optional<Product> product = Product::match(matmul);
    Operation *first = product ? product->tall->get().getDefiningOp() : nullptr;
    Group *producer = groupOf.lookup(first);
    if (!producer || group.staysAlone)
      return;
    SmallVector<Group *> parts = {producer};
    for (Value value : producer->reads)
      if (Group *other = groupOf.lookup(value.getDefiningOp());
          other && other->product && dimsOf(value) == dimsOf(first->getResult(0)) &&
          !llvm::is_contained(parts, other))
        parts.push_back(other);
    for (Group *part : parts) {
      std::optional<unsigned> place =
          part->place < group.place ? commonPlace(*part, group) : commonPlace(group, *part);
      if (!place || !givesRows(*part, group))
        break;
      merge(group, *part, *place);
      group.product = matmul;
    }
  }

  /// Whether a block of the rows of `producer` is all that those of `consumer` need of it.
  bool givesRows(const Group &producer, const Group &consumer) const {
    auto isProduced = [&](Value value) {
      return groupOf.lookup(value.getDefiningOp()) == &producer;
    };
    for (Operation *op : consumer.ops)
      for (OpOperand &use : op->getOpOperands())
        if (std::optional<Product> product = Product::match(op);
            isProduced(use.get()) && needsMemory(use) && !(product && product->tall == &use))
          return false;
    RowLayout layout = producer.layout;
    layout.add(consumer.layout);
    return !producer.staysAlone && !producer.sumsAcrossTiles && !layout.isPerExample() &&
           !isGuard(producer) && llvm::none_of(consumer.gathered, isProduced) &&
           llvm::none_of(producer.ops, llvm::IsaPred<QuantizeOp>) &&
           nesting.homeOf(producer.ops.front()) == nesting.homeOf(consumer.ops.front());
  }

  void collectReads(Operation *op, Group &group) const {
    if (isa<GatherOp>(op) && grouping.mayBeRecomputed(op))
      group.gathered.insert(op->getOperand(0));
    group.layout.add(op);
    group.subsets.insert_range(sizes.neededBy(op));
    for (OpOperand &use : op->getOpOperands()) {
      if (grouping.isRecomputed(use))
        collectReads(use.get().getDefiningOp(), group);
      else
        group.reads.insert(use.get());
    }
  }

  Group *start(Operation *op) {
    Group &group = groups.emplace_back();
    group.ops.push_back(op);
    group.place = group.lastOp = groups.size();
    collectReads(op, group);
    groupOf[op] = &group;
    group.staysAlone = whyAlone(op);
    if (op->hasOneUse() && op->use_begin()->getOperandNumber() == 0 &&
        takesMatmul(*op->user_begin()))
      group.staysAlone = Obstacle::Gathered;
    if (!Grouping::isArithmetic(op))
      return &group;

    std::optional<Product> product = Product::match(op);
    group.leading = leadingDims(op);
    group.rank = iterationDims(op).size();
    group.onlyMaps = isa<MapOp>(op) || (isa<QuantizeOp>(op) &&
                                        typeOf(op->getResult(0)).getQuantizedDims().size() == 1);
    group.inStrips = product && runsInStrips(*product);
    if (group.inStrips && product->column.isLearned())
      noteRewritten(op);
    group.product = product && !group.inStrips ? op : nullptr;
    group.sumsAcrossTiles = !product && reducesAcrossTiles(op);
    return &group;
  }

  static bool isNear(const Group &earlier, const Group &group) {
    return earlier.lastOp + kReach > group.lastOp;
  }

  /// Producers, the latest first, then recent readers of the same large tensors.
  SmallVector<Group *> candidates(const Group &group) const {
    SmallVector<Group *> found;
    for (Value value : group.reads)
      if (Group *producer = groupOf.lookup(value.getDefiningOp());
          producer && (dimsOf(value).size() >= group.rank || isNear(*producer, group)))
        found.push_back(producer);
    llvm::sort(found, [](Group *a, Group *b) {
      return std::pair(a->inStrips, a->place) > std::pair(b->inStrips, b->place);
    });
    for (Value value : group.reads) {
      auto entry = readers.find(value);
      if (entry == readers.end() || group.rank == 0 || dimsOf(value).size() != group.rank)
        continue;
      Group *sibling = groupOf.lookup(entry->second.back());
      if (!sibling->product && !group.product && isNear(*sibling, group))
        found.push_back(sibling);
    }
    return found;
  }

  /// What keeps `consumer` from reading all that it needs of `producer` inside one tile.
  MaybeObstacle checkReads(const Group &consumer, const Group &producer) const {
    auto fromProducer = [&](Value value) {
      return groupOf.lookup(value.getDefiningOp()) == &producer;
    };
    for (Value value : llvm::make_filter_range(consumer.reads, fromProducer)) {
      if (Hints::of(value.getDefiningOp()).keep == KeepHint::Store)
        return Obstacle::Scheduled;
      if (!producer.product && reducesAcrossTiles(value.getDefiningOp()))
        return Obstacle::ReducedAcrossTiles;
    }
    if (llvm::any_of(consumer.gathered, fromProducer))
      return Obstacle::Gathered;
    for (Operation *op : consumer.ops)
      if (llvm::any_of(op->getOperands(), [&](Value value) {
            return fromProducer(value) && isCheckedBefore(value.getDefiningOp(), op);
          }))
        return Obstacle::Scheduled;
    for (Operation *op : consumer.ops)
      for (OpOperand &use : op->getOpOperands())
        if (fromProducer(use.get()) && needsMemory(use) &&
            !(producer.inStrips && picksWithinRow(op)))
          return isa<GatherOp>(op) ? Obstacle::Gathered : Obstacle::ProductOperand;
    return std::nullopt;
  }

  static bool picksWithinRow(Operation *op) {
    auto gather = dyn_cast<GatherOp>(op);
    return gather && toDims(gather.getDims()) == Dims{dimsOf(gather.getSource()).back()} &&
           weft::includes(dimsOf(gather.getSource()), dimsOf(gather));
  }

  static MaybeObstacle checkBesideStrips(const Group &group) {
    // A sum too large for split-K would leave the matmul to one thread.
    auto forcesOrder = [](Operation *op) {
      ArrayRef<DimAttr> kept = dimsOf(op->getResult(0));
      return reducesAcrossTiles(op) && (nominalElements(kept) > kLargestPartElements ||
                                        llvm::any_of(kept, std::mem_fn(&DimAttr::isLearned)));
    };
    if (group.product || group.inStrips)
      return Obstacle::TwoProducts;
    if (group.layout.isPerExample())
      return Obstacle::PerExample;
    return obstacleIf(llvm::any_of(group.ops, forcesOrder), Obstacle::SumTooLarge);
  }

  static MaybeObstacle checkEpilogue(const Group &maps, const Group &product) {
    if (!maps.onlyMaps)
      return maps.product ? Obstacle::TwoProducts : Obstacle::NotMaps;
    for (Operation *op : maps.ops) {
      if (dimsOf(op->getResult(0)) != dimsOf(product.product->getResult(0)))
        return Obstacle::OtherShape;
      // An elementwise op that is only summed belongs with its sum, which then stores nothing as
      // large.
      if (llvm::all_of(op->getUsers(), llvm::IsaPred<ReduceOp>))
        return Obstacle::OnlySummed;
    }
    RowLayout layout = product.layout;
    layout.add(maps.layout);
    return obstacleIf(layout.isPerExample() != product.layout.isPerExample(), Obstacle::PerExample);
  }

  /// Going example by example is only worth it for work as large as the rest.
  static bool wouldSlow(const Group &perExample, const Group &flat) {
    return perExample.layout.isPerExample() && !flat.layout.isPerExample() &&
           (flat.sumsAcrossTiles || flat.rank > perExample.rank);
  }

  static MaybeObstacle checkTiles(const Group &a, const Group &b) {
    bool inStrips = a.inStrips || b.inStrips;
    if (!inStrips && (a.product || b.product))
      return a.product ? checkEpilogue(b, a) : checkEpilogue(a, b);
    if (a.leading != b.leading)
      return Obstacle::OtherTiles;
    if (inStrips)
      return checkBesideStrips(a.inStrips ? b : a);
    return obstacleIf(wouldSlow(a, b) || wouldSlow(b, a), Obstacle::PerExample);
  }

  MaybeObstacle checkSize(const Group &a, const Group &b) const {
    if (a.ops.size() + b.ops.size() > kMostOps)
      return Obstacle::TooManyOps;
    auto isInput = [&](Value value) {
      Group *source = groupOf.lookup(value.getDefiningOp());
      return source != &a && source != &b;
    };
    return obstacleIf(llvm::count_if(a.reads, isInput) + llvm::count_if(b.reads, isInput) >
                          ptrdiff_t{kMostInputs},
                      Obstacle::TooManyInputs);
  }

  /// What keeps two groups from being one kernel, the most basic thing first.
  MaybeObstacle checkFit(const Group &a, const Group &b) const {
    MaybeObstacle found = a.staysAlone ? a.staysAlone : b.staysAlone;
    found = found ? found
                  : obstacleIf(nesting.homeOf(a.ops.front()) != nesting.homeOf(b.ops.front()),
                               Obstacle::Loop);
    found = found ? found : obstacleIf(isGuard(a) != isGuard(b), Obstacle::Guard);
    found = found ? found : checkReads(a, b);
    found = found ? found : checkReads(b, a);
    found = found ? found : checkTiles(a, b);
    return found ? found : checkSize(a, b);
  }

  Obstacle obstacleBetween(const Group &producer, const Group &consumer, Value value) const {
    if (MaybeObstacle found = checkFit(consumer, producer))
      return *found;
    if (!commonPlace(producer, consumer))
      return Obstacle::KernelBetween;
    bool isFar = dimsOf(value).size() < consumer.rank && !isNear(producer, consumer);
    return isFar ? Obstacle::TooFar : Obstacle::NotTriedAgain;
  }

  /// Where the two can run as one: `late` moved up to `early`, or `early` moved down to `late`.
  std::optional<unsigned> commonPlace(const Group &early, const Group &late) const {
    auto isBetween = [&](Operation *op) {
      Group *group = groupOf.lookup(op);
      return group && group->place > early.place && group->place < late.place;
    };
    if (llvm::none_of(late.reads, [&](Value value) { return isBetween(value.getDefiningOp()); }) &&
        llvm::none_of(late.subsets, isBetween))
      return early.place;
    for (Operation *op : early.ops)
      if (auto entry = readers.find(op->getResult(0));
          entry != readers.end() && llvm::any_of(entry->second, isBetween))
        return std::nullopt;
    return late.place;
  }

  void tryMerge(Group &group, Group &other) {
    if (checkFit(group, other))
      return;
    std::optional<unsigned> place =
        group.place < other.place ? commonPlace(group, other) : commonPlace(other, group);
    if (place)
      merge(group, other, *place);
  }

  void merge(Group &group, Group &other, unsigned place) {
    group.place = place;
    group.gathered.insert_range(other.gathered);
    group.ops.append(other.ops);
    group.reads.insert_range(other.reads);
    group.subsets.insert_range(other.subsets);
    group.rank = std::max(group.rank, other.rank);
    group.layout.add(other.layout);
    group.onlyMaps &= other.onlyMaps;
    group.inStrips |= other.inStrips;
    group.sumsAcrossTiles |= other.sumsAcrossTiles;
    if (other.product)
      group.product = other.product;
    for (Operation *op : other.ops)
      groupOf[op] = &group;
  }

  const Grouping &grouping;
  bool indexes;
  ComputedSizes sizes;
  LoopNesting nesting;
  std::deque<Group> groups;
  DenseMap<Operation *, Group *> groupOf;
  DenseMap<Value, SmallVector<Operation *>> readers;
};

} // namespace

Grouping::Grouping(Block &block, bool indexes, function_ref<void(const MissedFusion &)> report) {
  Merger merger(*this, block, indexes);
  // Loads come first, so that they never stand between two groups that could merge.
  auto isSource = [](Operation &op) { return isa<LoadOp, LiteralOp>(op); };
  for (Operation &op : llvm::make_filter_range(block, isSource))
    merger.add(&op);
  for (Operation &op : llvm::make_filter_range(block, std::not_fn(isSource))) {
    if (isCheap(&op, cheap, indexes))
      cheap.insert(&op);
    if (!cheap.contains(&op) || !llvm::all_of(op.getUses(), canRecomputeFor))
      merger.add(&op);
  }
  groups = merger.finish();
  if (report)
    merger.forEachMissed(block, report);
}

bool Grouping::isRecomputed(OpOperand &use) const {
  return cheap.contains(use.get().getDefiningOp()) && canRecomputeFor(use);
}

bool Grouping::isArithmetic(Operation *op) {
  return isa<ConstantOp, IotaOp, SizeOp, MapOp, ReduceOp, ContractOp, GatherOp, ScatterAddOp,
             PackOp, QuantizeOp>(op);
}

} // namespace weft
