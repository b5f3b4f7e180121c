#ifndef WEFT_LINALG_PASSES_TD
#define WEFT_LINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

def ToLinalgPass : Pass<"weft-to-linalg", "mlir::ModuleOp"> {
  let summary = "Converts functions of one example to upstream dialects";
  let description = [{
    Accepts IR that is prepared but not batched, and leaves only `func`, `tensor`, `linalg`,
    `arith`, `math` and `scf`. Each op that computes becomes one `linalg.generic` or `linalg.fill`,
    and kernels are inlined. A dimension that is not fixed is dynamic, and takes its size from an
    argument or from its formula.

    The globals that a function loads become arguments, and those that it stores become results.
    Each argument and result has a `model.name` and a `model.role`.

    Fails at a function that has a subset.
  }];
  let dependentDialects = ["mlir::linalg::LinalgDialect", "mlir::scf::SCFDialect",
                           "mlir::tensor::TensorDialect"];
}

#endif
