#include "lowering/Plan/Launch.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Shapes.h"
#include "lowering/Host/HostOps.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Listing.h"
#include "lowering/Schedule/Stream.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;

namespace weft {

namespace {

constexpr int64_t kMergeTileElements = 2048;
/// A GPU's block has threads for this many partial sums and elements together.
constexpr int64_t kMergeBlockElements = 8192;

/// Names dimensions by the order in which they are met, and removes the batch.
class Anonymizer {
public:
  explicit Anonymizer(bool batchIsRows) : batchIsRows(batchIsRows) {}

  void apply(func::FuncOp function) {
    Location unknown = UnknownLoc::get(function.getContext());
    for (BlockArgument argument : function.getArguments())
      argument.setType(convert(typeOf(argument)));
    for (Operation &op : function.front()) {
      for (Value result : op.getResults())
        result.setType(convert(typeOf(result)));
      Hints::of(&op).afterFusion().applyTo(&op);
      op.setAttrs(cast<DictionaryAttr>(convert(op.getAttrDictionary())));
    }
    function->setDiscardableAttrs(
        cast<DictionaryAttr>(convert(function->getDiscardableAttrDictionary())));
    function.setType(FunctionType::get(function.getContext(), function.front().getArgumentTypes(),
                                       function.front().getTerminator()->getOperandTypes()));
    function->setLoc(unknown);
    Dims renamed = llvm::map_to_vector<4>(sizes, [&](DimAttr dim) { return convert(dim); });
    function->setAttr(kSizesAttr, toArray(function.getContext(), renamed));
  }

  /// The dimensions that have their size at run time, by their old names.
  Dims sizes;

private:
  DimAttr convert(DimAttr dim) {
    DimAttr &name = names[dim];
    if (!name) {
      name = DimAttr::get(dim.getContext(), "d" + std::to_string(names.size() - 1),
                          dim.isStatic() ? dim.getSize() : DimAttr::kLearned);
      if (!dim.isStatic())
        sizes.push_back(dim);
    }
    return name;
  }

  TensorType convert(TensorType type) {
    Dims dims(batchIsRows ? type.getDims() : withoutBatch(type.getDims()));
    for (DimAttr &dim : dims)
      dim = convert(dim);
    return TensorType::get(type.getElementType(), dims, type.getStorage());
  }

  Attribute convert(Attribute attribute) {
    return attribute.replace([&](DimAttr dim) { return convert(dim); });
  }

  bool batchIsRows;
  DenseMap<DimAttr, DimAttr> names;
};

OwningOpRef<func::FuncOp> startRoutine(Location loc, unsigned results) {
  Builder builder(loc.getContext());
  // The true types follow once the body is there.
  SmallVector<Type> placeholders(results, builder.getNoneType());
  return func::FuncOp::create(loc, "kernel", builder.getFunctionType({}, placeholders));
}

/// A band has about as many positions as the dimension that its gather runs along, and a row that
/// is grouped has one group.
TensorType multiplyAdds(KernelOp kernel, ContractOp contract, DimAttr band, ListingAttr listing) {
  Dims dims = iterationDims(contract);
  if (listing && listing.getKind() == ListingKind::Groups)
    dims = unite(dimsOf(kernel.getOperand(listing.getInput())), subtract(dims, listing.getBy()));
  if (band && llvm::is_contained(dims, band))
    dims = unite(subtract(dims, band), dimsOf(findBandGather(*kernel.getBody(), band)).back());
  return contract.getType().withDims(dims);
}

/// Whether each step of a kernel's loop over keys adds to some of `yielded`.
bool isSummedInSteps(KernelOp kernel, Value yielded) {
  std::optional<BlockSchedule> block = BlockSchedule::of(kernel);
  return block && block->streamed &&
         llvm::cantFail(Stream::of(*kernel.getBody(), block->rows, block->streamed))
             .isShare(yielded);
}

/// A GPU's compiled kernel finds its own tile, so it must know what the CPU's runtime does.
void describeGrid(func::FuncOp function, const Launch &launch, const Schedule &schedule,
                  BlockSchedule block) {
  Builder builder(function.getContext());
  schedule.applyTo(function);
  block.applyTo(function);
  // A copy of what all examples share is told where each operand starts, as if it were their own.
  bool isShared = !launch.operands.back().type.isBatched() && !launch.operands.back().accumulates;
  auto isBatched = [&](Launch::Operand operand) { return isShared || operand.type.isBatched(); };
  if (launch.perExample)
    function->setAttr(kBatchedAttr, builder.getDenseBoolArrayAttr(
                                        llvm::map_to_vector(launch.operands, isBatched)));
  for (auto [index, result] :
       llvm::enumerate(ArrayRef(launch.operands).take_back(function.getNumResults())))
    if (result.inParts)
      function.setResultAttr(index, kInPartsAttr, builder.getUnitAttr());
}

} // namespace

Dims fixedDims(func::FuncOp routine) {
  Dims fixed;
  auto add = [&](DimAttr dim) {
    if (dim.isStatic())
      fixed = unite(fixed, dim);
  };
  routine.getFunctionType().walk(add);
  for (Operation &op : routine.front()) {
    op.getAttrDictionary().walk(add);
    for (Type type : op.getResultTypes())
      type.walk(add);
  }
  return fixed;
}

size_t RoutineSet::intern(OwningOpRef<func::FuncOp> function, Location origin) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  function->print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
  auto [entry, isNew] = indices.try_emplace(text, routines.size());
  if (isNew) {
    auto hash = llvm::BLAKE3::hash<12>(llvm::arrayRefFromStringRef(text));
    std::string name = "weft_kernel_" + llvm::toHex(hash, /*LowerCase=*/true);
    function->setName(name);
    routines.push_back({std::move(function), name, origin});
  }
  return entry->second;
}

