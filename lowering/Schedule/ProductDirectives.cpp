// The inner loops of a matmul, its packing, and what shares its kernel.

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Stages.h"
#include "dialect/Transforms/SplitDecoding.h"
#include "lowering/Schedule/Directives.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Names.h"
#include "lowering/Schedule/Schedule.h"
#include "lowering/Schedule/SharedRows.h"

using namespace mlir;

namespace weft {

namespace {

constexpr int64_t kMostRows = 16;
/// Buffers have slack for a vector of this many elements.
constexpr int64_t kMostColumns = 64;
constexpr int64_t kMostUnrolled = 16, kMostStreams = 8;
constexpr int64_t kLongestStretch = 1 << 16;
constexpr int64_t kMostSingleRowPanels = 8;

Verdict notAProduct(Operation *op) {
  if (isa<ContractOp>(op))
    return unfit("it is too thin for a register tile, and runs as plain loops");
  return {Verdict::OtherKind, "it is not a matmul"};
}

/// Give the functions of a directive the matmul that they are about.
template <auto Apply, bool OnGpu = false>
Verdict onProduct(const Args &args, Operation *op, const Limits &limits) {
  std::optional<Product> product = Product::match(op);
  if (product && limits.isGpu() && !OnGpu)
    return unfit("that is for a CPU, and a GPU has 'block' and 'threads'");
  return product ? Apply(args, *product, op, limits) : notAProduct(op);
}

template <auto Function, bool OnGpu = false>
auto ofProduct(Operation *op, const Limits &limits) {
  std::optional<Product> product = limits.isGpu() && !OnGpu ? std::nullopt : Product::match(op);
  return product ? Function(*product, op, limits) : decltype(Function(*product, op, limits))();
}

Arg resultWord(Operation *op, DimAttr dim, std::optional<int64_t> number = {}) {
  return {spellAmong(dimsOf(op->getResult(0)), dim), number};
}

/// The dimensions that can give the rows of a register tile.
Dims rowDims(const Product &product) {
  Dims own = subtract(dimsOf(product.tall->get()), dimsOf(product.wide->get()));
  RowLayout layout;
  layout.add(product.wide->getOwner());
  return !layout.isPerExample() && layout.getRows() && layout.getRows().isBatch()
             ? own
             : Dims(withoutBatch(own));
}

/// Sets the block's row, rows and columns.
Verdict readBlock(const Args &args, const Product &product, Operation *op, const Limits &limits,
                  RegisterTile &block) {
  if (args.front().word.empty()) {
    block.rows = block.row ? *args.front().number : 1;
    block.columns = *args.back().number;
  } else {
    block.row = nullptr;
    block.rows = 1;
    block.columns = 0;
    for (const Arg &arg : args) {
      DimAttr dim = findDim(dimsOf(op->getResult(0)), arg.word);
      if (!dim)
        return unfit("its result has no dimension '{0}', only {1}", arg.word,
                     spellDims(dimsOf(op->getResult(0))));
      if (dim != product.column && !llvm::is_contained(rowDims(product), dim))
        return unfit("'{0}' cannot give the rows, since the packed operand runs over it", arg.word);
      (dim == product.column ? block.columns : block.rows) = *arg.number;
      block.row = dim == product.column ? block.row : dim;
    }
  }
  if (block.columns == 0)
    return unfit("the columns must be along '{0}', the last dimension of its result",
                 scheduleName(product.column));
  if (block.columns % limits.lanes != 0 || block.columns > kMostColumns)
    return refused("the columns must be whole vectors of {0}, and at most {1}", limits.lanes,
                   kMostColumns);
  if (block.rows > kMostRows)
    return refused("a register tile has at most {0} rows", kMostRows);
  if (block.row && block.row.getSize() > 0)
    block.rows = std::min(block.rows, block.row.getSize());
  return {};
}

Verdict hintPanel(const Args &args, const Product &product, Operation *op, const Limits &limits) {
  RegisterTile block{.row = product.row};
  Verdict verdict = readBlock(args, product, op, limits, block);
  if (verdict.isDone())
    setHint(op, &Hints::panel, block.columns);
  return verdict;
}

Verdict applyRegisters(const Args &args, const Product &product, Operation *op,
                       const Limits &limits) {
  RegisterTile block = *RegisterTile::of(op);
  int64_t panel = Hints::of(op).panel;
  int64_t width = panel != 0 ? panel : block.columns;
  if (Verdict verdict = readBlock(args, product, op, limits, block); !verdict.isDone())
    return verdict;
  if (block.columns != width)
    return refused("all its variants read the same panels, which have {0} columns", width);
  if (!mayHaveOneRow(product, block.row))
    block.oneRowPanels = 0;
  block.applyTo(op);
  return {};
}

Args blockArgs(const Product &product, Operation *op, DimAttr row, int64_t rows, int64_t columns) {
  Args args = {resultWord(op, product.column, columns)};
  if (row)
    args.insert(args.begin(), resultWord(op, row, rows));
  return args;
}

std::optional<Args> currentRegisters(const Product &product, Operation *op, const Limits &) {
  RegisterTile block = *RegisterTile::of(op);
  return blockArgs(product, op, block.row, block.rows, block.columns);
}

std::vector<Args> registerOptions(const Product &product, Operation *op, const Limits &limits) {
  // More sums than any CPU has registers only take long to compile.
  constexpr int64_t kMostSums = 32, kMostVectors = 6;
  std::vector<Args> options;
  for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
    if (rowDims(product).empty())
      options.push_back(blockArgs(product, op, nullptr, 1, vectors * limits.lanes));
    for (DimAttr row : rowDims(product))
      for (int64_t rows : {1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 14})
        if (rows * vectors <= kMostSums && (!row.isStatic() || rows <= row.getSize()))
          options.push_back(blockArgs(product, op, row, rows, vectors * limits.lanes));
  }
  return options;
}

/// The rows of a reduction that is no matmul, whose columns are two vectors.
Verdict applyRows(const Args &args, Operation *op, const Limits &limits) {
  if (limits.isGpu() || !isa<ReduceOp, ContractOp>(op))
    return notAProduct(op);
  Dims candidates = rowDimsOfReduction(op);
  DimAttr dim = args.size() == 1 ? findDim(candidates, args.front().word) : nullptr;
  if (!dim)
    return unfit("it is no matmul, so its register tile has only rows, along one of {0}",
                 spellDims(candidates));
  if (*args.front().number > kMostRows)
    return refused("a register tile has at most {0} rows", kMostRows);
  op->setAttr(kRowsAttr, TileAttr::get(op->getContext(), dim, *args.front().number));
  return {};
}

Verdict hintAnyRegisters(const Args &args, Operation *op, const Limits &limits) {
  // Only its kernel shows whether the batch can give the rows.
  if (!Product::match(op) && isa<ReduceOp, ContractOp>(op) && args.size() == 1)
    return {};
  return onProduct<hintPanel>(args, op, limits);
}

Verdict applyAnyRegisters(const Args &args, Operation *op, const Limits &limits) {
  return Product::match(op) || args.size() > 1 ? onProduct<applyRegisters>(args, op, limits)
                                               : applyRows(args, op, limits);
}

std::optional<Args> currentAnyRegisters(Operation *op, const Limits &limits) {
  if (auto rows = op->getAttrOfType<TileAttr>(kRowsAttr))
    return Args{resultWord(op, rows.getDim(), rows.getSize())};
  return ofProduct<currentRegisters>(op, limits);
}

std::vector<Args> anyRegisterOptions(Operation *op, const Limits &limits) {
  std::vector<Args> options = ofProduct<registerOptions>(op, limits);
  for (DimAttr dim : op->hasAttr(kRowsAttr) ? rowDimsOfReduction(op) : Dims())
    for (int64_t rows : {1, 2, 3, 4, 6, 8})
      options.push_back({resultWord(op, dim, rows)});
  return options;
}

Args orderArgs(const Product &product, Operation *op, bool byPanels) {
  Arg row = resultWord(op, RegisterTile::of(op)->row), column = resultWord(op, product.column);
  return byPanels ? Args{column, row} : Args{row, column};
}

Verdict applyOrder(const Args &args, const Product &product, Operation *op, const Limits &) {
  RegisterTile block = *RegisterTile::of(op);
  if (!block.row)
    return unfit("its register tile has no rows, so there is only one loop to order");
  block.byPanels = args == orderArgs(product, op, true);
  if (args != orderArgs(product, op, block.byPanels))
    return unfit("the loops around its register tile are '{0}' and '{1}'", scheduleName(block.row),
                 scheduleName(product.column));
  block.applyTo(op);
  return {};
}

std::optional<Args> currentOrder(const Product &product, Operation *op, const Limits &) {
  RegisterTile block = *RegisterTile::of(op);
  return block.row ? std::optional(orderArgs(product, op, block.byPanels)) : std::nullopt;
}

std::vector<Args> orderOptions(const Product &product, Operation *op, const Limits &) {
  if (!RegisterTile::of(op)->row)
    return {};
  return {orderArgs(product, op, false), orderArgs(product, op, true)};
}

/// The iterations of the innermost loop of the sum, if every tile has as many.
std::optional<int64_t> innerTurns(const Product &product, Operation *op, const Limits &limits) {
  DimAttr dim = product.summed.back();
  Schedule schedule = Schedule::of(kernelOf(op));
  int64_t length = dim.getSize();
  if (length <= 0 || dim == schedule.band || dim == schedule.keys)
    return std::nullopt;
  for (Tiling tiling : schedule.tiles) {
    if (tiling.dim == dim && length % tiling.size != 0)
      return std::nullopt;
    length = tiling.dim == dim ? tiling.size : length;
  }
  return limits.pairs ? llvm::divideCeilSigned(length, 2) : length;
}

int64_t unrolledOf(std::optional<int64_t> turns, int64_t factor) {
  if (!turns)
    return factor;
  return *turns <= factor ? *turns : *turns % factor == 0 ? factor : 1;
}

Verdict applyUnroll(const Args &args, const Product &product, Operation *op, const Limits &limits) {
  int64_t factor = *args.front().number;
  std::optional<int64_t> turns = innerTurns(product, op, limits);
  if (factor > kMostUnrolled)
    return refused("at most {0} K elements are unrolled", kMostUnrolled);
  if (turns && *turns > factor && *turns % factor != 0)
    return unfit("{0} does not divide the {1} iterations of its sum over '{2}'", factor, *turns,
                 scheduleName(product.summed.back()));
  RegisterTile block = *RegisterTile::of(op);
  // Equal code keeps equal attributes, and so its place in the cache.
  if (unrolledOf(turns, factor) != unrolledOf(turns, block.unroll))
    block.unroll = factor;
  block.applyTo(op);
  return {};
}

std::optional<Args> currentUnroll(const Product &product, Operation *op, const Limits &limits) {
  return Args{{"", unrolledOf(innerTurns(product, op, limits), RegisterTile::of(op)->unroll)}};
}

Verdict applyStretch(const Args &args, const Product &product, Operation *op, const Limits &) {
  if (!canSumInStretches(product))
    return unfit("that is for a sum over an attention's keys or distances; 'tile' cuts any other");
  RegisterTile block = *RegisterTile::of(op);
  block.stretch = args.empty() ? 0 : *args.front().number;
  if (block.stretch % 2 != 0 || block.stretch > kLongestStretch)
    return refused("a K block has an even number of elements, up to {0}", kLongestStretch);
  block.applyTo(op);
  return {};
}

std::optional<Args> currentStretch(const Product &product, Operation *op, const Limits &) {
  if (!canSumInStretches(product))
    return std::nullopt;
  int64_t terms = RegisterTile::of(op)->stretch;
  return terms > 0 ? Args{{"", terms}} : Args();
}

std::vector<Args> stretchOptions(const Product &product, Operation *, const Limits &) {
  if (!canSumInStretches(product))
    return {};
  std::vector<Args> options = numberOptions({16, 64, 128, 256, 512});
  options.emplace_back();
  return options;
}

Verdict applySingleRow(const Args &args, const Product &product, Operation *op, const Limits &) {
  RegisterTile block = *RegisterTile::of(op);
  block.oneRowPanels = args.empty() ? 0 : *args.front().number;
  block.streams = args.size() == 2 ? *args.back().number : 1;
  if (block.oneRowPanels > 0 && !mayHaveOneRow(product, block.row))
    return unfit("that form is for a matmul whose rows are not fixed: one that is packed ahead, or "
                 "in an attention one that is not, or that is in a decode step");
  if (block.oneRowPanels > kMostSingleRowPanels)
    return refused("a single row sums at most {0} panels at once", kMostSingleRowPanels);
  if (block.streams > 1 && product.isInteger())
    return unfit("quantised weights are read at one place of each panel");
  if (block.streams > kMostStreams)
    return refused("a panel is read at no more than {0} places at once", kMostStreams);
  block.applyTo(op);
  return {};
}

/// Only inference reads weights that were packed before the call, and often has a single row.
std::optional<Args> currentSingleRow(const Product &product, Operation *op, const Limits &) {
  RegisterTile block = *RegisterTile::of(op);
  if (block.streams > 1)
    return Args{{"", block.oneRowPanels}, {"", block.streams}};
  if (block.oneRowPanels > 0)
    return Args{{"", block.oneRowPanels}};
  auto input = dyn_cast<BlockArgument>(product.wide->get());
  bool isPrepared =
      input && kernelOf(op).getOperand(input.getArgNumber()).getDefiningOp<LoadOp>() != nullptr;
  return isPrepared && mayHaveOneRow(product, block.row) ? std::optional(Args()) : std::nullopt;
}

std::vector<Args> singleRowOptions(const Product &product, Operation *op, const Limits &limits) {
  if (!currentSingleRow(product, op, limits))
    return {};
  std::vector<Args> options = numberOptions({1, 2, 3, 4, 6, 8});
  for (int64_t panels : {1, 2, 4})
    options.push_back({{"", panels}, {"", 4}});
  options.emplace_back();
  return options;
}

/// Empty if the matmul has a choice.
StringRef whyOnlyInTiles(const Product &product, Operation *op) {
  if (product.sumsOverBatch())
    return "it sums over the batch, a K block at a time";
  Value wide = product.wide->get();
  if (isInAttention(op) && (wide.getDefiningOp() || typeOf(wide).has(kernelOf(op).getStripAttr())))
    return "each block of queries has an operand of its own";
  if (isInBlockOfKeys(op))
    return "each block of keys has an operand of its own";
  return "";
}

Verdict hintPack(const Args &args, const Product &product, Operation *op, const Limits &) {
  const std::string &when = args.front().word;
  if (when != "ahead" && when != "tile")
    return refused("an operand is packed 'ahead' or in each 'tile', not '{0}'", when);
  if (StringRef reason = whyOnlyInTiles(product, op); when == "ahead" && !reason.empty())
    return unfit("it cannot be packed ahead: {0}", reason);
  if (when == "tile" && product.isInteger())
    return unfit("quantised weights are always packed ahead");
  setHint(op, &Hints::pack, *symbolizePackHint(when));
  return {};
}

std::optional<Args> currentPack(const Product &product, Operation *op, const Limits &) {
  if (!whyOnlyInTiles(product, op).empty())
    return std::nullopt;
  if (Hints::of(op).pack != PackHint::Auto)
    return Args{{stringifyEnum(Hints::of(op).pack).str()}};
  return Args{{typeOf(product.wide->get()).isPacked() ? "ahead" : "tile"}};
}

std::vector<Args> packOptions(const Product &, Operation *, const Limits &) {
  return {{{"ahead"}}, {{"tile"}}};
}

/// Empty if elementwise ops may join the matmul.
StringRef whyAlone(const Product &product, Operation *op) {
  if (isInAttention(op) || isInBlockOfKeys(op))
    return "an attention is always one kernel";
  if (op->hasAttr(kLibraryAttr))
    return "cuBLASLt computes it";
  return product.sumsOverBatch() ? "its sum over the batch is whole only after its last tile" : "";
}

Verdict hintFuse(const Args &args, const Product &product, Operation *op, const Limits &limits) {
  const std::string &what = args.front().word;
  if (!llvm::is_contained({"none", "maps", "rows", "input"}, what))
    return refused("a matmul fuses 'none', 'maps', 'rows' or 'input', not '{0}'", what);
  if (StringRef reason = whyAlone(product, op); !reason.empty())
    return unfit("what shares its kernel is no choice: {0}", reason);
  RowLayout layout;
  layout.add(op);
  if (what == "rows" && (!product.row || !product.row.isPerExample() || layout.isPerExample() ||
                         withoutBatch(dimsOf(op->getResult(0))).size() != 2))
    return unfit("only a matmul with one row for each position of a sequence takes whole rows");
  if (what == "input" && limits.isGpu())
    return unfit("only a CPU computes a matmul's LHS in its tiles");
  if (what == "input" && (layout.isPerExample() || !layout.getRows() || product.isInteger() ||
                          !isa_and_present<MapOp, ContractOp>(product.tall->get().getDefiningOp())))
    return unfit("its LHS must be the rows of the batch, from an elementwise op or a matmul");
  setHint(op, &Hints::fuse, symbolizeFuseHint(what).value_or(FuseHint::Maps));
  setHint(op, &Hints::keep, what == "none" ? KeepHint::Store : KeepHint::Auto);
  return {};
}

Verdict checkFuse(const Args &args, const Product &product, Operation *op, const Limits &) {
  if (args.front().word == "input" && Hints::of(op).fuse == FuseHint::Input &&
      !product.tall->get().getDefiningOp())
    return refused(
        "what computes its LHS cannot run in its tiles: that is needed whole, or earlier");
  return {};
}

std::optional<Args> currentFuse(const Product &product, Operation *op, const Limits &) {
  if (!whyAlone(product, op).empty())
    return std::nullopt;
  if (Hints::of(op).keep == KeepHint::Store)
    return Args{{"none"}};
  if (Hints::of(op).fuse != FuseHint::Auto)
    return Args{{stringifyEnum(Hints::of(op).fuse).str()}};
  return Args{{op->getBlock()->getOps<ReduceOp>().empty() ? "maps" : "rows"}};
}

std::vector<Args> fuseOptions(const Product &, Operation *, const Limits &) {
  return {{{"none"}}, {{"maps"}}, {{"rows"}}, {{"input"}}};
}

} // namespace

