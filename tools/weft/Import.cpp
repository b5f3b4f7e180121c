#include "tools/weft/Import.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ConvertedFolder.h"
#include "tools/weft/ForeignConfig.h"
#include "tools/weft/ForeignFolder.h"
#include "tools/weft/ForeignTokenizer.h"
#include "tools/weft/ShippedModels.h"
#include "tools/weft/SideFiles.h"
#include "tools/weft/StoredView.h"
#include "tools/weft/TiedHead.h"
#include "tools/weft/UnreadKeys.h"
#include "tools/weft/adapters/Peft.h"

#include <deque>

namespace weft::tools {
namespace {

using frontend::TensorMapping;
using runtime::fail;
using runtime::Path;
using runtime::Safetensors;
using runtime::StoredTensor;

/// Takes a model's parameters out of a checkpoint, and sees that nothing is left over.
class Converter {
public:
  Converter(const Safetensors &file, const frontend::CheckpointTensors &layout)
      : file(file), layout(layout) {
    for (const std::string &name : layout.ignored)
      take({name});
    for (const TensorMapping &mapping : layout.mappings)
      convert(mapping);
    for (const auto &[name, tensor] : file.tensors())
      if (!taken.contains(&tensor))
        fail("{}: has the tensor '{}', for which the model has no parameter", path(), name);
  }

  /// They point into the file or into this converter.
  std::vector<StoredTensor> parameters;
  std::set<std::string> fresh;
  std::map<std::string, int64_t> learnedSizes;

private:
  std::string path() const { return file.path().string(); }

  std::vector<const StoredTensor *> take(const std::vector<std::string> &names) {
    std::vector<const StoredTensor *> found;
    for (const std::string &name : names)
      for (const std::string &spelling : std::set{name, layout.prefix + name})
        if (const StoredTensor *tensor = file.find(spelling))
          found.push_back(tensor);
    taken.insert(found.begin(), found.end());
    return found;
  }

  /// The name as this checkpoint would have it.
  std::string spell(const std::string &name) const {
    auto next = file.tensors().lower_bound(layout.prefix);
    bool prefixed = next != file.tensors().end() && next->first.starts_with(layout.prefix);
    return prefixed ? layout.prefix + name : name;
  }

  /// A learned dimension has the size that its first tensor gives it.
  runtime::Shape shapeOf(const TensorMapping &mapping, const StoredTensor &tensor) {
    runtime::Shape shape = mapping.shape;
    for (size_t axis = 0; axis < std::min(mapping.axes.size(), tensor.shape.size()); ++axis)
      if (std::optional<size_t> own = mapping.axes[axis][0].own; own && shape[*own] == 0)
        shape[*own] =
            learnedSizes.try_emplace(mapping.dims[*own], tensor.shape[axis]).first->second;
    return shape;
  }

  /// One tensor of all those that a name with a star stands for. Null if the first is absent.
  const StoredTensor *stack(const std::string &pattern) {
    StoredTensor whole{pattern, "", {}, {}};
    std::string bytes;
    for (int64_t position = 0;; ++position) {
      std::vector<const StoredTensor *> found = take({nameOfSlice(pattern, position)});
      if (found.empty() && position == 0)
        return nullptr;
      if (found.empty()) {
        whole.shape.insert(whole.shape.begin(), position);
        whole.bytes = converted.emplace_back(std::move(bytes));
        return &stacked.emplace_back(std::move(whole));
      }
      const StoredTensor &slice = *found.front();
      if (position > 0 && (slice.dtype != whole.dtype || slice.shape != whole.shape))
        fail("{}: the tensors '{}' and '{}' differ in type or shape, and the model stacks them",
             path(), spell(nameOfSlice(pattern, 0)), slice.name);
      whole.dtype = slice.dtype;
      whole.shape = slice.shape;
      bytes += slice.bytes;
      slice.release();
    }
  }

