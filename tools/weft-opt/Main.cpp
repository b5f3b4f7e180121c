#include "dialect/IR/WeftOps.h"
#include "dialect/Interpreter/Passes.h"
#include "dialect/Manifest/PrintManifest.h"
#include "lowering/Host/HostOps.h"
#include "lowering/Linalg/Passes.h"
#include "tools/AllPasses.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<weft::WeftDialect, mlir::func::FuncDialect, mlir::arith::ArithDialect,
                  mlir::math::MathDialect, mlir::LLVM::LLVMDialect, mlir::scf::SCFDialect,
                  weft::host::HostDialect>();
  weft::tools::registerCompilerPasses();
  weft::registerLinalgPasses();
  weft::interpreter::registerInterpreterPasses();
  weft::registerPrintManifestPass();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs passes over the weft dialect\n", registry));
}
