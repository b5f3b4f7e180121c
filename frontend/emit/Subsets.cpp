// A subset's size must be known before its function starts. So its condition is copied into a
// function of its own, the selector, and the runtime passes in the positions that it chose.

#include "frontend/emit/Emitter.h"

#include "mlir/Analysis/SliceAnalysis.h"

namespace weft::frontend {

using Kind = Dimension::Kind;

/// The ops that compute `value`, in order.
static llvm::SetVector<mlir::Operation *> opsBehind(mlir::Value value) {
  llvm::SetVector<mlir::Operation *> ops;
  mlir::BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  if (mlir::Operation *last = value.getDefiningOp())
    (void)mlir::getBackwardSlice(last, &ops, options);
  return ops;
}

/// Those that `ops` read, and for each of `sizes` that these lack, one that gives it.
static llvm::SetVector<mlir::BlockArgument> inputsFor(mlir::Block &body, mlir::Value result,
                                                      llvm::ArrayRef<mlir::Operation *> ops,
                                                      llvm::ArrayRef<DimAttr> sizes) {
  llvm::SetVector<mlir::BlockArgument> inputs;
  for (mlir::BlockArgument input : body.getArguments())
    if (input == result || llvm::any_of(input.getUsers(), [&](mlir::Operation *user) {
          return llvm::is_contained(ops, user);
        }))
      inputs.insert(input);
  for (DimAttr dim : sizes) {
    auto gives = [&](mlir::Value input) { return typeOf(input).has(dim); };
    if (auto *giver = llvm::find_if(body.getArguments(), gives);
        dim.isPerExample() && giver != body.args_end() && llvm::none_of(inputs, gives))
      inputs.insert(*giver);
  }
  return inputs;
}

void Emitter::addSubset(DimAttr dim, mlir::Value chosen) {
  if (!seesExamples())
    context.fail(Fault::Misplaced, context.here,
                 "a subset is chosen for an example, in an entry or a task");
  llvm::SetVector<mlir::Operation *> ops = opsBehind(chosen);
  Dims sizes = sizesUsedBy(ops.getArrayRef());
  if (llvm::any_of(sizes, [&](DimAttr size) { return context.dims[size].kind == Kind::Memory; }))
    context.fail(Fault::BadDimension, context.here, "a subset's condition cannot depend on memory");

  Subset &subset = subsets[dim];
  subset.inputs = inputsFor(function.front(), chosen, ops.getArrayRef(), sizes).takeVector();
  std::string name = (dim.getName() + ".select").str();
  context.claimSymbol(name, context.here);
  mlir::OpBuilder inner(function);
  subset.selector = mlir::func::FuncOp::create(
      inner, context.location(), name,
      inner.getFunctionType(mlir::ValueRange(subset.inputs).getTypes(), chosen.getType()));
  inner.setInsertionPointToEnd(subset.selector.addEntryBlock());
  mlir::IRMapping copies;
  copies.map(subset.inputs, subset.selector.getArguments());
  for (auto [index, input] : llvm::enumerate(subset.inputs))
    subset.selector.setArgAttrs(index, argumentAttrs[input.getArgNumber()].getAttrs());
  for (mlir::Operation *op : ops)
    inner.clone(*op, copies);
  mlir::func::ReturnOp::create(inner, context.location(), copies.lookup(chosen));
  context.selectors[dim.getName().str()] = name;

  sized.push_back(dim);
  auto addTable = [&](llvm::StringRef source, DimAttr over) {
    mlir::Value table =
        addArgument((dim.getName() + "." + source).str(), tensorType(Element::Int, over));
    argumentAttrs.back().set(kSourceAttr, builder.getStringAttr(source));
    return table;
  };
  subset.members = addTable("members", dim);
  subset.places = addTable("places", context.dims[dim].whole);
}

const Emitter::Subset &Emitter::subsetOf(DimAttr dim) {
  const auto *found = subsets.find(context.dims[dim].attr);
  if (found == subsets.end())
    context.fail(Fault::Task, context.here, "an optimiser cannot read an example's tensors");
  return found->second;
}

mlir::Value Emitter::membersOf(DimAttr dim) {
  mlir::Value members = subsetOf(dim).members;
  return copyOf(dim) == 0 ? members : create<RenameOp>(tensorType(Element::Int, dim), members);
}

mlir::Value Emitter::placesIn(DimAttr dim) { return subsetOf(dim).places; }

bool Emitter::feedsSubset(mlir::BlockArgument input) {
  mlir::Block::BlockArgListType kept = function.front().getArguments();
  return llvm::any_of(llvm::make_second_range(subsets), [&](const Subset &subset) {
    return (llvm::is_contained(kept, subset.members) || llvm::is_contained(kept, subset.places)) &&
           llvm::is_contained(subset.inputs, input);
  });
}

} // namespace weft::frontend
