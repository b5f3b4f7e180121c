#include "lowering/Autoschedule/Algorithm.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/AffineIndex.h"
#include "lowering/Autoschedule/WholeKernels.h"
#include "lowering/Halide/Combiner.h"
#include "lowering/Halide/ScalarMath.h"

namespace weft::halide {

namespace {

using Point = llvm::SmallDenseMap<DimAttr, Expr>;

Var varOf(DimAttr dim) { return {dim.getName().str()}; }

Point pointOver(llvm::ArrayRef<DimAttr> dims) {
  Point point;
  for (DimAttr dim : dims)
    point[dim] = varOf(dim);
  return point;
}

/// Halide names the innermost dimension first.
std::vector<Expr> coordinatesIn(llvm::ArrayRef<DimAttr> dims, const Point &point) {
  std::vector<Expr> coordinates;
  for (DimAttr dim : llvm::reverse(dims))
    coordinates.push_back(point.at(dim));
  return coordinates;
}

/// Bounds inference sees through an index only if it is written where it is used.
bool isWrittenInPlace(mlir::Value value) {
  return llvm::isa<ConstantOp, RenameOp>(value.getDefiningOp()) ||
         (typeOf(value).getElementType().isInteger(32) && dependsOnPositionsAlone(value));
}

bool isAffineIndex(mlir::Value index) {
  return dependsOnPositionsAlone(index) && llvm::all_of(dimsOf(index), [&](DimAttr dim) {
           return slopeAlong(index, dim).has_value();
         });
}

/// Clamping an index into an empty dimension makes up a position 0, where nothing is proved.
bool mayMeetMadeUpPosition(mlir::Value index) {
  return llvm::any_of(dimsOf(index), [&](DimAttr dim) {
    return !dim.isStatic() && llvm::any_of(*index.getParentBlock(), [&](mlir::Operation &op) {
      return movesAlong(&op, dim);
    });
  });
}

class AlgorithmWriter {
public:
  Algorithm write(mlir::func::FuncOp routine) {
    for (auto [dim, estimate] : llvm::zip_equal(
             toDims(routine->getAttrOfType<mlir::ArrayAttr>(kSizesAttr)),
             routine->getAttrOfType<mlir::DenseI32ArrayAttr>(kEstimatesAttr).asArrayRef()))
      addSize(dim, estimate);
    for (mlir::Value input : routine.getArguments())
      addInput(input);
    for (mlir::Operation &op : routine.front().without_terminator())
      if (!isWrittenInPlace(op.getResult(0)))
        define(&op);
    std::vector<Func> results;
    for (auto [index, result] : llvm::enumerate(routine.front().getTerminator()->getOperands()))
      results.push_back(
          addResult(result, routine.getResultAttr(index, kAccumulatesAttr) != nullptr));
    algorithm.pipeline = Halide::Pipeline(results);
    return std::move(algorithm);
  }

private:
  void addSize(DimAttr dim, int32_t estimate) {
    Halide::Param<int32_t> size("size_" + dim.getName().str());
    size.set_estimate(estimate);
    algorithm.sizes.push_back(size);
    sizes[dim] = size;
    estimates[dim] = estimate;
  }

  Expr sizeOf(DimAttr dim) const {
    return dim.isStatic() ? Expr(static_cast<int32_t>(dim.getSize())) : sizes.at(dim);
  }

  Halide::Region estimatedRegion(llvm::ArrayRef<DimAttr> dims) const {
    Halide::Region region;
    for (DimAttr dim : llvm::reverse(dims))
      region.emplace_back(0, dim.isStatic() ? std::max(static_cast<int32_t>(dim.getSize()), 1)
                                            : estimates.at(dim));
    return region;
  }

  /// Tells Halide all that is known of the buffer's shape before it runs.
  Algorithm::Operand describe(Halide::OutputImageParam buffer, llvm::ArrayRef<DimAttr> dims,
                              bool isInput) const {
    std::vector<Expr> extents;
    Expr stride = 1;
    for (DimAttr dim : llvm::reverse(dims)) {
      auto axis = buffer.dim(static_cast<int>(extents.size())).set_min(0);
      extents.push_back(sizeOf(dim));
      Expr extent = Halide::Internal::simplify(isInput ? Halide::max(sizeOf(dim), 1) : sizeOf(dim));
      axis.set_extent(extent).set_stride(stride);
      stride = Halide::Internal::simplify(stride * extent);
    }
    return {buffer, extents};
  }

