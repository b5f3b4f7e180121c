#include "dialect/Transforms/SplitDecoding.h"

#include "dialect/IR/Checks.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/Finiteness.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Ops/Softmax.h"
#include "dialect/Transforms/KeySlice.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rules.h"

#include <numeric>

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SPLITDECODING
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The keys and values of a block stay in a core's first cache while all heads read them.
constexpr KeySplit kSplitOfCache = {.keys = 64, .mostQueries = 1};
/// More queries repay packing the keys and the values ahead.
constexpr KeySplit kSplitOfFewQueries = {.keys = 128, .mostQueries = 64};
/// No sequence has so many blocks.
constexpr int64_t kAllBlocks = INT32_MAX;

bool isMemory(Value value) {
  auto load = value.getDefiningOp<LoadOp>();
  if (!load)
    return value.getDefiningOp<RecallOp>() != nullptr;
  return SymbolTable::lookupNearestSymbolFrom<GlobalOp>(load, load.getGlobalAttr()).getRole() ==
         Role::Memory;
}

/// The dimensions that `key` lays end to end, if `values` come straight from a KV cache.
Dims partsOfCache(Value values, DimAttr key) {
  Operation *op = values.getDefiningOp();
  if (!typeOf(values).has(key))
    return {};
  if (isMemory(values))
    return {key};
  if (auto join = dyn_cast_if_present<JoinOp>(op))
    return join.getDim() == key && llvm::any_of(join.getPieces(), isMemory)
               ? toDims(join.getParts())
               : Dims();
  if (isa_and_present<MapOp, GatherOp>(op))
    for (Value operand : op->getOperands())
      if (Dims parts = partsOfCache(operand, key); !parts.empty())
        return parts;
  return {};
}

/// The softmax and the weighted sum of some keys, as if there were no others.
struct Partial {
  /// The greatest score. It is `kHidden` only if no key is visible.
  Value peak;
  /// Of `exp(score - peak)`, and of that times the values.
  Value weight, total;
};

Value greater(ScalarBuilder s, Value a, Value b) { return s.create<arith::MaximumFOp>(a, b); }

Value seesAny(ScalarBuilder s, Value peak) {
  return s.create<arith::CmpFOp>(arith::CmpFPredicate::UNE, peak, s.real(kHidden));
}

/// Whether it has no matmul, but reads the cache in place for one query.
bool isForOneQuery(AttentionOp op, KeySplit split) {
  return split.mostQueries == 1 && !partsOfCache(op.getValues(), op.getKey()).empty() &&
         queryOf(op) && queryOf(op).isPerExample();
}

class Splitter {
public:
  Splitter(AttentionOp op, KeySplit split, bool valuesAreFinite)
      : op(op), module(op->getParentOfType<ModuleOp>()), split(split),
        query(isForOneQuery(op, split) ? queryOf(op) : nullptr),
        parts(partsOfCache(op.getValues(), op.getKey())), valuesAreFinite(valuesAreFinite),
        rows(subtract(checks::allDims({op.getScores(), op.getVisible()}), {query, op.getKey()})),
        kept(subtract(dimsOf(op), query)) {
    if (parts.empty())
      parts = {op.getKey()};
    if (!query)
      rows = unite(intersect(rows, dimsOf(op.getValues())), rows);
  }

  void run() {
    if (!query && op.getVisible() && !valuesAreFinite)
      op.getValuesMutable().assign(withoutUnseen(op, op.getValues(), op.getVisible()));
    taken = declareTaken();
    Value decoded = decode();
    if (!taken) {
      replaceOp(op, decoded);
      return;
    }
    TensorBuilder t(OpBuilder(op->getNextNode()), op);
    Value chosen =
        t.map(dimsOf(op), {t.size(taken), decoded, op}, [](ScalarBuilder s, ValueRange x) {
          return s.select(s.equal(x[0], s.integer(1)), x[1], x[2]);
        });
    op.getResult().replaceAllUsesExcept(chosen, chosen.getDefiningOp());
    op->setAttr(kWhenAttr,
                declare(derivedDim(taken, "others"), {query ? size(0) - 1 : 1 - size(0)}, {taken}));
  }

private:
  Value decode() {
    DerivedStage stage(op, query ? "decode" : "split");
    SmallVector<Partial> partials;
    for (auto [index, part] : llvm::enumerate(parts))
      if (part != query)
        partials.push_back(overBlocks(index));
    return combine(partials);
  }

