#include "tools/weft/adapters/Merge.h"

#include "runtime/support/Messages.h"
#include "runtime/weights/Weights.h"
#include "tools/weft/ConvertedFolder.h"

#include <deque>
#include <numeric>

namespace weft::tools {
namespace {

using runtime::Adapter;
using runtime::Path;
using runtime::Shape;
using runtime::StoredTensor;

/// The places in a tensor of all the positions of `axes`, in row-major order.
std::vector<int64_t> placesAlong(const Shape &shape, const std::vector<int> &axes) {
  std::vector<int64_t> places = {0};
  for (int axis : axes) {
    int64_t stride = runtime::elementCount({shape.begin() + axis + 1, shape.end()});
    for (int64_t place : std::exchange(places, {}))
      for (int64_t position = 0; position < shape[axis]; ++position)
        places.push_back(place + position * stride);
  }
  return places;
}

void addProduct(const runtime::Safetensors &file, const Adapter &adapter,
                const StoredTensor &matrix, std::vector<float> &values) {
  const std::vector<int> &wanted = adapter.inputs.at(matrix.name);
  std::vector<int> inputs, outputs;
  for (int axis = 0; axis < std::ssize(matrix.shape); ++axis)
    (std::ranges::count(wanted, axis) > 0 ? inputs : outputs).push_back(axis);
  std::vector<int64_t> rows = placesAlong(matrix.shape, inputs),
                       columns = placesAlong(matrix.shape, outputs);
  auto read = [&](const char *prefix, size_t count) {
    const StoredTensor *factor = file.find(prefix + matrix.name);
    if (!factor || std::cmp_not_equal(factor->elementCount(), count * adapter.rank))
      runtime::fail("{}: its factors do not fit '{}', which has the shape {}", file.path().string(),
                    matrix.name, runtime::formatShape(matrix.shape));
    return file.readFloats(*factor);
  };
  std::vector<float> down = read(Adapter::kDown, rows.size()),
                     up = read(Adapter::kUp, columns.size());
  for (size_t row = 0; row < rows.size(); ++row)
    for (size_t column = 0; column < columns.size(); ++column) {
      double sum = 0;
      for (int term = 0; term < adapter.rank; ++term)
        sum += double{down[row * adapter.rank + term]} * up[term * columns.size() + column];
      values[rows[row] + columns[column]] += static_cast<float>(adapter.scale() * sum);
    }
}

bool isOrMade(const runtime::Weights &given, const runtime::Weights &base,
              const runtime::Base &named) {
  runtime::Metadata metadata = base.file().metadata();
  return given.file().hasChecksum(metadata.contains("quantized_from") ? metadata["quantized_from"]
                                                                      : named.checksum);
}

} // namespace

int mergeAdapter(const std::string &folder, const std::string &base, const std::string &output) {
  Path destination = output;
  ConvertedFolder converted(destination / runtime::kWeightsFile, "merge");
  runtime::Config config = runtime::Config::read(Path(folder) / runtime::kConfigFile);
  if (!config.adapter)
    runtime::fail("{}: holds no adapter", folder);
  runtime::Weights weights(folder, base);
  runtime::Weights whole =
      base.empty() ? (weights.base() ? *weights.base() : weights) : runtime::Weights(base);
  whole.refuseQuantized("nothing can be added to them; give those that they were made from as "
                        "--base, and quantise the result");
  if (!base.empty() && !(weights.base() && isOrMade(whole, *weights.base(), config.base.value())))
    runtime::fail("--base {}: these are not the weights that {} was trained on, or that those were "
                  "quantised from",
                  base, folder);
  if (std::error_code missing;
      equivalent(whole.file().path(), destination / runtime::kWeightsFile, missing))
    runtime::fail<runtime::UsageError>("-o {} is the base, which could not be had back", output);

  std::map<std::string, StoredTensor> chosen = whole.file().tensors();
  for (const auto &[name, tensor] : weights.file().tensors())
    if (!weights.isOfBase(name))
      chosen[name] = tensor;
  std::vector<StoredTensor> tensors;
  std::deque<std::vector<float>> sums;
  config.storage.clear();
  for (auto [name, tensor] : chosen) {
    if (Adapter::isFactor(name))
      continue;
    if (config.adapter->inputs.contains(name) && !weights.isFresh(Adapter::kUp + name)) {
      addProduct(weights.file(), *config.adapter, tensor,
                 sums.emplace_back(whole.file().readFloats(tensor)));
      tensor = StoredTensor::ofFloats(name, tensor.shape, sums.back().data());
    }
    if (runtime::StoredType type = storedTypeOf(tensor); isHalf(type))
      config.storage[name] = {type};
    tensors.push_back(tensor);
  }

  runtime::Metadata metadata = {{"merged", "lora"}}, inherited = whole.file().metadata();
  for (const char *key : {"architectures", "config"})
    if (inherited.contains(key))
      metadata[key] = inherited[key];
  if (std::string task = weights.trainedTask(); !task.empty())
    metadata["task"] = task;
  auto tokenizer = runtime::StoredTokenizer::readIn(folder);
  converted.write(runtime::writeVersioned, tensors, metadata,
                  tokenizer ? tokenizer->files() : ConvertedFolder::Files(),
                  ConvertedFolder::filesOfWeights());
  writeVocabularies(destination, weights.vocabularies());
  std::erase_if(config.fresh, Adapter::isFactor);
  config.adapter.reset();
  config.base.reset();
  config.quantizedTo.clear();
  config.write(destination / runtime::kConfigFile);
  runtime::tell(runtime::formatted("merged {} matrices into {}", sums.size(), output));
  return 0;
}

} // namespace weft::tools
