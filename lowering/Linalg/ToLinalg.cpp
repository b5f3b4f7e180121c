#include "dialect/IR/SourceNames.h"
#include "lowering/Linalg/Passes.h"
#include "lowering/Linalg/Patterns.h"
#include "lowering/Linalg/Signature.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_TOLINALGPASS
#include "lowering/Linalg/Passes.h.inc"

namespace {

LogicalResult checkExportable(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("only a function with a body of one block can be exported");
  if (auto subsets = function.getOps<SubsetOp>(); !subsets.empty())
    return emitError((*subsets.begin()).getLoc())
           << "'" << function.getName() << "' cannot be exported, since the runtime chooses the "
           << "subset '" << sourceName((*subsets.begin()).getDim()) << "'; use a mask in its place";
  for (Operation &op : function.front())
    if (isa<LoopOp, AcrossOp, ExampleOp>(op))
      return emitError(op.getLoc())
             << "'" << function.getName() << "' cannot be exported, since it "
             << (isa<LoopOp>(op) ? "loops over a dimension" : "reads across the batch");
  auto isExportable = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return tensor && tensor.isPlain() && !tensor.isBatched();
  };
  for (Operation &op : function.front())
    if (!llvm::all_of(op.getResultTypes(), isExportable))
      return op.emitError("only plain tensors of one example can be exported");
  if (!llvm::all_of(function.getArgumentTypes(), isExportable))
    return function.emitError("only plain tensors of one example can be exported");
  return success();
}

void inlineKernels(func::FuncOp function, RewriterBase &rewriter) {
  function.walk([&](KernelOp kernel) {
    Operation *yield = kernel.getBody()->getTerminator();
    rewriter.inlineBlockBefore(kernel.getBody(), kernel, kernel.getInputs());
    rewriter.replaceOp(kernel, yield->getOperands());
    rewriter.eraseOp(yield);
  });
}

LogicalResult convertBody(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  exporting::Sizes sizes(function);
  TypeConverter types;
  types.addConversion(exporting::toBuiltin);
  auto cast = [](OpBuilder &builder, Type type, ValueRange inputs, Location loc) -> Value {
    return UnrealizedConversionCastOp::create(builder, loc, type, inputs).getResult(0);
  };
  types.addSourceMaterialization(cast);
  types.addTargetMaterialization(cast);
  ConversionTarget target(*context);
  target.addLegalDialect<arith::ArithDialect, linalg::LinalgDialect, math::MathDialect,
                         scf::SCFDialect, tensor::TensorDialect>();
  target.addLegalOp<func::FuncOp, func::ReturnOp, UnrealizedConversionCastOp>();
  RewritePatternSet patterns(context);
  exporting::populatePatterns(types, sizes, patterns);
  if (failed(applyFullConversion(function, target, std::move(patterns))))
    return failure();
  reconcileUnrealizedCasts(llvm::to_vector(function.getOps<UnrealizedConversionCastOp>()));
  return success();
}

struct ToLinalg : impl::ToLinalgPassBase<ToLinalg> {
  void runOnOperation() override {
    if (failed(convert(getOperation())))
      signalPassFailure();
  }

  static LogicalResult convert(ModuleOp module) {
    IRRewriter rewriter(module.getContext());
    for (auto function : module.getOps<func::FuncOp>()) {
      if (failed(checkExportable(function)))
        return failure();
      inlineKernels(function, rewriter);
      exporting::makeStateExplicit(function);
      if (failed(convertBody(function)))
        return failure();
      function->setDiscardableAttrs(rewriter.getDictionaryAttr({}));
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, function);
      (void)runRegionDCE(rewriter, function.getBody());
    }
    for (Operation &op : llvm::make_early_inc_range(module))
      if (isa<DimOp, GlobalOp>(op))
        op.erase();
    module->setDiscardableAttrs(rewriter.getDictionaryAttr({}));
    return success();
  }
};

} // namespace
} // namespace weft