  void convert(const TensorMapping &mapping) {
    size_t earlier = converted.size();
    std::vector<const StoredTensor *> found = take(mapping.names);
    for (const std::string &name : mapping.names)
      if (const StoredTensor *whole = isStacked(name) ? stack(name) : nullptr)
        found.push_back(whole);
    bool isInFile = converted.size() == earlier;
    if (found.empty()) {
      if (!mapping.mayBeFresh)
        fail("{}: lacks the tensor '{}', for the parameter '{}'", path(), spell(mapping.names[0]),
             mapping.parameter);
      fresh.insert(mapping.parameter);
      return;
    }
    const StoredTensor &first = *found.front();
    runtime::Shape shape = shapeOf(mapping, first);
    StoredView view(mapping, shape);
    for (const StoredTensor *tensor : found) {
      if (tensor->shape != view.getStoredShape())
        fail("{}: the tensor '{}' has the shape {}, and the model needs {}", path(), tensor->name,
             runtime::formatShape(tensor->shape), runtime::formatShape(view.getStoredShape()));
      if (tensor != &first && tensor->bytes != first.bytes &&
          file.readFloats(*tensor) != file.readFloats(first))
        fail("{}: the tensors '{}' and '{}' differ, and the model has one parameter for both",
             path(), first.name, tensor->name);
    }
    file.checkFinite(first);
    StoredTensor &parameter =
        parameters.emplace_back(StoredTensor{mapping.parameter, first.dtype, shape, {}});
    if (first.dtype == "F64") {
      parameter.dtype = "F32";
      std::vector<float> values = view.read(file.readFloats(first));
      parameter.bytes =
          converted.emplace_back(StoredTensor::ofFloats("", shape, values.data()).bytes);
    } else if (view.isPlain() && isInFile) {
      parameter.bytes = first.bytes;
      parameter.isMapped = true;
    } else {
      parameter.bytes =
          converted.emplace_back(view.read(first.bytes, unitBytes(storedTypeOf(first))));
      first.release();
    }
    // Only what was read from the stacks is still needed.
    for (; !stacked.empty(); stacked.pop_back())
      std::string().swap(converted[earlier++]);
  }

