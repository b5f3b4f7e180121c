#include "dialect/IR/Checks.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

static bool isDeclaredBefore(Operation *op, StringRef name) {
  while ((op = op->getPrevNode()))
    if (auto earlier = dyn_cast<DimOp>(op);
        earlier && earlier.getDimAttr() && earlier.getDim().getName() == name)
      return true;
  return false;
}

static bool isLinear(AffineExpr whole) {
  AffineExpr result = splitDivisor(whole).first;
  bool linear = result.isPureAffine();
  result.walk([&](AffineExpr part) {
    linear &= !llvm::is_contained(
        {AffineExprKind::Mod, AffineExprKind::FloorDiv, AffineExprKind::CeilDiv}, part.getKind());
  });
  return linear;
}

static LogicalResult verifyFormula(DimOp op) {
  Dims sources = sourcesOf(op);
  std::optional<AffineMap> formula = op.getFormula();
  unsigned inputs = formula ? formula->getNumInputs() : 0;
  if (inputs != sources.size())
    return op.emitOpError() << "expected a formula with one input for each of " << spell(sources)
                            << ", found " << inputs;
  if (formula && (formula->getNumResults() == 0 || !llvm::all_of(formula->getResults(), isLinear)))
    return op.emitOpError() << "expected one or more linear results in the formula of "
                            << spell(op.getDim()) << ", found " << op.getFormulaAttr();
  for (DimAttr source : sources)
    if (!isDeclaredBefore(op, source.getBaseName()))
      return op.emitOpError() << "expected dimension " << spell(source) << " to be declared before "
                              << spell(op.getDim());
  return success();
}

LogicalResult DimOp::verify() {
  DimAttr dim = getDim();
  if (dim.isBatch() || dim.getName() != dim.getBaseName())
    return emitOpError() << "expected a dimension other than 'batch' or a copy, found "
                         << spell(dim);
  if (isDeclaredBefore(*this, dim.getName()))
    return emitOpError() << "declares dimension '" << dim.getName() << "' again";
  if (DimAttr memory = getFollowsAttr(); memory && !(memory.isPerExample() && dim.isPerExample()))
    return emitOpError() << "expected per-example dimensions on both sides of 'follows', found "
                         << spell(dim) << " and " << spell(memory);
  return verifyFormula(*this);
}

LogicalResult GlobalOp::verify() {
  ArrayRef<DimAttr> dims = getType().getDims();
  ArrayRef<DimAttr> own = withoutBatch(dims);
  if (getRole() == Role::Memory) {
    if (own.empty() || !own.front().isPerExample() || hasPerExample(own.drop_front()))
      return emitOpError() << "expected a memory with one per-example dimension, first, found "
                           << spell(dims);
    return success();
  }
  if (getRole() != Role::Derived && (getType().isBatched() || hasPerExample(dims)))
    return emitOpError() << "expected dimensions that all examples share, found " << spell(dims);
  if (getRole() == Role::Gradient && !getOfAttr())
    return emitOpError() << "expected a gradient to name its parameter with 'of'";
  return success();
}

/// Null after an error.
static GlobalOp findGlobal(Operation *user, FlatSymbolRefAttr name,
                           SymbolTableCollection &symbolTable,
                           std::optional<Role> role = std::nullopt) {
  auto global = symbolTable.lookupNearestSymbolFrom<GlobalOp>(user, name);
  if (!global) {
    user->emitOpError() << "expected " << name << " to name a 'weft.global'";
    return {};
  }
  if (role && global.getRole() != *role) {
    user->emitOpError() << "expected " << name << " to have the role '" << stringifyRole(*role)
                        << "', found '" << stringifyRole(global.getRole()) << "'";
    return {};
  }
  return global;
}

static LogicalResult verifyType(Operation *user, FlatSymbolRefAttr name, TensorType found,
                                TensorType expected) {
  if (found == expected)
    return success();
  return user->emitOpError() << "expected the type " << expected << " for " << name << ", found "
                             << found;
}

LogicalResult GlobalOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  if (!getOfAttr())
    return success();
  GlobalOp parameter = findGlobal(*this, getOfAttr(), symbolTable, Role::Parameter);
  if (!parameter || getRole() != Role::Gradient)
    return success(parameter != nullptr);
  return verifyType(*this, FlatSymbolRefAttr::get(*this), getType(), parameter.getType());
}

LogicalResult LoadOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  GlobalOp global = findGlobal(*this, getGlobalAttr(), symbolTable);
  return global ? verifyType(*this, getGlobalAttr(), getType(), global.getType()) : failure();
}

LogicalResult RecallOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  GlobalOp memory = findGlobal(*this, getMemoryAttr(), symbolTable, Role::Memory);
  return memory ? verifyType(*this, getMemoryAttr(), getType(), memory.getType()) : failure();
}

static FlatSymbolRefAttr writtenGlobal(Operation &op) {
  if (auto store = dyn_cast<StoreOp>(op))
    return store.getGlobalAttr();
  if (auto remember = dyn_cast<RememberOp>(op))
    return remember.getMemoryAttr();
  return {};
}

/// A block's last write checks them all, which keeps the whole check linear.
static LogicalResult verifyWrittenOnce(Operation *write) {
  for (Operation *later = write->getNextNode(); later; later = later->getNextNode())
    if (writtenGlobal(*later))
      return success();
  DenseSet<Attribute> written;
  for (Operation &op : *write->getBlock())
    if (FlatSymbolRefAttr global = writtenGlobal(op); global && !written.insert(global).second)
      return op.emitOpError() << "writes " << global << " a second time";
  return success();
}

