#include "tools/weft/Storage.h"

#include "dialect/IR/WeftOps.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Pruning.h"

using namespace mlir;

namespace weft::tools {
namespace {

runtime::Config configOf(const Request &request) {
  const std::string &folder = request.source.configFolder;
  return folder.empty() ? runtime::Config()
                        : runtime::Config::read(Path(folder) / runtime::kConfigFile);
}

/// The flag that has no use for narrow weights, if any.
const char *flagForWide(const Request &request) {
  if (request.backward)
    return "--backward";
  if (request.build.autoscheduler)
    return "--autoscheduler";
  return request.emit && request.emit->stage == Stage::Linalg ? "--emit linalg" : nullptr;
}

Dims rowOf(GlobalOp parameter, const runtime::ParameterStorage &storage) {
  ArrayRef<DimAttr> dims = parameter.getType().getDims();
  auto fits = [](DimAttr dim, int64_t size) { return !dim.isStatic() || dim.getSize() == size; };
  auto isFixed = [&](int axis) { return dims[axis].isStatic(); };
  if (!std::ranges::equal(dims, storage.shape, fits) || !llvm::all_of(storage.along, isFixed))
    runtime::fail("'{}' was quantised with the shape {}, which this model does not give it",
                  parameter.getSymName().str(), runtime::formatShape(storage.shape));
  return llvm::map_to_vector<4>(storage.along, [&](int axis) { return dims[axis]; });
}

void addBalance(GlobalOp parameter, StringRef name, ArrayRef<DimAttr> row, SymbolTable &symbols) {
  auto balance = symbols.lookup<GlobalOp>(name);
  if (!balance) {
    OpBuilder builder(parameter.getContext());
    balance = GlobalOp::create(builder, parameter.getLoc(), Role::Parameter, name,
                               parameter.getType().withDims(row), {});
    symbols.insert(balance, Block::iterator(parameter));
  }
  if (!std::ranges::equal(balance.getType().getDims(), row, {}, &DimAttr::getSize,
                          &DimAttr::getSize))
    runtime::fail("the rows of '{}' do not have the shape of its balance, '{}'",
                  parameter.getSymName().str(), name.str());
  parameter->setAttr(kBalanceAttr, FlatSymbolRefAttr::get(balance));
  // That attribute ends with `weft-narrow`, and this is how the runtime learns of the pair.
  parameter.setOfAttr(FlatSymbolRefAttr::get(balance));
}

/// Only those that are joined to a call's own rows are sure to hold activations. One number in a
/// row saves next to nothing, and may be a token.
void markMemories(ModuleOp module, StoredType type, bool onlyJoined) {
  DenseSet<Attribute> readOtherwise;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    for (RecallOp recall : function.getOps<RecallOp>())
      if (onlyJoined && !llvm::all_of(recall->getUsers(), llvm::IsaPred<JoinOp>))
        readOtherwise.insert(recall.getMemoryAttr().getAttr());
  for (GlobalOp global : module.getOps<GlobalOp>())
    if (global.getRole() == Role::Memory && global.getType().getElementType().isF32() &&
        isHalf(type) && global.getType().getDims().size() > 1 &&
        !readOtherwise.contains(global.getSymNameAttr()))
      global->setAttr(kStoredAttr, global.getType().withStored(type).getStorage());
}

} // namespace

std::optional<runtime::Adapter> storedAdapter(const Request &request) {
  try {
    return configOf(request).adapter;
  } catch (const runtime::UserError &) {
    return std::nullopt;
  }
}

bool hasQuantizedConfig(const Request &request) {
  try {
    return configOf(request).hasQuantized();
  } catch (const runtime::UserError &) {
    return false;
  }
}

void markStorage(ModuleOp module, const runtime::StorageByName &storage) {
  SymbolTable symbols(module);
  for (const auto &[name, one] : storage) {
    auto parameter = symbols.lookup<GlobalOp>(name);
    // A vector saves next to nothing, so it is widened as it is loaded.
    if (!parameter || parameter.getRole() != Role::Parameter ||
        (isHalf(one.type) && parameter.getType().getDims().size() < 2))
      continue;
    Dims row = isQuantized(one.type) ? rowOf(parameter, one) : Dims();
    parameter->setAttr(kStoredAttr, parameter.getType().withStored(one.type, row).getStorage());
    if (!one.balance.empty())
      addBalance(parameter, one.balance, row, symbols);
  }
  initializeOnly(module, [&](const std::string &name) {
    return !storage.contains(name) || !isQuantized(storage.at(name).type);
  });
}

void adoptStorage(ModuleOp module, const Request &request) {
  runtime::Config config = configOf(request);
  const char *flag = flagForWide(request);
  if (!request.kvCache.empty()) {
    StoredType type = runtime::storedTypeNamed(request.kvCache).value();
    if (flag && isHalf(type))
      runtime::fail<runtime::UsageError>("--kv-cache {} does not go with {}", request.kvCache,
                                         flag);
    markMemories(module, type, /*onlyJoined=*/false);
  } else if (config.hasQuantized()) {
    markMemories(module, StoredType::F16, /*onlyJoined=*/true);
  }
  if (config.storage.empty())
    return;
  if (flag && config.hasQuantized())
    runtime::fail<runtime::UsageError>(
        "{} needs real weights, and those in {} are quantised; give those that they were made from",
        flag, request.source.configFolder);
  // A library's caller may set any parameter.
  bool mayChange = request.library || trainsWholeModel(module);
  if (flag || (mayChange && config.quantizedTo.empty() && !config.hasQuantized()))
    return;
  removeTraining(module);
  for (llvm::StringSet<> trained = trainedByAdapters(module); StringRef name : trained.keys())
    if (auto stored = config.storage.extract(name.str());
        stored && isQuantized(stored.mapped().type))
      runtime::fail(
          "'{0}' is to learn beside the adapter, and is quantised; repeat 'weft quantize' "
          "with --keep {0}",
          name.str());
  markStorage(module, config.storage);
}

} // namespace weft::tools
