#include "lowering/Plan/Plan.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/Manifest/Manifest.h"
#include "lowering/Gpu/BlockSchedule.h"
#include "lowering/Plan/Repeats.h"
#include "lowering/Plan/RunningSums.h"

#include "llvm/Support/Path.h"

#include <numeric>

using namespace mlir;

namespace weft {

namespace {

/// Routines index with 32 bits. The runtime checks the tensors whose sizes only it knows.
void refuseIfHuge(TensorType type, Location origin) {
  auto fixed = llvm::filter_to_vector(type.getDims(), [](DimAttr dim) { return dim.isStatic(); });
  if (int64_t elements = nominalElements(fixed); elements > INT32_MAX) {
    auto names = llvm::map_range(fixed, [](DimAttr dim) { return dim.getBaseName(); });
    throw std::length_error(
        llvm::formatv("{0}: a tensor over [{1}] would have {2} elements, and the limit is {3}",
                      describeOrigin(origin), llvm::join(names, ", "), elements, INT32_MAX));
  }
}

class Planner {
public:
  Planner(func::FuncOp function, RoutineSet &routines)
      : function(function), routines(routines), kernels(routines), sums(function) {}

  FunctionPlan run() {
    plan.name = function.getName();
    placeFixedTensors();
    for (KernelOp kernel : function.getOps<KernelOp>())
      for (Value input : kernel.getOperands())
        ++pendingReads[skipRenames(input)];
    for (KernelOp kernel : function.getOps<KernelOp>())
      if (!sums.replaces(kernel))
        addKernel(kernel);
    plan.slots = slots.takeSlots();
    count(Place::Kind::Slot) = plan.slots.size();
    return std::move(plan);
  }

private:
  size_t &count(Place::Kind kind) { return plan.counts.at(static_cast<size_t>(kind)); }
  Place next(Place::Kind kind) { return {kind, count(kind)++}; }

  void placeFixedTensors() {
    for (Value input : function.getArguments())
      places[input] = next(Place::Kind::Input);
    for (Value output : function.front().getTerminator()->getOperands())
      places[skipRenames(output)] = next(Place::Kind::Output);
    llvm::StringMap<Place> globals;
    for (StringRef name : loadedGlobals(function))
      globals[name] = next(Place::Kind::Load);
    for (LoadOp load : function.getOps<LoadOp>())
      places[load] = globals[load.getGlobal()];
    for (StoreOp store : storesOf(function)) {
      Value stored = storedIn[store.getGlobal()] = skipRenames(store.getValue());
      places[stored] = next(Place::Kind::Store);
    }
    for (LiteralOp literal : function.getOps<LiteralOp>()) {
      places[literal] = next(Place::Kind::Literal);
      plan.literals.push_back(static_cast<int32_t>(literal.getValue()));
    }
  }

  Place placeOf(Value value) {
    auto [entry, isNew] = places.try_emplace(sums.homeOf(value));
    if (isNew)
      entry->second = {Place::Kind::Slot, slots.acquire({typeOf(value)})};
    return entry->second;
  }

  void releaseIfDead(Value value) {
    if (Place place = placeOf(value);
        place.kind == Place::Kind::Slot && pendingReads[sums.homeOf(value)] == 0)
      slots.release(place.index);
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
    Step step{kernels.outline(kernel), {}, kernel};
    for (Launch::Operand operand : step.launch.operands)
      refuseIfHuge(operand.type, kernel.getLoc());
    for (Value input : kernel.getOperands())
      step.places.push_back(placeOf(input));
    std::vector<Step> merges;
    for (Value result : kernel.getResults()) {
      Place place = placeOf(result);
      Launch::Operand &operand = step.launch.operands[step.places.size()];
      operand.continues = sums.continues(result);
      if (operand.inParts) {
        int64_t parts = step.launch.parts;
        Place partial{Place::Kind::Slot, slots.acquire({typeOf(result), parts})};
        merges.push_back({mergeParts(typeOf(result), kernel, routines), {partial, place}, kernel});
        place = partial;
      }
      step.places.push_back(place);
    }
    plan.steps.push_back(std::move(step));
    for (Step &merge : merges) {
      slots.release(merge.places.front().index);
      plan.steps.push_back(std::move(merge));
    }

    for (Value input : kernel.getOperands()) {
      --pendingReads[skipRenames(input)];
      releaseIfDead(input);
    }
    for (Value result : kernel.getResults())
      releaseIfDead(result);
  }

  func::FuncOp function;
  RoutineSet &routines;
  RepeatedKernels kernels;
  RunningSums sums;
  FunctionPlan plan;
  SlotAllocator slots;
  DenseMap<Value, Place> places;
  DenseMap<Value, int> pendingReads;
  llvm::StringMap<Value> storedIn;
};

void printPlaces(raw_ostream &stream, ArrayRef<Place> places) {
  static constexpr std::array<StringLiteral, Place::kKinds> kNames = {"input", "output",  "load",
                                                                      "store", "literal", "slot"};
  llvm::interleaveComma(places, stream, [&](Place place) {
    stream << kNames.at(static_cast<size_t>(place.kind)) << place.index;
  });
}

} // namespace

size_t FunctionPlan::tableIndex(Place place) const {
  return std::accumulate(counts.begin(), counts.begin() + static_cast<int>(place.kind),
                         place.index);
}

Plan::Plan(ModuleOp module) {
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    functions.push_back(Planner(function, routines).run());
}

void Plan::print(raw_ostream &stream) const {
  stream << routines.getRoutines().size() << " routines\n";
  for (const FunctionPlan &function : functions) {
    stream << "function " << function.name << "\n";
    for (auto [index, slot] : llvm::enumerate(function.slots)) {
      stream << "  slot" << index << " holds ";
      llvm::interleaveComma(slot, stream, [&](Room room) {
        if (room.copies > 1)
          stream << room.copies << " x ";
        stream << room.type;
      });
      stream << "\n";
    }
    for (const Step &step : function.steps) {
      const Routine &routine = routines.getRoutines()[step.launch.routine];
      unsigned inputs = routine.function.get().getNumArguments();
      stream << "  ";
      printPlaces(stream, ArrayRef(step.places).drop_front(inputs));
      bool continues = llvm::any_of(step.launch.operands, std::mem_fn(&Launch::Operand::continues));
      stream << (continues ? " += " : " = ") << routine.name << "(";
      printPlaces(stream, ArrayRef(step.places).take_front(inputs));
      stream << ")  # " << describeOrigin(step.launch.origin) << "\n";
    }
  }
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
