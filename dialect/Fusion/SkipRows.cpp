#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/Zeros.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SKIPROWSPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

void setListing(KernelOp kernel, ListingKind kind, int64_t input, DimAttr rows) {
  kernel->setAttr(kListingAttr,
                  ListingAttr::get(kernel.getContext(), kind, input, nullptr, rows, /*unit=*/1));
}

Value yieldedFor(OpResult result) {
  return cast<KernelOp>(result.getOwner())
      .getBody()
      ->getTerminator()
      ->getOperand(result.getResultNumber());
}

/// The input of a kernel that holds the rows which it scatters to, if that is all that it does.
BlockArgument scatteredRows(KernelOp kernel) {
  if (kernel.getNumResults() != 1)
    return nullptr;
  auto scatter = yieldedFor(kernel->getResult(0)).getDefiningOp<ScatterAddOp>();
  if (!scatter || scatter.getDims()[0] != dimsOf(scatter).front())
    return nullptr;
  return dyn_cast<BlockArgument>(scatter.getIndices().front());
}

/// Adds the kernels that scatter the terms of `value`. Returns false if it has any other term.
bool findScatters(Value value, SmallVectorImpl<KernelOp> &scatters) {
  auto kernel = skipRenames(value).getDefiningOp<KernelOp>();
  if (!kernel || kernel.getNumResults() != 1)
    return false;
  if (scatteredRows(kernel)) {
    scatters.push_back(kernel);
    return true;
  }
  auto sum = dyn_cast<MapOp>(kernel.getBody()->front());
  return sum && isSum(sum) && yieldedFor(kernel->getResult(0)) == sum &&
         llvm::all_of(kernel.getInputs(), [&](Value term) { return findScatters(term, scatters); });
}

bool isLargeTable(ArrayRef<DimAttr> dims) {
  return !dims.empty() && !dims.front().isBatch() &&
         (dims.front().isLearned() || nominalElements(dims) > kLargestPartElements);
}

/// Whether `result` is only stored, over the global that its kernel reads as `input`.
bool overwrites(Value result, Value input) {
  auto argument = dyn_cast<BlockArgument>(input);
  auto store = result.hasOneUse() ? dyn_cast<StoreOp>(*result.user_begin()) : nullptr;
  if (!argument || !store || result.getType() != input.getType())
    return false;
  auto load = result.getDefiningOp()->getOperand(argument.getArgNumber()).getDefiningOp<LoadOp>();
  return load && load.getGlobalAttr() == store.getGlobalAttr();
}

/// Whether the rows in which an operand is 0 change no global, and add to no sum.
bool ignoresZeroRows(OpOperand &gradient) {
  auto kernel = dyn_cast<KernelOp>(gradient.getOwner());
  if (!kernel || kernel->hasAttr(kListingAttr))
    return false;
  Zeros zeros(*kernel.getBody(), kernel.getBody()->getArgument(gradient.getOperandNumber()));
  return llvm::all_of(kernel->getResults(), [&](OpResult result) {
    return typeOf(result).has(dimsOf(gradient.get()).front())
               ? overwrites(result, zeros.sourceOf(yieldedFor(result)))
               : zeros.isZero(yieldedFor(result));
  });
}

class SkipRows : public impl::SkipRowsPassBase<SkipRows> {
public:
  void runOnOperation() override {
    sparse.clear();
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (StoreOp store : function.getOps<StoreOp>())
        if (symbols.lookup<GlobalOp>(store.getGlobal()).getRole() == Role::Gradient)
          listWrites(store);
    for (auto function : getOperation().getOps<func::FuncOp>())
      listReads(function);
  }

private:
  void listWrites(StoreOp store) {
    SmallVector<KernelOp> scatters;
    if (!isLargeTable(dimsOf(store.getValue())) || !findScatters(store.getValue(), scatters))
      return;
    sparse.insert(store.getGlobalAttr());
    for (KernelOp kernel : scatters)
      setListing(kernel, ListingKind::Scattered, scatteredRows(kernel).getArgNumber(),
                 dimsOf(kernel.getResult(0)).front());
  }

  /// Small tiles are worth it only if no kernel goes through all the rows.
  void listReads(func::FuncOp function) {
    llvm::MapVector<Attribute, SmallVector<OpOperand *>> reads;
    for (LoadOp load : function.getOps<LoadOp>())
      if (sparse.contains(load.getGlobalAttr()))
        llvm::append_range(reads[load.getGlobalAttr()], llvm::make_pointer_range(load->getUses()));
    for (ArrayRef<OpOperand *> uses : llvm::make_second_range(reads))
      if (llvm::all_of(llvm::make_pointee_range(uses), ignoresZeroRows))
        for (OpOperand *use : uses)
          setListing(cast<KernelOp>(use->getOwner()), ListingKind::Touched, use->getOperandNumber(),
                     dimsOf(use->get()).front());
  }

  DenseSet<Attribute> sparse;
};

} // namespace
} // namespace weft
