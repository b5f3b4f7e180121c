#include "frontend/emit/Emitter.h"

namespace weft::frontend {

/// A copy of the integer maps behind `chosen`. Those then merge into one kernel for the condition,
/// and the originals into their other readers as they would without it.
mlir::Value Emitter::copyCondition(mlir::Value chosen) {
  llvm::SetVector<mlir::Operation *> maps;
  auto add = [&](mlir::Value value) {
    if (value.getDefiningOp<MapOp>() && !typeOf(value).getElementType().isF32() &&
        !conditions.contains(value))
      maps.insert(value.getDefiningOp());
  };
  add(chosen);
  for (size_t next = 0; next < maps.size();)
    llvm::for_each(maps[next++]->getOperands(), add);
  auto inOrder = maps.takeVector();
  llvm::sort(inOrder, [](mlir::Operation *a, mlir::Operation *b) { return a->isBeforeInBlock(b); });
  for (mlir::Operation *map : inOrder)
    builder.clone(*map, conditions)->setAttr(kChoosesAttr, builder.getUnitAttr());
  return conditions.lookupOrDefault(chosen);
}

void Emitter::addSubset(DimAttr dim, mlir::Value chosen) {
  if (!seesExamples())
    context.fail(Fault::Misplaced, context.here,
                 "a subset is chosen for an example, in an entry or a task");
  sized.push_back(dim);
  subsets[dim] =
      create<SubsetOp>(tensorType(Element::Int, dim),
                       tensorType(Element::Int, context.dims[dim].whole), copyCondition(chosen));
}

SubsetOp Emitter::subsetOf(DimAttr dim) {
  SubsetOp subset = subsets.lookup(context.dims[dim].attr);
  if (!subset)
    context.fail(Fault::Task, context.here, "an optimiser cannot read an example's tensors");
  return subset;
}

mlir::Value Emitter::membersOf(DimAttr dim) {
  mlir::Value members = subsetOf(dim).getMembers();
  return copyOf(dim) == 0 ? members : create<RenameOp>(tensorType(Element::Int, dim), members);
}

mlir::Value Emitter::placesIn(DimAttr dim) { return subsetOf(dim).getPlaces(); }

} // namespace weft::frontend
