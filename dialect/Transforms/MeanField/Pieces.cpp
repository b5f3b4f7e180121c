#include "dialect/Transforms/MeanField/Pieces.h"

#include "dialect/Transforms/MeanField/Distances.h"
#include "dialect/Transforms/MeanField/Scores.h"

#include <set>

using namespace mlir;

namespace weft::meanfield {
namespace {

/// A wider band is mostly outside a typical example.
constexpr int64_t kWidestBand = 64;

struct Plan {
  std::vector<Piece> pieces;
  double cost = 0;

  void add(const Plan &other) {
    llvm::append_range(pieces, other.pieces);
    cost += other.cost;
  }
  void keepCheaper(Plan other) {
    if (other.cost < cost)
      *this = std::move(other);
  }
};

DimAttr declareBand(Operation *user, int64_t width) {
  auto module = user->getParentOfType<ModuleOp>();
  auto band = DimAttr::get(user->getContext(), "band." + std::to_string(width), width);
  if (llvm::none_of(module.getOps<DimOp>(), [&](DimOp op) { return op.getDim() == band; })) {
    auto builder = OpBuilder::atBlockBegin(module.getBody());
    DimOp::create(builder, user->getLoc(), band, nullptr, nullptr, nullptr);
  }
  return band;
}

/// Reads tensors along some diagonals only: at `column = row - first - band`.
class BandReader {
public:
  BandReader(TensorBuilder &t, Distance distance, int64_t first, DimAttr band)
      : t(t), column(distance.column) {
    SmallVector<Value> steps{t.iota(distance.row)};
    if (band)
      steps.push_back(t.iota(band));
    position = t.map(steps, [&](ScalarBuilder s, ValueRange x) {
      Value start = s.sub(x[0], s.integer(first));
      return band ? s.sub(start, x[1]) : start;
    });
  }

  /// 0 where the band leaves the matrix.
  Value orZero(Value tensor) { return gatherWherePresent(t, tensor, column, position, true); }

  /// Anything where the band leaves the matrix. Nothing is computed over the whole matrix.
  Value orAnything(Value tensor) {
    Operation *op = tensor.getDefiningOp();
    if (!typeOf(tensor).has(column))
      return tensor;
    if (isa_and_nonnull<IotaOp>(op))
      return t.map({position, t.size(column)}, [](ScalarBuilder s, ValueRange x) {
        Value inside = s.create<arith::MinSIOp>(x[0], s.sub(x[1], s.integer(1)));
        return s.create<arith::MaxSIOp>(inside, s.integer(0));
      });
    if (!isa_and_nonnull<MapOp, GatherOp>(op))
      return orZero(tensor);
    auto gather = dyn_cast<GatherOp>(op);
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand :
         llvm::drop_begin(operands, gather && llvm::is_contained(gather.getDims(), column)))
      operand = remembered(operand);
    Value result = t.cloneWith(op, operands,
                               defaultLayout(replaceDim(dimsOf(tensor), column, dimsOf(position))));
    if (gather)
      result.getDefiningOp<GatherOp>().setOrZero(true);
    return result;
  }

  Value isInside() {
    return t.map({position, t.size(column)}, [](ScalarBuilder s, ValueRange x) {
      return s.both(s.atMost(s.integer(0), x[0]), s.less(x[0], x[1]));
    });
  }

private:
  Value remembered(Value tensor) {
    if (!known.contains(tensor))
      known.map(tensor, orAnything(tensor));
    return known.lookup(tensor);
  }

  TensorBuilder &t;
  DimAttr column;
  Value position;
  IRMapping known;
};

class Cutter {
public:
  Cutter(FactorOp factor, const NominalSizes &sizes) : factor(factor), t(factor), sizes(sizes) {
    whole.terms = takeScoresApart(t, factor.getTerms());
    whole.variables = llvm::map_to_vector(whole.terms, variableUsedBy);
    for (Value term : whole.terms)
      dims = unite(dims, dimsOf(term));
  }

