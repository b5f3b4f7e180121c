#include "dialect/Transforms/MeanField/Pieces.h"

#include "dialect/Transforms/MeanField/Distances.h"
#include "dialect/Transforms/MeanField/Scores.h"
#include "dialect/Transforms/MeanField/Substitution.h"

#include <set>

using namespace mlir;

namespace weft::meanfield {
namespace {

/// A wider band is mostly outside a typical example.
constexpr int64_t kWidestBand = 64;
/// What trimming saves is judged on examples this short, since long ones hardly notice it.
constexpr double kShortLength = 32;
constexpr double kLeastGain = 2;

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

Value &addScore(Piece &piece, Value score) {
  piece.variables.emplace_back();
  return piece.terms.emplace_back(score);
}

/// Declares `dim` after all others, unless the module has it.
DimAttr declare(Operation *user, DimAttr dim, AffineMapAttr formula = {}, ArrayAttr sources = {}) {
  auto module = user->getParentOfType<ModuleOp>();
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  for (DimOp declared : module.getOps<DimOp>()) {
    if (declared.getDim() == dim)
      return dim;
    builder.setInsertionPointAfter(declared);
  }
  DimOp::create(builder, user->getLoc(), dim, formula, sources, nullptr);
  return dim;
}

/// A dimension with `cut` fewer positions than `whole`, and as many primes.
DimAttr declareShorter(Operation *user, DimAttr whole, int64_t cut) {
  MLIRContext *context = user->getContext();
  auto named = [&](const Twine &name) {
    return DimAttr::get(context, name.str(), DimAttr::kPerExample);
  };
  auto [base, copy] = whole.getName().split('$');
  std::string name = llvm::formatv("less{0}_{1}", cut, base);
  declare(user, named(name),
          AffineMapAttr::get(AffineMap::get(1, 0, getAffineDimExpr(0, context) - cut)),
          toArray(context, named(base)));
  return named(copy.empty() ? Twine(name) : name + "$" + copy);
}

class Cutter {
public:
  Cutter(FactorOp factor, const NominalSizes &sizes, double copyCost)
      : factor(factor), t(factor), sizes(sizes), copyCost(copyCost) {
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
    if (cuts.present)
      tryAllLessHidden(distance, *cuts.present, best);
  }

  /// A mask joins two dimensions that the terms keep apart, and so may cost a power of the length.
  /// If it hides only bands, such as the diagonal, those are subtracted from the sum over all
  /// pairs.
  void tryAllLessHidden(Distance distance, const Steps &present, Plan &best) {
    // A term with an element for each pair may hold anything at the hidden ones.
    if (llvm::any_of(whole.terms, [&](Value term) {
          return weft::includes(dimsOf(term), {distance.row, distance.column});
        }))
      return;
    SmallVector<std::pair<int64_t, int64_t>> hidden;
    for (auto [position, step] : llvm::enumerate(present)) {
      int64_t end = position + 1 < present.size() ? present[position + 1].first
                                                  : distance.limits().second + 1;
      if (!step.value || (step.value == 0 && end - step.first > kWidestBand))
        return;
      if (step.value == 0)
        hidden.emplace_back(step.first, end - step.first);
    }
    Plan plan = finish(whole, nullptr);
    Piece negated = whole;
    addScore(negated, t.constant(t.getBuilder().getF32FloatAttr(-1), {}));
    for (auto [first, width] : hidden)
      plan.add(asBand(negated, nullptr, distance, first, width));
    // A difference loses digits, which only a large gain repays.
    if (kLeastGain * plan.cost < best.cost)
      best = std::move(plan);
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
      // The sum still runs over a dimension that only an index had.
      if (Dims lost = subtract(dims, alignedDims(piece.terms)); !lost.empty())
        addScore(piece, t.constant(t.getBuilder().getF32FloatAttr(1), lost));
      Value present =
          cuts.present && valueAt(*cuts.present, first) == 1 ? nullptr : factor.getPresent();
      Plan part = asMasked(piece, present, cuts.distance, first, end - 1);
      if (end - first <= kWidestBand)
        part.keepCheaper(asBand(piece, present, cuts.distance, first, end - first));
      trim(part, cuts.distance, first, end - 1);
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
    SmallVector<Value> steps{t.iota(distance.row)};
    if (width > 1)
      steps.push_back(t.iota(declare(
          factor, DimAttr::get(factor.getContext(), "band." + std::to_string(width), width))));
    Value column = t.map(steps, [&](ScalarBuilder s, ValueRange x) {
      Value start = s.sub(x[0], s.integer(first));
      return width > 1 ? s.sub(start, x[1]) : start;
    });
    Substitution band(t, distance.column, column, Substitution::Range::MayLeave);
    bool isZeroOutside = false;
    for (auto [term, variable] : llvm::zip_equal(piece.terms, piece.variables)) {
      isZeroOutside |= variable && typeOf(term).has(distance.column);
      term = variable ? band.readOrZero(term) : band.read(term);
    }
    return finish(piece, both(present ? band.read(present) : nullptr,
                              isZeroOutside ? nullptr : band.isInside()));
  }

