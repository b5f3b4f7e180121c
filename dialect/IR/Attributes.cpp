#include "dialect/IR/Attributes.h"

#include "dialect/IR/Checks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace weft {
namespace {

/// Says what is wrong with a value of the right type on `op`. Empty if nothing is.
using FindFault = std::string (*)(Operation *op, Attribute value);

struct AttributeRule {
  StringRef name;
  StringRef expected;
  bool (*hasType)(Attribute);
  bool (*mayStandOn)(Operation *);
  FindFault findFault = nullptr;
};

template <typename... Attrs>
bool is(Attribute value) {
  return isa<Attrs...>(value);
}

template <typename Element>
bool isArrayOf(Attribute value) {
  auto array = dyn_cast<ArrayAttr>(value);
  return array && llvm::all_of(array, llvm::IsaPred<Element>);
}

template <typename... Ops>
bool on(Operation *op) {
  return isa<Ops...>(op);
}

bool onTensorOp(Operation *op) { return isa_and_present<WeftDialect>(op->getDialect()); }

bool hasJsonForm(Attribute attribute) {
  if (auto dictionary = dyn_cast<DictionaryAttr>(attribute))
    return llvm::all_of(dictionary,
                        [](NamedAttribute entry) { return hasJsonForm(entry.getValue()); });
  if (auto array = dyn_cast<ArrayAttr>(attribute))
    return llvm::all_of(array, hasJsonForm);
  return isa<IntegerAttr, FloatAttr, StringAttr, FlatSymbolRefAttr, DimAttr>(attribute);
}

bool isManifest(Attribute value) { return isa<DictionaryAttr>(value) && hasJsonForm(value); }

bool isSource(Attribute value) {
  auto text = dyn_cast<StringAttr>(value);
  return text && llvm::is_contained({"example_key", "seed_key", "step", "steps", "plateaus",
                                     "share", "option", "position"},
                                    text.getValue());
}

bool isPathAndText(Attribute value) {
  return isArrayOf<StringAttr>(value) && cast<ArrayAttr>(value).size() == 2;
}

bool isTwoCounts(Attribute value) {
  auto counts = dyn_cast<DenseI64ArrayAttr>(value);
  return counts && counts.size() == 2 && llvm::all_of(counts.asArrayRef(), llvm::isUInt<31>);
}

bool isExtraPasses(Attribute value) {
  auto isTriple = [](Attribute each) {
    return isArrayOf<StringAttr>(each) && cast<ArrayAttr>(each).size() == 3;
  };
  return isa<ArrayAttr>(value) && llvm::all_of(cast<ArrayAttr>(value), isTriple);
}

std::string faultOfObjective(Operation *op, Attribute name) {
  auto function = cast<func::FuncOp>(op);
  auto isNamed = [&](unsigned index) { return function.getResultAttr(index, kNameAttr) == name; };
  if (isa<UnitAttr>(name) || llvm::any_of(llvm::seq(function.getNumResults()), isNamed))
    return "";
  return "no result is named '" + cast<StringAttr>(name).str() + "'";
}

std::string faultOfRules(Operation * /*op*/, Attribute rules) {
  for (RuleAttr rule : cast<ArrayAttr>(rules).getAsRange<RuleAttr>())
    if (rule.getDims() && !isArrayOf<StringAttr>(rule.getDims()))
      return "a rule names its dimensions by strings";
  return "";
}

struct Count {
  StringRef name;
  int64_t value, least;
};

std::string faultOfCounts(ArrayRef<Count> counts) {
  for (const Count &count : counts)
    if (count.value < count.least)
      return llvm::formatv("'{0}' must be at least {1}, not {2}", count.name, count.least,
                           count.value);
  return "";
}

/// Any of `dims` may be null.
std::string faultOfDims(Operation *op, ArrayRef<DimAttr> dims) {
  for (DimAttr dim : dims) {
    auto has = [&](Value value) {
      auto type = dyn_cast<TensorType>(value.getType());
      return type && type.has(dim);
    };
    auto uses = [&](Operation &inner) {
      return llvm::any_of(inner.getOperands(), has) || llvm::any_of(inner.getResults(), has);
    };
    if (dim && !dim.isBatch() &&
        !(op->getNumRegions() == 0 ? uses(*op) : llvm::any_of(op->getRegion(0).getOps(), uses)))
      return "it has no dimension " + checks::spell(dim);
  }
  return "";
}

std::string either(const std::string &first, const std::string &second) {
  return first.empty() ? second : first;
}

std::string faultOfTiling(Operation *op, Attribute value) {
  auto tiling = cast<TilingAttr>(value);
  SmallVector<Count> counts = {{"parts", tiling.getParts(), 1},
                               {"lanes", tiling.getLanes(), 0},
                               {"prefetch", tiling.getPrefetch(), 0}};
  Dims dims;
  for (TileAttr tile : tiling.getTiles()) {
    if (llvm::is_contained(dims, tile.getDim()))
      return "it tiles " + checks::spell(tile.getDim()) + " twice";
    dims.push_back(tile.getDim());
    counts.push_back({tile.getDim().getName(), tile.getSize(), 1});
  }
  for (TileAttr tile : tiling.getOuter()) {
    if (!llvm::is_contained(dims, tile.getDim()))
      return "it has outer tiles of " + checks::spell(tile.getDim()) + ", but no tiles";
    counts.push_back({tile.getDim().getName(), tile.getSize(), 1});
  }
  dims.push_back(tiling.getBand());
  llvm::append_range(dims, tiling.getInOrder());
  return either(faultOfCounts(counts), faultOfDims(op, dims));
}

std::string faultOfRegisterTile(Operation *op, Attribute value) {
  auto tile = cast<RegisterTileAttr>(value);
  return either(faultOfCounts({{"rows", tile.getRows(), 1},
                               {"columns", tile.getColumns(), 1},
                               {"one_row_panels", tile.getOneRowPanels(), 0},
                               {"streams", tile.getStreams(), 1},
                               {"unroll", tile.getUnroll(), 1},
                               {"stretch", tile.getStretch(), 0},
                               {"terms", tile.getTerms(), 0}}),
                faultOfDims(op, tile.getRow()));
}

std::string faultOfRows(Operation *op, Attribute value) {
  auto rows = cast<TileAttr>(value);
  if (!typeOf(op->getResult(0)).has(rows.getDim()))
    return "its result has no dimension " + checks::spell(rows.getDim());
  return faultOfCounts({{rows.getDim().getName(), rows.getSize(), 1}});
}

std::string faultOfListing(Operation *op, Attribute value) {
  auto listing = cast<ListingAttr>(value);
  if (!isa<KernelOp>(op))
    return "";
  if (listing.getKind() != ListingKind::Scattered && listing.getKind() != ListingKind::Touched)
    return "a kernel's is 'scattered' or 'touched'";
  if (listing.getInput() < 0 || listing.getInput() >= op->getNumOperands() || !listing.getAlong())
    return "it needs one of the kernel's inputs, and 'along'";
  return faultOfDims(op, listing.getAlong());
}

std::string faultOfBlock(Operation *op, Attribute value) {
  auto block = cast<BlockAttr>(value);
  if (!block.getRows() != !block.getStreamed())
    return "'rows' and 'streamed' go together";
  return either(faultOfCounts({{"threads", block.getThreads(), 1},
                               {"in_flight", block.getInFlight(), 1},
                               {"owners", block.getOwners(), 1},
                               {"key_block", block.getKeyBlock(), 0}}),
                faultOfDims(op, {block.getRows(), block.getStreamed()}));
}

std::string faultOfHints(Operation *op, Attribute value) {
  auto hints = cast<HintsAttr>(value);
  if (!isa<ContractOp>(op) && (hints.getFuse() != FuseHint::Auto ||
                               hints.getPack() != PackHint::Auto || hints.getPanel() != 0))
    return "'fuse', 'pack' and 'panel' are for a contraction";
  if (!isa<MapOp, GatherOp>(op) && hints.getKeep() == KeepHint::Recompute)
    return "only an elementwise op or a gather is recomputed";
  if (!isa<KernelOp>(op) && hints.getAllKeys())
    return "'all_keys' is for a kernel";
  return faultOfCounts({{"panel", hints.getPanel(), 0}});
}

std::string faultOfStored(Operation *op, Attribute value) {
  auto global = cast<GlobalOp>(op);
  auto storage = cast<StorageAttr>(value);
  if (storage.getPanelWidth() != 0 || storage.getPaddedDims() != 0 ||
      storage.getStored() == StoredType::Int8Blockwise)
    return "it must be bf16, f16, i8 or i4, with no layout";
  if (global.getRole() != Role::Parameter &&
      (global.getRole() != Role::Memory || !isHalf(storage.getStored())))
    return "only a parameter is quantised, and only that or a memory is stored in 16 bits";
  TensorType type = global.getType();
  bool fits = TensorType::getChecked([&] { return op->emitOpError(); }, op->getContext(),
                                     type.getElementType(), type.getDims(), storage) != nullptr;
  return fits ? "" : "it does not fit the global's type";
}

using func::FuncOp;
constexpr StringRef kUnit = "a unit attribute";

constexpr AttributeRule kRulesOfOps[] = {
    {kInterfaceAttr,
     "a dictionary of dictionaries, arrays, numbers, strings, symbols and dimensions", isManifest,
     on<ModuleOp>},
    {kFindNanAttr, kUnit, is<UnitAttr>, on<ModuleOp>},
    {kRemarksAttr, kUnit, is<UnitAttr>, on<ModuleOp>},
    {kRulesAttr, "an array of '#weft.rule'", isArrayOf<RuleAttr>, on<ModuleOp>, faultOfRules},
    {kTemplatesAttr, "an array of 2 strings", isPathAndText, on<ModuleOp>},
    {kRefusedAttr, "an array<i64>", is<DenseI64ArrayAttr>, on<ModuleOp>},
    {kDroppedAttr, "an array<i64>", is<DenseI64ArrayAttr>, on<ModuleOp>},
    {kMemoryBudgetAttr, "a real number", is<FloatAttr>, on<ModuleOp>},
    {kLeftOutAttr, "an array of strings", isArrayOf<StringAttr>, on<ModuleOp>},
    {kPassesAttr, "an array of strings", isArrayOf<StringAttr>, on<ModuleOp>},
    {kTargetAttr, "a string", is<StringAttr>, on<ModuleOp>},
    {kExtraPassesAttr, "an array of arrays of 3 strings", isExtraPasses, on<ModuleOp>},
    {kDifferentiateAttr, "the name of a result", is<UnitAttr, StringAttr>, on<FuncOp>,
     faultOfObjective},
    {kPrepareAttr, "a function's name", is<StringAttr, FlatSymbolRefAttr>, on<FuncOp>},
    {kRewrittenAttr, "an array of strings", isArrayOf<StringAttr>, on<FuncOp>},
    {kValuesAttr, "an array", is<ArrayAttr>, on<GlobalOp>},
    {kStoredAttr, "a '#weft.storage'", is<StorageAttr>, on<GlobalOp>, faultOfStored},
    {kBalanceAttr, "a global's name", is<FlatSymbolRefAttr>, on<GlobalOp>},
    {kAheadAttr, "an integer", is<IntegerAttr>, on<GatherOp>},
    {kSplitAttr, "an array<i64> of 2 counts", isTwoCounts, on<AttentionOp>},
    {kChunkAttr, "an integer", is<IntegerAttr>, on<LoopOp>},
    {kByExampleAttr, kUnit, is<UnitAttr>, on<KernelOp>},
    {kWhenAttr, "a dimension", is<DimAttr>, on<KernelOp, AttentionOp>},
    {kWrapsAttr, kUnit, is<UnitAttr>, on<arith::AddIOp, arith::SubIOp, arith::MulIOp>},
    {kGuardAttr, kUnit, is<UnitAttr>, on<MapOp, ReduceOp>},
    {kChoosesAttr, kUnit, is<UnitAttr>, on<MapOp>},
    {kHidesKeysAttr, kUnit, is<UnitAttr>, on<SoftmaxOp, arith::SelectOp>},
    {kWeightsAttr, kUnit, is<UnitAttr>, on<math::ExpOp>},
    {kPeakAttr, "a real number", is<FloatAttr>, on<ReduceOp>},
    {kOnceAttr, kUnit, is<UnitAttr>, on<MapOp, GatherOp>},
    {kSumOrderAttr, "an array of strings", isArrayOf<StringAttr>, on<ContractOp, FactorOp>},
    {kHintsAttr, "a '#weft.hints'", is<HintsAttr>, onTensorOp, faultOfHints},
    {kLibraryAttr, kUnit, is<UnitAttr>, on<ContractOp>},
    {kRegisterTileAttr, "a '#weft.register_tile'", is<RegisterTileAttr>, on<ContractOp>,
     faultOfRegisterTile},
    {kRowsAttr, "a '#weft.tile'", is<TileAttr>, on<ContractOp, ReduceOp>, faultOfRows},
    {kTilingAttr, "a '#weft.tiling'", is<TilingAttr>, on<KernelOp, FuncOp>, faultOfTiling},
    {kBlockAttr, "a '#weft.block'", is<BlockAttr>, on<KernelOp, FuncOp>, faultOfBlock},
    {kOverwrittenAttr, "an array<i64>", is<DenseI64ArrayAttr>, on<KernelOp, FuncOp>},
    {kSizesAttr, "an array of dimensions", isArrayOf<DimAttr>, on<FuncOp>},
    {kEstimatesAttr, "an array<i32>", is<DenseI32ArrayAttr>, on<FuncOp>},
    {kAttentionAttr, kUnit, is<UnitAttr>, on<FuncOp>},
    {kKeysAttr, "a dimension", is<DimAttr>, on<FuncOp>},
    {kListingAttr, "a '#weft.listing'", is<ListingAttr>, on<KernelOp, FuncOp>, faultOfListing},
    {kBatchedAttr, "an array<i1>", is<DenseBoolArrayAttr>, on<FuncOp>}};

constexpr AttributeRule kRulesOfPorts[] = {
    {kNameAttr, "a string", is<StringAttr>, on<FuncOp>},
    {kRangeAttr, "a dimension", is<StringAttr, DimAttr>, on<FuncOp>},
    {kSourceAttr, "example_key, seed_key, step, steps, plateaus, share, option or position",
     isSource, on<FuncOp>},
    {kValuesAttr, "an array", is<ArrayAttr>, on<FuncOp>},
    {kSeedAttr, "an integer", is<IntegerAttr>, on<FuncOp>},
    {kUntilAttr, kUnit, is<UnitAttr>, on<FuncOp>},
    {kAgainAttr, "an integer", is<IntegerAttr>, on<FuncOp>},
    {kAccumulatesAttr, kUnit, is<UnitAttr>, on<FuncOp>},
    {kInPartsAttr, kUnit, is<UnitAttr>, on<FuncOp>}};

LogicalResult verifyAttribute(Operation *op, NamedAttribute attribute,
                              ArrayRef<AttributeRule> rules) {
  StringRef name = attribute.getName();
  const auto *rule =
      llvm::find_if(rules, [&](const AttributeRule &each) { return each.name == name; });
  if (rule == rules.end() || !rule->mayStandOn(op))
    return op->emitOpError() << "cannot have the attribute '" << name << "'";
  if (!rule->hasType(attribute.getValue()))
    return op->emitOpError() << "expected '" << name << "' to be " << rule->expected << ", found "
                             << attribute.getValue();
  std::string fault = rule->findFault ? rule->findFault(op, attribute.getValue()) : "";
  if (!fault.empty())
    return op->emitOpError() << "has a wrong '" << name << "': " << fault;
  return success();
}

/// Null if `number` counts to none of `types`.
TensorType typeAt(ArrayRef<Type> types, Attribute number) {
  uint64_t index = cast<IntegerAttr>(number).getValue().getLimitedValue();
  return index < types.size() ? dyn_cast<TensorType>(types[index]) : nullptr;
}

/// A sequence may change its length from step to step, and one element is a sequence of one.
bool canFeed(TensorType result, TensorType argument) {
  ArrayRef<DimAttr> from = withoutBatch(result.getDims()), to = withoutBatch(argument.getDims());
  return result.getElementType() == argument.getElementType() &&
         (to.size() == 1 && to.front().isPerExample() ? from.size() <= 1 : from == to);
}

LogicalResult verifyLoopResult(FuncOp function, unsigned index, NamedAttribute attribute) {
  auto type = dyn_cast<TensorType>(function.getResultTypes()[index]);
  if (attribute.getName() == kUntilAttr &&
      !(type && type.getElementType().isInteger(1) && withoutBatch(type.getDims()).empty()))
    return function.emitOpError() << "expected '" << kUntilAttr << "' on one truth value";
  if (attribute.getName() != kAgainAttr)
    return success();
  TensorType argument = typeAt(function.getArgumentTypes(), attribute.getValue());
  if (!type || !argument || !canFeed(type, argument) ||
      function.getArgAttr(cast<IntegerAttr>(attribute.getValue()).getValue().getZExtValue(),
                          kSourceAttr))
    return function.emitOpError() << "expected '" << kAgainAttr
                                  << "' to number an argument of the caller's that result " << index
                                  << " fits";
  return success();
}

} // namespace

LogicalResult WeftDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  return verifyAttribute(op, attribute, kRulesOfOps);
}

LogicalResult WeftDialect::verifyRegionArgAttribute(Operation *op, unsigned /*region*/,
                                                    unsigned /*index*/, NamedAttribute attribute) {
  return verifyAttribute(op, attribute, kRulesOfPorts);
}

LogicalResult WeftDialect::verifyRegionResultAttribute(Operation *op, unsigned /*region*/,
                                                       unsigned index, NamedAttribute attribute) {
  if (failed(verifyAttribute(op, attribute, kRulesOfPorts)))
    return failure();
  return verifyLoopResult(cast<FuncOp>(op), index, attribute);
}

} // namespace weft