  AffineExpr size(unsigned source) { return getAffineDimExpr(source, op.getContext()); }

  /// The size of `dim` in a formula that reads `sources`, to which it is added unless it is fixed.
  AffineExpr sizeAmong(Dims &sources, DimAttr dim) {
    if (dim.isStatic())
      return getAffineConstantExpr(dim.getSize(), op.getContext());
    sources.push_back(dim);
    return size(sources.size() - 1);
  }

  DimAttr declare(DimAttr dim, ArrayRef<AffineExpr> bounds = {}, ArrayRef<DimAttr> sources = {}) {
    return declareOnce(module, op.getLoc(), dim, bounds, sources).getDim();
  }

  /// A dimension whose size is 1 in the examples that take this form. Null if all do.
  DimAttr declareTaken() {
    if (query || split.mostQueries == 0)
      return query;
    Dims sources;
    AffineExpr queries = sizeAmong(sources, queryOf(op)), keys = sizeAmong(sources, op.getKey());
    std::string name =
        llvm::formatv("{0}.{1}.{2}.few", queryOf(op).getBaseName(), split.keys, split.mostQueries);
    if (sources.empty())
      return nullptr;
    return declare(derivedDim(op.getKey(), name),
                   {getAffineConstantExpr(1, op.getContext()), queries,
                    split.mostQueries + 1 - queries, keys + 1 - 2 * split.keys},
                   sources);
  }

  /// Examples that take the other form have none.
  DimAttr declareBlocksOf(DimAttr part) {
    if (!taken)
      return declareBlocks(module, op.getLoc(), part, split.keys);
    Dims sources = {taken};
    AffineExpr blocks = sizeAmong(sources, part).ceilDiv(split.keys);
    std::string name = llvm::formatv("{0}.blocks.{1}", queryOf(op).getBaseName(), split.keys);
    if (!query)
      name += llvm::formatv(".{0}", split.mostQueries);
    return declare(derivedDim(part, name),
                   {blocks, size(0) * kAllBlocks, (2 - size(0)) * kAllBlocks}, sources);
  }

  /// For all the keys of `slice`, of which `within`, if not null, is summed.
  Partial weigh(KeySlice &slice, Value exists, ArrayRef<DimAttr> blocks, DimAttr within) {
    TensorBuilder &t = slice.getBuilder();
    Value isKey = exists;
    Dims ofBlock = unite(blocks, rows), ofKeys = within ? unite(ofBlock, within) : ofBlock;
    Value scores = t.map(slice.of(op.getScores()),
                         [](ScalarBuilder s, ValueRange x) { return unlikeHidden(s, x[0]); });
    if (op.getVisible())
      isKey = t.map({slice.of(op.getVisible()), isKey},
                    [](ScalarBuilder s, ValueRange x) { return s.both(x[0], x[1]); });
    Value bounded = t.map(ofKeys, {isKey, scores}, [](ScalarBuilder s, ValueRange x) {
      return s.select(x[0], greater(s, x[1], s.real(kLeastShown)), s.real(kHidden));
    });
    Value peak = t.reduce(Reduction::Max, bounded, ofBlock);
    Value weights = t.map(ofKeys, {isKey, scores, peak}, [](ScalarBuilder s, ValueRange x) {
      return s.onlyIf(x[0], s.create<math::ExpOp>(s.sub(x[1], x[2])));
    });
    SmallVector<Value> factors = {weights, slice.of(op.getValues())};
    if (!query) {
      if (!valuesAreFinite)
        factors[1] = t.map(dimsOf(factors[1]), {exists, factors[1]},
                           [](ScalarBuilder s, ValueRange x) { return s.onlyIf(x[0], x[1]); });
      return {peak, t.sum(weights, ofBlock), t.contract(factors, unite(blocks, kept))};
    }
    if (!valuesAreFinite)
      factors.push_back(isKey);
    Value terms = t.map(unite(ofKeys, kept), factors, [](ScalarBuilder s, ValueRange x) {
      return x.size() == 2 ? s.mul(x[0], x[1]) : s.onlyIf(x[2], s.mul(x[0], x[1]));
    });
    return {peak, t.sum(weights, ofBlock), t.sum(terms, unite(blocks, kept))};
  }

