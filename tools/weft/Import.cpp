#include "tools/weft/Import.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"

#include <deque>
#include <numeric>

namespace weft::tools {
namespace {

using frontend::TensorMapping;
using runtime::fail;
using runtime::Path;
using runtime::Safetensors;
using runtime::StoredTensor;

/// In the metadata of imported weights, which alone a later import may replace.
constexpr const char *kImportedKey = "imported";

frontend::ForeignConfig readForeignConfig(const Path &path) {
  frontend::ForeignConfig config{path, {}};
  runtime::Json json = runtime::readJsonObject(path);
  for (const auto &[key, value] : json.items()) {
    if (value.is_null())
      config.values[key] = std::nullopt;
    else
      config.values[key] = value.is_structured() ? value.dump() : runtime::parseConstant(value);
  }
  return config;
}

void checkFolders(const Path &folder, const Path &output) {
  if (!is_directory(folder))
    fail("{}: expected a folder with config.json and model.safetensors", folder.string());
  Path weights = output / runtime::kWeightsFile;
  if (exists(weights) ? !Safetensors(weights).metadata().contains(kImportedKey)
                      : exists(output / runtime::kConfigFile))
    fail("{}: already holds a model that no import made; choose another -o", output.string());
}

/// `stored`, which has the mapping's stored shape, in the parameter's own order of axes.
std::vector<float> reorder(const std::vector<float> &stored, const TensorMapping &mapping) {
  std::vector<int64_t> strides(mapping.storedShape.size());
  std::exclusive_scan(mapping.storedShape.rbegin(), mapping.storedShape.rend(), strides.rbegin(),
                      int64_t{1}, std::multiplies());
  std::vector<float> result;
  result.reserve(stored.size());
  auto copy = [&](auto &self, size_t axis, int64_t offset) -> void {
    if (axis == mapping.shape.size())
      result.push_back(stored[offset]);
    else
      for (int64_t position = 0; position < mapping.shape[axis]; ++position)
        self(self, axis + 1, offset + position * strides[mapping.storedAxes[axis]]);
  };
  copy(copy, 0, 0);
  return result;
}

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

  std::vector<float> read(const StoredTensor &tensor) const {
    std::vector<float> values(tensor.elementCount());
    file.readFloats(tensor, values.data());
    return values;
  }

  void convert(const TensorMapping &mapping) {
    std::vector<const StoredTensor *> found = take(mapping.names);
    if (found.empty()) {
      if (!mapping.mayBeFresh)
        fail("{}: lacks the tensor '{}', for the parameter '{}'", path(), spell(mapping.names[0]),
             mapping.parameter);
      fresh.insert(mapping.parameter);
      return;
    }
    const StoredTensor &first = *found.front();
    for (const StoredTensor *tensor : found) {
      if (tensor->shape != mapping.storedShape)
        fail("{}: the tensor '{}' has the shape {}, and the model needs {}", path(), tensor->name,
             runtime::formatShape(tensor->shape), runtime::formatShape(mapping.storedShape));
      if (tensor != &first && tensor->bytes != first.bytes && read(*tensor) != read(first))
        fail("{}: the tensors '{}' and '{}' differ, and the model has one parameter for both",
             path(), first.name, tensor->name);
    }
    if (first.dtype == "F32" && std::ranges::is_sorted(mapping.storedAxes)) {
      parameters.push_back({mapping.parameter, first.dtype, mapping.shape, first.bytes});
      return;
    }
    const std::vector<float> &values = converted.emplace_back(reorder(read(first), mapping));
    parameters.push_back(StoredTensor::ofFloats(mapping.parameter, mapping.shape, values.data()));
  }

  const Safetensors &file;
  const frontend::CheckpointTensors &layout;
  std::set<const StoredTensor *> taken;
  std::deque<std::vector<float>> converted;
};

void copyTokenizer(const Path &folder, const std::string &name, const Path &output) {
  Path destination = output / runtime::kTokenizerFile;
  if (!name.empty() && exists(folder / name)) {
    runtime::writeFile(destination, runtime::readFile(folder / name));
    return;
  }
  // One left by an earlier import belongs to other weights.
  remove(destination);
  if (!name.empty())
    runtime::notice("{} has no {}, so the weights come without a tokeniser", folder.string(), name);
}

} // namespace

int importCheckpoint(const frontend::SourceOptions &source, const std::string &folder,
                     const std::string &output) {
  checkFolders(folder, output);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  frontend::ForeignConfig foreign = readForeignConfig(Path(folder) / "config.json");
  std::optional<frontend::Model> model = frontend::compileForImport(context, source, foreign);
  if (!model) {
    runtime::notice("while importing the model of {}", foreign.path);
    return 1;
  }
  Safetensors file = Safetensors::inFolder(folder, "model");
  Converter converter(file, *model->checkpoint);

  Path destination = output;
  runtime::createFolder(destination);
  runtime::writeVersioned(destination / runtime::kWeightsFile, converter.parameters,
                          {{kImportedKey, "huggingface"}});
  copyTokenizer(folder, model->checkpoint->tokenizer, destination);
  runtime::Config{model->name, model->settings, converter.fresh}.write(destination /
                                                                       runtime::kConfigFile);

  for (const std::string &name : converter.fresh)
    runtime::notice("'{}' is fresh: the checkpoint lacks it, so it starts from its initialiser",
                    name);
  runtime::tell(fmt::format("imported {} parameters into {}", converter.parameters.size(), output));
  return 0;
}

} // namespace weft::tools