  std::vector<Piece> run() {
    Plan best = finish(whole, factor.getPresent());
    for (auto [position, column] : llvm::enumerate(dims))
      for (DimAttr row : ArrayRef(dims).take_front(position))
        tryDistance({row, column}, best);
    return best.pieces;
  }

private:
  /// What is a function of one distance.
  struct Cuts {
    Distance distance;
    SmallVector<std::pair<Value, Steps>> lookups;
    std::optional<Steps> present;
    SmallVector<Steps> masks;
  };

  static llvm::SetVector<std::pair<Value, DimAttr>> lookupsOf(const Piece &piece) {
    llvm::SetVector<std::pair<Value, DimAttr>> lookups;
    for (auto [term, variable] : llvm::zip_equal(piece.terms, piece.variables))
      if (!variable)
        lookups.insert_range(findLookups(term));
    return lookups;
  }

  void replaceInScores(Piece &piece, Value index, Value replacement) {
    for (auto [term, variable] : llvm::zip_equal(piece.terms, piece.variables))
      if (!variable)
        term = replaceLookup(t, term, index, replacement);
  }

  Cuts findCuts(Distance distance) const {
    auto spans = [&](Value tensor) {
      return tensor && weft::includes(dimsOf(tensor), {distance.row, distance.column});
    };
    auto stepsOf = [&](Value tensor) {
      return findSteps(distance, dims, [&](IndexForms &forms, const Point &point) {
        return forms.at(tensor, point);
      });
    };
    Cuts cuts{distance, {}, {}, {}};
    for (auto [index, dim] : lookupsOf(whole))
      if (std::optional<Steps> steps = spans(index) ? stepsOf(index) : std::nullopt;
          steps && llvm::all_of(*steps, [](Step step) { return step.value.has_value(); }))
        cuts.lookups.emplace_back(index, *steps);
    if (Value present = FactorOp(factor).getPresent(); spans(present))
      cuts.present = stepsOf(present);
    if (cuts.present)
      cuts.masks.push_back(*cuts.present);
    for (auto [term, used] : llvm::zip_equal(whole.terms, whole.variables)) {
      Value allowed = used && spans(term) ? VariableOp(used).getAllowed() : nullptr;
      auto read = [&](IndexForms &forms, const Point &point) {
        return forms.at(allowed, forms.atVariable(term, point));
      };
      if (std::optional<Steps> steps = allowed ? findSteps(distance, dims, read) : std::nullopt)
        cuts.masks.push_back(*steps);
    }
    return cuts;
  }

  void tryDistance(Distance distance, Plan &best) {
    Cuts cuts = findCuts(distance);
    if (!cuts.masks.empty())
      best.keepCheaper(cut(cuts));
    if (!cuts.lookups.empty())
      best.keepCheaper(cut({distance, cuts.lookups, {}, {}}));
  }

  Plan cut(const Cuts &cuts) {
    std::set<int64_t> edges{cuts.distance.limits().second + 1};
    for (const Steps &steps :
         llvm::concat<const Steps>(llvm::make_second_range(cuts.lookups), cuts.masks))
      for (Step step : steps)
        edges.insert(step.first);
    Plan plan;
    for (auto [first, end] : llvm::zip(edges, llvm::drop_begin(edges))) {
      if (llvm::any_of(cuts.masks, [&](const Steps &steps) { return valueAt(steps, first) == 0; }))
        continue;
      Piece piece = whole;
      for (const auto &[index, steps] : cuts.lookups) {
        auto entry = static_cast<int32_t>(valueAt(steps, first).value_or(0));
        replaceInScores(piece, index, t.constant(t.getBuilder().getI32IntegerAttr(entry), {}));
      }
      Value present =
          cuts.present && valueAt(*cuts.present, first) == 1 ? nullptr : factor.getPresent();
      Plan part = asMasked(piece, present, cuts.distance, first, end - 1);
      if (end - first <= kWidestBand)
        part.keepCheaper(asBand(piece, present, cuts.distance, first, end - first));
      plan.add(part);
    }
    return plan;
  }

