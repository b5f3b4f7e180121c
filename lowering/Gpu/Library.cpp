#include "lowering/Gpu/Library.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Gpu/Padding.h"
#include "lowering/Passes.h"
#include "lowering/Plan/Launch.h"
#include "lowering/Schedule/BlockSchedule.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_USELIBRARYPASS
#include "lowering/Passes.h.inc"

namespace {

/// A narrower matmul gains more from keeping its epilogue than from the library.
constexpr int64_t kSmallestLibrarySide = 256;

bool liesAs(Value value, ArrayRef<DimAttr> outer, ArrayRef<DimAttr> inner) {
  return llvm::equal(dimsOf(value), unite(outer, inner));
}

bool suitsLibrary(bool bf16, ContractOp contract) {
  RowLayout layout;
  layout.add(contract);
  // The library would need a wider copy, which a decode step has too few rows to repay.
  auto isNarrow = [&](Value factor) {
    TensorType type = typeOf(factor);
    return type.isQuantized() || (type.isHalf() && !(bf16 && type.isRounded()) &&
                                  isDecodeStep(contract->getParentOfType<func::FuncOp>()));
  };
  if (layout.isPerExample() || !Product::match(contract) ||
      llvm::any_of(contract.getFactors(), isNarrow))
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

/// The dimensions of a factor or of the result that lie next to each other in memory.
int64_t rowDimsOf(Value matrix, ContractOp contract) {
  MatrixProduct product(contract);
  for (const Dims &side : {product.rows, product.terms})
    if (side.back() == dimsOf(matrix).back())
      return std::ssize(side);
  return std::ssize(product.columns);
}

struct UseLibrary : impl::UseLibraryPassBase<UseLibrary> {
  using UseLibraryPassBase::UseLibraryPassBase;

  void runOnOperation() override {
    settled.clear();
    auto contracts = llvm::filter_to_vector(getOperation().getOps<ContractOp>(),
                                            std::bind_front(suitsLibrary, bf16.getValue()));
    // Results choose first, since a factor can still be copied.
    for (ContractOp contract : contracts) {
      contract->setAttr(kLibraryAttr, UnitAttr::get(&getContext()));
      alignInPlace(contract, contract);
    }
    for (ContractOp contract : contracts) {
      for (OpOperand &use : contract->getOpOperands()) {
        Value factor = use.get();
        if (!bf16)
          alignInPlace(factor, contract);
        use.set(alignedCopyOf(factor, dimsOf(factor), bf16, rowDimsOf(factor, contract)));
        settled.insert(skipRenames(use.get()));
      }
    }
  }

private:
  void alignInPlace(Value matrix, ContractOp contract) {
    TensorType type = alignedType(typeOf(matrix), /*rounded=*/false, rowDimsOf(matrix, contract));
    if (settled.insert(skipRenames(matrix)).second && type.isPadded() && canPadInPlace(matrix))
      padInPlace(matrix, type.getPaddedDims());
  }

  /// The tensors on whose layout a call already relies.
  DenseSet<Value> settled;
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
