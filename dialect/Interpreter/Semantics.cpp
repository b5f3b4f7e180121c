#include "dialect/Interpreter/Semantics.h"

#include "dialect/IR/Random.h"
#include "dialect/Interpreter/ScalarProgram.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <cfloat>
#include <cmath>
#include <limits>

using namespace mlir;

namespace weft::interpreter {

static SmallVector<Strides> stridesOf(ArrayRef<View> views) {
  return llvm::map_to_vector(views, [](const View &view) { return view.strides; });
}

static Dims allDims(ArrayRef<View> views) {
  Dims dims;
  for (const View &view : views)
    dims = unite(dims, view.dims);
  return dims;
}

/// Visits every position of all the views' dimensions.
static void forEachElement(const Example &example, ArrayRef<View> views,
                           function_ref<void(Offsets)> body) {
  example.forEach(allDims(views), stridesOf(views), body);
}

namespace {

class Semantics {
public:
  Semantics(Operation *op, const Example &example, Views views)
      : loc(op->getLoc()), example(example), views(views) {}

  void compute(ConstantOp op) { fill(op, toElement(op.getValue())); }
  void compute(LiteralOp op) { fill(op, toElement(op.getValueAttr())); }
  void compute(SizeOp op) { fill(op, static_cast<double>(example.size(op.getDim()))); }
  void compute(PackOp op) { copy(views(op.getInput()), views(op)); }

  void compute(IotaOp op) {
    View result = views(op);
    auto first = static_cast<int64_t>(op.getDim().isBatch() ? example.getIndex() : 0);
    example.forEach(result.dims, {result.strides, positionAlong(op.getDim())},
                    [&](Offsets at) { result[at[0]] = static_cast<double>(first + at[1]); });
  }

  void compute(MapOp op) {
    ScalarProgram body(op);
    SmallVector<View> tensors = viewsOf({views(op)}, op.getInputs());
    forEachElement(example, tensors, [&](Offsets at) {
      for (size_t index = 1; index < tensors.size(); ++index)
        body.setInput(index - 1, tensors[index][at[index]]);
      tensors[0][at[0]] = body.run();
    });
  }

  void compute(ReduceOp op) {
    View input = views(op.getInput());
    View result = views(op);
    auto combine = combiner(op);
    // The extreme of no reals at all is finite.
    if (op.getKind() != Reduction::Sum && example.count(subtract(input.dims, result.dims)) == 0)
      forEachElement(example, result, [&](Offsets at) {
        result[at[0]] = std::clamp<double>(result[at[0]], -FLT_MAX, FLT_MAX);
      });
    forEachElement(example, {input, result},
                   [&](Offsets at) { result[at[1]] = combine(result[at[1]], input[at[0]]); });
  }

  void compute(ContractOp op) { contract(viewsOf({views(op)}, op.getFactors())); }

  void compute(GatherOp op) {
    gather(views(op.getSource()), toDims(op.getDims()), viewsOf({}, op.getIndices()),
           op.getOrZero(), views(op));
  }

  void compute(ScatterAddOp op) {
    forEachIndexed(views(op), toDims(op.getDims()), viewsOf({}, op.getIndices()),
                   views(op.getUpdates()), true,
                   [](double &total, double &update) { total += update; });
  }

  void compute(RenameOp op) {
    View input = views(op.getInput());
    View result = views(op);
    for (auto [from, to] : llvm::zip_equal(input.dims, result.dims))
      if (example.size(from) != example.size(to))
        fail("cannot rename '{0}', of size {1}, to '{2}', of size {3}", from.getName(),
             example.size(from), to.getName(), example.size(to));
    std::copy_n(input.data, example.count(input.dims), result.data);
  }

  void compute(JoinOp op) {
    DimAttr dim = op.getDim();
    Dims parts = toDims(op.getParts());
    int64_t total = 0;
    for (DimAttr part : parts)
      total += example.size(part);
    if (total != example.size(dim))
      fail("the parts add up to {0}, but '{1}' has size {2}", total, dim.getName(),
           example.size(dim));
    View result = views(op);
    int64_t start = 0;
    for (auto [part, piece] : llvm::zip_equal(parts, op.getPieces()))
      for (int64_t position : llvm::seq(example.size(part)))
        copy(views(piece).at(part, position), result.at(dim, start++));
  }

  void compute(SoftmaxOp op) {
    softmax(views(op.getInput()), orOnes(op.getVisible()), op.getDim(), views(op));
  }

  void compute(RandomOp op) {
    View key = views(op.getKey());
    View result = views(op);
    Strides counter;
    for (DimAttr dim : result.dims)
      counter[dim] = random::stride(dim);
    example.forEach(result.dims, {result.strides, key.strides, counter}, [&](Offsets at) {
      result[at[0]] = random::uniform(static_cast<int32_t>(key[at[1]]), op.getSite(),
                                      static_cast<uint32_t>(at[2]));
    });
  }