namespace directives {

const DirectiveKind registers = {.name = "registers",
                                 .shape = "pp?|nn",
                                 .example = "registers(seq: 6, inner: 16), or registers(6, 16)",
                                 .onTensors = hintAnyRegisters,
                                 .onKernels = applyAnyRegisters,
                                 .current = currentAnyRegisters,
                                 .options = anyRegisterOptions};

const DirectiveKind order = {.name = "order",
                             .shape = "ww",
                             .example = "order(inner, seq)",
                             .onKernels = onProduct<applyOrder>,
                             .current = ofProduct<currentOrder>,
                             .options = ofProduct<orderOptions>};

const DirectiveKind unroll = {
    .name = "unroll",
    .shape = "n",
    .example = "unroll(4)",
    .onKernels = onProduct<applyUnroll>,
    .current = ofProduct<currentUnroll>,
    .options = [](Operation *, const Limits &) { return numberOptions({1, 2, 4, 8}); }};

const DirectiveKind stretch = {.name = "stretch",
                               .shape = "n?",
                               .example = "stretch(128), or stretch() for the whole sum at once",
                               .onKernels = onProduct<applyStretch>,
                               .current = ofProduct<currentStretch>,
                               .options = ofProduct<stretchOptions>};

const DirectiveKind singleRow = {
    .name = "single_row",
    .shape = "n?n?",
    .example = "single_row(4), single_row(4, 2), or single_row() for no such form",
    .onKernels = onProduct<applySingleRow>,
    .current = ofProduct<currentSingleRow>,
    .options = ofProduct<singleRowOptions>};

const DirectiveKind pack = {.name = "pack",
                            .shape = "w",
                            .example = "pack(ahead) or pack(tile)",
                            .onTensors = onProduct<hintPack>,
                            .current = ofProduct<currentPack>,
                            .options = ofProduct<packOptions>};

const DirectiveKind fuse = {.name = "fuse",
                            .shape = "w",
                            .example = "fuse(none), fuse(maps), fuse(rows) or fuse(input)",
                            .onTensors = onProduct<hintFuse, true>,
                            .afterFusion = onProduct<checkFuse, true>,
                            .current = ofProduct<currentFuse, true>,
                            .options = ofProduct<fuseOptions, true>};

} // namespace directives
} // namespace weft