/// Whether `stored` follows `memory`, or is bounded by the dimension that does.
static bool holdsLastRows(ModuleOp module, DimAttr stored, DimAttr memory) {
  DimAttr next = followerOf(module, memory);
  return stored == next || llvm::any_of(module.getOps<DimOp>(), [&](DimOp op) {
           return op.getDim() == stored && llvm::is_contained(sourcesOf(op), next);
         });
}

static LogicalResult verifyMemoryStore(StoreOp store, TensorType memory) {
  TensorType found = typeOf(store.getValue());
  DimAttr rows = memoryDim(memory);
  if (withoutBatch(found.getDims()).empty() ||
      !holdsLastRows(store->getParentOfType<ModuleOp>(), memoryDim(found), rows))
    return store.emitOpError() << "expected a first dimension that follows " << spell(rows)
                               << ", found " << spell(found.getDims());
  Dims expected(memory.getDims());
  llvm::replace(expected, rows, memoryDim(found));
  return verifyType(store, store.getGlobalAttr(), found,
                    TensorType::get(memory.getElementType(), expected, memory.getStorage()));
}

LogicalResult StoreOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  GlobalOp global = findGlobal(*this, getGlobalAttr(), symbolTable);
  if (!global || failed(verifyWrittenOnce(*this)))
    return failure();
  if (global.getRole() == Role::Memory)
    return verifyMemoryStore(*this, global.getType());
  return verifyType(*this, getGlobalAttr(), typeOf(getValue()), global.getType());
}

LogicalResult RememberOp::verifySymbolUses(SymbolTableCollection &symbolTable) {
  GlobalOp memory = findGlobal(*this, getMemoryAttr(), symbolTable, Role::Memory);
  if (!memory || failed(verifyWrittenOnce(*this)))
    return failure();
  TensorType rows = typeOf(getRows());
  Dims expected(withoutBatch(memory.getType().getDims()));
  expected.front() = getSeq();
  if (failed(hasElements(*this, "the rows", rows, memory.getType().getElementType())))
    return failure();
  return hasExactly(*this, "the rows", withoutBatch(rows.getDims()), expected);
}

LogicalResult RememberOp::verify() {
  for (auto [name, rows] : {std::pair("reuse", getReuseAttr()), std::pair("limit", getLimitAttr())})
    if (rows && rows.getInt() < 0)
      return emitOpError() << "expected a '" << name << "' of at least 0, found " << rows.getInt();
  return hasAll(*this, "the rows", dimsOf(getRows()), getSeq());
}

std::optional<DecodeLoop> DecodeLoop::of(func::FuncOp function) {
  DecodeLoop loop{.until = -1, .feeds = {}};
  for (int32_t result : llvm::seq(static_cast<int32_t>(function.getNumResults()))) {
    if (function.getResultAttr(result, kUntilAttr))
      loop.until = result;
    if (auto argument = function.getResultAttrOfType<IntegerAttr>(result, kAgainAttr))
      loop.feeds.push_back({result, static_cast<int32_t>(argument.getValue().getZExtValue())});
  }
  return loop.until < 0 ? std::nullopt : std::optional(loop);
}

void LoadOp::interpret(Frame &frame) { frame.define(getResult(), frame.load(getGlobal())); }

void StoreOp::interpret(Frame &frame) {
  TensorRef stored = frame.lookup(getValue());
  auto global = SymbolTable::lookupNearestSymbolFrom<GlobalOp>(*this, getGlobalAttr());
  // A caller that keeps a memory's old rows itself need not give them.
  TensorRef before = frame.load(getGlobal());
  if (global.getRole() != Role::Memory || !before) {
    frame.store(getGlobal(), stored);
    return;
  }
  Dims next(withoutBatch(global.getType().getDims()));
  next.front() = followerOf(global->getParentOfType<ModuleOp>(), next.front());
  auto after = std::make_shared<Tensor>();
  for (int index : llvm::seq(frame.getSizes().examples)) {
    Elements &rows = after->slices.emplace_back(before->slice(index));
    llvm::append_range(rows, stored->slice(index));
    int64_t kept = std::min(std::ssize(rows), frame.getSizes().count(next, index));
    rows.erase(rows.begin(), rows.end() - kept);
  }
  frame.store(getGlobal(), after);
}

void RecallOp::interpret(Frame &frame) { frame.define(getResult(), frame.load(getMemory())); }

/// One example's memory, of type `type`, after `op` has appended `rows` to it.
static Elements remember(RememberOp op, const Example &example, Elements memory, TensorType type,
                         const View &rows) {
  ArrayRef<DimAttr> row = withoutBatch(type.getDims()).drop_front();
  uint64_t length = example.size(op.getSeq());
  for (uint64_t position : llvm::seq(std::min(length, op.getReuse().value_or(length)))) {
    View next = rows.at(op.getSeq(), static_cast<int64_t>(position));
    example.forEach(row, next.strides, [&](Offsets at) { memory.push_back(next[at[0]]); });
  }
  if (std::optional<uint64_t> limit = op.getLimit()) {
    uint64_t kept = std::min<uint64_t>(
        memory.size(), llvm::SaturatingMultiply<uint64_t>(*limit, example.count(row)));
    memory.erase(memory.begin(), memory.end() - static_cast<ptrdiff_t>(kept));
  }
  return memory;
}

void RememberOp::interpret(Frame &frame) {
  TensorType type =
      SymbolTable::lookupNearestSymbolFrom<GlobalOp>(*this, getMemoryAttr()).getType();
  TensorRef before = frame.load(getMemory());
  auto after = std::make_shared<Tensor>();
  for (int index : llvm::seq(frame.getSizes().examples)) {
    Example example(frame.getSizes(), index);
    View rows = example.view(*frame.lookup(getRows()), typeOf(getRows()));
    after->slices.push_back(remember(*this, example, before->slice(index), type, rows));
  }
  frame.store(getMemory(), after);
}

} // namespace weft
