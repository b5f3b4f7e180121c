#include "dialect/IR/Checks.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/Finiteness.h"
#include "dialect/Ops/Softmax.h"
#include "dialect/Transforms/OneQuery.h"
#include "dialect/Transforms/PassFactories.h"

#include <numeric>

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SPLITDECODING
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Their keys and values stay in a core's first cache while all heads read them.
constexpr int64_t kKeysInBlock = 64;
/// No sequence has so many blocks.
constexpr int64_t kAllBlocks = (int64_t{1} << 31) / kKeysInBlock;

bool isMemory(Value value) {
  auto load = value.getDefiningOp<LoadOp>();
  return load &&
         SymbolTable::lookupNearestSymbolFrom<GlobalOp>(load, load.getGlobalAttr()).getRole() ==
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

class Splitter {
public:
  Splitter(AttentionOp op, DimAttr query, Dims parts, bool valuesAreFinite)
      : op(op), query(query), parts(std::move(parts)), valuesAreFinite(valuesAreFinite),
        rows(subtract(checks::allDims({op.getScores(), op.getVisible()}), {query, op.getKey()})),
        kept(subtract(dimsOf(op), query)) {}

  void run() {
    Value decoded = decode();
    TensorBuilder t(OpBuilder(op->getNextNode()), op);
    Value chosen =
        t.map(dimsOf(op), {t.size(query), decoded, op}, [](ScalarBuilder s, ValueRange x) {
          return s.select(s.equal(x[0], s.integer(1)), x[1], x[2]);
        });
    op.getResult().replaceAllUsesExcept(chosen, chosen.getDefiningOp());
    op->setAttr(kWhenAttr, declare(derivedDim(query, "others"), {size(0) - 1}, {query}));
  }

private:
  Value decode() {
    DerivedStage stage(op, "decode");
    SmallVector<Partial> partials;
    for (auto [index, part] : llvm::enumerate(parts))
      if (part != query)
        partials.push_back(overBlocks(index));
    return combine(partials);
  }

  AffineExpr size(unsigned source) { return getAffineDimExpr(source, op.getContext()); }

  DimAttr declare(DimAttr dim, ArrayRef<AffineExpr> bounds = {}, ArrayRef<DimAttr> sources = {}) {
    return declareOnce(op->getParentOfType<ModuleOp>(), op.getLoc(), dim, bounds, sources).getDim();
  }

  /// For all the keys of `slice`, of which `within`, if not null, is summed.
  Partial weigh(OneQuery &slice, Value isKey, ArrayRef<DimAttr> blocks, DimAttr within) {
    TensorBuilder &t = slice.getBuilder();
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
    if (!valuesAreFinite)
      factors.push_back(isKey);
    Value terms = t.map(unite(ofKeys, kept), factors, [](ScalarBuilder s, ValueRange x) {
      return x.size() == 2 ? s.mul(x[0], x[1]) : s.onlyIf(x[2], s.mul(x[0], x[1]));
    });
    return {peak, t.sum(weights, ofBlock), t.sum(terms, unite(blocks, kept))};
  }

  /// A kernel with a tile for each block of one part's keys. Other examples have no blocks.
  Partial overBlocks(size_t index) {
    DimAttr part = parts[index];
    DimAttr block =
        declare(derivedDim(part, query.getBaseName() + ".blocks"),
                {size(0).ceilDiv(kKeysInBlock), size(1) * kAllBlocks, (2 - size(1)) * kAllBlocks},
                {part, query});
    DimAttr within = declare(DimAttr::get(op.getContext(), "cached.offset", kKeysInBlock));
    OneQuery slice(op, query, /*mayBeEmpty=*/false);
    TensorBuilder &t = slice.getBuilder();
    Value place =
        t.map({block, within}, {t.iota(block), t.iota(within)}, [](ScalarBuilder s, ValueRange x) {
          return s.add(s.mul(x[0], s.integer(kKeysInBlock)), x[1]);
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
    OneQuery slice(op, query, /*mayBeEmpty=*/true);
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
    return slice.finish(average).front();
  }

  AttentionOp op;
  DimAttr query;
  Dims parts;
  bool valuesAreFinite;
  /// The dimensions of one key's scores, and of the result, for one query.
  Dims rows, kept;
};

struct SplitDecoding : impl::SplitDecodingBase<SplitDecoding> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (module->hasAttr(kFindNanAttr))
      return;
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isExternal() && !function->hasAttr(kDifferentiateAttr) &&
          function.getOps<GradOp>().empty())
        split(function);
  }

  static void split(func::FuncOp function) {
    std::optional<Finiteness> finiteness;
    for (AttentionOp op : llvm::to_vector(function.getOps<AttentionOp>())) {
      Dims parts = partsOfCache(op.getValues(), op.getKey());
      auto queries = llvm::filter_to_vector(dimsOf(op), std::mem_fn(&DimAttr::isPerExample));
      if (parts.empty() || op.getKeep() || queries.size() != 1 ||
          typeOf(op.getValues()).has(queries.front()))
        continue;
      if (!finiteness)
        finiteness.emplace().analyze(function.front());
      Splitter(op, queries.front(), parts, finiteness->isFinite(op.getValues())).run();
    }
  }
};

} // namespace
} // namespace weft
