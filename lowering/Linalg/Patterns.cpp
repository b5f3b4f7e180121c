#include "lowering/Linalg/Patterns.h"

#include "lowering/Linalg/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cfloat>

using namespace mlir;

namespace weft::exporting {

namespace {

/// A builtin tensor, with the names of its axes.
struct Named {
  Value value;
  Dims dims;
};

/// Builds what replaces one op.
class Emitter : public ImplicitLocOpBuilder {
public:
  Emitter(Operation *op, ValueRange converted, const Sizes &sizes, OpBuilder &rewriter)
      : ImplicitLocOpBuilder(op->getLoc(), rewriter), sizes(sizes), type(typeOf(op->getResult(0))) {
    for (auto [value, original] : llvm::zip_equal(converted, op->getOperands()))
      operands.push_back({value, Dims(dimsOf(original))});
  }

  Value constant(TypedAttr number) { return arith::ConstantOp::create(*this, number); }
  Value zero() { return constant(getZeroAttr(type.getElementType())); }
  Value toInteger(Value index) { return arith::IndexCastOp::create(*this, getI32Type(), index); }
  Value toIndex(Value integer) {
    return arith::IndexCastOp::create(*this, getIndexType(), integer);
  }

  /// These two have the result's type.
  Named empty() {
    auto shape = llvm::map_to_vector(type.getDims(), [&](DimAttr dim) {
      return dim.isStatic() ? OpFoldResult(getIndexAttr(dim.getSize())) : sizes.of(dim);
    });
    return {tensor::EmptyOp::create(*this, shape, type.getElementType()), Dims(type.getDims())};
  }
  Named filled(Value element) {
    Named result = empty();
    result.value = linalg::FillOp::create(*this, element, result.value).getResult(0);
    return result;
  }

  /// Loops over the dimensions of `output`, and reduces over those that only `inputs` have. `body`
  /// takes an element of each input, and that of `output`.
  Value generic(ArrayRef<Named> inputs, const Named &output,
                function_ref<Value(ValueRange, Value)> body) {
    loops = output.dims;
    for (const Named &input : inputs)
      loops = unite(loops, input.dims);
    SmallVector<utils::IteratorType> iterators(output.dims.size(), utils::IteratorType::parallel);
    iterators.resize(loops.size(), utils::IteratorType::reduction);
    SmallVector<AffineMap> maps;
    SmallVector<Value> values;
    for (const Named &input : inputs) {
      maps.push_back(indexingMap(input.dims));
      values.push_back(input.value);
    }
    maps.push_back(indexingMap(output.dims));
    auto build = [&](OpBuilder &inside, Location, ValueRange elements) {
      InsertionGuard guard(*this);
      setInsertionPointToEnd(inside.getInsertionBlock());
      linalg::YieldOp::create(*this, body(elements.drop_back(), elements.back()));
    };
    return linalg::GenericOp::create(*this, output.value.getType(), values, output.value, maps,
                                     iterators, build)
        .getResult(0);
  }

  /// Only in the body of a `generic`.
  Value position(DimAttr dim) { return linalg::IndexOp::create(*this, loopOf(dim)); }

  const Sizes &sizes;
  TensorType type;
  SmallVector<Named> operands;

private:
  unsigned loopOf(DimAttr dim) const { return llvm::find(loops, dim) - loops.begin(); }

  AffineMap indexingMap(ArrayRef<DimAttr> dims) {
    auto results =
        llvm::map_to_vector(dims, [&](DimAttr dim) { return getAffineDimExpr(loopOf(dim)); });
    return AffineMap::get(loops.size(), 0, results, getContext());
  }

