#include "tools/weft/Export.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ForeignFolder.h"
#include "tools/weft/ForeignTokenizer.h"
#include "tools/weft/StoredView.h"

namespace weft::tools {
namespace {

using frontend::TensorMapping;
using runtime::fail;
using runtime::Json;
using runtime::Path;
using runtime::StoredTensor;

constexpr const char *kForeignWeights = "model.safetensors", *kForeignConfig = "config.json";

/// The model as an import of its exported config would build it, which must be the same model.
std::optional<frontend::Model> compileAsExported(mlir::MLIRContext &context,
                                                 const frontend::SourceOptions &source,
                                                 const Path &output) {
  std::optional<frontend::Model> model = frontend::compileSource(context, source);
  if (!model)
    return std::nullopt;
  if (!model->checkpoint)
    fail("{}: this model has no checkpoint block to say how it is exported", source.path);
  const std::map<std::string, frontend::Setting> &keys = model->checkpoint->exportedConfig;
  std::optional<frontend::Model> again = frontend::compileForImport(
      context, source, {output / kForeignConfig, {keys.begin(), keys.end()}});
  if (!again)
    return std::nullopt;
  Json own = runtime::toJson(model->settings), theirs = runtime::toJson(again->settings);
  for (const auto &[name, value] : own.items())
    if (theirs[name] != value)
      fail("{}: '{}' is {}, but the exported config would make it {}; give its key a value with "
           "'export' in the checkpoint block",
           source.path, name, value.dump(), theirs[name].dump());
  return again;
}

/// Puts parameters together into the checkpoint's tensors.
class Assembler {
public:
  explicit Assembler(const runtime::Weights &weights) : weights(weights) {}

  void add(const TensorMapping &mapping) {
    const runtime::Safetensors &file = weights.file();
    const StoredTensor *parameter = file.find(mapping.parameter);
    if (!parameter && !weights.isFresh(mapping.parameter))
      fail("{}: has no parameter '{}'", file.path().string(), mapping.parameter);
    if (!parameter || mapping.names.empty()) {
      runtime::notice("'{}' is left out: {}", mapping.parameter,
                      parameter ? "the checkpoint has no name for it" : "it has no value yet");
      return;
    }
    auto fits = [](int64_t size, int64_t wanted) { return wanted == 0 || size == wanted; };
    if (!std::ranges::equal(parameter->shape, mapping.shape, fits))
      fail("{}: '{}' has the shape {}, and the model needs {}", file.path().string(),
           mapping.parameter, runtime::formatShape(parameter->shape),
           runtime::formatShape(mapping.shape));
    StoredView view(mapping, parameter->shape);
    auto &[shape, values] = assembled[mapping.exportedName];
    shape = view.getStoredShape();
    values.resize(runtime::elementCount(shape));
    view.write(file.readFloats(*parameter), values);
  }

  /// They point into this assembler.
  std::vector<StoredTensor> tensors() const {
    std::vector<StoredTensor> result;
    result.reserve(assembled.size());
    for (const auto &[name, tensor] : assembled)
      result.push_back(StoredTensor::ofFloats(name, tensor.first, tensor.second.data()));
    return result;
  }

private:
  const runtime::Weights &weights;
  std::map<std::string, std::pair<runtime::Shape, std::vector<float>>> assembled;
};

Json describeConfig(const frontend::CheckpointTensors &layout, const runtime::Vocabularies &names) {
  Json config = runtime::toJson(layout.exportedConfig);
  for (const auto &[dim, key] : layout.labelKeys)
    if (auto labels = names.find(dim); labels != names.end())
      for (int32_t row = 0; row < labels->second.size(); ++row) {
        config[key][std::to_string(row)] = labels->second.name(row);
        if (key == "id2label")
          config["label2id"][labels->second.name(row)] = row;
      }
  // A setting cannot be a list, and this key must be one.
  if (config.contains("architectures"))
    config["architectures"] = Json::array({config["architectures"]});
  return config;
}

} // namespace

int exportCheckpoint(frontend::SourceOptions source, const std::string &folder,
                     const std::string &output) {
  Path destination = output;
  checkReplaceable(destination / kForeignWeights, "export");
  runtime::Weights weights(folder);
  std::shared_ptr<const runtime::Tokenizer> tokenizer = runtime::Tokenizer::findIn(folder);
  source.configFolder = folder;
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::optional<frontend::Model> model = compileAsExported(context, source, destination);
  if (!model)
    return 1;
  const frontend::CheckpointTensors &layout = *model->checkpoint;
  Assembler assembler(weights);
  for (const TensorMapping &mapping : layout.mappings)
    assembler.add(mapping);

  runtime::createFolder(destination);
  std::vector<StoredTensor> tensors = assembler.tensors();
  runtime::writeSafetensors(destination / kForeignWeights, tensors,
                            {{"format", "pt"}, {"exported", "weft"}});
  exportTokenizer(tokenizer.get(), destination, layout.tokenizer);
  runtime::writeFile(destination / kForeignConfig,
                     describeConfig(layout, weights.vocabularies()).dump(2) + "\n");
  runtime::tell(fmt::format("exported {} tensors into {}", tensors.size(), output));
  return 0;
}

} // namespace weft::tools
