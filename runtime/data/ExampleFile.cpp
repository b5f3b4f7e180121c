#include "runtime/data/ExampleFile.h"

#include "runtime/io/JsonExamples.h"
#include "runtime/session/Sizes.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Shuffle.h"

namespace weft::runtime {
namespace {

/// Whether an input may be sized by a memory, and so cannot be checked before its turn comes.
bool inputsMayDependOnMemory(const Manifest &manifest, const Function &function) {
  auto varies = [&](DimId id) {
    return !manifest.dims[id].formula.empty() ||
           std::ranges::count(manifest.dims, id, &Dim::follows) > 0;
  };
  return std::ranges::any_of(function.inputs, [&](const Port &port) {
    return std::ranges::any_of(port.type.dims, varies) || (port.range && varies(*port.range));
  });
}

/// Without this, every position would be refused as out of the range of an empty dimension.
void expectKnownRanges(const Manifest &manifest, const Function &function) {
  for (const Port &port : function.inputs) {
    const Dim *dim = port.range ? &manifest.dims[*port.range] : nullptr;
    if (dim && dim->kind == Dim::Kind::Learned && dim->size == 0)
      fail("'{}' is learned, and examples as JSON do not give its size; state it in the model, or "
           "give --weights that were trained with it",
           dim->name);
  }
}

class ExampleFile : public Dataset {
public:
  ExampleFile(const Manifest &manifest, const Function &function, const DataOptions &options,
              ExampleOrder order)
      : order(order), seed(options.seed) {
    for (JsonRecords records(options.source); !records.atEnd();)
      addExample(manifest, function, records.next(), all);
    size = std::min(options.batch, all.examples);
    if (Frame frame; !inputsMayDependOnMemory(manifest, function)) {
      expectKnownRanges(manifest, function);
      findSizes(manifest, function, all, Memory(Memory::Mode::Off), frame);
    }
  }

  int batchSize() const override { return size; }
  int64_t stepsPerEpoch() const override { return (int64_t{all.examples} + size - 1) / size; }

  uint64_t fingerprint() const override {
    uint64_t hash = all.examples;
    for (const auto &[name, field] : all.fields)
      for (int example = 0; example < all.examples; ++example)
        for (std::span<const int32_t> words : {field.shape(example), field.elements(example)})
          hash = std::accumulate(words.begin(), words.end(), hash, combineHash);
    return hash;
  }

  void fill(int64_t step, Batch &batch) override {
    int first = static_cast<int>(step % stepsPerEpoch()) * size;
    batch.clear();
    batch.examples = std::min(size, all.examples - first);
    uint64_t key = Random(seed, Purpose::Stage, {0, step / stepsPerEpoch()}).bits();
    for (int index = first; index < first + batch.examples; ++index) {
      auto example = static_cast<int>(
          order == ExampleOrder::Shuffled ? permuted(index, all.examples, key) : index);
      batch.places.push_back(all.places[example]);
      for (const auto &[name, field] : all.fields)
        std::ranges::copy(field.elements(example),
                          batch.fields[name].add(field.shape(example)).begin());
    }
  }

private:
  ExampleOrder order;
  uint64_t seed;
  Batch all;
  int size = 0;
};

} // namespace

std::unique_ptr<Dataset> openExampleFile(const Manifest &manifest, const Function &function,
                                         const DataOptions &options, ExampleOrder order) {
  return std::make_unique<ExampleFile>(manifest, function, options, order);
}

} // namespace weft::runtime
