#include "lowering/Schedule/Templates/Facts.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/SplitDecoding.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/SharedRows.h"
#include "lowering/Schedule/Tiles.h"

using namespace mlir;

namespace weft::templates {

namespace {

Dims roleOf(DimAttr dim) { return dim ? Dims{dim} : Dims(); }
Quantity toQuantity(int64_t number) { return number; }
Quantity toQuantity(DimAttr dim) { return roleOf(dim); }
Quantity toQuantity(ArrayRef<DimAttr> dims) { return Dims(dims); }

template <auto Find>
Quantity fact(Subject &s) {
  return toQuantity(Find(s));
}

/// It is 0, or no dimension, without a matmul.
template <auto Find>
Quantity ofMatmul(Subject &s) {
  return toQuantity(s.matmul ? Find(s, *s.matmul) : decltype(Find(s, *s.matmul))());
}

DimAttr batchOf(Subject &s) { return DimAttr::getBatch(s.kernel.getContext()); }
DimAttr groupOf(Subject &s) { return s.groups ? s.groups->group : nullptr; }

/// The op that gives the kernel's first result. Null if that is an input.
Operation *firstOf(Subject &s) {
  return s.kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp();
}

DimAttr rowsOf(Subject &s, const Product &matmul) {
  if (s.groups && !matmul.sumsOverBatch())
    return s.groups->rows;
  if (!s.groups && s.kernel.getKind() != KernelKind::Scatter)
    return matmul.row;
  Dims own = subtract(dimsOf(matmul.tall->get()), dimsOf(matmul.wide->get()));
  own = subtract(withoutBatch(own), groupOf(s));
  std::ranges::reverse(own);
  auto elements = [](DimAttr dim) { return nominalElements(dim); };
  return own.empty() ? matmul.row : *std::ranges::max_element(own, {}, elements);
}

Dims columnsOf(Subject &s, const Product &matmul) {
  return subtract(dimsOf(s.op->getResult(0)),
                  unite(dimsOf(matmul.tall->get()), {batchOf(s), groupOf(s)}));
}

Dims othersOf(Subject &s, const Product &matmul) {
  Dims taken = unite(columnsOf(s, matmul), {matmul.row, groupOf(s)});
  return subtract(dimsOf(s.op->getResult(0)),
                  s.groups ? unite(taken, s.groups->innerDims()) : taken);
}

Dims moreRowsOf(Subject &s, const Product &matmul) {
  return subtract(othersOf(s, matmul), dimsOf(matmul.wide->get()));
}

DimAttr linesOf(Subject &s, const Product &matmul) {
  Dims own(withoutBatch(moreRowsOf(s, matmul)));
  return own.empty() ? nullptr : own.back();
}

/// As inference does, which may well have a single row.
bool readsPreparedWeights(Subject &s, const Product &matmul) {
  auto input = dyn_cast<BlockArgument>(matmul.wide->get());
  return input && matmul.row && !matmul.row.isStatic() &&
         s.kernel->getOperand(input.getArgNumber()).getDefiningOp<LoadOp>();
}

int64_t panelOf(Subject &s, const Product &matmul) {
  TensorType wide = typeOf(matmul.wide->get());
  return wide.isPacked() ? wide.getPanelWidth()
                         : matmul.panelWidth(s.machine.lanes, s.machine.panelVectors());
}

int64_t registerRowsOf(Subject &s, const Product &) {
  return RegisterTile::of(s.op).value_or(RegisterTile{.rows = 1}).rows;
}

/// Empty unless the kernel packs.
TensorType packedBy(Subject &s) {
  auto pack = dyn_cast_if_present<PackOp>(firstOf(s));
  return pack ? pack.getType() : nullptr;
}

Quantity columns(Subject &s) {
  return packedBy(s) ? Dims{packedBy(s).getDims().back()} : ofMatmul<columnsOf>(s);
}

Quantity terms(Subject &s) {
  if (TensorType packed = packedBy(s))
    return Dims(packed.getDims().drop_back().take_back(packed.getPanelDepth()));
  return s.matmul ? s.matmul->summed : s.op ? reducedDims(s.op) : Dims();
}

Quantity others(Subject &s) {
  if (TensorType packed = packedBy(s))
    return Dims(withoutBatch(packed.getDims().drop_back(packed.getPanelDepth() + 1)));
  return s.kernel.getStripAttr() ? separateDims(s.kernel) : ofMatmul<othersOf>(s);
}

Quantity panel(Subject &s) {
  return packedBy(s) ? packedBy(s).getPanelWidth() : ofMatmul<panelOf>(s);
}

DimAttr rows(Subject &s) {
  return s.matmul ? s.matmul->row : s.op ? bestRowsOfReduction(s.op) : nullptr;
}

DimAttr bandOf(Subject &s) { return s.kernel.getStripAttr() ? findBand(s.kernel) : nullptr; }

/// If there are several such dimensions, each tile of one would score all of another again.
DimAttr keysOf(Subject &s) {
  if (!s.kernel.getStripAttr())
    return nullptr;
  Dims rest = subtract(loopDims(s.kernel),
                       unite(separateDims(s.kernel), {s.kernel.getStripAttr(), bandOf(s)}));
  llvm::erase_if(rest, std::mem_fn(&DimAttr::isStatic));
  return rest.size() == 1 ? rest.front() : nullptr;
}

int64_t pairElements(Subject &s) {
  int64_t most = 1;
  DimAttr keys = keysOf(s);
  Dims counted = unite(keys ? separateDims(s.kernel) : Dims(), {s.kernel.getStripAttr(), keys});
  for (Operation &op : s.kernel.getBody()->without_terminator())
    if (ArrayRef<DimAttr> dims = dimsOf(op.getResult(0));
        keys && weft::includes(dims, {s.kernel.getStripAttr(), keys}))
      most = std::max(most, nominalElements(subtract(withoutBatch(dims), counted)));
  return most;
}

Dims loopsOfFirst(Subject &s) {
  return firstOf(s) ? Dims(withoutBatch(iterationDims(firstOf(s)))) : Dims();
}

DimAttr leadingOf(Subject &s) {
  Dims dims = loopsOfFirst(s);
  DimAttr leading = dims.empty() ? nullptr : dims.front();
  if (!s.layout.isPerExample() && s.layout.getRows())
    leading = s.layout.getRows();
  return firstOf(s) && leading && whyNotTile(s.kernel, leading).empty() ? leading : nullptr;
}

int64_t rowElements(Subject &s) {
  int64_t most = 1;
  DimAttr leading = leadingOf(s);
  for (Operation &op : s.kernel.getBody()->without_terminator())
    most = std::max(most, nominalElements(subtract(withoutBatch(iterationDims(&op)), leading)));
  return most;
}

/// Tiles of it may cut an example, since no two of them add into that example's results.
DimAttr linesOfExample(Subject &s) {
  Dims dims = loopsOfFirst(s);
  auto isCut = [&](Value result) {
    return !typeOf(result).isBatched() || typeOf(result).has(dims.front());
  };
  return leadingOf(s) == batchOf(s) && dims.size() > 1 && llvm::all_of(s.kernel.getResults(), isCut)
             ? dims.front()
             : nullptr;
}

Quantity lines(Subject &s) { return s.matmul ? ofMatmul<linesOf>(s) : fact<linesOfExample>(s); }

Dims rowsOfReductions(Subject &s) {
  Dims dims;
  for (Operation &op : *s.kernel.getBody())
    if (auto tile = op.getAttrOfType<TileAttr>(kRowsAttr))
      dims = unite(dims, tile.getDim());
  return dims;
}

GatherOp blockOfKeys(Subject &s) {
  auto gathers = s.kernel.getBody()->getOps<GatherOp>();
  auto keys = llvm::find_if(gathers, [](GatherOp op) { return op->hasAttr(kAheadAttr); });
  return keys == gathers.end() ? nullptr : *keys;
}

bool splitsKeys(Subject &s) {
  return llvm::any_of(s.kernel.getBody()->without_terminator(),
                      [](Operation &op) { return isInBlockOfKeys(&op); });
}

Dims keyRow(Subject &s) {
  GatherOp keys = blockOfKeys(s);
  return keys ? intersect(withoutBatch(dimsOf(keys)), dimsOf(keys.getSource())) : Dims();
}

template <bool OnlyFixed>
int64_t countTiles(Subject &s) {
  int64_t tiles = 1;
  for (Tiling tiling : Schedule::of(s.kernel).tiles)
    if (!OnlyFixed || tiling.dim.isStatic())
      tiles *= llvm::divideCeilSigned(nominalElements(tiling.dim), tiling.size);
  return tiles;
}

bool hasParallelTiles(Subject &s) {
  return llvm::any_of(Schedule::of(s.kernel).tiles,
                      [&](Tiling tile) { return canTileInParallel(s.kernel, tile.dim); });
}

bool hasSmallSums(Subject &s) {
  Schedule schedule = Schedule::of(s.kernel);
  auto isShared = [&](Value result) {
    return !typeOf(result).isBatched() &&
           (s.layout.isPerExample() || schedule.isSummedOverTiles(result));
  };
  auto isSmall = [](Value result) {
    return llvm::all_of(dimsOf(result), std::mem_fn(&DimAttr::isStatic)) &&
           nominalElements(dimsOf(result)) <= kLargestPartElements;
  };
  auto shared = llvm::filter_to_vector(s.kernel.getResults(), isShared);
  return !shared.empty() && !s.groups && llvm::all_of(shared, isSmall);
}

bool skipsRows(Subject &s) {
  auto listing = s.kernel->getAttrOfType<ListingAttr>(kListingAttr);
  return listing && listing.getKind() == ListingKind::Touched;
}

bool sumsProducts(Subject &s) {
  return s.op && (isa<ContractOp>(s.op) || !factorsOf(s.op->getOperand(0)).empty());
}

} // namespace

Subject::Subject(KernelOp kernel, const Machine &machine, Operation *op)
    : kernel(kernel), machine(machine), layout(RowLayout::of(kernel)),
      groups(RowGroups::of(kernel)), op(op),
      matmul(op ? Product::match(op) : Product::lastIn(*kernel.getBody())) {
  if (!matmul)
    return;
  this->op = matmul->wide->getOwner();
  matmul->row = rowsOf(*this, *matmul);
}

RegisterTile Subject::firstRegisterTile() {
  return {.rows = 1, .columns = panelOf(*this, matmul.value()), .row = matmul.value().row};
}

int64_t wholeLines(Subject &subject, int64_t pixels) {
  DimAttr dim = subject.matmul ? linesOf(subject, *subject.matmul) : nullptr;
  if (!dim || !subject.matmul || !subject.matmul->row)
    return 1;
  int64_t all = nominalElements(dim), line = nominalElements(subject.matmul->row);
  int64_t height = registerRowsOf(subject, *subject.matmul);
  auto computed = [&](int64_t size) {
    return all / size * llvm::alignTo(size * line, height) +
           llvm::alignTo(all % size * line, height);
  };
  int64_t most = std::clamp<int64_t>(pixels / line, 1, all);
  auto sizes = llvm::to_vector(llvm::reverse(llvm::seq_inclusive<int64_t>((most + 1) / 2, most)));
  return *std::ranges::min_element(sizes, {}, computed);
}

const llvm::StringMap<Fact> &facts() {
  using M = const Product &;
  using S = Subject &;
  static const llvm::StringMap<Fact> kFacts = {
      {"lanes", fact<[](S s) { return s.machine.lanes; }>},
      {"vector_registers", fact<[](S s) { return s.machine.registers; }>},
      {"cache", fact<[](S s) { return s.machine.cacheBytes; }>},
      {"streams", fact<[](S s) { return s.machine.streamsOfPanel; }>},

      {"decoding",
       fact<[](S s) { return isDecodeStep(s.kernel->getParentOfType<func::FuncOp>()); }>},
      {"by_example", fact<[](S s) { return s.layout.isPerExample(); }>},
      {"batch", fact<batchOf>},
      {"positions", fact<[](S s) { return s.layout.getRows(); }>},
      {"tiles", fact<countTiles<false>>},
      {"fixed_tiles", fact<countTiles<true>>},
      {"parallel_tiles", fact<hasParallelTiles>},
      {"small_sums", fact<hasSmallSums>},

      {"rows", fact<rows>},
      {"columns", columns},
      {"terms", terms},
      {"others", others},
      {"lines", lines},
      {"panel", panel},
      {"group", fact<groupOf>},
      {"more_rows", ofMatmul<moreRowsOf>},
      {"register_rows", ofMatmul<registerRowsOf>},
      {"result", ofMatmul<[](S s, M) { return dimsOf(s.op->getResult(0)); }>},
      {"has_matmul", ofMatmul<[](S, M) { return true; }>},
      {"packed", ofMatmul<[](S, M m) { return typeOf(m.wide->get()).isPacked(); }>},
      {"packs_in_tile", ofMatmul<[](S, M m) { return m.packsInEachTile(); }>},
      {"prepared", ofMatmul<readsPreparedWeights>},
      {"over_batch", ofMatmul<[](S, M m) { return m.sumsOverBatch(); }>},
      {"quantized", ofMatmul<[](S, M m) { return m.isInteger(); }>},
      {"deep", ofMatmul<[](S, M m) { return m.isDeep(); }>},
      {"windows", ofMatmul<[](S, M m) {
         return isView(m.tall->get().getDefiningOp()) && !m.sumsOverBatch();
       }>},
      {"fuses_input", ofMatmul<[](S s, M) { return Hints::of(s.op).fuse == FuseHint::Input; }>},
      {"takes_whole_rows",
       fact<[](S s) { return s.kernel.getKind() == KernelKind::MatmulRows && !s.groups; }>},

      {"queries", fact<[](S s) { return s.kernel.getStripAttr(); }>},
      {"keys", fact<keysOf>},
      {"distances", fact<bandOf>},
      {"listed_keys",
       fact<[](S s) { return s.kernel.getBlocks() ? s.kernel.getKeysAttr() : DimAttr(); }>},
      {"pair_elements", fact<pairElements>},
      {"splits_keys", fact<splitsKeys>},
      {"key_row", fact<keyRow>},

      {"leading", fact<leadingOf>},
      {"row_elements", fact<rowElements>},
      {"rows_of_reductions", fact<rowsOfReductions>},
      {"sums_products", fact<sumsProducts>},
      {"skips_rows", fact<skipsRows>}};
  return kFacts;
}

} // namespace weft::templates