Operation *Launch::build(OpBuilder &builder, Location loc, StringRef name, StringRef origin,
                         ValueRange inputs, ValueRange outputs) const {
  MLIRContext *context = builder.getContext();
  Schedule grid{.outer = outer, .parts = parts, .prefetchKib = prefetchKib};
  for (Axis axis : axes) {
    grid.tiles.push_back(axis.tiling);
    if (axis.inOrder)
      grid.inOrder.push_back(axis.tiling.dim);
  }
  auto outputsThat = [&](bool Operand::*holds) {
    SmallVector<int32_t> indices;
    for (auto [index, operand] : llvm::enumerate(ArrayRef(operands).take_back(outputs.size())))
      if (operand.*holds)
        indices.push_back(static_cast<int32_t>(index));
    return indices.empty() ? nullptr : builder.getDenseI32ArrayAttr(indices);
  };
  auto types = llvm::map_to_vector(operands, [](Operand operand) -> Type { return operand.type; });
  FunctionType signature = builder.getFunctionType(ArrayRef(types).take_front(inputs.size()),
                                                   ArrayRef(types).take_back(outputs.size()));
  return host::LaunchOp::create(
      builder, loc, inputs, outputs, builder.getStringAttr(name), TypeAttr::get(signature),
      builder.getStringAttr(origin), toArray(context, sizes), grid.toAttr(context),
      perExample ? builder.getUnitAttr() : nullptr, outputsThat(&Operand::accumulates),
      outputsThat(&Operand::continues), outputsThat(&Operand::inParts),
      products.empty() ? nullptr : builder.getTypeArrayAttr(llvm::to_vector_of<Type>(products)),
      when, listing);
}

Launch::Operand describeResult(OpResult result) {
  auto kernel = cast<KernelOp>(result.getOwner());
  Schedule schedule = Schedule::of(kernel);
  Value yielded = kernel.getBody()->getTerminator()->getOperand(result.getResultNumber());
  bool isBatched = typeOf(result).isBatched();
  bool isShared =
      schedule.isSummedOverTiles(result) || (RowLayout::of(kernel).isPerExample() && !isBatched);
  return {.type = typeOf(result),
          .accumulates = isShared || yielded.getDefiningOp<ScatterAddOp>() ||
                         schedule.isPartlySkipped(result) || isSummedInSteps(kernel, yielded),
          .inParts = isShared && !isBatched && schedule.parts > 1};
}