  /// A kernel with a tile for each block of one part's keys.
  Partial overBlocks(size_t index) {
    DimAttr part = parts[index];
    DimAttr block = declareBlocksOf(part);
    std::string name = llvm::formatv("split.{0}.offset", split.keys);
    DimAttr within = declare(DimAttr::get(op.getContext(), name, split.keys));
    KeySlice slice(op, query, /*mayBeEmpty=*/false);
    TensorBuilder &t = slice.getBuilder();
    Value place =
        t.map({block, within}, {t.iota(block), t.iota(within)}, [&](ScalarBuilder s, ValueRange x) {
          return s.add(s.mul(x[0], s.integer(split.keys)), x[1]);
        });
    Value isKey = t.map({place, t.size(part)},
                        [](ScalarBuilder s, ValueRange x) { return s.less(x[0], x[1]); });
    slice.takeKeys(parts, index, t.map({place, t.size(part)}, [](ScalarBuilder s, ValueRange x) {
      return s.create<arith::MinSIOp>(x[0], s.sub(x[1], s.integer(1)));
    }));
    Partial partial = weigh(slice, isKey, block, within);
    ValueRange results = slice.finish({partial.peak, partial.weight, partial.total});
    return {results[0], results[1], results[2]};
  }

  /// A kernel that adds the query's own key, and brings all to one peak.
  Value combine(ArrayRef<Partial> ofBlocks) {
    KeySlice slice(op, query, /*mayBeEmpty=*/true);
    TensorBuilder &t = slice.getBuilder();
    auto partials = llvm::map_to_vector(ofBlocks, [&](Partial one) {
      return Partial{slice.passIn(one.peak), slice.passIn(one.weight), slice.passIn(one.total)};
    });
    for (auto [index, part] : llvm::enumerate(parts)) {
      if (part != query)
        continue;
      slice.takeKeys(parts, index, t.constant(t.getBuilder().getI32IntegerAttr(0), {}));
      partials.push_back(weigh(slice, t.constant(t.getBuilder().getBoolAttr(true), {}), {}, {}));
    }
    auto peaks = llvm::map_to_vector(
        partials, [&](Partial one) { return t.reduce(Reduction::Max, one.peak, rows); });
    Value peak = t.map(rows, peaks, [](ScalarBuilder s, ValueRange x) {
      return std::accumulate(x.begin(), x.end(), s.real(kHidden), std::bind_front(greater, s));
    });
    SmallVector<Value> weights, totals;
    for (Partial one : partials) {
      Value factor = t.map(dimsOf(one.peak), {one.peak, peak}, [](ScalarBuilder s, ValueRange x) {
        return s.onlyIf(seesAny(s, x[0]), s.create<math::ExpOp>(s.sub(x[0], x[1])));
      });
      weights.push_back(t.sum(t.contract({one.weight, factor}, dimsOf(one.weight)), rows));
      totals.push_back(t.sum(t.contract({one.total, factor}, dimsOf(one.total)), kept));
    }
    Value average = t.map(kept, {peak, t.add(kept, totals), t.add(rows, weights)},
                          [](ScalarBuilder s, ValueRange x) {
                            return s.onlyIf(seesAny(s, x[0]), s.div(x[1], x[2]));
                          });
    Value result = slice.finish(average).front();
    if (taken && !query)
      result.getDefiningOp()->setAttr(kWhenAttr, taken);
    return result;
  }

