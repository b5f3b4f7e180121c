#include "lowering/Halide/Kernel.h"

#include "lowering/Halide/Bytes.h"
#include "lowering/Halide/Cleanup.h"
#include "lowering/Halide/Emit.h"
#include "lowering/Halide/HalideTarget.h"
#include "lowering/Halide/Invariants.h"
#include "lowering/Halide/Pairs.h"
#include "lowering/Halide/Placement.h"
#include "lowering/Halide/Prefetches.h"
#include "lowering/Halide/Products.h"
#include "lowering/Halide/Quantized.h"
#include "lowering/Halide/Reductions.h"
#include "lowering/Halide/Transposes.h"
#include "lowering/Halide/Unrolling.h"
#include "lowering/Schedule/Legality.h"

#include <numeric>

namespace weft::halide {

namespace {

class RoutineEmitter {
public:
  RoutineEmitter(mlir::func::FuncOp routine, const Target &target)
      : routine(routine), elements(tile) {
    if (target.precision == Precision::Bf16)
      tile.multiplier = target.emulatesBf16() ? Multiplier::EmulatedBf16 : Multiplier::Bf16;
    tile.cpu = target.features();
    Schedule schedule = Schedule::of(routine);
    tile.lanes = static_cast<int>(schedule.lanes > 0 ? schedule.lanes : target.machine.lanes);
    auto listing = routine->getAttrOfType<ListingAttr>(kListingAttr);
    if (listing)
      addList();
    addSizes();
    for (Tiling tiling : schedule.tiles)
      addTiling(tiling);
    for (mlir::Value input : routine.getArguments())
      addInput(input);
    if (listing)
      narrowToListed(listing);
    else if (schedule.keys)
      narrowToVisible(schedule.keys);
    if (schedule.band)
      narrowToBand(schedule.band);
    for (auto [input, buffer] : llvm::zip(routine.getArguments(), inputs))
      elements.setStorage(input, wholeStorage(buffer, typeOf(input), tile));
    for (const Writer &writer : placeTensors(routine))
      emit(writer);
  }

  /// Only a tile with one matmul counts its multiply-adds. An attention's are busy prefetching for
  /// each other.
  TileWork measureWork(int lanes) {
    TileWork work{lanes, tile.termsAtOnce(), Expr(int64_t{0}), Halide::Internal::const_true()};
    auto products =
        llvm::filter_to_vector(llvm::to_vector(routine.getOps<ContractOp>()),
                               [](ContractOp op) { return RegisterTile::of(op).has_value(); });
    Schedule schedule = Schedule::of(routine);
    if (products.size() != 1 || schedule.band || schedule.keys)
      return work;
    work.multiplyAdds = Expr(int64_t{1});
    for (DimAttr dim : iterationDims(products.front()))
      work.multiplyAdds *= tile[dim].extent;
    if (std::optional<Product> product = Product::match(products.front());
        product && product->isInteger())
      work.multiplyAdds /= QuantizedRow::kBytesInWord;
    if (RegisterTile registers = *RegisterTile::of(products.front()); registers.oneRowPanels > 0)
      work.hasRegisterTiles = !tile.hasOneRow(registers.row);
    return work;
  }

  const Tile &getTile() const { return tile; }

  std::vector<Halide::Argument> arguments;
  std::vector<Func> results;

private:
  Expr addScalar(const std::string &name) {
    Halide::Param<int32_t> scalar(name);
    arguments.push_back(scalar);
    return scalar;
  }

  /// As `TileList`, in runtime/native/Listing.h.
  void addList() {
    listed.listed = addScalar("listed_count");
    listed.origin = addScalar("listed_first");
    listed.extent = listed.capacity = addScalar("listed_extent");
    Halide::ImageParam list(Halide::Int(32), 1, std::string(kInputName) + "_list");
    list.dim(0).set_min(0);
    listed.list = list.parameter();
    arguments.push_back(list);
  }

  void narrowToListed(ListingAttr listing) {
    Span &span = tile.spans[listing.getAlong()];
    if (listing.getKind() == ListingKind::Blocks) {
      listed.size = span.size;
      listed.unit = static_cast<int>(listing.getUnit());
      span = listed;
      return;
    }
    span.origin = 0;
    span.extent = Halide::min(listed.listed, span.capacity);
    Dims inner = subtract(dimsOf(routine.getArgument(listing.getInput())), listing.getAlong());
    tile.sorted = {listing.getAlong(), inner, listed.list};
    for (DimAttr dim : inner)
      tile.spans[dim].extent = tile.spans[dim].capacity = 1;
  }

  void addSizes() {
    auto setSize = [&](DimAttr dim, const Expr &size) { tile.spans[dim] = {0, size, size, size}; };
    for (DimAttr dim : fixedDims(routine))
      setSize(dim, static_cast<int>(dim.getSize()));
    for (DimAttr dim : toDims(routine->getAttrOfType<mlir::ArrayAttr>(kSizesAttr)))
      setSize(dim, addScalar("size_" + dim.getName().str()));
  }

  void addTiling(Tiling tiling) {
    Span &span = tile.spans[tiling.dim];
    auto size = static_cast<int>(tiling.size);
    span.origin = addScalar("first_" + tiling.dim.getName().str());
    span.extent = span.isMultipleOf(size) ? Expr(size) : Halide::min(size, span.size - span.origin);
    span.capacity = size;
  }

  void narrowToBand(DimAttr band) {
    auto [first, end] = elements.reach(findBandGather(routine.front(), band).getIndices().front());
    narrow(band, first, end);
  }