  void compute(AttentionOp op) {
    attend(views(op.getScores()), orOnes(op.getVisible()), orOnes(op.getKeep()),
           views(op.getValues()), op.getKey(), views(op));
  }

  void compute(PermutationMaskOp op) {
    mask(op, std::less_equal<>(), views(op.getContent()));
    mask(op, std::less<>(), views(op.getQuery()));
  }

  void compute(TwoStreamOp op) {
    View values = views(op.getValues());
    attend(views(op.getContentScores()), views(op.getContentVisible()), orOnes(op.getContentKeep()),
           values, op.getKey(), views(op.getContent()));

    View everyRow = views(op.getQueryVisible());
    View at = views(op.getAt());
    Elements storage;
    View rows = temporary(storage, unite(at.dims, subtract(everyRow.dims, op.getSeq())));
    gather(everyRow, op.getSeq(), at, false, rows);
    attend(views(op.getQueryScores()), rows, orOnes(op.getQueryKeep()), values, op.getKey(),
           views(op.getQuery()));
  }

  void compute(VariableOp op) {
    contract({views(op), views(op.getBelief()), orOnes(op.getAllowed())});
  }

  void compute(FactorOp op) {
    contract(viewsOf({views(op), orOnes(op.getPresent())}, op.getTerms()));
  }

  /// By the product rule: for each use, the product of the other terms, put back where it read.
  void compute(MessageOp op) {
    for (Value score : op.getFactors()) {
      auto factor = score.getDefiningOp<FactorOp>();
      for (auto [position, term] : llvm::enumerate(factor.getTerms())) {
        if (variableUsedBy(term) != op.getVariable().getDefiningOp())
          continue;
        Elements storage;
        SmallVector<View> tensors = viewsOf({}, factor.getTerms());
        View others = tensors[position] = temporary(storage, dimsOf(term));
        std::swap(tensors[0], tensors[position]);
        tensors.push_back(orOnes(factor.getPresent()));
        contract(tensors);
        addAtVariable(term, others, views(op));
      }
    }
  }

private:
  /// Adds each of `amounts` to the element of `total` at which `use` reads its variable.
  void addAtVariable(Value use, const View &amounts, const View &total) {
    Operation *view = use.getDefiningOp();
    if (auto variable = dyn_cast<VariableOp>(view)) {
      contract({total, amounts, orOnes(variable.getAllowed())});
      return;
    }
    Elements storage;
    View source = temporary(storage, dimsOf(view->getOperand(0)));
    if (auto gather = dyn_cast<GatherOp>(view))
      forEachIndexed(source, toDims(gather.getDims()), viewsOf({}, gather.getIndices()), amounts,
                     true, [](double &sum, double &amount) { sum += amount; });
    else
      std::copy_n(amounts.data, storage.size(), source.data);
    addAtVariable(view->getOperand(0), source, total);
  }

  template <typename... Arguments>
  [[noreturn]] void fail(const char *format, Arguments... arguments) const {
    throw EvaluationError(loc, llvm::formatv(format, arguments...).str());
  }

  SmallVector<View> viewsOf(SmallVector<View> first, ValueRange rest) const {
    llvm::append_range(first, llvm::map_range(rest, views));
    return first;
  }

  /// An absent mask hides nothing, and absent dropout keeps everything.
  View orOnes(Value optional) { return optional ? views(optional) : View{&one, {}, Strides()}; }

  View temporary(Elements &storage, ArrayRef<DimAttr> dims) const {
    storage.resize(example.count(dims));
    return example.view(storage, dims);
  }

  void fill(Value result, double element) const { copy({&element, {}, Strides()}, views(result)); }

  void copy(const View &from, const View &to) const {
    forEachElement(example, {to, from}, [&](Offsets at) { to[at[0]] = from[at[1]]; });
  }

  static double (*combiner(ReduceOp op))(double, double) {
    if (op.getKind() != Reduction::Sum)
      return op.getKind() == Reduction::Max ? maximum : minimum;
    if (op.getType().getElementType().isF32())
      return [](double a, double b) { return a + b; };
    return [](double a, double b) { return wrap(static_cast<int64_t>(a + b)); };
  }

  /// Adds the products of the other tensors to the first.
  void contract(ArrayRef<View> tensors) const {
    forEachElement(example, tensors, [&](Offsets at) {
      double product = 1;
      for (size_t index = 1; index < tensors.size(); ++index)
        product *= tensors[index][at[index]];
      tensors[0][at[0]] += product;
    });
  }

  /// Pairs each element of `plain` with that of `indexed` at `dims: indices`.
  void forEachIndexed(const View &indexed, ArrayRef<DimAttr> dims, ArrayRef<View> indices,
                      const View &plain, bool skipOutside,
                      function_ref<void(double &indexed, double &plain)> body) const {
    SmallVector<View> tensors{plain, indexed.without(dims)};
    llvm::append_range(tensors, indices);
    auto axes = llvm::map_to_vector(
        dims, [&](DimAttr dim) { return std::pair(example.size(dim), indexed.strides.at(dim)); });
    forEachElement(example, tensors, [&](Offsets at) {
      int64_t offset = at[1];
      for (size_t axis = 0; axis < axes.size(); ++axis) {
        auto [size, stride] = axes[axis];
        auto position = static_cast<int64_t>(indices[axis][at[axis + 2]]);
        bool outside = position < 0 || position >= size;
        if (outside && skipOutside)
          return;
        if (outside)
          fail("position {0} is outside '{1}', of size {2}", position, dims[axis].getName(), size);
        offset += position * stride;
      }
      body(indexed[offset], plain[at[0]]);
    });
  }