  /// Drops the positions at the ends of an example that have no partner at these distances.
  void trim(Plan &part, Distance distance, int64_t first, int64_t last) {
    int64_t rowsBefore = std::max<int64_t>(first, 0);
    int64_t columnsBefore = std::max<int64_t>(-last, 0);
    int64_t cut = rowsBefore + columnsBefore;
    Piece &piece = part.pieces.front();
    double copied = 0;
    for (Value term : piece.terms)
      if (!intersect(dimsOf(term), {distance.row, distance.column}).empty())
        copied += sizes.volume(dimsOf(term));
    if (!distance.row.isPerExample() ||
        distance.row.getBaseName() != distance.column.getBaseName() ||
        part.cost * std::min(1.0, static_cast<double>(cut) / kShortLength) <= copyCost * copied)
      return;
    for (auto [dim, start] :
         {std::pair(distance.row, rowsBefore), std::pair(distance.column, columnsBefore)}) {
      Value position =
          t.map(t.iota(declareShorter(factor, dim, cut)),
                [&](ScalarBuilder s, ValueRange x) { return s.add(x[0], s.integer(start)); });
      Substitution slice(t, dim, position, Substitution::Range::StaysInside);
      for (Value &term : piece.terms)
        term = slice.read(term);
    }
  }

  /// The mask goes into the smallest term that has its dimensions, or else becomes a term.
  double applyMask(Piece &piece, Value mask) {
    Value *host = nullptr;
    for (Value &term : piece.terms)
      if (weft::includes(dimsOf(term), dimsOf(mask)) &&
          (!host || sizes.volume(dimsOf(term)) < sizes.volume(dimsOf(*host))))
        host = &term;
    if (!host)
      host = &addScore(piece, t.constant(t.getBuilder().getF32FloatAttr(1), {}));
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

  /// Tries each look-up as a contraction with a one-hot tensor, which leaves its table whole.
  Plan finish(Piece piece, Value mask) {
    Plan best = priced(piece, mask);
    for (auto [index, dim] : lookupsOf(piece)) {
      if (dimsOf(index).empty() || llvm::is_contained(unite(dims, alignedDims(piece.terms)), dim))
        continue;
      Piece spread = piece;
      Value entries = t.iota(dim);
      replaceInScores(spread, index, entries);
      addScore(spread, t.map({index, entries}, [](ScalarBuilder s, ValueRange x) {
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
  double copyCost;
  Piece whole;
  /// In the order of the terms.
  Dims dims;
};

} // namespace

std::vector<Piece> cutIntoPieces(FactorOp factor, const NominalSizes &sizes, double copyCost) {
  return Cutter(factor, sizes, copyCost).run();
}

} // namespace weft::meanfield
