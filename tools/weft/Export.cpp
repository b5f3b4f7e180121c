#include "tools/weft/Export.h"

#include "dialect/Manifest/Manifest.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ConvertedFolder.h"
#include "tools/weft/ForeignConfig.h"
#include "tools/weft/ForeignTokenizer.h"
#include "tools/weft/SideFiles.h"
#include "tools/weft/StoredView.h"
#include "tools/weft/TiedHead.h"
#include "tools/weft/UnreadKeys.h"
#include "tools/weft/adapters/Peft.h"

namespace weft::tools {
namespace {

using frontend::TensorMapping;
using runtime::fail;
using runtime::Json;
using runtime::Path;
using runtime::StoredTensor;
using runtime::Tokenizer;

constexpr const char *kForeignWeights = "model.safetensors", *kForeignConfig = "config.json";

Json exportedConfig(const frontend::CheckpointTensors &layout, const runtime::Vocabularies &names) {
  Json config = nestKeys(layout.exportedConfig);
  for (const std::string &key : layout.nullKeys)
    config[placeOf(key)] = nullptr;
  for (const auto &[dim, key] : layout.labelKeys)
    if (auto labels = names.find(dim); labels != names.end())
      for (int32_t row = 0; row < labels->second.size(); ++row) {
        config[key][std::to_string(row)] = labels->second.name(row);
        if (key == "id2label")
          config["label2id"][labels->second.name(row)] = row;
      }
  // A setting cannot be a list, and this key must be one.
  if (config.value("architectures", Json()).is_string())
    config["architectures"] = Json::array({config["architectures"]});
  return config;
}

/// Adds what came with the weights, where the block says nothing.
void addInherited(Json &config, const runtime::Weights &weights, const Tokenizer *tokenizer) {
  const runtime::Safetensors &file = weights.file();
  if (auto given = file.metadata().find("architectures"); given != file.metadata().end())
    config.emplace("architectures", runtime::parseJson(given->second, file.path().string()));
  if (!tokenizer)
    return;
  if (auto start = tokenizer->roles().find("bos_token"); start != tokenizer->roles().end())
    config.emplace("bos_token_id", start->second);
  Json ends =
      tokenizer->ownFile(Tokenizer::kTokensFile).value("end_tokens", Json(tokenizer->endTokens()));
  if (!ends.empty())
    config.emplace("eos_token_id", ends.size() == 1 ? ends.front() : ends);
}

/// `config` over the entries that an import kept of its checkpoint's.
Json laidOver(Json kept, const Json &config) {
  kept.update(config, /*merge_objects=*/true);
  return kept;
}

struct ExportedModel {
  frontend::Model model;
  Json keptEntries;
};

/// The model as an import of its exported config would build it, which must be the same model.
std::optional<ExportedModel> compileAsExported(mlir::MLIRContext &context,
                                               const frontend::SourceOptions &source,
                                               const runtime::Weights &weights,
                                               const Path &output) {
  std::optional<frontend::Model> model = frontend::compileSource(context, source);
  if (!model)
    return std::nullopt;
  if (!model->checkpoint)
    fail("{}: this model has no checkpoint block to say how it is exported", source.path);
  std::string described = llvm::formatv("{0}", llvm::json::Value(describeProgram(*model->module)));
  runtime::Manifest manifest = runtime::parseManifest(Json::parse(described));
  if (!weights.base())
    weights.checkOrigin(manifest, runtime::allFunctions(manifest));

  Json config = exportedConfig(*model->checkpoint, {});
  std::string task = weights.trainedTask();
  config["finetuning_task"] = task.empty() ? Json() : Json(task);
  runtime::Metadata metadata = (weights.base() ? *weights.base() : weights).file().metadata();
  if (task.empty() && metadata.contains("architectures"))
    config.emplace("architectures",
                   runtime::parseJson(metadata["architectures"], weights.file().path().string()));
  Json kept = Json::object();
  if (metadata.contains("config"))
    kept = runtime::parseJson(metadata["config"], weights.file().path().string());
  if (!kept.is_object())
    fail("{}: expected an object in the metadata's 'config'", weights.file().path().string());
  auto compile = [&] {
    return frontend::compileForImport(
        context, source, describeConfig(output / kForeignConfig, laidOver(kept, config)));
  };
  std::optional<frontend::Model> again = compile();
  // The import's -D may have overridden what the block read.
  if (again && again->settings != model->settings && !kept.empty()) {
    kept = unreadEntries(kept, *again->checkpoint);
    again = compile();
  }
  if (!again)
    return std::nullopt;
  Json own = runtime::toJson(model->settings), theirs = runtime::toJson(again->settings);
  for (const auto &[name, value] : own.items())
    if (theirs[name] != value)
      fail("{}: '{}' is {}, but the exported config would make it {}; give its key a value with "
           "'export' in the checkpoint block",
           source.path, name, value.dump(), theirs[name].dump());
  return ExportedModel{std::move(*again), std::move(kept)};
}

/// Puts parameters together into the checkpoint's tensors, and sees that nothing is lost.
class Assembler {
public:
  Assembler(const runtime::Weights &weights, const frontend::CheckpointTensors &layout)
      : weights(weights), file(weights.file()), layout(layout) {
    checkSpareTensors();
    for (const TensorMapping &mapping : layout.mappings)
      add(mapping);
    for (const auto &[name, tensor] : assembled)
      if (std::ssize(tensor.parts) < tensor.partCount)
        fail("{}: gives only {} of the {} parts of the tensor '{}'", file.path().string(),
             tensor.parts.size(), tensor.partCount, name);
  }