  void gather(const View &source, ArrayRef<DimAttr> dims, ArrayRef<View> indices, bool orZero,
              const View &result) const {
    forEachIndexed(source, dims, indices, result, orZero,
                   [](double &from, double &to) { to = from; });
  }

  void softmax(const View &input, const View &visible, DimAttr dim, const View &result) const {
    Dims rows = subtract(result.dims, dim);
    Elements storage;
    View largest = temporary(storage, rows);
    llvm::fill(storage, -std::numeric_limits<double>::infinity());
    Elements totals;
    View total = temporary(totals, rows);
    auto forEachVisible = [&](function_ref<void(Offsets)> body) {
      forEachElement(example, {result, input, total, visible}, [&](Offsets at) {
        if (visible[at[3]] != 0)
          body(at);
      });
    };
    forEachVisible([&](Offsets at) { largest[at[2]] = maximum(largest[at[2]], input[at[1]]); });
    forEachVisible([&](Offsets at) {
      result[at[0]] = std::exp(input[at[1]] - largest[at[2]]);
      total[at[2]] += result[at[0]];
    });
    forEachVisible([&](Offsets at) { result[at[0]] /= total[at[2]]; });
  }

  void attend(const View &scores, const View &visible, const View &keep, const View &values,
              DimAttr key, const View &result) const {
    Elements storage;
    View weights = temporary(storage, unite(scores.dims, visible.dims));
    softmax(scores, visible, key, weights);
    contract({result, weights, keep, values});
  }

  void mask(PermutationMaskOp op, function_ref<bool(double, double)> sees,
            const View &result) const {
    int64_t keys = example.size(op.getKey());
    int64_t past = keys - example.size(op.getSeq());
    if (past < 0)
      fail("'{0}', of size {1}, is shorter than '{2}', of size {3}", op.getKey().getName(), keys,
           op.getSeq().getName(), keys - past);
    View ranks = views(op.getRanks());
    int64_t step = ranks.strides.at(op.getSeq());
    example.forEach(result.dims,
                    {result.strides, ranks.strides, ranks.without(op.getSeq()).strides,
                     positionAlong(op.getKey())},
                    [&](Offsets at) {
                      int64_t token = at[3] - past;
                      bool seen = token < 0 || sees(ranks[at[2] + (token * step)], ranks[at[1]]);
                      result[at[0]] = seen ? 1 : 0;
                    });
  }

  Location loc;
  const Example &example;
  Views views;
  double one = 1;
};

} // namespace

static std::pair<double, double> extremesOf(Type element) {
  if (element.isF32())
    return {-INFINITY, INFINITY};
  if (element.isInteger(1))
    return {0, 1};
  return {INT32_MIN, INT32_MAX};
}

double initialElement(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || reduce.getKind() == Reduction::Sum)
    return 0;
  auto [lowest, highest] = extremesOf(reduce.getType().getElementType());
  return reduce.getKind() == Reduction::Max ? lowest : highest;
}

void compute(Operation *op, const Example &example, Views views) {
  TypeSwitch<Operation *>(op)
      .Case<ConstantOp, LiteralOp, SizeOp, PackOp, IotaOp, MapOp, ReduceOp, ContractOp, GatherOp,
            ScatterAddOp, RenameOp, JoinOp, SoftmaxOp, RandomOp, AttentionOp, PermutationMaskOp,
            TwoStreamOp, VariableOp, FactorOp, MessageOp>(
          [&](auto known) { Semantics(op, example, views).compute(known); })
      .DefaultUnreachable("the interpreter runs the other ops of the dialect itself");
}

Elements remember(RememberOp op, const Example &example, Elements memory, TensorType type,
                  const View &rows) {
  ArrayRef<DimAttr> row = withoutBatch(type.getDims()).drop_front();
  uint64_t length = example.size(op.getSeq());
  for (uint64_t position : llvm::seq(std::min(length, op.getReuse().value_or(length)))) {
    View next = rows.at(op.getSeq(), static_cast<int64_t>(position));
    example.forEach(row, next.strides, [&](Offsets at) { memory.push_back(next[at[0]]); });
  }
  if (std::optional<uint64_t> limit = op.getLimit()) {
    uint64_t kept = std::min<uint64_t>(
        memory.size(), llvm::SaturatingMultiply<uint64_t>(*limit, example.count(row)));
    memory.erase(memory.begin(), memory.end() - static_cast<ptrdiff_t>(kept));
  }
  return memory;
}

} // namespace weft::interpreter
