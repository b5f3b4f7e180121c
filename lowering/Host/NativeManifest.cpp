#include "lowering/Host/NativeManifest.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Stages.h"
#include "dialect/Manifest/Manifest.h"
#include "lowering/Gpu/Library.h"

namespace weft {

using llvm::json::Array;
using llvm::json::Object;

NativeManifest::NativeManifest(const Plan &plan, const Target &target, bool findsNan)
    : precision(target.precision), findsNan(findsNan) {
  for (const FunctionPlan &function : plan.functions)
    functions.push_back(describe(function, plan.routines));
  for (const Routine &routine : plan.routines.getRoutines())
    usesLibrary |= libraryProductIn(routine.function.get().front()) != nullptr;
}

size_t NativeManifest::typeIndex(TensorType type) {
  return types.try_emplace(type, types.size()).first->second;
}

static Object withLength(Object entry, DimAttr dim, const Launch &launch) {
  if (dim.isStatic())
    entry["fixed"] = dim.getSize();
  else
    entry["size"] = llvm::find(launch.sizes, dim) - launch.sizes.begin();
  return entry;
}

/// How the routine's `Storage` lays out an operand.
static Array describeLayout(TensorType type, const Launch &launch, Precision precision) {
  Array levels;
  auto add = [&](DimAttr dim, int64_t unit) {
    if (dim.isBatch() && !llvm::is_contained(launch.sizes, dim))
      return;
    Object level = withLength({}, dim, launch);
    if (unit > 1)
      level["unit"] = unit;
    for (auto [index, axis] : llvm::enumerate(launch.axes))
      if (axis.tiling.dim == dim)
        level["axis"] = index;
    levels.push_back(std::move(level));
  };
  llvm::ArrayRef<DimAttr> dims = type.getDims();
  for (DimAttr dim : dims.drop_back(type.isPacked() ? type.getPanelDepth() + 1 : 0))
    add(dim, 1);
  if (!type.isPacked())
    return levels;
  add(dims.back(), type.getPanelWidth());
  llvm::ArrayRef<DimAttr> summed = dims.drop_back().take_back(type.getPanelDepth());
  for (DimAttr dim : summed)
    add(dim, precision == Precision::Bf16 && dim == summed.back() ? 2 : 1);
  levels.push_back(Object{{"fixed", type.getPanelWidth()}});
  return levels;
}

/// Such as "the 'log' at column 7 of f.y:map model.weft:3".
static std::string describeExpression(const Launch &launch, const Routine &routine) {
  llvm::StringRef function = partialFunctionIn(routine.function.get());
  auto place = launch.origin->findInstanceOf<mlir::FileLineColLoc>();
  return llvm::formatv("the {0} at column {1} of {2}",
                       function.empty() ? "expression" : "'" + function.str() + "'",
                       place ? place.getColumn() : 0, describeOrigin(launch.origin));
}

std::string NativeManifest::originOf(const Launch &launch, const Routine &routine) const {
  return findsNan ? describeExpression(launch, routine) : describeOrigin(launch.origin);
}

Object NativeManifest::describe(const Launch &launch, const Routine &routine) {
  // A size is the number of elements of a tensor that runs over that dimension alone.
  auto sizeOf = [&](DimAttr dim) {
    Dims dims{dim};
    if (dim.isPerExample())
      dims.insert(dims.begin(), DimAttr::getBatch(dim.getContext()));
    return Object{
        {"type", typeIndex(TensorType::get(mlir::Float32Type::get(dim.getContext()), dims))},
        {"of_example", launch.perExample && dim.isPerExample()}};
  };
  Array sizes;
  for (DimAttr dim : launch.sizes)
    sizes.push_back(sizeOf(dim));
  Array axes;
  for (Launch::Axis axis : launch.axes)
    axes.push_back(withLength(Object{{"tile", axis.tiling.size}, {"in_order", axis.inOrder}},
                              axis.tiling.dim, launch));
  Array operands;
  for (Launch::Operand operand : launch.operands) {
    Object entry{{"type", typeIndex(operand.type)},
                 {"accumulates", operand.accumulates},
                 {"in_parts", operand.inParts},
                 {"continues", operand.continues}};
    if (operand.accumulates || launch.prefetchKib > 0)
      entry["layout"] = describeLayout(operand.type, launch, precision);
    operands.push_back(std::move(entry));
  }
  Array products;
  for (TensorType type : launch.products)
    products.push_back(typeIndex(type));
  return Object{{"routine", routine.name},
                {"inputs", routine.function.get().getNumArguments()},
                {"origin", originOf(launch, routine)},
                {"per_example", launch.perExample},
                {"sizes", std::move(sizes)},
                {"axes", std::move(axes)},
                {"parts", launch.parts},
                {"prefetch_bytes", launch.prefetchKib * 1024},
                {"operands", std::move(operands)},
                {"products", std::move(products)}};
}

size_t NativeManifest::intern(const Launch &launch, const RoutineSet &routines) {
  auto &alike = launchesOfOrigin[originOf(launch, routines.getRoutines()[launch.routine])];
  // Origins that read the same may still be in different calls.
  Launch placed = launch;
  for (auto [earlier, index] : alike) {
    placed.origin = earlier->origin;
    if (placed == *earlier)
      return index;
  }
  launches.push_back(describe(launch, routines.getRoutines()[launch.routine]));
  return alike.emplace_back(&launch, launches.size() - 1).second;
}

Object NativeManifest::describe(const FunctionPlan &function, const RoutineSet &routines) {
  Array steps;
  for (const Step &step : function.steps)
    steps.push_back(launchOfStep[&step] = intern(step.launch, routines));
  Array slots;
  for (const Slot &slot : function.slots) {
    Array rooms;
    for (Room room : slot)
      rooms.push_back(Object{{"type", typeIndex(room.type)}, {"copies", room.copies}});
    slots.push_back(std::move(rooms));
  }
  std::vector<size_t> lastUses(function.counts.at(static_cast<size_t>(Place::Kind::Store)));
  for (auto [index, step] : llvm::enumerate(function.steps))
    for (Place place : step.places)
      if (place.kind == Place::Kind::Store)
        lastUses[place.index] = index;
  return Object{{"launches", std::move(steps)},
                {"literals", function.literals},
                {"slots", std::move(slots)},
                {"last_uses", lastUses}};
}

Object NativeManifest::toJson() const {
  Array described;
  for (TensorType type : llvm::make_first_range(types))
    described.push_back(describeType(type));
  return Object{{"precision", nameOf(precision)}, {"finds_nan", findsNan},
                {"uses_library", usesLibrary},    {"types", std::move(described)},
                {"launches", Array(launches)},    {"functions", Array(functions)}};
}

} // namespace weft