  void addInput(mlir::Value input) {
    Halide::ImageParam buffer(storedType(typeOf(input).getElementType()),
                              static_cast<int>(dimsOf(input).size()),
                              "input" + std::to_string(algorithm.inputs.size()));
    buffer.set_estimates(estimatedRegion(dimsOf(input)));
    algorithm.inputs.push_back(describe(buffer, dimsOf(input), /*isInput=*/true));
    funcs[input] = buffer;
  }

  Func addResult(mlir::Value value, bool accumulates) {
    Func result("result" + std::to_string(algorithm.results.size()));
    Point point = pointOver(dimsOf(value));
    std::vector<Expr> here = coordinatesIn(dimsOf(value), point);
    Halide::Type type = storedType(typeOf(value).getElementType());
    Expr element = Halide::cast(type, at(value, point));
    result(here) = accumulates ? Halide::undef(type) : element;
    if (accumulates)
      result(here) += element;
    result.set_estimates(estimatedRegion(dimsOf(value)));
    algorithm.results.push_back(describe(result.output_buffer(), dimsOf(value), /*isInput=*/false));
    return result;
  }

  Expr at(mlir::Value value, const Point &point) const {
    return asSigned(unconverted(value, point));
  }

  Expr unconverted(mlir::Value value, const Point &point) const {
    auto func = funcs.find(value);
    if (func == funcs.end())
      return compute(value.getDefiningOp(), point);
    Expr element = func->second(coordinatesIn(dimsOf(value), point));
    if (element.type().is_float())
      return Halide::cast<float>(element);
    return typeOf(value).getElementType().isInteger(1) && !element.type().is_bool() ? element != 0
                                                                                    : element;
  }

  Expr compute(mlir::Operation *op, const Point &point) const {
    return llvm::TypeSwitch<mlir::Operation *, Expr>(op)
        .Case([&](ConstantOp constant) { return constantOf(constant.getValue()); })
        .Case([&](IotaOp iota) { return point.at(iota.getDim()); })
        .Case([&](SizeOp size) { return sizeOf(size.getDim()); })
        .Case([&](GatherOp op) { return gather(op, point); })
        .Case([&](MapOp map) {
          auto element = [&](mlir::Value input) { return unconverted(input, point); };
          return evaluateBody(*map.getBody(), llvm::map_to_vector(map.getInputs(), element));
        })
        .Case([&](RenameOp rename) {
          Point source;
          for (auto [from, to] : llvm::zip_equal(dimsOf(rename.getInput()), dimsOf(rename)))
            source[from] = point.at(to);
          return at(rename.getInput(), source);
        })
        .DefaultUnreachable("any other op has a Func");
  }

  /// `point`, moved along `dims` to the nearest place to where `indices` point, and whether they
  /// point there.
  std::pair<Point, Expr> follow(mlir::ArrayAttr dims, mlir::ValueRange indices, bool mayStray,
                                const Point &point) const {
    Point moved = point;
    Expr inRange = Halide::Internal::const_true();
    for (auto [dim, index] : llvm::zip_equal(toDims(dims), indices)) {
      Expr coordinate = at(index, point);
      inRange = inRange && coordinate >= 0 && coordinate < sizeOf(dim);
      bool isAffine = isAffineIndex(index);
      // As in Halide's boundary conditions, the hint keeps the clamp out of a loop's middle.
      Expr hinted = isAffine ? Halide::likely_if_innermost(coordinate) : coordinate;
      bool isInside = isAffine && !mayStray && !mayMeetMadeUpPosition(index);
      moved[dim] = isInside ? coordinate : Halide::max(Halide::min(hinted, sizeOf(dim) - 1), 0);
    }
    return {std::move(moved), inRange};
  }

  Expr gather(GatherOp op, const Point &point) const {
    auto [source, inRange] = follow(op.getDims(), op.getIndices(), op.getOrZero(), point);
    Expr element = at(op.getSource(), source);
    // A few selects are vectorised, which a look-up for each lane is not.
    if (DimAttr dim = toDims(op.getDims()).front();
        isSmallTable(dim) && !dimsOf(op).empty() &&
        typeOf(op.getIndices().front()).has(dimsOf(op).back())) {
      Expr index = at(op.getIndices().front(), point);
      for (int entry = 0; entry < dim.getSize(); ++entry) {
        source[dim] = entry;
        Expr candidate = at(op.getSource(), source);
        element = entry == 0 ? candidate : choose(index == entry, candidate, element);
      }
    }
    return op.getOrZero() ? choose(inRange, element, Halide::Internal::make_zero(element.type()))
                          : element;
  }

