#include "lowering/Plan/Plan.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Stages.h"
#include "dialect/Manifest/Manifest.h"
#include "lowering/Host/AssignSlots.h"
#include "lowering/Plan/Repeats.h"
#include "lowering/Plan/RunningSums.h"
#include "lowering/Schedule/BlockSchedule.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace weft {

/// Compiled kernels index with 32 bits. The runtime checks the tensors whose sizes only it knows.
static void refuseIfHuge(TensorType type, Location origin) {
  auto fixed = llvm::filter_to_vector(type.getDims(), [](DimAttr dim) { return dim.isStatic(); });
  if (int64_t elements = nominalElements(fixed); elements > INT32_MAX) {
    auto names = llvm::map_range(fixed, [](DimAttr dim) { return dim.getBaseName(); });
    throw std::length_error(
        llvm::formatv("{0}: a tensor over [{1}] would have {2} elements, and the limit is {3}",
                      describeOrigin(origin), llvm::join(names, ", "), elements, INT32_MAX));
  }
}

/// Such as "the 'log' at column 7 of f.y:map model.weft:3".
static std::string describeExpression(Location origin, const Routine &routine) {
  StringRef function = partialFunctionIn(routine.function.get());
  auto place = origin->findInstanceOf<FileLineColLoc>();
  return llvm::formatv("the {0} at column {1} of {2}",
                       function.empty() ? "expression" : "'" + function.str() + "'",
                       place ? place.getColumn() : 0, describeOrigin(origin));
}

class Plan::FunctionPlanner {
public:
  FunctionPlanner(Plan &plan, func::FuncOp function)
      : plan(plan), function(function), kernels(plan.routines), sums(function),
        sizes(function.front()), nesting(function.front()),
        builder(OpBuilder::atBlockEnd(plan.program->getBody())) {}

