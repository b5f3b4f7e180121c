#include "lowering/Llvm/HostToLlvm.h"

#include "lowering/Host/BufferTable.h"

#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace weft {
namespace {

void lowerControlFlow(LLVM::LLVMFuncOp function) {
  MLIRContext *context = function.getContext();
  context->loadDialect<cf::ControlFlowDialect>();
  LLVMTypeConverter types(context);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  if (failed(applyFullConversion(function, LLVMConversionTarget(*context), std::move(patterns))))
    throw std::logic_error("the host program has an op that cannot be lowered");
}

/// Buffers become indices into the runtime's table. Each call points to its own in a constant
/// array.
class FunctionLowering {
public:
  FunctionLowering(func::FuncOp source, const NativeManifest &manifest, const Target &target,
                   ModuleOp program)
      : source(source), manifest(manifest), target(target), program(program), table(source),
        builder(OpBuilder::atBlockEnd(program.getBody())), loc(program.getLoc()),
        pointer(LLVM::LLVMPointerType::get(program.getContext())),
        nothing(LLVM::LLVMVoidType::get(program.getContext())) {}

  LLVM::LLVMFuncOp run() {
    std::string operandsName = target.symbolOf("weft.operands." + source.getName().str());
    auto function = LLVM::LLVMFuncOp::create(
        builder, loc, target.symbolOf("weft.function." + source.getName().str()),
        LLVM::LLVMFunctionType::get(nothing, pointer), LLVM::Linkage::Internal);
    builder.setInsertionPointToEnd(function.addEntryBlock(builder));
    call = function.getArgument(0);
    operands = LLVM::AddressOfOp::create(builder, loc, pointer, operandsName);
    lower(source.front());
    builder.setInsertionPoint(function);
    LLVM::GlobalOp::create(builder, loc,
                           LLVM::LLVMArrayType::get(builder.getI32Type(), numbers.size()),
                           /*isConstant=*/true, LLVM::Linkage::Private, operandsName,
                           builder.getI32TensorAttr(numbers));
    if (hasControlFlow)
      lowerControlFlow(function);
    return function;
  }

private:
  void lower(Block &block) {
    for (Operation &op : block)
      TypeSwitch<Operation *>(&op)
          .Case<host::BindOp, host::LiteralOp, host::AllocOp, host::ViewOp>([](auto) {})
          .Case<host::LaunchOp, host::SubsetOp, host::AdvanceOp, host::NextStepOp>(
              [&](auto own) { lower(own); })
          .Case([&](func::ReturnOp) { LLVM::ReturnOp::create(builder, loc, ValueRange()); })
          .Default([&](Operation *other) { keep(other); });
  }

  /// For upstream's patterns to lower.
  void keep(Operation *op) {
    hasControlFlow = true;
    Operation *copy = builder.cloneWithoutRegions(*op, values);
    OpBuilder::InsertionGuard guard(builder);
    for (auto [region, original] : llvm::zip_equal(copy->getRegions(), op->getRegions())) {
      for (Block &block : original) {
        Block *inner = builder.createBlock(&region);
        for (BlockArgument argument : block.getArguments())
          values.map(argument, inner->addArgument(argument.getType(), loc));
        lower(block);
      }
    }
  }

  void lower(host::LaunchOp launch) {
    std::string routine = target.symbolOf(launch.getRoutine().str());
    Value address = LLVM::AddressOfOp::create(builder, loc, pointer,
                                              target.isGpu() ? routine : routine + "_argv");
    callRuntime("weft_launch", nothing,
                {number(manifest.indexOf(launch)), address, listBuffers(launch)});
  }

  void lower(host::SubsetOp subset) {
    values.map(subset.getSize(), callRuntime("weft_subset", builder.getI32Type(),
                                             {number(subsets++), listBuffers(subset)}));
  }

  void lower(host::AdvanceOp advance) {
    values.map(advance.getMore(),
               callRuntime("weft_advance", builder.getI1Type(), {number(loops++)}));
  }

  void lower(host::NextStepOp next) {
    auto indexOf = [](Value buffer) { return buffer.getDefiningOp<host::BindOp>().getIndex(); };
    Value feeds = endOfList();
    for (auto [output, input] : llvm::zip_equal(next.getOutputs(), next.getInputs()))
      llvm::append_values(numbers, indexOf(output), indexOf(input));
    values.map(next.getMore(), callRuntime("weft_next_step", builder.getI1Type(),
                                           {number(indexOf(next.getUntil())), feeds,
                                            number(next.getInputs().size())}));
  }

  Value number(size_t value) {
    return LLVM::ConstantOp::create(builder, loc, builder.getI32Type(),
                                    static_cast<int64_t>(value));
  }

  Value endOfList() {
    return LLVM::GEPOp::create(builder, loc, pointer, builder.getI32Type(), operands,
                               ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(numbers.size())});
  }

  Value listBuffers(Operation *op) {
    Value start = endOfList();
    for (Value buffer : op->getOperands())
      numbers.push_back(table.indexOf(buffer));
    return start;
  }

  Value callRuntime(StringRef name, Type result, SmallVector<Value> arguments) {
    arguments.insert(arguments.begin(), call);
    auto callee = program.lookupSymbol<LLVM::LLVMFuncOp>(name);
    if (!callee) {
      OpBuilder top = OpBuilder::atBlockBegin(program.getBody());
      callee = LLVM::LLVMFuncOp::create(
          top, loc, name,
          LLVM::LLVMFunctionType::get(result, llvm::to_vector(ValueRange(arguments).getTypes())));
    }
    return LLVM::CallOp::create(builder, loc, callee, arguments).getResult();
  }

  func::FuncOp source;
  const NativeManifest &manifest;
  const Target &target;
  ModuleOp program;
  host::BufferTable table;
  OpBuilder builder;
  Location loc;
  Type pointer, nothing;
  Value call, operands;
  SmallVector<int32_t> numbers;
  IRMapping values;
  size_t subsets = 0, loops = 0;
  bool hasControlFlow = false;
};

} // namespace

SmallVector<LLVM::LLVMFuncOp> lowerToLlvm(const Plan &plan, const NativeManifest &manifest,
                                          const Target &target, ModuleOp program) {
  OpBuilder builder = OpBuilder::atBlockEnd(program.getBody());
  Type pointer = LLVM::LLVMPointerType::get(program.getContext());
  // A compiled kernel is a function, or for a GPU a text.
  for (const Routine &routine : plan.getRoutines()) {
    std::string name = target.symbolOf(routine.name);
    if (target.isGpu())
      LLVM::GlobalOp::create(builder, program.getLoc(), builder.getI8Type(), /*isConstant=*/true,
                             LLVM::Linkage::External, name, Attribute());
    else
      LLVM::LLVMFuncOp::create(builder, program.getLoc(), name + "_argv",
                               LLVM::LLVMFunctionType::get(builder.getI32Type(), pointer));
  }
  return llvm::map_to_vector(plan.getHost().getOps<func::FuncOp>(), [&](func::FuncOp function) {
    return FunctionLowering(function, manifest, target, program).run();
  });
}

} // namespace weft