  /// Adds a reduction variable to `point` for each of `dims`.
  Halide::RDom sumOver(llvm::ArrayRef<DimAttr> dims, Point &point) const {
    Halide::Region region;
    for (DimAttr dim : llvm::reverse(dims))
      region.emplace_back(0, sizeOf(dim));
    Halide::RDom terms(region);
    for (auto [level, dim] : llvm::enumerate(llvm::reverse(dims)))
      point[dim] = terms[static_cast<int>(level)];
    return terms;
  }

  void define(mlir::Operation *op) {
    mlir::Value value = op->getResult(0);
    Func func(op->getName().stripDialect().str() + std::to_string(funcs.size()));
    if (auto scatter = llvm::dyn_cast<ScatterAddOp>(op)) {
      defineScatter(scatter, func);
    } else if (llvm::isa<ReduceOp, ContractOp>(op)) {
      defineReduction(op, func);
    } else {
      Point point = pointOver(dimsOf(value));
      func(coordinatesIn(dimsOf(value), point)) = compute(op, point);
    }
    funcs[value] = func;
  }

  /// No autoscheduler adds a stage. So a contraction whose vectors would cut across the rows of an
  /// operand is offered a transposed copy, to store or to inline.
  Expr factorAt(mlir::OpOperand &use, const Point &point) const {
    mlir::Value factor = use.get();
    std::optional<Product> product = Product::match(use.getOwner());
    if (!product || product->wide != &use || dimsOf(factor).back() == product->column)
      return at(factor, point);
    Dims dims = unite(subtract(dimsOf(factor), product->column), product->column);
    Func transposed("transposed" + std::to_string(funcs.size()));
    transposed(coordinatesIn(dims, pointOver(dims))) = at(factor, pointOver(dims));
    return transposed(coordinatesIn(dims, point));
  }

  void defineReduction(mlir::Operation *op, Func &func) const {
    TensorType type = typeOf(op->getResult(0));
    Point point = pointOver(type.getDims());
    std::vector<Expr> here = coordinatesIn(type.getDims(), point);
    Dims summed = reducedDims(op);
    bool isFixed = llvm::all_of(summed, std::mem_fn(&DimAttr::isStatic));
    // A matmul sums in floats, as it does under any other schedule.
    Combiner combine(op, Product::match(op) ? 0 : isFixed ? nominalElements(summed) : INT64_MAX);
    Halide::RDom terms = summed.empty() ? Halide::RDom() : sumOver(summed, point);
    Expr term;
    for (mlir::OpOperand &use : op->getOpOperands())
      term = term.defined() ? (Real(term) * factorAt(use, point)).expr : factorAt(use, point);
    term = Halide::cast(combine.type, term);
    Expr isEmpty = Halide::Internal::const_false();
    for (DimAttr dim : summed)
      isEmpty = isEmpty || sizeOf(dim) == 0;
    func(here) = terms.defined() ? combine.start(isEmpty) : term;
    if (terms.defined())
      func(here) = combine(func(here), overAll(terms, term));
  }

  void defineScatter(ScatterAddOp scatter, Func &func) const {
    Point point = pointOver(dimsOf(scatter));
    func(coordinatesIn(dimsOf(scatter), point)) = 0.0F;
    Dims summed = subtract(alignedDims(scatter->getOperands()),
                           subtract(dimsOf(scatter), toDims(scatter.getDims())));
    Halide::RDom terms = summed.empty() ? Halide::RDom() : sumOver(summed, point);
    auto [destination, inRange] =
        follow(scatter.getDims(), scatter.getIndices(), /*mayStray=*/true, point);
    Expr update = choose(inRange, at(scatter.getUpdates(), point), 0.0F);
    func(coordinatesIn(dimsOf(scatter), destination)) +=
        terms.defined() ? overAll(terms, update) : update;
  }

  /// An update runs over a domain only if it names it, which a sum of constants would not.
  static Expr overAll(const Halide::RDom &terms, const Expr &term) {
    for (int level = 0; level < terms.dimensions(); ++level)
      if (Halide::Internal::expr_uses_var(term, terms[level].name()))
        return term;
    return Halide::select(terms[0] >= 0, term, Halide::Internal::make_zero(term.type()));
  }

  Algorithm algorithm;
  llvm::DenseMap<DimAttr, Expr> sizes;
  llvm::DenseMap<DimAttr, int32_t> estimates;
  llvm::DenseMap<mlir::Value, Func> funcs;
};

} // namespace

Algorithm defineAlgorithm(mlir::func::FuncOp routine) { return AlgorithmWriter().write(routine); }

} // namespace weft::halide
