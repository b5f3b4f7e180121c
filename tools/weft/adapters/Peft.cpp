#include "tools/weft/adapters/Peft.h"

#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/Export.h"
#include "tools/weft/NamedWeights.h"
#include "tools/weft/ShippedModels.h"
#include "tools/weft/StoredView.h"

#include <cmath>
#include <deque>

namespace weft::tools {
namespace {

using frontend::TensorMapping;
using runtime::Adapter;
using runtime::fail;
using runtime::Json;
using runtime::StoredTensor;

constexpr const char *kPeftPrefix = "base_model.model.", *kPeftDown = ".lora_A.weight",
                     *kPeftUp = ".lora_B.weight", *kPeftWeights = "adapter_model.safetensors";

std::string moduleOf(const std::string &tensor) { return tensor.substr(0, tensor.rfind('.')); }

/// The parameter's own axes that one stored axis holds.
std::vector<int> axesIn(const TensorMapping &mapping, size_t storedAxis) {
  std::vector<int> axes;
  for (const frontend::StoredFactor &factor : mapping.axes[storedAxis])
    if (factor.own)
      axes.push_back(static_cast<int>(*factor.own));
  std::ranges::sort(axes);
  return axes;
}

/// Where PEFT keeps a factor of the matrix of `whole`, whose stored axis `storedAxis` it has.
TensorMapping mappingOfFactor(const TensorMapping &whole, size_t storedAxis, bool isUp, int rank) {
  std::vector<int> axes = axesIn(whole, storedAxis);
  TensorMapping factor{.parameter = (isUp ? Adapter::kUp : Adapter::kDown) + whole.parameter,
                       .part = isUp ? whole.part : 0};
  for (int axis : axes)
    factor.shape.push_back(whole.shape[axis]);
  factor.shape.insert(isUp ? factor.shape.begin() : factor.shape.end(), rank);
  factor.axes = {{{isUp ? 0 : axes.size()}}, whole.axes[storedAxis]};
  for (frontend::StoredFactor &part : factor.axes[1])
    if (part.own)
      part.own = (std::ranges::find(axes, static_cast<int>(*part.own)) - axes.begin()) + isUp;
  if (isUp)
    std::swap(factor.axes[0], factor.axes[1]);
  return factor;
}

bool sharesTensor(const TensorMapping &mapping) {
  return std::ranges::any_of(mapping.axes, [](const auto &axis) {
    return std::ranges::any_of(axis, [](frontend::StoredFactor one) { return one.parts > 1; });
  });
}

/// Tensors with the reals that they point into.
struct Collected {
  void add(const std::string &name, const runtime::Shape &shape, std::vector<float> values) {
    tensors.push_back(
        StoredTensor::ofFloats(name, shape, reals.emplace_back(std::move(values)).data()));
  }

  std::vector<StoredTensor> tensors;
  std::deque<std::vector<float>> reals;
};

/// PEFT has many options, and these change what an adapter computes.
Adapter readOptions(const Json &config, const std::string &path) {
  for (const auto &[key, value] : config.items()) {
    bool isOff = value.is_null() || value == false || value == "none" ||
                 (value.is_structured() && value.empty());
    if ((key == "peft_type" && value != "LORA") ||
        (!isOff &&
         (key.ends_with("_pattern") || key.starts_with("use_") || key == "bias" ||
          key == "lora_bias" || key == "layer_replication" || key == "alora_invocation_tokens") &&
         key != "use_rslora" && key != "layers_pattern"))
      fail("{}: has \"{}\": {:.60}, which Weft does not implement", path, key, value.dump());
  }
  Json rank = config.value("r", Json()), alpha = config.value("lora_alpha", Json());
  if (!rank.is_number_unsigned() || rank < 1 || rank > INT32_MAX || !alpha.is_number() ||
      alpha <= 0)
    fail("{}: expected positive numbers as 'r' and 'lora_alpha'", path);
  Adapter adapter{rank, alpha};
  if (config.value("use_rslora", Json()) == true)
    adapter.alpha *= std::sqrt(adapter.rank);
  return adapter;
}

/// Takes a model's factors and whole parameters out of PEFT's tensors.
class AdapterReader {
public:
  AdapterReader(const runtime::Safetensors &file, const frontend::CheckpointTensors &layout,
                Adapter options, bool isTransposed)
      : adapter(std::move(options)), file(file), prefix(layout.prefix) {
    for (const TensorMapping &mapping : layout.mappings)
      for (const std::string &name : mapping.names) {
        if (const StoredTensor *whole = find(name)) {
          read(mapping, *whole);
          adapter.trained.insert(mapping.parameter);
        }
        const StoredTensor *down = find(moduleOf(name) + kPeftDown),
                           *up = find(moduleOf(name) + kPeftUp);
        // A second name is that of a tied matrix, of which PEFT adapts one use.
        if (!down || !up || mapping.axes.size() != 2 || mapping.names.size() > 1)
          continue;
        size_t input = isTransposed ? 0 : 1;
        read(mappingOfFactor(mapping, input, /*isUp=*/false, adapter.rank), *down);
        read(mappingOfFactor(mapping, 1 - input, /*isUp=*/true, adapter.rank), *up);
        adapter.inputs[mapping.parameter] = axesIn(mapping, input);
      }
    for (const auto &[name, tensor] : file.tensors())
      if (!taken.contains(&tensor))
        fail("{}: has the tensor '{}', for which the model has no place", file.path().string(),
             name);
  }

