#include "lowering/Llvm/NativeManifest.h"

#include "dialect/Manifest/Manifest.h"
#include "lowering/Gpu/Library.h"
#include "lowering/Host/BufferTable.h"
#include "lowering/Host/Lifetimes.h"
#include "lowering/Plan/Bottleneck.h"

namespace weft {

using host::AllocOp;
using host::LaunchOp;
using llvm::json::Array;
using llvm::json::Object;

NativeManifest::NativeManifest(const Plan &plan, const Target &target, bool findsNan)
    : plan(plan), precision(target.precision), findsNan(findsNan) {
  for (mlir::func::FuncOp function : plan.getHost().getOps<mlir::func::FuncOp>())
    functions.push_back(describe(function));
  for (const Routine &routine : plan.getRoutines())
    usesLibrary |= libraryProductIn(routine.function.get().front()) != nullptr;
}

size_t NativeManifest::typeIndex(TensorType type) {
  return types.try_emplace(type, types.size()).first->second;
}

static Object withLength(Object entry, DimAttr dim, LaunchOp launch) {
  if (dim.isStatic())
    entry["fixed"] = dim.getSize();
  else
    entry["size"] = llvm::find(launch.getSizes(), dim) - launch.getSizes().begin();
  return entry;
}

static Object withAxis(DimAttr dim, LaunchOp launch) {
  Object entry = withLength({}, dim, launch);
  for (auto [index, tile] : llvm::enumerate(launch.getTiling().getTiles()))
    if (tile.getDim() == dim)
      entry["axis"] = index;
  return entry;
}

static Object describeListing(ListingAttr listing, LaunchOp launch) {
  return Object{{"kind", stringifyEnum(listing.getKind())},
                {"input", listing.getInput()},
                {"by", listing.getBy() ? withAxis(listing.getBy(), launch) : Object()},
                {"along", withAxis(listing.getAlong(), launch)},
                {"unit", listing.getUnit()},
                {"block", KernelOp::kMaskBlock}};
}

/// How many tiles along one axis an outer tile has, or 0 for all. By default the last axis goes in
/// runs, so that what the others read along it is still in a cache when they read it again.
static int64_t tilesInOuter(TilingAttr tiling, TileAttr tile) {
  constexpr int64_t kTilesOfRun = 8;
  for (TileAttr outer : tiling.getOuter())
    if (outer.getDim() == tile.getDim())
      return llvm::divideCeilSigned(outer.getSize(), tile.getSize());
  bool isLastOfSeveral = tiling.getTiles().size() > 1 && tile == tiling.getTiles().back();
  return tiling.getOuter().empty() && isLastOfSeveral ? kTilesOfRun : 0;
}

/// How the compiled kernel's `Storage` lays out an operand.
static Array describeLayout(TensorType type, LaunchOp launch, Precision precision) {
  Array levels;
  auto add = [&](DimAttr dim, int64_t unit) {
    if (dim.isBatch() && !llvm::is_contained(launch.getSizes(), dim))
      return;
    Object level = withAxis(dim, launch);
    if (unit > 1)
      level["unit"] = unit;
    levels.push_back(std::move(level));
  };
  auto addRow = [&] {
    QuantizedRow row = type.getQuantizedRow();
    bool hasBlocks = row.type == StoredType::Int8Blockwise && type.getQuantizedDims().size() == 1;
    if (hasBlocks)
      add(type.getDims().back(), QuantizedRow::kActivationBlock);
    levels.push_back(Object{{"fixed", row.bytes() / (hasBlocks ? row.blocks() : 1)}});
  };
  llvm::ArrayRef<DimAttr> dims = type.getDims();
  Dims row = type.getQuantizedDims();
  for (DimAttr dim : subtract(dims.drop_back(type.isPacked() ? type.getPanelDepth() + 1 : 0), row))
    add(dim, 1);
  if (type.isPacked())
    add(dims.back(), type.getPanelWidth());
  if (type.isQuantized())
    addRow();
  if (!type.isPacked())
    return levels;
  llvm::ArrayRef<DimAttr> summed = dims.drop_back().take_back(type.getPanelDepth());
  for (DimAttr dim : subtract(summed, row))
    add(dim, precision == Precision::Bf16 && dim == summed.back() ? 2 : 1);
  levels.push_back(Object{{"fixed", type.getPanelWidth()}});
  return levels;
}

static bool takesViews(LaunchOp launch) {
  return host::loopDepthOf(launch) > 0 ||
         llvm::any_of(launch.getOperands(),
                      [](mlir::Value buffer) { return buffer.getDefiningOp<host::ViewOp>(); });
}

static std::pair<mlir::Attribute, mlir::Operation *> keyOf(LaunchOp launch) {
  return {launch->getPropertiesAsAttribute(), takesViews(launch) ? launch.getOperation() : nullptr};
}

std::optional<Object> NativeManifest::describeView(mlir::Value buffer, TensorType type,
                                                   LaunchOp launch) {
  int depth = host::loopDepthOf(host::wholeOf(buffer).getDefiningOp());
  auto view = buffer.getDefiningOp<host::ViewOp>();
  if (!view && (!type.isBatched() || depth == host::loopDepthOf(launch)))
    return std::nullopt;
  return Object{{"kind", view ? host::stringifyView(view.getKind()) : "whole"},
                {"depth", depth},
                {"loop", view ? host::loopDepthOf(view) - 1 : 0},
                {"type", typeIndex(view ? view.getTensor() : type)}};
}

Object NativeManifest::describe(LaunchOp launch) {
  TilingAttr tiling = launch.getTiling();
  // A size is the number of elements of a tensor that runs over that dimension alone.
  auto typeOver = [&](DimAttr dim) {
    Dims dims{dim};
    if (dim.isPerExample())
      dims.insert(dims.begin(), DimAttr::getBatch(dim.getContext()));
    return typeIndex(TensorType::get(mlir::Float32Type::get(dim.getContext()), dims));
  };
  Array sizes;
  for (DimAttr dim : toDims(launch.getSizes()))
    sizes.push_back(Object{{"type", typeOver(dim)},
                           {"of_example", launch.getPerExample() && dim.isPerExample()}});
  Array axes;
  for (TileAttr tile : tiling.getTiles())
    axes.push_back(
        withLength(Object{{"tile", tile.getSize()},
                          {"outer", tilesInOuter(tiling, tile)},
                          {"in_order", llvm::is_contained(tiling.getInOrder(), tile.getDim())}},
                   tile.getDim(), launch));
  Array operands;
  ListingAttr listing = launch.getListingAttr();
  DimAttr sorted =
      listing && listing.getKind() == ListingKind::Groups ? listing.getAlong() : nullptr;
  for (auto output = -std::ssize(launch.getInputs()); TensorType type : tensorsOf(launch)) {
    bool accumulates = llvm::is_contained(launch.getAccumulates(), output);
    Object entry{{"type", typeIndex(type)},
                 {"accumulates", accumulates},
                 {"in_parts", llvm::is_contained(launch.getInParts(), output)},
                 {"continues", llvm::is_contained(launch.getContinues(), output)}};
    if ((accumulates || tiling.getPrefetch() > 0) && !type.has(sorted))
      entry["layout"] = describeLayout(type, launch, precision);
    if (std::optional<Object> view = describeView(launch.getOperand(operands.size()), type, launch))
      entry["view"] = std::move(*view);
    operands.push_back(std::move(entry));
    ++output;
  }
  Array products;
  if (mlir::ArrayAttr matmuls = launch.getMatmulsAttr())
    for (mlir::Type type : matmuls.getAsValueRange<mlir::TypeAttr>())
      products.push_back(typeIndex(llvm::cast<TensorType>(type)));
  Object described{{"routine", launch.getRoutine().str()},
                   {"inputs", launch.getInputs().size()},
                   {"origin", launch.getOrigin().str()},
                   {"per_example", launch.getPerExample()},
                   {"sizes", std::move(sizes)},
                   {"axes", std::move(axes)},
                   {"parts", tiling.getParts()},
                   {"prefetch_bytes", tiling.getPrefetch() * 1024},
                   {"operands", std::move(operands)},
                   {"products", std::move(products)}};
  if (listing)
    described["listing"] = describeListing(listing, launch);
  if (std::string bottleneck = describeBottleneck(plan.kernelOf(launch)); !bottleneck.empty())
    described["bottleneck"] = std::move(bottleneck);
  if (DimAttr when = launch.getWhenAttr())
    described["when"] = typeOver(when);
  return described;
}

size_t NativeManifest::intern(LaunchOp launch) {
  auto [entry, isNew] = launchIndices.try_emplace(keyOf(launch), launches.size());
  if (isNew)
    launches.push_back(describe(launch));
  return entry->second;
}

size_t NativeManifest::indexOf(LaunchOp launch) const { return launchIndices.at(keyOf(launch)); }

Object NativeManifest::describe(AllocOp alloc) {
  return Object{{"slot", alloc.getSlot()},
                {"type", typeIndex(alloc.getTensor())},
                {"copies", alloc.getCopies()}};
}

Array NativeManifest::describeSubsets(mlir::func::FuncOp function) {
  Array subsets;
  llvm::DenseSet<mlir::Attribute> listed;
  function.walk([&](mlir::Operation *op) {
    if (auto subset = llvm::dyn_cast<host::SubsetOp>(op)) {
      subsets.push_back(Object{{"dim", subset.getDim().getBaseName().str()},
                               {"condition", typeIndex(subset.getTensor())},
                               {"rooms", Array()}});
      listed.clear();
    } else if (auto alloc = llvm::dyn_cast<AllocOp>(op);
               alloc && alloc.getSize() && listed.insert(op->getPropertiesAsAttribute()).second) {
      subsets.back().getAsObject()->getArray("rooms")->push_back(describe(alloc));
    }
  });
  return subsets;
}

Array NativeManifest::describeLoops(mlir::func::FuncOp function) {
  Array loops;
  size_t launched = 0;
  function.walk([&](mlir::Operation *op) {
    launched += llvm::isa<LaunchOp>(op) ? 1 : 0;
    if (auto advance = llvm::dyn_cast<host::AdvanceOp>(op))
      loops.push_back(Object{{"positions", typeIndex(advance.getPositions())},
                             {"reverse", advance.getReverse()},
                             {"depth", host::loopDepthOf(op) - 1},
                             {"first", launched},
                             {"end", launched + host::opsIn<LaunchOp>(op->getParentOp()).size()}});
  });
  return loops;
}

Object NativeManifest::describe(mlir::func::FuncOp function) {
  host::BufferTable table(function);
  Array steps, literals, rooms;
  std::vector<size_t> lastUses(table.count(host::Port::Store));
  for (size_t outsideLoops = 0; LaunchOp launch : host::opsIn<LaunchOp>(function)) {
    for (mlir::Value buffer : launch.getOperands())
      if (auto bind = buffer.getDefiningOp<host::BindOp>();
          bind && bind.getPort() == host::Port::Store)
        lastUses[bind.getIndex()] = outsideLoops;
    steps.push_back(intern(launch));
    outsideLoops += host::loopDepthOf(launch) == 0 ? 1 : 0;
  }
  for (host::LiteralOp literal : table.literals)
    literals.push_back(literal.getValue());
  host::Lifetimes lifetimes(function);
  for (const auto &slot : table.slots)
    for (AllocOp tenant : slot) {
      if (tenant.getSize())
        continue;
      Object room = describe(tenant);
      room["first"] = lifetimes.positionOf(tenant);
      room["last"] = lifetimes.endOf(tenant);
      rooms.push_back(std::move(room));
    }
  return Object{{"launches", std::move(steps)},    {"literals", std::move(literals)},
                {"slots", table.slots.size()},     {"rooms", std::move(rooms)},
                {"last_uses", lastUses},           {"subsets", describeSubsets(function)},
                {"loops", describeLoops(function)}};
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
