#include "tools/weft/IrFile.h"

#include "lowering/Build/Pipeline.h"
#include "lowering/Schedule/Directives.h"
#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/weft/CrashGuard.h"
#include "tools/weft/ModelManifest.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace weft::tools {

namespace {

LogicalResult checkInterface(ModuleOp module) {
  try {
    manifestOf(module);
    return success();
  } catch (const std::exception &error) {
    return emitError(module.getLoc())
           << "'" << kInterfaceAttr << "' does not describe this module: " << error.what();
  }
}

LogicalResult checkIr(ModuleOp module, const BuildOptions &options) {
  MLIRContext *context = module.getContext();
  if (failed(verify(module)))
    return failure();
  if (options.targets.empty() && failed(Pipeline(context).check(module)))
    return failure();
  for (const Target &target : options.targets)
    if (failed(Pipeline(context, &target, options.autoscheduler).check(module)))
      return failure();
  return checkInterface(module);
}

/// The same module, but located in its own text and not in the model that it came from.
OwningOpRef<ModuleOp> locatedInText(llvm::SourceMgr &text, const ParserConfig &config) {
  Block block;
  AsmParserState state;
  if (failed(parseAsmSourceFile(text, &block, config, &state)))
    return nullptr;
  StringRef path = text.getMemoryBuffer(text.getMainFileID())->getBufferIdentifier();
  for (const AsmParserState::OperationDefinition &definition : state.getOpDefs()) {
    auto [line, column] = text.getLineAndColumn(definition.loc.Start);
    definition.op->setLoc(FileLineColLoc::get(config.getContext(), path, line, column));
  }
  return mlir::detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, config.getContext(), FileLineColLoc::get(config.getContext(), path, 1, 1));
}

bool passesQuietly(ModuleOp module, const BuildOptions &options) {
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) { return success(); });
  return succeeded(checkIr(module, options));
}

bool hasStageNames(ModuleOp module) {
  return module
      .walk([](Operation *op) {
        return op->getLoc()->findInstanceOf<NameLoc>() ? WalkResult::interrupt()
                                                       : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The pass in which a directive last has a say.
StringRef lastPassOf(const DirectiveKind &kind) {
  return kind.onKernels ? kApplyKernels : kind.onTensors ? kApplyTensors : kApplySums;
}

} // namespace

OwningOpRef<ModuleOp> readIr(MLIRContext &context, const Request &request) {
  const std::string &path = request.source.path;
  if (!request.source.defines.empty())
    runtime::fail<runtime::UsageError>("-D cannot change {}; give it when the IR is printed", path);
  std::string contents = runtime::readFile(path);
  StringRef bytes = contents;
  bytes.consume_front("\xEF\xBB\xBF");
  if (!bytes.contains(kInterfaceAttr))
    runtime::fail(
        "{}: holds no module with a '{}'; Weft reads what --emit prints for ir, prepared, "
        "kernels or a pass",
        path, kInterfaceAttr.str());
  guardAgainstCrashes(path + " breaks an assumption that Weft does not check. Make the edit at an "
                             "earlier stage, where fewer are made");

  llvm::SourceMgr text;
  text.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(bytes, path), SMLoc());
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(text, config);
  if (!module || passesQuietly(*module, request.build))
    return module;
  if (!isBytecode(*text.getMemoryBuffer(text.getMainFileID())))
    module = locatedInText(text, config);
  if (module)
    (void)checkIr(*module, request.build);
  return nullptr;
}

void reopenForRules(ModuleOp module, const Rules &rules) {
  if (!hasStageNames(module))
    runtime::notice(
        "this IR has lost its locations, which hold the names of stages; weft-opt keeps "
        "them with --mlir-print-debuginfo");
  std::vector<std::string> done = passesRunOn(module);
  bool hasLoops = module.walk([](LoopOp) { return WalkResult::interrupt(); }).wasInterrupted();
  if (!done.empty() && done.back() == "weft-copy-in-loops" && !hasLoops)
    done.pop_back();
  if (!done.empty() && done.back() == "weft-recompute" && !module->hasAttr(kMemoryBudgetAttr))
    done.pop_back();
  if (!done.empty() && done.back() == kApplyKernels) {
    done.pop_back();
    setPassesRunOn(module, done);
  } else if (llvm::is_contained(done, kApplyKernels)) {
    runtime::fail<runtime::UsageError>(
        "--schedule comes too late for this IR; print it no later than --emit {}",
        kApplyKernels.str());
  }
  std::set<std::string> applied, told;
  for (const Rule &rule : rulesOf(module))
    applied.insert(toText(rule));
  for (const Rule &rule : rules)
    for (const Directive &directive : rule.directives)
      if (const DirectiveKind *kind = findDirective(directive.name);
          kind && llvm::is_contained(done, lastPassOf(*kind)) && !applied.contains(toText(rule)) &&
          told.insert(directive.name).second)
        emitWarning(directive.loc) << "'" << directive.name << "' has no effect on this IR, which "
                                   << "has already been through " << lastPassOf(*kind);
}

} // namespace weft::tools
