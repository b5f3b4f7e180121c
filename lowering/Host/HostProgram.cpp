#include "lowering/Host/HostProgram.h"

#include "dialect/Manifest/Manifest.h"
#include "lowering/Host/CodeGenerator.h"
#include "lowering/Host/NativeManifest.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LLVMContext.h"

using namespace mlir;

namespace weft {

namespace {

constexpr StringLiteral kLaunch = "weft_launch";

void defineText(OpBuilder &builder, const std::string &symbol, std::string text,
                LLVM::Linkage linkage) {
  text.push_back('\0');
  LLVM::GlobalOp::create(builder, builder.getUnknownLoc(),
                         LLVM::LLVMArrayType::get(builder.getI8Type(), text.size()),
                         /*isConstant=*/true, linkage, symbol, builder.getStringAttr(text));
}

/// Adds one variant to the host program.
class VariantBuilder {
public:
  VariantBuilder(ModuleOp host, const Plan &plan, const NativeManifest &manifest,
                 const Target &target)
      : builder(OpBuilder::atBlockEnd(host.getBody())), loc(host.getLoc()), manifest(manifest),
        target(target), pointer(LLVM::LLVMPointerType::get(host.getContext())),
        nothing(LLVM::LLVMVoidType::get(host.getContext())),
        launch(host.lookupSymbol<LLVM::LLVMFuncOp>(kLaunch)) {
    if (!launch)
      launch = declare(kLaunch.str(), nothing, {pointer, builder.getI32Type(), pointer, pointer});
    for (const Routine &routine : plan.routines.getRoutines())
      routines.push_back(declareRoutine(target.symbolOf(routine.name)));
  }

  /// Returns its symbol.
  std::string addText(const std::string &name, std::string text) {
    defineText(builder, target.symbolOf(name), std::move(text), LLVM::Linkage::Private);
    return target.symbolOf(name);
  }

  LLVM::LLVMFuncOp addFunction(const FunctionPlan &plan) {
    LLVM::GlobalOp places = addPlaces(plan);
    LLVM::LLVMFuncOp function = define("weft.function." + plan.name, pointer);
    OpBuilder body = OpBuilder::atBlockEnd(function.addEntryBlock(builder));
    Value table = LLVM::AddressOfOp::create(body, loc, places);
    int32_t offset = 0;
    for (const Step &step : plan.steps) {
      Value index = LLVM::ConstantOp::create(body, loc, body.getI32Type(),
                                             static_cast<int64_t>(manifest.launchIndex(step)));
      Value routine =
          LLVM::AddressOfOp::create(body, loc, pointer, routines[step.launch.routine].getValue());
      Value operands = LLVM::GEPOp::create(body, loc, pointer, body.getI32Type(), table,
                                           ArrayRef<LLVM::GEPArg>{offset});
      LLVM::CallOp::create(body, loc, launch,
                           ValueRange{function.getArgument(0), index, routine, operands});
      offset += static_cast<int32_t>(step.places.size());
    }
    LLVM::ReturnOp::create(body, loc, ValueRange());
    return function;
  }

  /// Returns its symbol.
  std::string addDispatch(ArrayRef<LLVM::LLVMFuncOp> functions) {
    LLVM::LLVMFuncOp run = define("weft.run", {pointer, builder.getI32Type()});
    OpBuilder body(builder.getContext());
    Block *entry = run.addEntryBlock(builder);
    SmallVector<Block *> cases;
    SmallVector<int32_t> indices;
    for (LLVM::LLVMFuncOp function : functions) {
      indices.push_back(static_cast<int32_t>(cases.size()));
      cases.push_back(body.createBlock(&run.getBody()));
      LLVM::CallOp::create(body, loc, function, entry->getArgument(0));
      LLVM::ReturnOp::create(body, loc, ValueRange());
    }
    Block *unknown = body.createBlock(&run.getBody());
    LLVM::UnreachableOp::create(body, loc);
    entry->moveBefore(&run.getBody().front());
    body.setInsertionPointToEnd(entry);
    LLVM::SwitchOp::create(body, loc, entry->getArgument(1), unknown, ValueRange(), indices, cases,
                           SmallVector<ValueRange>(cases.size()));
    return run.getName().str();
  }

private:
  LLVM::LLVMFuncOp declare(const std::string &name, Type result, ArrayRef<Type> arguments) {
    return LLVM::LLVMFuncOp::create(builder, loc, name,
                                    LLVM::LLVMFunctionType::get(result, arguments));
  }

  /// A function, or for a GPU a text. Returns its symbol.
  StringAttr declareRoutine(const std::string &name) {
    if (!target.isGpu())
      return declare(name + "_argv", builder.getI32Type(), pointer).getNameAttr();
    return LLVM::GlobalOp::create(builder, loc, builder.getI8Type(), /*isConstant=*/true,
                                  LLVM::Linkage::External, name, Attribute())
        .getNameAttr();
  }

  LLVM::LLVMFuncOp define(const std::string &name, ArrayRef<Type> arguments) {
    LLVM::LLVMFuncOp function = declare(target.symbolOf(name), nothing, arguments);
    function.setLinkage(LLVM::Linkage::Internal);
    return function;
  }

  /// The operands of every step, as indices into the runtime's table of buffers.
  LLVM::GlobalOp addPlaces(const FunctionPlan &plan) {
    SmallVector<int32_t> indices;
    for (const Step &step : plan.steps)
      for (Place place : step.places)
        indices.push_back(static_cast<int32_t>(plan.tableIndex(place)));
    return LLVM::GlobalOp::create(
        builder, loc, LLVM::LLVMArrayType::get(builder.getI32Type(), indices.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, target.symbolOf("weft.places." + plan.name),
        builder.getI32TensorAttr(indices));
  }

  OpBuilder builder;
  Location loc;
  const NativeManifest &manifest;
  const Target &target;
  Type pointer, nothing;
  LLVM::LLVMFuncOp launch;
  SmallVector<StringAttr> routines;
};

std::string toText(llvm::json::Object json) {
  return llvm::formatv("{0}", llvm::json::Value(std::move(json)));
}

} // namespace

HostProgram::HostProgram(MLIRContext *context) : host(ModuleOp::create(UnknownLoc::get(context))) {
  context->loadDialect<LLVM::LLVMDialect>();
}

void HostProgram::addVariant(ModuleOp scheduled, const Plan &plan, const Target &target) {
  NativeManifest native(plan, target, scheduled->hasAttr(kFindNanAttr));
  VariantBuilder builder(*host, plan, native, target);
  auto addFunction = [&](const FunctionPlan &function) { return builder.addFunction(function); };
  variants.push_back({builder.addText("weft.cpu", target.name()),
                      builder.addText("weft.manifest", toText(describeProgram(scheduled))),
                      builder.addText("weft.native_manifest", toText(native.toJson())),
                      builder.addDispatch(llvm::map_to_vector(plan.functions, addFunction))});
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
  // The host program only makes calls, so there is nothing to optimise.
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