  const Safetensors &file;
  const frontend::CheckpointTensors &layout;
  std::set<const StoredTensor *> taken;
  std::deque<std::string> converted;
  std::deque<StoredTensor> stacked;
};

/// The names that the config gives to learned dimensions whose parameters were imported.
runtime::Vocabularies readLabels(const Path &path, const runtime::Json &config,
                                 const frontend::CheckpointTensors &layout,
                                 const std::map<std::string, int64_t> &sizes) {
  runtime::Vocabularies vocabularies;
  for (const auto &[dim, key] : layout.labelKeys) {
    if (!sizes.contains(dim) || !config.contains(key))
      continue;
    const runtime::Json &names = config[key];
    for (int64_t row = 0; row < sizes.at(dim); ++row) {
      auto name = names.find(std::to_string(row));
      auto takes = [&](const std::string &suffix) {
        return vocabularies[dim].add(name->get<std::string>() + suffix) == row;
      };
      // Two classes may share a name, as ImageNet's cranes do.
      if (name == names.end() || !name->is_string() ||
          !(takes("") || takes(fmt::format(" ({})", row))))
        fail("{}: '{}' must give a name to each number from 0 to {}, and does not for {}",
             path.string(), key, sizes.at(dim) - 1, row);
    }
  }
  return vocabularies;
}

/// With its chat template in the form that a program follows, if it has one that can be.
runtime::Tokenizer::Files withChatFormat(const runtime::Tokenizer &tokenizer,
                                         const ForeignFolder &folder) {
  using runtime::Json;
  using runtime::Tokenizer;
  Tokenizer::Files files = tokenizer.files();
  Json tokens = tokenizer.ownFile(Tokenizer::kTokensFile), spellings = Json::object();
  Json text = tokens.value("options", Json::object())["chat_template"];
  for (const Json &named : text.is_array() ? Json(text) : Json())
    if (named.is_object() && named.value("name", Json()) == "default")
      text = named.value("template", Json());
  if (!text.is_string())
    return files;
  for (const auto &[role, id] : tokenizer.roles())
    spellings[role] = tokenizer.nameOf(id);
  try {
    tokens["chat"] = folder.describeChat(text, spellings);
    Tokenizer::addFile(files, Tokenizer::kTokensFile, tokens);
  } catch (const runtime::UserError &error) {
    runtime::notice("{}; these weights cannot chat", error.what());
  }
  return files;
}

/// Weights are of use without their tokenizer, so one that is refused does not stop the import.
runtime::Tokenizer::Files tokenizerFiles(const ForeignFolder &folder,
                                         const frontend::Model &model) {
  try {
    if (auto tokenizer =
            importTokenizer(folder.path(), model.checkpoint->tokenizer, model.settings))
      return withChatFormat(*tokenizer, folder);
    runtime::notice("{} has no tokenizer, so the weights come without one", folder.path().string());
  } catch (const runtime::UserError &error) {
    runtime::notice("{}; the weights come without a tokenizer", error.what());
  }
  return {};
}

} // namespace

int importCheckpoint(ImportRequest request) {
  constexpr const char *kTensorKeys = "tensors.";
  frontend::SourceOptions &source = request.source;
  Path destination = request.output;
  ConvertedFolder converted(destination / runtime::kWeightsFile, "import");
  ForeignFolder folder(request.checkpoint, request.python);
  Path configPath = folder.path() / "config.json";
  if (folder.holdsAdapter())
    return importAdapter(request, folder, converted);
  if (!request.base.empty())
    fail<runtime::UsageError>("--base is for an adapter, and {} is a whole model",
                              request.checkpoint);
  runtime::Json config = readWholeConfig(folder.path());
  frontend::ForeignConfig foreign = describeConfig(configPath, config);
  if (source.path.empty())
    source.path = shippedModelFor(foreign);
  source.adapter.isOff = true;
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::optional<frontend::Model> model = frontend::compileForImport(context, source, foreign);
  // The tensors wait if they can, so that a config that is refused spares the download.
  std::optional<Safetensors> opened;
  if (model && std::ranges::any_of(model->checkpoint->readKeys, [](const std::string &key) {
        return key.starts_with(kTensorKeys);
      })) {
    for (const auto &[name, tensor] : opened.emplace(folder.openTensors()).tensors())
      foreign.values[kTensorKeys + name] = true;
    model = frontend::compileForImport(context, source, foreign);
  }
  if (!model) {
    runtime::notice("while importing the model of {}", foreign.path);
    return 1;
  }
  refuseUnreadKeys(configPath, config, *model);
  Safetensors &file = opened ? *opened : opened.emplace(folder.openTensors());
  if (config.contains(runtime::Json::json_pointer("/sentence_transformers/dense")))
    addModuleTensors(folder.path(), model->checkpoint->readKeys, file);
  refuseUntiedHead(foreign, *model->checkpoint, file);
  Converter converter(file, *model->checkpoint);
  runtime::Vocabularies labels =
      readLabels(configPath, config, *model->checkpoint, converter.learnedSizes);

  runtime::Metadata metadata = {{"imported", "huggingface"}};
  if (isHubName(request.checkpoint))
    metadata["checkpoint"] = request.checkpoint;
  if (config.contains("architectures"))
    metadata["architectures"] = config["architectures"].dump();
  if (runtime::Json entries = decisiveEntries(config, *model->checkpoint); !entries.empty())
    metadata["config"] = entries.dump();
  converted.write(runtime::writeVersioned, converter.parameters, metadata,
                  tokenizerFiles(folder, *model), ConvertedFolder::filesOfWeights());
  runtime::writeVocabularies(destination, labels);
  runtime::Config written{model->name, model->settings, converter.fresh};
  written.isNamesake = isNamesake(*model);
  for (const StoredTensor &tensor : converter.parameters)
    if (runtime::StoredType type = storedTypeOf(tensor); isHalf(type))
      written.storage[tensor.name] = {type};
  written.write(destination / runtime::kConfigFile);

  // A program that reads one says so itself.
  for (const std::string &name :
       request.shownAs.empty() ? converter.fresh : std::set<std::string>())
    runtime::notice("'{}' is fresh: the checkpoint lacks it, so it starts from its initialiser",
                    name);
  runtime::tell(fmt::format("imported {} parameters into {}", converter.parameters.size(),
                            request.shownAs.empty() ? request.output : request.shownAs));
  return 0;
}

} // namespace weft::tools
