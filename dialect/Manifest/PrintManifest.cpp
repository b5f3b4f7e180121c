#include "dialect/Manifest/PrintManifest.h"

#include "dialect/Manifest/Manifest.h"

#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace weft {
namespace {

struct PrintManifest : PassWrapper<PrintManifest, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrintManifest)

  StringRef getArgument() const override { return "weft-print-manifest"; }
  StringRef getDescription() const override { return "Prints a batched module's manifest"; }

  void runOnOperation() override {
    llvm::outs() << llvm::json::Value(describeProgram(getOperation())) << "\n";
    markAllAnalysesPreserved();
  }
};

} // namespace

void registerPrintManifestPass() { PassRegistration<PrintManifest>(); }

} // namespace weft
