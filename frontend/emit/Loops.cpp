// The emitter's part in a loop over a dimension.

#include "dialect/IR/Loops.h"

#include "dialect/IR/Attributes.h"
#include "dialect/IR/ScalarBuilder.h"
#include "frontend/emit/Emitter.h"

namespace weft::frontend {

/// With the loop's own op first.
static llvm::SetVector<mlir::Operation *> opsThatFollowFrom(LoopOp loop) {
  llvm::SetVector<mlir::Operation *> ops;
  ops.insert(loop);
  for (mlir::Operation *op = loop; op; op = op->getNextNode())
    if (ops.contains(op))
      ops.insert_range(op->getUsers());
  return ops;
}

LoopOp Emitter::beginLoop(DimAttr dim, mlir::ValueRange inits, bool reverse) {
  mlir::Value all = create<IotaOp>(tensorType(Element::Int, dim));
  return loops.emplace_back(buildLoop(builder, context.location(), all, inits, reverse));
}

EndLoopOp Emitter::endLoop(mlir::ValueRange nexts, llvm::ArrayRef<Stacked> stacked) {
  LoopOp loop = loops.pop_back_val();
  for (mlir::Operation *op : opsThatFollowFrom(loop))
    endedIn[op] = context.here;
  return buildEndLoop(builder, loop, nexts, stacked);
}

void Emitter::abandonLoop() {
  auto ops = opsThatFollowFrom(loops.pop_back_val()).takeVector();
  // An inner loop may start from values that have nothing to do with this one.
  for (size_t next = 0; next < ops.size(); ++next)
    if (auto end = llvm::dyn_cast<EndLoopOp>(ops[next]))
      for (mlir::Operation *op : opsThatFollowFrom(end.getLoop()))
        if (!llvm::is_contained(ops, op))
          ops.push_back(op);
  for (mlir::Operation *op : ops)
    op->dropAllReferences();
  for (mlir::Operation *op : ops) {
    endedIn.erase(op);
    op->erase();
  }
}

bool Emitter::canRead(mlir::Value value) const {
  return value.getParentBlock() == builder.getInsertionBlock() &&
         !endedIn.contains(value.getDefiningOp());
}

void Emitter::expectOutsideLoops(const llvm::Twine &what) const {
  if (!loops.empty())
    context.fail(Fault::Loop, context.here,
                 what + " cannot stand in a loop over a dimension; collect what it needs, as in "
                        "'rows[seq: t] = row', and put it after the loop");
}

mlir::Value Emitter::keyOfStep(mlir::Value key) {
  for (LoopOp loop : loops)
    key = map({read(key), read(loop.getPosition())}, {Element::Int, Element::Int},
              [](mlir::OpBuilder &inner, mlir::Location loc, mlir::ValueRange in) {
                constexpr uint32_t kOddMultiplier = 0x9E3779B1;
                ScalarBuilder s(inner, loc);
                mlir::Value product =
                    s.mul(s.create<mlir::arith::XOrIOp>(in[0], in[1]), s.integer(kOddMultiplier));
                product.getDefiningOp()->setAttr(kWrapsAttr, inner.getUnitAttr());
                return product;
              });
  return key;
}

} // namespace weft::frontend