Launch outlineKernel(KernelOp kernel, RoutineSet &routines) {
  RowLayout layout = RowLayout::of(kernel);
  Schedule schedule = Schedule::of(kernel);
  Launch launch{.perExample = layout.isPerExample() || kernel->hasAttr(kByExampleAttr),
                .outer = schedule.outer,
                .parts = schedule.parts,
                .prefetchKib = schedule.prefetchKib,
                .when = kernel->getAttrOfType<DimAttr>(kWhenAttr)};

  OwningOpRef<func::FuncOp> function = startRoutine(kernel.getLoc(), kernel.getNumResults());
  IRMapping mapping;
  kernel.getBodyRegion().cloneInto(&function->getBody(), mapping);
  for (Value bound : kernel.getOperands().drop_front(kernel.getInputs().size()))
    function->front().addArgument(bound.getType(), kernel.getLoc());
  if (std::optional<Listing> listing = Listing::of(kernel))
    launch.listing = listing->toAttr();
  bool isGrouped = launch.listing && launch.listing.getKind() == ListingKind::Groups;
  if (isGrouped || kernel.getBlocks())
    (*function)->setAttr(kListingAttr, launch.listing);
  Operation *yield = function->front().getTerminator();
  OpBuilder builder(yield);
  func::ReturnOp::create(builder, yield->getLoc(), yield->getOperands());
  yield->erase();
  schedule.ofOneTile().applyTo(*function);
  if (kernel.getStripAttr())
    (*function)->setAttr(kAttentionAttr, builder.getUnitAttr());

  for (Value input : kernel.getOperands())
    launch.operands.push_back({typeOf(input)});
  for (OpResult result : kernel->getResults())
    if (launch.operands.emplace_back(describeResult(result)).accumulates)
      function->setResultAttr(result.getResultNumber(), kAccumulatesAttr, builder.getUnitAttr());
  for (Tiling tile : schedule.tiles)
    launch.axes.push_back({tile, schedule.runsInOrder(kernel, tile.dim) &&
                                     !(isGrouped && tile.dim == launch.listing.getBy())});
  for (ContractOp contract : kernel.getBody()->getOps<ContractOp>())
    launch.products.push_back(multiplyAdds(kernel, contract, schedule.band, launch.listing));
  for (ReduceOp reduce : kernel.getBody()->getOps<ReduceOp>())
    if (reduce->hasAttr(kRowsAttr))
      launch.products.push_back(typeOf(reduce->getOperand(0)));

  if (std::optional<BlockSchedule> block = BlockSchedule::of(kernel))
    describeGrid(*function, launch, schedule, *block);
  if (Attribute overwritten = kernel->getAttr(kOverwrittenAttr))
    (*function)->setAttr(kOverwrittenAttr, overwritten);

  Anonymizer anonymizer(!launch.perExample && layout.getRows() && layout.getRows().isBatch());
  anonymizer.apply(*function);
  launch.sizes = anonymizer.sizes;
  launch.routine = routines.intern(std::move(function), kernel.getLoc());
  return launch;
}

Launch mergeParts(TensorType type, KernelOp kernel, RoutineSet &routines) {
  MLIRContext *context = type.getContext();
  Location origin = kernel.getLoc();
  int64_t parts = Schedule::of(kernel).parts;
  std::optional<BlockSchedule> block = BlockSchedule::of(kernel);
  Dims dims(type.getDims());
  if (!type.isPadded() && llvm::all_of(dims, std::mem_fn(&DimAttr::isStatic)))
    dims = {DimAttr::get(context, "element", nominalElements(dims))};
  Tiling tiling{dims.back(), kMergeTileElements};
  if (block)
    tiling.size = std::max<int64_t>(kWarpThreads, kMergeBlockElements / llvm::PowerOf2Ceil(parts));

  OwningOpRef<func::FuncOp> function = startRoutine(origin, 1);
  OpBuilder builder = OpBuilder::atBlockEnd(function->addEntryBlock());
  auto over = [&](ArrayRef<DimAttr> all) {
    return TensorType::get(type.getElementType(), all, type.getStorage());
  };
  Value input = function->front().addArgument(
      over(unite(DimAttr::get(context, "$part", parts), dims)), origin);
  Value sum = ReduceOp::create(builder, origin, over(dims), Reduction::Sum, input);
  func::ReturnOp::create(builder, origin, sum);
  Schedule{.tiles = {tiling}}.applyTo(*function);
  if (block)
    BlockSchedule{.threads = block->threads, .inFlight = block->inFlight}.applyTo(*function);
  Anonymizer anonymizer(/*batchIsRows=*/false);
  anonymizer.apply(*function);

  return {.routine = routines.intern(std::move(function), origin),
          .sizes = anonymizer.sizes,
          .axes = {{tiling}},
          .operands = {{type}, {type}}};
}

} // namespace weft