  Dims loops;
};

Value convert(ConstantOp op, Emitter &e) { return e.filled(e.constant(op.getValue())).value; }
Value convert(LiteralOp op, Emitter &e) { return e.filled(e.constant(op.getValueAttr())).value; }
Value convert(SizeOp op, Emitter &e) {
  return e.filled(e.toInteger(e.sizes.of(op.getDim()))).value;
}
Value convert(RenameOp, Emitter &e) { return e.operands.front().value; }

Value convert(IotaOp op, Emitter &e) {
  return e.generic({}, e.empty(),
                   [&](ValueRange, Value) { return e.toInteger(e.position(op.getDim())); });
}

Value convert(MapOp op, Emitter &e) {
  return e.generic(e.operands, e.empty(),
                   [&](ValueRange elements, Value) { return copyArithmetic(e, op, elements); });
}

arith::AtomicRMWKind combinerOf(Reduction kind, Type element) {
  using enum arith::AtomicRMWKind;
  if (kind == Reduction::Sum)
    return element.isF32() ? addf : addi;
  if (element.isInteger(1))
    return kind == Reduction::Max ? ori : andi;
  if (kind == Reduction::Max)
    return element.isF32() ? maximumf : maxs;
  return element.isF32() ? minimumf : mins;
}

Value convert(ReduceOp op, Emitter &e) {
  Type element = e.type.getElementType();
  arith::AtomicRMWKind combiner = combinerOf(op.getKind(), element);
  Value initial = arith::getIdentityValue(combiner, element, e, e.getLoc());
  // The extreme of no reals at all is finite.
  if (element.isF32() && op.getKind() != Reduction::Sum) {
    for (DimAttr dim : subtract(dimsOf(op.getInput()), e.type.getDims())) {
      if (dim.getSize() > 0)
        continue;
      Value isEmpty = arith::CmpIOp::create(e, arith::CmpIPredicate::eq, e.sizes.of(dim),
                                            e.constant(e.getIndexAttr(0)));
      float finite = op.getKind() == Reduction::Max ? -FLT_MAX : FLT_MAX;
      initial = arith::SelectOp::create(e, isEmpty, e.constant(e.getF32FloatAttr(finite)), initial);
    }
  }
  return e.generic(e.operands, e.filled(initial), [&](ValueRange elements, Value total) {
    return arith::getReductionOp(combiner, e, e.getLoc(), total, elements.front());
  });
}

Value convert(ContractOp, Emitter &e) {
  return e.generic(e.operands, e.filled(e.zero()), [&](ValueRange factors, Value sum) -> Value {
    Value product = factors.front();
    for (Value factor : factors.drop_front())
      product = arith::MulFOp::create(e, product, factor);
    return arith::AddFOp::create(e, sum, product);
  });
}

Value both(Emitter &e, Value first, Value second) {
  return first ? arith::AndIOp::create(e, first, second) : second;
}

/// A clamped position would not do, since the source may be empty.
Value extractOrZero(Emitter &e, Value isInside, Value source, ValueRange coordinates) {
  auto branch = scf::IfOp::create(e, e.type.getElementType(), isInside, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(e, tensor::ExtractOp::create(e, source, coordinates).getResult());
  e.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(e, e.zero());
  return branch.getResult(0);
}

Value convert(GatherOp op, Emitter &e) {
  const Named &source = e.operands.front();
  Dims gathered = toDims(op.getDims());
  auto body = [&](ValueRange indices, Value) -> Value {
    auto coordinates = llvm::map_to_vector(source.dims, [&](DimAttr dim) {
      auto *found = llvm::find(gathered, dim);
      return found == gathered.end() ? e.position(dim)
                                     : e.toIndex(indices[found - gathered.begin()]);
    });
    if (!op.getOrZero() || indices.empty())
      return tensor::ExtractOp::create(e, source.value, coordinates);
    Value isInside;
    for (auto [index, dim] : llvm::zip_equal(indices, gathered))
      isInside = both(
          e, isInside,
          arith::CmpIOp::create(e, arith::CmpIPredicate::ult, index, e.toInteger(e.sizes.of(dim))));
    return extractOrZero(e, isInside, source.value, coordinates);
  };
  return e.generic(ArrayRef(e.operands).drop_front(), e.empty(), body);
}

/// Linalg cannot write at a computed position, so each position sums the updates that name it.
Value convert(ScatterAddOp op, Emitter &e) {
  Named result = e.filled(e.zero());
  Dims targets;
  for (DimAttr dim : toDims(op.getDims())) {
    // The updates may run over a dimension of the same name.
    targets.push_back(
        DimAttr::get(e.getContext(), (dim.getName() + "$target").str(), dim.getSize()));
    llvm::replace(result.dims, dim, targets.back());
  }
  return e.generic(e.operands, result, [&](ValueRange elements, Value sum) -> Value {
    Value update = elements.front(), isHere;
    for (auto [index, dim] : llvm::zip_equal(elements.drop_front(), targets))
      isHere = both(
          e, isHere,
          arith::CmpIOp::create(e, arith::CmpIPredicate::eq, index, e.toInteger(e.position(dim))));
    return arith::AddFOp::create(
        e, sum, isHere ? arith::SelectOp::create(e, isHere, update, e.zero()) : update);
  });
}

template <typename Op>
class ToLinalgPattern : public OpConversionPattern<Op> {
public:
  ToLinalgPattern(const TypeConverter &types, MLIRContext *context, const Sizes &sizes)
      : OpConversionPattern<Op>(types, context), sizes(sizes) {}

  LogicalResult matchAndRewrite(Op op, Op::Adaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    Emitter emitter(op, adaptor.getOperands(), sizes, rewriter);
    rewriter.replaceOp(op, convert(op, emitter));
    return success();
  }

private:
  const Sizes &sizes;
};

template <typename... Ops>
void addPatterns(const TypeConverter &types, const Sizes &sizes, RewritePatternSet &patterns) {
  patterns.add<ToLinalgPattern<Ops>...>(types, patterns.getContext(), sizes);
}

} // namespace

void populatePatterns(const TypeConverter &types, const Sizes &sizes, RewritePatternSet &patterns) {
  addPatterns<ConstantOp, LiteralOp, SizeOp, RenameOp, IotaOp, MapOp, ReduceOp, ContractOp,
              GatherOp, ScatterAddOp>(types, sizes, patterns);
}

} // namespace weft::exporting