  void run() {
    Location loc = function.getLoc();
    auto planned =
        func::FuncOp::create(builder, loc, function.getName(), builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(planned.addEntryBlock());
    builder.setInsertionPoint(func::ReturnOp::create(builder, loc));
    bindPorts();
    if (std::optional<DecodeLoop> loop = DecodeLoop::of(function))
      addDecodeLoop(*loop);
    else
      addBody();
    auto isOnGpu = [](KernelOp kernel) { return BlockSchedule::of(kernel).has_value(); };
    host::assignSlots(planned, /*hasArena=*/llvm::none_of(function.getOps<KernelOp>(), isOnGpu));
  }

private:
  void bindPorts() {
    std::map<host::Port, uint32_t> counts;
    auto bind = [&](host::Port port) -> Value {
      return host::BindOp::create(builder, function.getLoc(), port, counts[port]++);
    };
    for (Value input : function.getArguments())
      buffers[input] = bind(host::Port::Input);
    for (Value output : function.front().getTerminator()->getOperands())
      buffers[skipRenames(output)] = bind(host::Port::Output);
    llvm::StringMap<Value> globals;
    for (StringRef name : loadedGlobals(function))
      globals[name] = bind(host::Port::Load);
    for (LoadOp load : function.getOps<LoadOp>())
      buffers[load] = globals[load.getGlobal()];
    for (StoreOp store : storesOf(function)) {
      Value stored = storedIn[store.getGlobal()] = skipRenames(store.getValue());
      buffers[stored] = bind(host::Port::Store);
    }
    for (LiteralOp literal : function.getOps<LiteralOp>())
      buffers[literal] = host::LiteralOp::create(builder, literal.getLoc(),
                                                 static_cast<int32_t>(literal.getValue()));
  }

  void addDecodeLoop(const DecodeLoop &loop) {
    auto output = [&](int32_t index) {
      return bufferOf(function.front().getTerminator()->getOperand(index));
    };
    SmallVector<Value> outputs, inputs;
    for (DecodeLoop::Feed feed : loop.feeds) {
      outputs.push_back(output(feed.result));
      inputs.push_back(bufferOf(function.getArgument(feed.argument)));
    }
    // The callbacks get `builder` itself, at their blocks.
    scf::WhileOp::create(
        builder, function.getLoc(), TypeRange(), ValueRange(),
        [&](OpBuilder &, Location loc, ValueRange) {
          addBody();
          Value more = host::NextStepOp::create(builder, loc, output(loop.until), outputs, inputs);
          scf::ConditionOp::create(builder, loc, more, ValueRange());
        },
        [&](OpBuilder &, Location loc, ValueRange) { scf::YieldOp::create(builder, loc); });
  }

  void addBody() { addOps(sizes.runningOrder(), nullptr); }

  /// Those of `ops` that are directly in the loop `home`.
  void addOps(ArrayRef<Operation *> ops, LoopOp home) {
    for (Operation *op : ops) {
      if (nesting.homeOf(op) != home)
        continue;
      if (auto kernel = dyn_cast<KernelOp>(op); kernel && !sums.replaces(kernel))
        addKernel(kernel);
      else if (auto subset = dyn_cast<SubsetOp>(op))
        addSubset(subset);
      else if (auto end = dyn_cast<EndLoopOp>(op))
        addLoop(end);
    }
  }

  void addLoop(EndLoopOp end) {
    LoopOp loop = end.getLoop();
    Location loc = loop.getLoc();
    auto buffersOf = [&](ValueRange values) {
      return llvm::map_to_vector(values, [&](Value value) { return bufferOf(value); });
    };
    SmallVector<Value> carries = buffersOf(loop.getInits()), stacks = buffersOf(end.getStacks());
    TensorType positions = typeOf(loop.getPositions());
    auto view = [&](Value value, host::View kind, Value buffer, TensorType type) {
      buffers[skipRenames(value)] = host::ViewOp::create(builder, loc, kind, buffer, type);
    };
    scf::WhileOp::create(
        builder, loc, TypeRange(), ValueRange(),
        [&](OpBuilder &, Location, ValueRange) {
          Value more = host::AdvanceOp::create(builder, loc, positions, loop.getReverse());
          scf::ConditionOp::create(builder, loc, more, ValueRange());
        },
        [&](OpBuilder &, Location, ValueRange) {
          view(loop.getPosition(), host::View::Row, bufferOf(loop.getPositions()), positions);
          for (auto [carry, next, buffer] :
               llvm::zip_equal(loop.getCarries(), end.getNexts(), carries)) {
            view(carry, host::View::Before, buffer, typeOf(carry));
            view(next, host::View::After, buffer, typeOf(carry));
          }
          for (auto [row, stack, buffer] :
               llvm::zip_equal(end.getStacked(), end.getStacks(), stacks))
            view(row, host::View::Row, buffer, typeOf(stack));
          addOps(nesting.opsWithin(loop), loop);
          scf::YieldOp::create(builder, loc);
        });
    for (auto [last, buffer] : llvm::zip_equal(end.getFinals(), carries))
      if (!last.use_empty())
        view(last, host::View::Last, buffer, positions);
  }

  Value allocate(TensorType type, Location loc, int64_t copies = 1) {
    ComputedSizes::Subsets needed = sizes.neededBy(type.getDims());
    auto alloc = host::AllocOp::create(
        builder, loc, needed.empty() ? nullptr : computed.at(needed.back()), TypeAttr::get(type),
        /*copies=*/IntegerAttr(), /*slot=*/IntegerAttr());
    if (copies > 1)
      alloc.setCopies(copies);
    return alloc;
  }

  Value bufferOf(Value value) {
    Value home = sums.homeOf(value);
    Value &buffer = buffers[home];
    // The steps of a loop write the two copies of a carry in turn.
    auto startsCarry = [](OpOperand &use) {
      return isa<LoopOp>(use.getOwner()) && use.getOperandNumber() > 0;
    };
    if (!buffer)
      buffer = allocate(typeOf(value), value.getLoc(),
                        llvm::any_of(home.getUses(), startsCarry) ? 2 : 1);
    return buffer;
  }

  void addSubset(SubsetOp subset) {
    // They are written before their size is known, so they get the room of the whole.
    Value members = buffers[subset.getMembers()] =
        allocate(typeOf(subset.getPlaces()), subset.getLoc());
    Value places = bufferOf(subset.getPlaces());
    computed[subset] = host::SubsetOp::create(builder, subset.getLoc(), subset.getDim(),
                                              bufferOf(subset.getChosen()), members, places,
                                              typeOf(subset.getChosen()));
  }

  /// The optimiser writes in place, so a GPU must not take its inputs to be constant.
  void markOverwritten(KernelOp kernel) const {
    auto isReplaced = [&](LoadOp load) {
      Value stored = storedIn.lookup(load.getGlobal());
      return stored && stored.getDefiningOp() == kernel;
    };
    SmallVector<int64_t> inputs;
    for (auto [index, input] : llvm::enumerate(kernel.getOperands()))
      if (auto load = skipRenames(input).getDefiningOp<LoadOp>(); load && isReplaced(load))
        inputs.push_back(static_cast<int64_t>(index));
    if (!inputs.empty())
      kernel->setAttr(kOverwrittenAttr, DenseI64ArrayAttr::get(kernel.getContext(), inputs));
  }

  void addKernel(KernelOp kernel) {
    if (BlockSchedule::of(kernel))
      markOverwritten(kernel);
    Launch launch = kernels.outline(kernel);
    for (Launch::Operand operand : launch.operands)
      refuseIfHuge(operand.type, kernel.getLoc());
    auto inputs =
        llvm::map_to_vector(kernel.getOperands(), [&](Value input) { return bufferOf(input); });
    SmallVector<Value> outputs;
    for (auto [result, operand] :
         llvm::zip_equal(kernel.getResults(), llvm::drop_begin(launch.operands, inputs.size()))) {
      operand.continues = sums.continues(result);
      Value whole = bufferOf(result);
      outputs.push_back(operand.inParts ? allocate(typeOf(result), kernel.getLoc(), launch.parts)
                                        : whole);
    }
    addLaunch(launch, kernel, inputs, outputs);
    for (auto [result, output] : llvm::zip_equal(kernel.getResults(), outputs))
      if (output != bufferOf(result))
        addLaunch(mergeParts(typeOf(result), kernel, plan.routines), kernel, output,
                  bufferOf(result));
  }

  void addLaunch(const Launch &launch, KernelOp kernel, ValueRange inputs, ValueRange outputs) {
    const Routine &routine = plan.routines.getRoutines()[launch.routine];
    bool findsNan = function->getParentOp()->hasAttr(kFindNanAttr);
    std::string origin =
        findsNan ? describeExpression(kernel.getLoc(), routine) : describeOrigin(kernel.getLoc());
    plan.sources[launch.build(builder, kernel.getLoc(), routine.name, origin, inputs, outputs)] = {
        launch.routine, kernel};
  }

  Plan &plan;
  func::FuncOp function;
  RepeatedKernels kernels;
  RunningSums sums;
  ComputedSizes sizes;
  LoopNesting nesting;
  OpBuilder builder;
  DenseMap<Value, Value> buffers;
  /// The size that each subset has given.
  DenseMap<Operation *, Value> computed;
  llvm::StringMap<Value> storedIn;
};

Plan::Plan(ModuleOp module) : program(ModuleOp::create(module.getLoc())) {
  module.getContext()->loadDialect<host::HostDialect>();
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    FunctionPlanner(*this, function).run();
}

std::string describeOrigin(Location origin) {
  std::string text;
  if (auto stage = origin->findInstanceOf<NameLoc>())
    text = stage.getName().str() + " ";
  if (auto place = origin->findInstanceOf<FileLineColLoc>())
    text +=
        llvm::formatv("{0}:{1}", llvm::sys::path::filename(place.getFilename()), place.getLine());
  return text;
}

} // namespace weft
