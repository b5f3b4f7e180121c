#include "lowering/Llvm/HostProgram.h"

#include "dialect/Manifest/Manifest.h"
#include "lowering/Llvm/CodeGenerator.h"
#include "lowering/Llvm/HostToLlvm.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LLVMContext.h"

using namespace mlir;

namespace weft {

namespace {

void defineText(OpBuilder &builder, const std::string &symbol, std::string text,
                LLVM::Linkage linkage) {
  text.push_back('\0');
  LLVM::GlobalOp::create(builder, builder.getUnknownLoc(),
                         LLVM::LLVMArrayType::get(builder.getI8Type(), text.size()),
                         /*isConstant=*/true, linkage, symbol, builder.getStringAttr(text));
}

/// Defines `symbol` as a function that runs the one of `functions` that it is given the number of.
void defineDispatch(OpBuilder builder, const std::string &symbol,
                    ArrayRef<LLVM::LLVMFuncOp> functions) {
  Location loc = builder.getUnknownLoc();
  auto type =
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  {builder.getType<LLVM::LLVMPointerType>(), builder.getI32Type()});
  auto run = LLVM::LLVMFuncOp::create(builder, loc, symbol, type, LLVM::Linkage::Internal);
  Block *entry = run.addEntryBlock(builder);
  SmallVector<Block *> cases;
  SmallVector<int32_t> indices;
  for (LLVM::LLVMFuncOp function : functions) {
    indices.push_back(static_cast<int32_t>(cases.size()));
    cases.push_back(builder.createBlock(&run.getBody(), run.getBody().end()));
    LLVM::CallOp::create(builder, loc, function, entry->getArgument(0));
    LLVM::ReturnOp::create(builder, loc, ValueRange());
  }
  Block *unknown = builder.createBlock(&run.getBody(), run.getBody().end());
  LLVM::UnreachableOp::create(builder, loc);
  builder.setInsertionPointToEnd(entry);
  LLVM::SwitchOp::create(builder, loc, entry->getArgument(1), unknown, ValueRange(), indices, cases,
                         SmallVector<ValueRange>(cases.size()));
}

std::string toText(llvm::json::Object json) {
  return llvm::formatv("{0}", llvm::json::Value(std::move(json)));
}

} // namespace

HostProgram::HostProgram(MLIRContext *context) : host(ModuleOp::create(UnknownLoc::get(context))) {
  context->loadDialect<LLVM::LLVMDialect>();
}

void HostProgram::addVariant(ModuleOp scheduled, const Plan &plan, const Target &target) {
  NativeManifest native(plan, target, scheduled->hasAttr(kFindNanAttr));
  OpBuilder builder = OpBuilder::atBlockEnd(host->getBody());
  std::vector<std::string> &symbols = variants.emplace_back();
  auto named = [&](const char *name) { return symbols.emplace_back(target.symbolOf(name)); };
  defineText(builder, named("weft.cpu"), target.name(), LLVM::Linkage::Private);
  defineText(builder, named("weft.manifest"), toText(describeProgram(scheduled)),
             LLVM::Linkage::Private);
  defineText(builder, named("weft.native_manifest"), toText(native.toJson()),
             LLVM::Linkage::Private);
  defineDispatch(builder, named("weft.run"), lowerToLlvm(plan, native, target, *host));
}

void HostProgram::addSymbolTable(const std::string &name, ArrayRef<std::string> symbols) {
  OpBuilder builder = OpBuilder::atBlockEnd(host->getBody());
  Location loc = host->getLoc();
  for (const std::string &symbol : symbols)
    LLVM::GlobalOp::create(builder, loc, builder.getI8Type(), /*isConstant=*/true,
                           LLVM::Linkage::External, symbol, Attribute());
  Type pointer = LLVM::LLVMPointerType::get(host->getContext());
  Type type = LLVM::LLVMArrayType::get(pointer, symbols.size() + 1);
  auto global = LLVM::GlobalOp::create(builder, loc, type, /*isConstant=*/true,
                                       LLVM::Linkage::External, name, Attribute());
  builder.createBlock(&global.getInitializerRegion());
  Value table = LLVM::ZeroOp::create(builder, loc, type);
  for (auto [position, symbol] : llvm::enumerate(symbols))
    table = LLVM::InsertValueOp::create(builder, loc, table,
                                        LLVM::AddressOfOp::create(builder, loc, pointer, symbol),
                                        ArrayRef<int64_t>{static_cast<int64_t>(position)});
  LLVM::ReturnOp::create(builder, loc, table);
}

void HostProgram::addText(const std::string &name, std::string text) {
  OpBuilder builder = OpBuilder::atBlockEnd(host->getBody());
  defineText(builder, name, std::move(text), LLVM::Linkage::External);
}

OwningOpRef<ModuleOp> HostProgram::finish() {
  OpBuilder builder = OpBuilder::atBlockEnd(host->getBody());
  Location loc = host->getLoc();
  Type pointer = LLVM::LLVMPointerType::get(host->getContext());
  Type row = LLVM::LLVMArrayType::get(pointer, variants.front().size());
  Type type = LLVM::LLVMArrayType::get(row, variants.size() + 1);
  auto global = LLVM::GlobalOp::create(builder, loc, type, /*isConstant=*/true,
                                       LLVM::Linkage::External, "weft_variants", Attribute());
  builder.createBlock(&global.getInitializerRegion());
  Value table = LLVM::ZeroOp::create(builder, loc, type);
  for (auto [variant, symbols] : llvm::enumerate(variants))
    for (auto [field, symbol] : llvm::enumerate(symbols))
      table = LLVM::InsertValueOp::create(
          builder, loc, table, LLVM::AddressOfOp::create(builder, loc, pointer, symbol),
          ArrayRef<int64_t>{static_cast<int64_t>(variant), static_cast<int64_t>(field)});
  LLVM::ReturnOp::create(builder, loc, table);
  return std::move(host);
}

llvm::Error writeHostObject(ModuleOp host, const Target &target, llvm::raw_pwrite_stream &stream) {
  registerBuiltinDialectTranslation(*host.getContext());
  registerLLVMDialectTranslation(*host.getContext());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(host, context);
  if (!module)
    return llvm::createStringError("the host program could not be compiled");
  module->setTargetTriple(llvm::Triple(target.triple()));
  // The host program only makes calls and branches, so there is nothing to optimise.
  return CodeGenerator().compile(*module, stream);
}

llvm::Error writeTextObject(MLIRContext *context, const std::string &symbol, std::string text,
                            const Target &target, llvm::raw_pwrite_stream &stream) {
  context->loadDialect<LLVM::LLVMDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  OpBuilder builder = OpBuilder::atBlockEnd(module->getBody());
  defineText(builder, symbol, std::move(text), LLVM::Linkage::External);
  return writeHostObject(*module, target, stream);
}

} // namespace weft
