#include "lowering/Gpu/Library.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"
#include "lowering/Gpu/BlockSchedule.h"
#include "lowering/Passes.h"
#include "lowering/Plan/Launch.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_USELIBRARYPASS
#include "lowering/Passes.h.inc"

namespace {

/// A narrower product gains more from keeping its epilogue than from the library.
constexpr int64_t kSmallestLibrarySide = 256;

bool liesAs(Value value, ArrayRef<DimAttr> outer, ArrayRef<DimAttr> inner) {
  return llvm::equal(dimsOf(value), unite(outer, inner));
}

bool suitsLibrary(ContractOp contract) {
  RowLayout layout;
  layout.add(contract);
  if (layout.isPerExample() || !Product::match(contract))
    return false;
  MatrixProduct product(contract);
  auto isLarge = [](ArrayRef<DimAttr> side) {
    return !llvm::all_of(side, std::mem_fn(&DimAttr::isStatic)) ||
           nominalElements(side) >= kSmallestLibrarySide;
  };
  auto isMatrix = [&](Value factor, ArrayRef<DimAttr> side) {
    return liesAs(factor, side, product.terms) || liesAs(factor, product.terms, side);
  };
  return liesAs(contract, product.rows, product.columns) && isMatrix(product.tall, product.rows) &&
         isMatrix(product.wide, product.columns) && isLarge(product.rows) &&
         isLarge(product.columns) && isLarge(product.terms);
}

/// It stands right after its input, to share a kernel with what computes that.
Value roundedCopyOf(Value value) {
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  Value copy = buildMap(builder, value.getLoc(), dimsOf(value), value,
                        [](OpBuilder &, Location, ValueRange elements) { return elements[0]; });
  copy.setType(TensorType::get(value.getContext(), typeOf(value).getElementType(), dimsOf(value),
                               /*panelWidth=*/1, /*panelDepth=*/0));
  return copy;
}

struct UseLibrary : impl::UseLibraryPassBase<UseLibrary> {
  using UseLibraryPassBase::UseLibraryPassBase;

  void runOnOperation() override {
    DenseMap<Value, Value> copies;
    for (ContractOp contract : getOperation().getOps<ContractOp>()) {
      if (!suitsLibrary(contract))
        continue;
      contract->setAttr(kLibraryAttr, UnitAttr::get(&getContext()));
      if (!bf16)
        continue;
      for (OpOperand &factor : contract->getOpOperands()) {
        Value &copy = copies[factor.get()];
        if (!copy)
          copy = roundedCopyOf(factor.get());
        factor.set(copy);
      }
    }
  }
};

} // namespace

ContractOp libraryProductIn(Block &body) {
  auto contract = dyn_cast<ContractOp>(body.front());
  return contract && contract->hasAttr(kLibraryAttr) ? contract : nullptr;
}

llvm::json::Object describeCount(func::FuncOp routine, ArrayRef<DimAttr> dims, int64_t factor) {
  Dims known = toDims(routine->getAttrOfType<ArrayAttr>(kSizesAttr));
  llvm::json::Array sizes;
  for (DimAttr dim : dims) {
    if (dim.isStatic())
      factor *= dim.getSize();
    else
      sizes.push_back(llvm::find(known, dim) - known.begin());
  }
  return llvm::json::Object{{"factor", factor}, {"sizes", std::move(sizes)}};
}

llvm::json::Object describeLibraryCall(func::FuncOp routine) {
  MatrixProduct product(libraryProductIn(routine.front()));
  auto describe = [&](Value factor, ArrayRef<DimAttr> side) {
    return llvm::json::Object{{"operand", cast<BlockArgument>(factor).getArgNumber()},
                              {"terms_inner", liesAs(factor, side, product.terms)}};
  };
  return llvm::json::Object{{"rows", describeCount(routine, product.rows)},
                            {"columns", describeCount(routine, product.columns)},
                            {"terms", describeCount(routine, product.terms)},
                            {"tall", describe(product.tall, product.rows)},
                            {"wide", describe(product.wide, product.columns)}};
}

} // namespace weft