  Adapter adapter;
  Collected collected;

private:
  const StoredTensor *find(const std::string &name) const {
    const StoredTensor *tensor = file.find(kPeftPrefix + name);
    return tensor ? tensor : file.find(kPeftPrefix + prefix + name);
  }

  void read(const TensorMapping &mapping, const StoredTensor &tensor) {
    runtime::Shape shape = mapping.shape;
    for (size_t axis = 0; axis < std::min(mapping.axes.size(), tensor.shape.size()); ++axis)
      if (std::optional<size_t> own = mapping.axes[axis][0].own; own && shape[*own] == 0)
        shape[*own] = tensor.shape[axis];
    StoredView view(mapping, shape);
    if (tensor.shape != view.getStoredShape())
      fail("{}: the tensor '{}' has the shape {}, and this base needs {}", file.path().string(),
           tensor.name, runtime::formatShape(tensor.shape),
           runtime::formatShape(view.getStoredShape()));
    collected.add(mapping.parameter, shape, view.read(file.readFloats(tensor)));
    taken.insert(&tensor);
  }

  const runtime::Safetensors &file;
  std::string prefix;
  std::set<const StoredTensor *> taken;
};

} // namespace

int exportAdapter(const frontend::CheckpointTensors &layout, const std::string &folder,
                  const std::string &output) {
  ConvertedFolder converted(Path(output) / kPeftWeights, "export");
  runtime::Weights weights(folder);
  const runtime::Safetensors &file = weights.file();
  Adapter adapter = runtime::Config::read(Path(folder) / runtime::kConfigFile).adapter.value();
  Collected collected;
  auto write = [&](const TensorMapping &mapping, const std::string &name) {
    const StoredTensor *tensor = file.find(mapping.parameter);
    auto fits = [](int64_t size, int64_t wanted) { return wanted == 0 || size == wanted; };
    if (!tensor || !std::ranges::equal(tensor->shape, mapping.shape, fits))
      fail("{}: has no parameter '{}' of the shape {}", file.path().string(), mapping.parameter,
           runtime::formatShape(mapping.shape));
    StoredView view(mapping, tensor->shape);
    std::vector<float> stored(runtime::elementCount(view.getStoredShape()));
    view.write(file.readFloats(*tensor), stored);
    collected.add(kPeftPrefix + name, view.getStoredShape(), std::move(stored));
  };
  std::set<std::string> targets, saved;
  bool isTransposed = false;
  for (const TensorMapping &mapping : layout.mappings) {
    auto inputs = adapter.inputs.find(mapping.parameter);
    bool isAdapted = inputs != adapter.inputs.end() && file.find(Adapter::kUp + mapping.parameter),
         isOwn = file.find(mapping.parameter) && !weights.isOfBase(mapping.parameter);
    if (!isAdapted && !isOwn)
      continue;
    size_t input =
        isAdapted && !mapping.axes.empty() && axesIn(mapping, 0) == inputs->second ? 0 : 1;
    if (mapping.names.empty() || sharesTensor(mapping) || (isAdapted && isOwn) ||
        (isAdapted && (mapping.axes.size() != 2 || axesIn(mapping, input) != inputs->second)))
      fail("{}: PEFT has no form for what was trained of '{}', which is no matrix of its own in "
           "the checkpoint; give the run to 'weft merge', and export the result",
           folder, mapping.parameter);
    std::string module = moduleOf(mapping.exportedName);
    (isOwn ? saved : targets).insert(module);
    if (isOwn) {
      write(mapping, mapping.exportedName);
      continue;
    }
    isTransposed |= input == 0;
    write(mappingOfFactor(mapping, input, /*isUp=*/false, adapter.rank), module + kPeftDown);
    write(mappingOfFactor(mapping, 1 - input, /*isUp=*/true, adapter.rank), module + kPeftUp);
  }
  runtime::Metadata ofBase = weights.base()->file().metadata();
  std::string name = ofBase["checkpoint"].substr(0, ofBase["checkpoint"].find('@'));
  Json config = {{"peft_type", "LORA"},
                 {"task_type", ofBase["architectures"].ends_with("ForCausalLM\"]") && saved.empty()
                                   ? Json("CAUSAL_LM")
                                   : Json()},
                 {"base_model_name_or_path", name.empty() ? Json() : Json(name)},
                 {"r", adapter.rank},
                 {"lora_alpha", adapter.alpha},
                 {"target_modules", targets},
                 {"modules_to_save", saved.empty() ? Json() : Json(saved)},
                 {"fan_in_fan_out", isTransposed},
                 {"inference_mode", true}};
  converted.write(runtime::writeSafetensors, collected.tensors,
                  {{"format", "pt"}, {"exported", "weft"}},
                  {{kAdapterConfigFile, config.dump(2) + "\n"}}, {});
  if (name.empty())
    runtime::notice("its base has no name on the hub, so PEFT needs an export of {} too",
                    weights.base()->file().path().parent_path().string());
  runtime::tell(runtime::formatted("exported an adapter of {} tensors into {}",
                                   collected.tensors.size(), output));
  return 0;
}

int importAdapter(const ImportRequest &request, const ForeignFolder &folder,
                  const ConvertedFolder &converted) {
  Path path = folder.path() / kAdapterConfigFile, destination = request.output;
  Json options = runtime::readJsonObject(path);
  Adapter adapter = readOptions(options, path);
  Json named = request.base.empty() ? options["base_model_name_or_path"] : Json(request.base);
  if (!named.is_string() || !namesWeights(named) ||
      exists(Path(named.get<std::string>()) / kAdapterConfigFile))
    fail("{}: its base, {:.200}, is neither a model's folder nor a name on the hub; give it to "
         "'weft import' as --base",
         path.string(), named.dump());
  std::string baseFolder = weightsFor(named, request.cacheFolder, request.python);
  runtime::Weights base(baseFolder);
  base.refuseAdapter("cannot be the base of another; give them to 'weft merge' first");
  frontend::SourceOptions source = request.source;
  if (source.path.empty())
    source.path = shippedModelOf(baseFolder);
  std::optional<frontend::CheckpointTensors> layout = layoutOf(source, baseFolder);
  if (!layout)
    return 1;

  runtime::Safetensors file = folder.openTensors();
  AdapterReader reader(file, *layout, adapter, options["fan_in_fan_out"] == true);
  runtime::Config config = runtime::Config::read(Path(baseFolder) / runtime::kConfigFile);
  config.adapter = reader.adapter;
  base.serveAsBase(config, destination, reader.adapter.trained);
  std::erase_if(config.fresh,
                [&](const std::string &name) { return reader.adapter.trained.contains(name); });
  auto tokenizer = runtime::StoredTokenizer::readIn(baseFolder);
  converted.write(runtime::writeVersioned, reader.collected.tensors, {{"imported", "peft"}},
                  tokenizer ? tokenizer->files() : ConvertedFolder::Files(),
                  ConvertedFolder::filesOfWeights());
  writeVocabularies(destination, base.vocabularies());
  config.write(destination / runtime::kConfigFile);
  runtime::tell(runtime::formatted("imported an adapter for {} parameters into {}",
                                   reader.adapter.inputs.size(),
                                   request.shownAs.empty() ? request.output : request.shownAs));
  return 0;
}

} // namespace weft::tools