  void narrowToVisible(DimAttr keys) {
    // A loop's bounds may read an input, but not through the Func that Halide wraps it in.
    auto boundAt = [](const Halide::ImageParam &bounds, const Expr &query) {
      return Halide::Internal::Call::make(bounds.parameter(), {query});
    };
    const Span &queries = tile[dimsOf(routine.getArguments().back()).back()];
    narrow(keys, boundAt(inputs[inputs.size() - 2], queries.origin),
           boundAt(inputs.back(), queries.origin + queries.extent - 1));
  }

  /// A K block starts with a whole panel of whatever is packed along it, or with a pair.
  void narrow(DimAttr dim, const Expr &first, const Expr &end) {
    int panel = tile.termsAtOnce();
    for (mlir::Value input : routine.getArguments())
      if (typeOf(input).isPacked() && dimsOf(input).back() == dim)
        panel = std::lcm(panel, static_cast<int>(typeOf(input).getPanelWidth()));
    Span &span = tile.spans[dim];
    Expr start = span.origin, limit = span.origin + span.extent;
    auto inside = [&](const Expr &position) {
      return Halide::max(Halide::min(position, limit), start);
    };
    span.origin = Halide::Internal::simplify(Halide::max(inside(first) / panel * panel, start));
    span.extent = span.capacity =
        Halide::Internal::simplify(Halide::max(inside(end) - span.origin, 0));
  }

  void addInput(mlir::Value input) {
    Halide::ImageParam &buffer = inputs.emplace_back(bufferType(tile, typeOf(input)), 1,
                                                     kInputName + std::to_string(inputs.size()));
    buffer.dim(0).set_min(0);
    arguments.push_back(buffer);
  }

  void emit(const Writer &writer) {
    mlir::Value first = writer.values.front();
    if (!writer.isResult) {
      Storage storage = emitScratch(writer);
      storage.allocate();
      for (auto [index, value] : llvm::enumerate(writer.values))
        elements.setStorage(value, storage.member(static_cast<int>(index)));
      return;
    }
    Func buffer("result");
    Storage storage = wholeStorage(buffer, typeOf(first), tile);
    auto scatter = first.getDefiningOp<ScatterAddOp>();
    if (auto pack = first.getDefiningOp<PackOp>())
      emitPack(pack.getInput(), storage, elements);
    else if (auto quantize = first.getDefiningOp<QuantizeOp>())
      emitQuantize(quantize.getInput(), storage, elements);
    else if (scatter && !elements.isStored(first))
      emitScatter(scatter, storage, elements);
    else
      emitPointwise(writer, storage);
    // Its minimum stays unknown: Halide takes its reads of a result to be aligned if the index is.
    results.push_back(buffer);
  }

  Storage emitScratch(const Writer &writer) {
    mlir::Value value = writer.values.front();
    mlir::Operation *op = value.getDefiningOp();
    if (!writer.product && llvm::isa<ReduceOp, ContractOp>(op))
      return emitReduction(op, elements);
    Storage storage = Storage::local(typeOf(value), tile, blockOf(writer).lanes);
    if (auto scatter = llvm::dyn_cast<ScatterAddOp>(op)) {
      storage.getBuffer()(Var("offset")) = 0.0F;
      emitScatter(scatter, storage, elements);
    } else {
      emitPointwise(writer, storage);
    }
    return storage;
  }

  LoopNest::Block blockOf(const Writer &writer) const {
    return writer.product ? productBlock(writer.product, tile)
                          : LoopNest::plainBlock(tile, dimsOf(writer.values.front()));
  }

  void emitPointwise(const Writer &writer, const Storage &storage) {
    LoopNest nest(tile, dimsOf(writer.values.front()), blockOf(writer), storage.getBuffer());
    if (ContractOp product = writer.product)
      nest.position.known[product] = emitProduct(product, nest, elements);
    std::vector<Expr> values;
    for (mlir::Value value : writer.values)
      values.push_back(elements.at(value, nest.position));
    nest.store(storage, storage.offset(nest.position), values,
               writer.accumulates ? LoopNest::Mode::Accumulate : LoopNest::Mode::Assign);
  }

  mlir::func::FuncOp routine;
  Tile tile;
  Elements elements;
  /// What the runtime has listed for the tile.
  Span listed;
  std::vector<Halide::ImageParam> inputs;
};

} // namespace
} // namespace weft::halide

llvm::Error weft::compileRoutine(const Routine &routine, const Target &target, KernelOutput output,
                                 const std::string &path) {
  // LLVM would vectorise the addresses of a register tile's rows, inside its inner loop.
  setenv("HL_LLVM_ARGS", "-vectorize-slp=false", /*overwrite=*/1);
  try {
    halide::RoutineEmitter emitter(routine.function.get(), target);
    Halide::Pipeline pipeline(emitter.results);
    const halide::Tile &tile = emitter.getTile();
    halide::lowerPairs(pipeline, tile.multiplier);
    halide::lowerBytes(pipeline, tile);
    halide::lowerPrefetching(pipeline);
    halide::transposeInRegisters(pipeline);
    halide::cleanUpForLlvm(pipeline);
    halide::unrollMarkedLoops(pipeline);
    halide::hoistInvariantLoads(pipeline);
    if (Schedule::of(routine.function.get()).prefetchKib > 0)
      halide::prefetchInProducts(pipeline,
                                 emitter.measureWork(static_cast<int>(target.machine.lanes)));
    return halide::emitModule(pipeline.compile_to_module(emitter.arguments,
                                                         target.symbolOf(routine.name),
                                                         halide::halideTarget(target.cpu),
                                                         Halide::LinkageType::ExternalPlusArgv),
                              target.cpu, output, path);
  } catch (const Halide::Error &error) {
    return llvm::createStringError(error.what());
  }
}