  Value both(Value mask, Value other) {
    if (!mask || !other)
      return mask ? mask : other;
    return t.map({mask, other}, [](ScalarBuilder s, ValueRange x) { return s.both(x[0], x[1]); });
  }

  Plan asMasked(const Piece &piece, Value present, Distance distance, int64_t first, int64_t last) {
    auto [least, greatest] = distance.limits();
    if (first > least || last < greatest)
      present = both(present, t.map({t.iota(distance.row), t.iota(distance.column)},
                                    [&](ScalarBuilder s, ValueRange x) {
                                      Value offset = s.sub(x[0], x[1]);
                                      Value from = s.atMost(s.integer(first), offset);
                                      Value to = s.atMost(offset, s.integer(last));
                                      if (first == least || last == greatest)
                                        return first == least ? to : from;
                                      return s.both(from, to);
                                    }));
    return finish(piece, present);
  }

  Plan asBand(Piece piece, Value present, Distance distance, int64_t first, int64_t width) {
    DimAttr band = width > 1 ? declareBand(factor, width) : nullptr;
    BandReader reader(t, distance, first, band);
    bool isZeroOutside = false;
    for (auto [term, variable] : llvm::zip_equal(piece.terms, piece.variables)) {
      isZeroOutside |= variable && typeOf(term).has(distance.column);
      term = variable ? reader.orZero(term) : reader.orAnything(term);
    }
    return finish(piece, both(present ? reader.orAnything(present) : nullptr,
                              isZeroOutside ? nullptr : reader.isInside()));
  }

  /// The mask goes into the smallest term that has its dimensions, or else becomes a term.
  double applyMask(Piece &piece, Value mask) {
    Value *host = nullptr;
    for (Value &term : piece.terms)
      if (weft::includes(dimsOf(term), dimsOf(mask)) &&
          (!host || sizes.volume(dimsOf(term)) < sizes.volume(dimsOf(*host))))
        host = &term;
    if (!host) {
      piece.variables.emplace_back();
      host = &piece.terms.emplace_back(t.constant(t.getBuilder().getF32FloatAttr(1), {}));
    }
    *host =
        t.map({*host, mask}, [](ScalarBuilder s, ValueRange x) { return s.onlyIf(x[1], x[0]); });
    return sizes.volume(dimsOf(*host));
  }

  Plan priced(Piece piece, Value mask) {
    double cost = mask ? applyMask(piece, mask) : 0;
    for (Value term : piece.terms)
      cost += sizes.volume(dimsOf(term));
    cost += ProductTree(piece.terms, {}, sizes).getCost();
    return {{std::move(piece)}, cost};
  }

  /// Tries each look-up as a product with a one-hot tensor, which leaves its table whole.
  Plan finish(Piece piece, Value mask) {
    Plan best = priced(piece, mask);
    for (auto [index, dim] : lookupsOf(piece)) {
      if (dimsOf(index).empty() || llvm::is_contained(unite(dims, alignedDims(piece.terms)), dim))
        continue;
      Piece spread = piece;
      Value entries = t.iota(dim);
      replaceInScores(spread, index, entries);
      spread.variables.emplace_back();
      spread.terms.push_back(t.map({index, entries}, [](ScalarBuilder s, ValueRange x) {
        Value one = s.real(1);
        return s.onlyIf(s.equal(x[0], x[1]), one);
      }));
      if (Plan other = priced(spread, mask); other.cost < best.cost) {
        best = other;
        piece = spread;
      }
    }
    return best;
  }

  FactorOp factor;
  TensorBuilder t;
  const NominalSizes &sizes;
  Piece whole;
  /// In the order of the terms.
  Dims dims;
};

} // namespace

std::vector<Piece> cutIntoPieces(FactorOp factor, const NominalSizes &sizes) {
  return Cutter(factor, sizes).run();
}

} // namespace weft::meanfield
