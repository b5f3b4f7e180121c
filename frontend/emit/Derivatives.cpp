// Built-ins for derivatives inside a model, and for linear systems.

#include "frontend/emit/Builtin.h"
#include "frontend/emit/Shapes.h"

#include "llvm/Support/FormatVariadic.h"

namespace weft::frontend {

namespace {

/// `value`, and all that it is computed from.
llvm::SetVector<mlir::Value> sourcesOf(mlir::Value value) {
  llvm::SetVector<mlir::Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    if (mlir::Operation *op = sources[next].getDefiningOp())
      op->walk([&](mlir::Operation *inner) { sources.insert_range(inner->getOperands()); });
  return sources;
}

/// Either fault would give a number, but not the derivative that was asked for.
void checkPath(const Call &call, mlir::Value of, mlir::Value by) {
  llvm::SetVector<mlir::Value> sources = sourcesOf(of);
  mlir::Operation *origin = by.getDefiningOp();
  for (LoopOp loop : call.emitter.openLoops()) {
    bool isOlder =
        !origin || origin->getBlock() != loop->getBlock() || origin->isBeforeInBlock(loop);
    if (isOlder &&
        llvm::any_of(loop.getCarries(), [&](mlir::Value carry) { return sources.contains(carry); }))
      call.fail(Fault::Loop, "in a loop, 'grad' cannot follow a carry back through earlier steps; "
                             "put it after the loop, or differentiate by a tensor of this step");
  }
  if (!sources.contains(by))
    call.fail(Fault::Arguments, "'of' is not computed from 'by'; give that tensor a name, and use "
                                "the name in both, since each expression makes a new tensor");
}

Value grad(const Call &call) {
  Emitter &emitter = call.emitter;
  Term by = emitter.read(call[1]);
  if (!by.tensor || by.element != Element::Real)
    call.context.mismatch(call[1], "a real tensor to differentiate by");
  mlir::Value of = emitter.materialize(emitter.read(call[0]), Element::Real);
  checkPath(call, of, by.tensor);
  mlir::OpBuilder early(of.getContext());
  early.setInsertionPointAfterValue(by.tensor);
  auto watched = WatchOp::create(early, by.tensor.getLoc(), by.tensor.getType(), by.tensor);
  by.tensor.replaceAllUsesExcept(watched, watched);
  return Tensor{emitter.create<GradOp>(watched.getType(), of == by.tensor ? watched : of, watched)};
}

struct Square {
  mlir::Value matrix;
  DimAttr row, column;
};

/// The two dimensions may be left out if they are all that the matrix has.
Square readSquare(const Call &call, const Operand &row, const Operand &column) {
  Context &context = call.context;
  mlir::Value matrix = call.emitter.materialize(call.emitter.read(call[0]), Element::Real);
  Dims sides(dimsOf(matrix));
  if (row.isGiven() || column.isGiven())
    sides = context.expectDims({row, column});
  if (sides.size() != 2)
    call.fail(Fault::Arguments,
              "'" + call.name + "' needs a row and a column among " + spell(sides));
  for (DimAttr dim : sides)
    context.expectHas(call[0], dimsOf(matrix), dim, call[0].range);
  if (!sameRange(context, sides[0], sides[1]))
    call.fail(Fault::BadDimension,
              llvm::formatv(
                  "'{0}' needs a square matrix, as over {1} and {1}', but {2} has another range",
                  call.name, spell(sides[0]), spell(sides[1])));
  return {matrix, sides[0], sides[1]};
}

Value logDeterminant(const Call &call) {
  auto [matrix, row, column] = readSquare(call, call[1], call[2]);
  return Tensor{call.emitter.create<LogDetOp>(
      call.emitter.tensorType(Element::Real, subtract(dimsOf(matrix), {row, column})), matrix, row,
      column)};
}

Value solve(const Call &call) {
  Emitter &emitter = call.emitter;
  auto [matrix, row, column] = readSquare(call, call[2], call[3]);
  mlir::Value sides = emitter.materialize(emitter.read(call[1]), Element::Real);
  call.context.expectHas(call[1], dimsOf(sides), row, call[1].range);
  if (typeOf(sides).has(column))
    call.context.fail(
        Fault::RepeatedDimension, call[1].range,
        llvm::formatv("the solution would have {0} twice; rename it here, as with [{0}: {0}']",
                      spell(column)));
  Dims dims = subtract(unite(dimsOf(matrix), dimsOf(sides)), row);
  return Tensor{emitter.create<SolveOp>(emitter.tensorType(Element::Real, defaultLayout(dims)),
                                        matrix, sides, row, column)};
}

} // namespace

std::vector<Builtin> derivativeBuiltins() {
  return {
      {"grad", {"of", "by"}, grad},
      {"logdet", {"matrix", "row?", "column?"}, logDeterminant},
      {"solve", {"matrix", "sides", "row", "column"}, solve},
  };
}

} // namespace weft::frontend
