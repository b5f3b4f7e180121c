#include "lowering/Linalg/Sizes.h"

#include "dialect/IR/SizeFormula.h"
#include "lowering/Linalg/Passes.h"
#include "lowering/Linalg/Signature.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace weft::exporting {

Sizes::Sizes(func::FuncOp function)
    : function(function), builder(function.getLoc(), function.getContext()) {
  for (DimOp op : function->getParentOfType<ModuleOp>().getOps<DimOp>())
    declarations[op.getDim().getName()] = op;
  for (Value argument : function.getArguments())
    for (auto [axis, dim] : llvm::enumerate(dimsOf(argument)))
      axes.try_emplace(dim.getBaseName(), argument, static_cast<int64_t>(axis));

  llvm::SetVector<DimAttr> used;
  for (Operation &op : function.front()) {
    for (Value value : llvm::concat<Value>(op.getOperands(), op.getResults()))
      used.insert_range(dimsOf(value));
    if (auto size = dyn_cast<SizeOp>(op))
      used.insert(size.getDim());
  }
  convertSignature(function);
  builder.setInsertionPointToStart(&function.front());
  for (DimAttr dim : used)
    define(dim);
}

Value Sizes::define(DimAttr dim) {
  if (Value known = values.lookup(dim.getBaseName()))
    return known;
  Value size = compute(dim);
  return values[dim.getBaseName()] = size;
}

Value Sizes::compute(DimAttr dim) {
  if (dim.isStatic())
    return constant(dim.getSize());
  if (auto [argument, axis] = axes.lookup(dim.getBaseName()); argument)
    return tensor::DimOp::create(builder, argument, axis);
  if (DimOp op = declarations.lookup(dim.getBaseName()); op && op.getFormula())
    return evaluateFormula(op);
  // As at run time, a memory that the function does not read has no rows.
  return dim.isLearned() ? addArgumentFor(dim) : constant(0);
}

Value Sizes::evaluateFormula(DimOp declaration) {
  Value least;
  for (const LinearSize &bound : linearSizes(declaration)) {
    Value size = constant(bound.constant);
    for (auto [source, factor] : llvm::zip_equal(sourcesOf(declaration), bound.factors)) {
      if (factor == 0)
        continue;
      Value given = define(source);
      size = builder.createOrFold<arith::AddIOp>(
          builder.createOrFold<arith::MulIOp>(given, constant(factor)), size);
    }
    size = builder.createOrFold<arith::CeilDivSIOp>(size, constant(bound.divisor));
    least = least ? builder.createOrFold<arith::MinSIOp>(least, size) : size;
  }
  return builder.createOrFold<arith::MaxSIOp>(least, constant(0));
}

Value Sizes::addArgumentFor(DimAttr dim) {
  (void)function.insertArgument(
      function.getNumArguments(), RankedTensorType::get({}, builder.getI32Type()),
      describePort(builder.getContext(), dim.getBaseName(), kSizeRole), builder.getLoc());
  Value size = tensor::ExtractOp::create(builder, function.getArguments().back(), ValueRange());
  return arith::IndexCastOp::create(builder, builder.getIndexType(), size);
}

Value Sizes::constant(int64_t size) { return arith::ConstantIndexOp::create(builder, size); }

} // namespace weft::exporting
