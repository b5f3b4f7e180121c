#include "tools/weft/quantize/Quantize.h"

#include "dialect/Interpreter/InterpreterEngine.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/StoredTokenizer.h"
#include "tools/weft/ConvertedFolder.h"
#include "tools/weft/IrFile.h"
#include "tools/weft/LoadedModel.h"
#include "tools/weft/Meter.h"
#include "tools/weft/ModelManifest.h"
#include "tools/weft/Pruning.h"
#include "tools/weft/Storage.h"
#include "tools/weft/quantize/Choice.h"
#include "tools/weft/quantize/Comparison.h"
#include "tools/weft/quantize/Conversion.h"

namespace weft::tools {
namespace {

using runtime::Config;
using runtime::StoredTensor;
using runtime::Weights;

void checkPaths(const Request &request, const Path &folder) {
  if (isIrFile(request.source.path))
    runtime::fail<runtime::UsageError>("quantize needs the model's source, and not its IR");
  if (!is_directory(folder))
    runtime::fail("{}: expected the folder of a run or an import", folder.string());
  if (exists(Path(request.output)) && !is_directory(Path(request.output)))
    runtime::fail("{}: is a file, and the result is a folder; choose another -o", request.output);
  if (std::error_code missing; equivalent(folder, request.output, missing))
    runtime::fail<runtime::UsageError>(
        "-o {} is the folder to convert, whose weights could not be had back; choose another",
        request.output);
}

/// As the file has them, so that none is widened.
runtime::StorageByName halvesOf(const runtime::Safetensors &file) {
  runtime::StorageByName storage;
  for (const auto &[name, tensor] : file.tensors())
    if (StoredType type = storedTypeOf(tensor); isHalf(type))
      storage[name] = {type};
  return storage;
}

void writeFolder(const ConvertedFolder &destination, const Path &output, const Path &source,
                 const Weights &weights, const Config &config,
                 const std::vector<StoredTensor> &tensors) {
  runtime::Metadata metadata = {{"quantized", config.quantizedTo},
                                {"quantized_from", weights.file().checksum()}};
  if (weights.isOfImport())
    metadata["of_import"] = "true";
  // These are for an export.
  for (const char *key : {"architectures", "checkpoint", "config", "task"})
    if (auto found = weights.file().metadata().find(key); found != weights.file().metadata().end())
      metadata.insert(*found);
  addChecksums(metadata, tensors, config.storage);
  auto tokenizer = runtime::StoredTokenizer::readIn(source);
  destination.write(runtime::writeVersioned, tensors, metadata,
                    tokenizer ? tokenizer->files() : ConvertedFolder::Files(),
                    ConvertedFolder::filesOfWeights());
  writeVocabularies(output, weights.vocabularies());
  config.write(output / runtime::kConfigFile);
}

void tellResult(const std::string &output, const runtime::Safetensors &source,
                const std::vector<StoredTensor> &tensors, const runtime::StorageByName &storage) {
  std::map<StoredType, int, std::greater<>> counts;
  double before = 0, after = 0;
  for (const auto &[name, tensor] : source.tensors()) {
    ++counts[storage.contains(name) ? storage.at(name).type : StoredType::Word];
    before += static_cast<double>(tensor.bytes.size());
  }
  for (const StoredTensor &tensor : tensors)
    after += static_cast<double>(tensor.bytes.size());
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (auto [type, count] : counts)
    parts.push_back(runtime::formatted("{} in {}", count, nameOf(type)));
  runtime::tell(runtime::formatted("wrote {} parameters into {}: {}; {} became {}",
                                   source.tensors().size(), output, fmt::join(parts, ", "),
                                   runtime::formatBytes(before), runtime::formatBytes(after)));
}

/// Builds the model for the folder that was written, as a user would, and compares the two.
int compareWithOutput(Request request, const Weights &original, const Path &wideProgram,
                      const Sample &sample) {
  request.source.configFolder = request.output;
  request.source.only = {sample.name};
  LoadedModel model(request);
  if (!model.module)
    return 1;
  removeTraining(*model.module);
  keepFunctions(*model.module, [&](const std::string &name) { return name == sample.function; });
  initializeOnly(*model.module, [&](const std::string &name) { return original.isFresh(name); });
  Path narrowProgram;
  {
    Meter meter("compiling the quantised model", 1);
    narrowProgram = buildLoadable(*model.module, request.build);
  }
  LoadedProgram before(wideProgram, request.build.jobs), after(narrowProgram, request.build.jobs);
  original.load(before.session, Weights::Use::InPlace, std::array{before.find(sample.function)}, 0);
  Weights(request.output)
      .load(after.session, Weights::Use::InPlace, std::array{after.find(sample.function)}, 0);
  printComparison(sample, before, after);
  return 0;
}

} // namespace

int quantizeWeights(Request request, const QuantizeFlags &flags) {
  StoredType to = runtime::storedTypeNamed(flags.to).value();
  auto rules = llvm::map_to_vector(
      flags.kept, [&](const std::string &text) { return KeepRule::parse(text, to); });
  Path folder = flags.input.weights, configFile = folder / runtime::kConfigFile;
  checkPaths(request, folder);
  ConvertedFolder destination(Path(request.output) / runtime::kWeightsFile, "quantize");
  Weights weights(folder);
  weights.refuseAdapter("only whole ones are quantised; give them to 'weft merge' first");
  request.source.adapter.isOff = true;
  weights.refuseQuantized("would lose accuracy twice; give those that they were made from");
  if (exists(configFile))
    request.source.configFolder = folder;
  else if (weights.file().metadata().contains("step") || weights.isOfImport())
    runtime::fail("{}: has lost its {}, which has the model's settings; put that back",
                  folder.string(), runtime::kConfigFile);
  LoadedModel model(request);
  if (!model.module)
    return 1;
  mlir::ModuleOp module = *model.module;
  removeTraining(module);

  // This session only checks the weights, and takes the learned sizes from them.
  std::unique_ptr<runtime::Engine> engine = makeInterpreterEngine(module);
  runtime::Session sized(manifestOf(module), *engine);
  weights.check(sized);
  std::optional<Sample> sample;
  if (!flags.input.data.empty())
    sample.emplace(sized.manifest(), flags.input, flags.steps);

  markStorage(module, halvesOf(weights.file()));
  prepareForNarrowing(module);
  WeightUses uses = findWeightUses(module);
  Config config = exists(configFile) ? Config::read(configFile) : Config::of(sized.manifest(), {});
  config.quantizedTo = flags.to;
  config.storage = chooseStorage(weights.file(), uses, to, rules);
  if (llvm::none_of(config.storage, [&](const auto &one) {
        return isQuantized(one.second.type) == isQuantized(to);
      }))
    runtime::notice("no parameter is stored as {}: each is small, is kept, or neither feeds a "
                    "matmul nor is a table",
                    flags.to);

  bool calibrates = config.hasQuantized() && !flags.skipsCalibration;
  std::optional<Calibrator> calibrator;
  if (calibrates || sample)
    calibrator.emplace(module, uses, weights, sample ? &*sample : nullptr, request.build);
  std::map<std::string, Emphasis> emphases;
  if (calibrates)
    emphases = chooseEmphases(weights.file(), uses, calibrator->measure(), config.storage);
  Conversion conversion(weights.file(), config.storage, emphases, request.build.jobs);
  writeFolder(destination, request.output, folder, weights, config, conversion.tensors());
  tellResult(request.output, weights.file(), conversion.tensors(), config.storage);
  return sample ? compareWithOutput(request, weights, calibrator->program(), *sample) : 0;
}

} // namespace weft::tools