  AttentionOp op;
  ModuleOp module;
  KeySplit split;
  /// Null unless the form is for one query.
  DimAttr query;
  DimAttr taken;
  Dims parts;
  bool valuesAreFinite;
  /// The dimensions of one key's scores, and of the result, without `query`.
  Dims rows, kept;
};

struct SplitDecoding : impl::SplitDecodingBase<SplitDecoding> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      std::optional<Finiteness> finiteness;
      for (AttentionOp op : llvm::to_vector(function.getOps<AttentionOp>())) {
        KeySplit split = KeySplit::of(op);
        op->removeAttr(kSplitAttr);
        if (split.keys == 0 || !whyNotSplit(op, split).empty())
          continue;
        if (!finiteness)
          finiteness.emplace().analyze(function.front());
        Splitter(op, split, finiteness->isFinite(op.getValues())).run();
      }
    }
  }
};

} // namespace

DimAttr queryOf(AttentionOp op) {
  Dims queries = subtract(withoutBatch(dimsOf(op)), dimsOf(op.getValues()));
  auto rank = [](DimAttr dim) { return std::pair(dim.isPerExample(), dim.getSize()); };
  return queries.empty() ? DimAttr() : *std::ranges::max_element(queries, {}, rank);
}

bool isInBlockOfKeys(Operation *op) {
  return llvm::any_of(iterationDims(op),
                      [](DimAttr dim) { return withoutNumbers(dim.getName()) == "split.offset"; });
}

std::string whyNotSplit(AttentionOp op, KeySplit split) {
  auto function = op->getParentOfType<func::FuncOp>();
  if (function->hasAttr(kDifferentiateAttr) || !function.getOps<GradOp>().empty() || op.getKeep())
    return "a softmax is split only in a function without a gradient";
  if (function->getParentOp()->hasAttr(kFindNanAttr))
    return "--find-nan keeps an attention whole";
  DimAttr query = queryOf(op), key = op.getKey();
  if (key.isLearned() || llvm::count_if(dimsOf(op), std::not_fn(std::mem_fn(&DimAttr::isStatic))) >
                             int{query && query.isPerExample()})
    return "its queries may have one dimension of each example's own size, and none that is "
           "learned";
  if (!isForOneQuery(op, split) && KeySlice::storesPairs(op))
    return "its scores need more than a block of keys, and would be stored whole";
  if (split.mostQueries > 0 && (!query || query.getSize() > split.mostQueries ||
                                (key.isStatic() && key.getSize() < 2 * split.keys)))
    return "no example would have so few queries, and two blocks of keys";
  return "";
}

KeySplit KeySplit::of(AttentionOp op) {
  if (auto given = op->getAttrOfType<DenseI64ArrayAttr>(kSplitAttr))
    return {.keys = given[0], .mostQueries = given[1]};
  DimAttr query = queryOf(op);
  bool isCached = isForOneQuery(op, kSplitOfCache);
  KeySplit split = isCached ? kSplitOfCache : kSplitOfFewQueries;
  if (!query || !whyNotSplit(op, split).empty())
    return {};
  bool mayBeFew = query.getBaseName() != op.getKey().getBaseName();
  return isCached || (mayBeFew && !hasDatedRules(op->getParentOfType<ModuleOp>())) ? split
                                                                                   : KeySplit();
}

void KeySplit::applyTo(AttentionOp op) const {
  op->setAttr(kSplitAttr, DenseI64ArrayAttr::get(op.getContext(), {keys, mostQueries}));
}

} // namespace weft
