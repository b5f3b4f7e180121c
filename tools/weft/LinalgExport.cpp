#include "tools/weft/LinalgExport.h"

#include "dialect/Interpreter/InterpreterEngine.h"
#include "lowering/Build/Lower.h"
#include "lowering/Build/Pipeline.h"
#include "lowering/Linalg/Passes.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ModelManifest.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft::tools {

namespace {

void checkExportFlags(ModuleOp module, const Request &request) {
  const Target &target = request.build.targets.front();
  if (!request.schedule.empty() || request.build.autoscheduler || request.backward ||
      request.findsNan || target.isGpu() || target.precision != Precision::F32)
    runtime::fail<runtime::UsageError>(
        "--emit linalg exports what an entry computes, in f32 and for no target; leave out "
        "--schedule, --autoscheduler, --backward, --find-nan, --target and --precision");
  if (hasRun(module, kBatch))
    runtime::fail<runtime::UsageError>(
        "--emit linalg needs IR for one example, and this is batched; start from --emit ir");
  for (const ExtraPasses &extra : request.extraPasses)
    if (!Pipeline(module.getContext()).positionOf(extra.after))
      runtime::fail<runtime::UsageError>("--pass-after: an export does not reach '{}'",
                                         extra.after);
}

const runtime::Entry &chooseEntry(const runtime::Manifest &manifest, ArrayRef<std::string> only) {
  std::string names =
      llvm::join(llvm::map_range(manifest.entries, std::mem_fn(&runtime::Entry::name)), ", ");
  if (only.size() == 1) {
    auto entry = std::ranges::find(manifest.entries, only.front(), &runtime::Entry::name);
    if (entry == manifest.entries.end())
      runtime::fail<runtime::UsageError>(
          "'{}' is not an entry; a task cannot be exported, but an entry that it calls can",
          only.front());
    return *entry;
  }
  if (manifest.entries.empty())
    runtime::fail<runtime::UsageError>("--emit linalg exports an entry, and there is none");
  if (!only.empty() || manifest.entries.size() > 1)
    runtime::fail<runtime::UsageError>("--emit linalg exports one entry; give --only one of {}",
                                       names);
  return manifest.entries.front();
}

/// Stored weights, checked as a program checks them, as constants.
class StoredValues {
public:
  StoredValues(const Path &path, ModuleOp module, const runtime::Manifest &manifest, int function)
      : weights(path), engine(makeInterpreterEngine(module)), session(manifest, *engine) {
    weights.loadSizes(session);
    weights.checkOrigin(manifest, std::array{function});
  }

  /// Null for an argument that stays one.
  DenseElementsAttr valueOf(StringRef role, const std::string &name, RankedTensorType type) const {
    if (role == kParameterRole)
      return parameter(name, type);
    if (role != kSizeRole)
      return nullptr;
    int64_t size = std::ranges::find(session.manifest().dims, name, &runtime::Dim::name)->size;
    if (size == 0)
      runtime::fail("{}: does not give the size of '{}'", weights.file().path().string(), name);
    return DenseElementsAttr::get(type, static_cast<int32_t>(size));
  }

private:
  DenseElementsAttr parameter(const std::string &name, RankedTensorType type) const {
    const runtime::StoredTensor *stored = weights.file().find(name);
    if (!stored || weights.isFresh(name))
      runtime::fail("{}: has no value for '{}'; train the model, or export it without --weights",
                    weights.file().path().string(), name);
    return DenseElementsAttr::get(type.clone(stored->shape),
                                  ArrayRef<float>(weights.file().readFloats(*stored)));
  }

  runtime::Weights weights;
  std::unique_ptr<runtime::Engine> engine;
  runtime::Session session;
};

StringAttr portAttr(func::FuncOp function, BlockArgument argument, StringRef name) {
  return function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), name);
}

void embed(func::FuncOp function, const StoredValues &values) {
  auto builder = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  llvm::BitVector embedded(function.getNumArguments());
  for (BlockArgument argument : function.getArguments()) {
    DenseElementsAttr elements =
        values.valueOf(portAttr(function, argument, kExportedRoleAttr),
                       portAttr(function, argument, kExportedNameAttr).str(),
                       cast<RankedTensorType>(argument.getType()));
    if (!elements)
      continue;
    Value value = arith::ConstantOp::create(builder, argument.getLoc(), elements);
    if (value.getType() != argument.getType())
      value = tensor::CastOp::create(builder, argument.getType(), value);
    argument.replaceAllUsesWith(value);
    embedded.set(argument.getArgNumber());
  }
  (void)function.eraseArguments(embedded);
}

/// The printer names a value after its location, and only the arguments have telling names.
void nameArguments(func::FuncOp function) {
  Location nowhere = UnknownLoc::get(function.getContext());
  function.getBody().walk([&](Operation *op) { op->setLoc(nowhere); });
  function.walk([&](Block *block) {
    for (BlockArgument argument : block->getArguments())
      argument.setLoc(nowhere);
  });
  for (BlockArgument argument : function.getArguments())
    argument.setLoc(NameLoc::get(portAttr(function, argument, kExportedNameAttr)));
}

} // namespace

void exportLinalg(ModuleOp module, const Request &request, raw_ostream &stream) {
  checkExportFlags(module, request);
  runtime::Manifest manifest = manifestOf(module);
  const runtime::Entry &entry = chooseEntry(manifest, request.source.only);
  std::optional<StoredValues> values;
  if (!request.weights.empty())
    values.emplace(request.weights, module, manifest, entry.function);

  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (function.getName() != manifest.functions[entry.function].name)
      function.erase();
  prepareOneExample(module);
  PassManager passes(module.getContext());
  passes.addPass(createToLinalgPass());
  if (failed(passes.run(module)))
    runtime::fail("'{}' was not exported", entry.name);

  auto function = module.lookupSymbol<func::FuncOp>(manifest.functions[entry.function].name);
  nameArguments(function);
  if (values)
    embed(function, *values);
  module.print(stream, OpPrintingFlags().printNameLocAsPrefix().assumeVerified());
}

} // namespace weft::tools