  /// They point into this assembler.
  std::vector<StoredTensor> tensors() const {
    std::vector<StoredTensor> result;
    result.reserve(assembled.size());
    for (const auto &[name, tensor] : assembled) {
      if (!isStacked(name) || tensor.shape.empty()) {
        result.push_back(StoredTensor::ofFloats(name, tensor.shape, tensor.values.data()));
        continue;
      }
      runtime::Shape slice(tensor.shape.begin() + 1, tensor.shape.end());
      for (int64_t position = 0; position < tensor.shape.front(); ++position)
        result.push_back(StoredTensor::ofFloats(nameOfSlice(name, position), slice,
                                                tensor.values.data() +
                                                    (position * runtime::elementCount(slice))));
    }
    return result;
  }

private:
  struct Tensor {
    runtime::Shape shape;
    std::vector<float> values;
    /// The parameter in each part that has one.
    std::map<int64_t, std::string> parts;
    int64_t partCount = 1;
  };

  /// What an import has is still in its checkpoint, but what a run has is nowhere else.
  void checkSpareTensors() const {
    std::set<std::string> mapped;
    for (const TensorMapping &mapping : layout.mappings)
      mapped.insert(mapping.parameter);
    for (const auto &[name, tensor] : file.tensors()) {
      if (mapped.contains(name))
        continue;
      if (!weights.isOfImport())
        fail("{}: has the parameter '{}', which this model lacks, so the export would drop it; "
             "export with the model that trained these weights",
             file.path().string(), name);
      runtime::notice("'{}' is left out: this model has no such parameter", name);
    }
  }

  void add(const TensorMapping &mapping) {
    const StoredTensor *parameter = file.find(mapping.parameter);
    if (!parameter && !weights.isFresh(mapping.parameter))
      fail("{}: has no parameter '{}'", file.path().string(), mapping.parameter);
    if (parameter && mapping.names.empty() && !layout.dispensable.contains(mapping.parameter))
      fail("{0}: the export would drop '{1}', for which the checkpoint block names no tensor; name "
           "one, or add 'ignore {1}' if the exported model does without it",
           file.path().string(), mapping.parameter);
    if (!parameter || mapping.names.empty()) {
      runtime::notice("'{}' is left out: {}", mapping.parameter,
                      parameter ? "the checkpoint block ignores it" : "it has no value yet");
      return;
    }
    auto fits = [](int64_t size, int64_t wanted) { return wanted == 0 || size == wanted; };
    if (!std::ranges::equal(parameter->shape, mapping.shape, fits))
      fail("{}: '{}' has the shape {}, and the model needs {}", file.path().string(),
           mapping.parameter, runtime::formatShape(parameter->shape),
           runtime::formatShape(mapping.shape));
    place(mapping, StoredView(mapping, parameter->shape), file.readFloats(*parameter));
  }

