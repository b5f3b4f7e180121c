#pragma once

#include "lowering/Plan/Plan.h"
#include "lowering/Target.h"

#include "llvm/Support/Error.h"

namespace weft {

/// The host programs of all variants, in the LLVM dialect. It defines what `runtime/native/Host.h`
/// declares.
class HostProgram {
public:
  explicit HostProgram(mlir::MLIRContext *context);

  void addVariant(mlir::ModuleOp scheduled, const Plan &plan, const Target &target);
  /// Defines `name` as the addresses of `symbols`, which the linker must find, and then null.
  void addSymbolTable(const std::string &name, llvm::ArrayRef<std::string> symbols);
  /// Defines `name` as a C string.
  void addText(const std::string &name, std::string text);
  mlir::OwningOpRef<mlir::ModuleOp> finish();

private:
  mlir::OwningOpRef<mlir::ModuleOp> host;
  /// The symbols of each `WeftVariant`.
  std::vector<std::vector<std::string>> variants;
};

llvm::Error writeHostObject(mlir::ModuleOp host, const Target &target,
                            llvm::raw_pwrite_stream &stream);

/// An object whose one symbol is a C string.
llvm::Error writeTextObject(mlir::MLIRContext *context, const std::string &symbol, std::string text,
                            const Target &target, llvm::raw_pwrite_stream &stream);

} // namespace weft
