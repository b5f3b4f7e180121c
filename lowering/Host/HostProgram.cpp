#include "lowering/Host/HostProgram.h"

#include "dialect/Manifest/Manifest.h"
#include "lowering/Host/NativeManifest.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;

namespace weft {

namespace {

class HostBuilder {
public:
  HostBuilder(ModuleOp host, const Plan &plan, const NativeManifest &manifest)
      : builder(OpBuilder::atBlockEnd(host.getBody())), loc(host.getLoc()), manifest(manifest),
        pointer(LLVM::LLVMPointerType::get(host.getContext())),
        nothing(LLVM::LLVMVoidType::get(host.getContext())) {
    launch = declare("weft_launch", nothing, {pointer, builder.getI32Type(), pointer, pointer});
    for (const Routine &routine : plan.routines.getRoutines())
      routines.push_back(declare(routine.name + "_argv", builder.getI32Type(), pointer));
  }

  void addText(StringRef name, std::string text) {
    text.push_back('\0');
    LLVM::GlobalOp::create(builder, loc, LLVM::LLVMArrayType::get(builder.getI8Type(), text.size()),
                           /*isConstant=*/true, LLVM::Linkage::External, name,
                           builder.getStringAttr(text));
  }

  LLVM::LLVMFuncOp addFunction(const FunctionPlan &plan) {
    LLVM::GlobalOp places = addPlaces(plan);
    LLVM::LLVMFuncOp function = declare("weft.function." + plan.name, nothing, pointer);
    function.setLinkage(LLVM::Linkage::Internal);
    OpBuilder body = OpBuilder::atBlockEnd(function.addEntryBlock(builder));
    Value table = LLVM::AddressOfOp::create(body, loc, places);
    int32_t offset = 0;
    for (const Step &step : plan.steps) {
      Value index = LLVM::ConstantOp::create(body, loc, body.getI32Type(),
                                             static_cast<int64_t>(manifest.launchIndex(step)));
      Value routine = LLVM::AddressOfOp::create(body, loc, routines[step.launch.routine]);
      Value operands = LLVM::GEPOp::create(body, loc, pointer, body.getI32Type(), table,
                                           ArrayRef<LLVM::GEPArg>{offset});
      LLVM::CallOp::create(body, loc, launch,
                           ValueRange{function.getArgument(0), index, routine, operands});
      offset += static_cast<int32_t>(step.places.size());
    }
    LLVM::ReturnOp::create(body, loc, ValueRange());
    return function;
  }

  void addDispatch(ArrayRef<LLVM::LLVMFuncOp> functions) {
    LLVM::LLVMFuncOp run = declare("weft_run", nothing, {pointer, builder.getI32Type()});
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
  }

private:
  LLVM::LLVMFuncOp declare(const std::string &name, Type result, ArrayRef<Type> arguments) {
    return LLVM::LLVMFuncOp::create(builder, loc, name,
                                    LLVM::LLVMFunctionType::get(result, arguments));
  }

  /// The operands of every step, as indices into the runtime's table of buffers.
  LLVM::GlobalOp addPlaces(const FunctionPlan &plan) {
    SmallVector<int32_t> indices;
    for (const Step &step : plan.steps)
      for (Place place : step.places)
        indices.push_back(static_cast<int32_t>(plan.tableIndex(place)));
    return LLVM::GlobalOp::create(builder, loc,
                                  LLVM::LLVMArrayType::get(builder.getI32Type(), indices.size()),
                                  /*isConstant=*/true, LLVM::Linkage::Private,
                                  "weft.places." + plan.name, builder.getI32TensorAttr(indices));
  }

  OpBuilder builder;
  Location loc;
  const NativeManifest &manifest;
  Type pointer, nothing;
  LLVM::LLVMFuncOp launch;
  SmallVector<LLVM::LLVMFuncOp> routines;
};

std::string toText(llvm::json::Object json) {
  return llvm::formatv("{0}", llvm::json::Value(std::move(json)));
}

} // namespace

OwningOpRef<ModuleOp> buildHostProgram(ModuleOp scheduled, const Plan &plan, const Target &target) {
  MLIRContext *context = scheduled.getContext();
  context->loadDialect<LLVM::LLVMDialect>();
  OwningOpRef<ModuleOp> host = ModuleOp::create(UnknownLoc::get(context));
  NativeManifest native(plan, target);
  HostBuilder builder(*host, plan, native);
  builder.addText("weft_manifest", toText(describeProgram(scheduled)));
  builder.addText("weft_native_manifest", toText(native.toJson()));
  builder.addDispatch(llvm::map_to_vector(
      plan.functions, [&](const FunctionPlan &function) { return builder.addFunction(function); }));
  return host;
}

llvm::Error writeHostObject(ModuleOp host, llvm::raw_pwrite_stream &stream) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::string message;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, message);
  if (!target)
    return llvm::createStringError(message);
  // The host program only makes calls, so there is nothing to optimise.
  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(
      triple, "x86-64", "", {}, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::None));

  registerBuiltinDialectTranslation(*host.getContext());
  registerLLVMDialectTranslation(*host.getContext());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translateModuleToLLVMIR(host, context);
  llvm::legacy::PassManager passes;
  if (!module ||
      machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile))
    return llvm::createStringError("the host program could not be compiled");
  module->setTargetTriple(triple);
  module->setDataLayout(machine->createDataLayout());
  passes.run(*module);
  return llvm::Error::success();
}

} // namespace weft