  void place(const TensorMapping &mapping, const StoredView &view,
             const std::vector<float> &values) {
    Tensor &tensor = assembled[mapping.exportedName];
    auto [owner, isFirst] = tensor.parts.try_emplace(mapping.part, mapping.parameter);
    if ((!tensor.values.empty() && tensor.shape != view.getStoredShape()) ||
        (!isFirst && view.read(tensor.values) != values))
      fail("{}: '{}' and '{}' differ, and the checkpoint has one tensor for both",
           file.path().string(), (isFirst ? tensor.parts.begin() : owner)->second,
           mapping.parameter);
    tensor.shape = view.getStoredShape();
    tensor.values.resize(runtime::elementCount(tensor.shape));
    tensor.partCount = std::ssize(tensor.values) / std::max<int64_t>(std::ssize(values), 1);
    view.write(values, tensor.values);
  }

  const runtime::Weights &weights;
  const runtime::Safetensors &file;
  const frontend::CheckpointTensors &layout;
  std::map<std::string, Tensor> assembled;
};

} // namespace

std::optional<frontend::CheckpointTensors> layoutOf(frontend::SourceOptions source,
                                                    const std::string &folder) {
  source.configFolder = folder;
  source.adapter.isOff = true;
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::optional<ExportedModel> exported =
      compileAsExported(context, source, runtime::Weights(folder), folder);
  return exported ? exported->model.checkpoint : std::nullopt;
}

int exportCheckpoint(frontend::SourceOptions source, const std::string &folder,
                     const std::string &output) {
  Path destination = output;
  runtime::Weights weights(folder);
  if (weights.base()) {
    std::optional<frontend::CheckpointTensors> layout = layoutOf(source, folder);
    return layout ? exportAdapter(*layout, folder, output) : 1;
  }
  ConvertedFolder converted(destination / kForeignWeights, "export");
  weights.refuseAdapter("have no base; give them to 'weft merge' first");
  source.adapter.isOff = true;
  weights.refuseQuantized(
      "a checkpoint has no form for them; export those that they were made from");
  std::shared_ptr<const Tokenizer> tokenizer = Tokenizer::findIn(folder);
  source.configFolder = folder;
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::optional<ExportedModel> exported = compileAsExported(context, source, weights, destination);
  if (!exported)
    return 1;
  const frontend::CheckpointTensors &layout = *exported->model.checkpoint;
  Assembler assembler(weights, layout);
  for (const auto &[dim, names] : weights.vocabularies())
    if (!layout.labelKeys.contains(dim))
      runtime::notice("the names of '{}' are left out: the checkpoint block has no 'labels' for it",
                      dim);

  Json config = laidOver(exported->keptEntries, exportedConfig(layout, weights.vocabularies()));
  settleUnreadKeys(destination / kForeignConfig, config, exported->model);
  declareTiedHead(config, layout);
  addInherited(config, weights, tokenizer.get());
  Tokenizer::Files files =
      tokenizer ? exportTokenizer(*tokenizer, layout.tokenizer) : Tokenizer::Files();
  std::vector<StoredTensor> tensors = assembler.tensors();
  useOwnNames(config);
  splitSideFiles(config, tensors, files);
  if (Json defaults = tokenizer ? tokenizer->ownFile(Tokenizer::kTokensFile)["generation"] : Json();
      defaults.is_object()) {
    for (const auto &[key, value] : config.items())
      if (key.ends_with("_token_id"))
        defaults[key] = value;
    files["generation_config.json"] = defaults.dump(2) + "\n";
  }
  files[kForeignConfig] = config.dump(2) + "\n";
  // These would pass for the tokenizer of the weights.
  converted.write(runtime::writeSafetensors, tensors, {{"format", "pt"}, {"exported", "weft"}},
                  files, {Tokenizer::kJsonFile, "tokenizer_config.json"});
  runtime::tell(fmt::format("exported {} tensors into {}", tensors.size(), output));
  return 0;
}

} // namespace weft::tools
