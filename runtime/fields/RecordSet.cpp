// The dataset of a task that has fields.

#include "runtime/fields/Expansion.h"

namespace weft::runtime {

namespace {

class RecordSet : public ExampleSpool {
public:
  /// Training shuffles its first epoch too, since labelled files are often sorted by label.
  explicit RecordSet(std::unique_ptr<FieldSet> given)
      : ExampleSpool(given->slots(), given->context.options, /*firstShuffled=*/0),
        fields(std::move(given)) {
    fields->read([&](const Record &record, const std::optional<Example> &example) {
      if (example)
        add(*example);
      else
        skip(record.place);
    });
    finish("row", {fields->context.vocabularies});
  }

  std::span<const UnseenLabel> unseenLabels() const override { return strangers.labels; }
  std::span<const UnseenLabel> unseenMembers() const override { return strangers.members; }

  void fill(int64_t step, Batch &batch) override {
    if (!ahead || stepAhead != step)
      begin(step);
    std::exchange(ahead, nullptr)->take(batch, strangers);
    bool endsPass = !fields->context.options.isTraining && startsEpoch(step + 1);
    if (fields->hasCostlyPart() && !endsPass)
      begin(step + 1);
  }

private:
  void settleLabels() override { fields->finish(); }
  uint64_t hashFields(uint64_t all, FieldCodec::Codes own) const override {
    return fields->hash(all, own);
  }

  void begin(int64_t step) {
    std::vector<Expansion::Coded> examples;
    for (int example = 0; example < examplesIn(step); ++example) {
      int64_t index = drawKey(step, example).second;
      examples.push_back({placeOf(index), fieldsOf(index)});
    }
    ahead = std::make_unique<Expansion>(*fields, std::move(examples));
    stepAhead = step;
  }

  std::unique_ptr<FieldSet> fields;
  Unseen strangers;
  std::unique_ptr<Expansion> ahead;
  int64_t stepAhead = 0;
};

} // namespace

std::unique_ptr<Dataset> openFields(const Manifest &manifest, const Task &task,
                                    const DataOptions &options) {
  std::array functions = {task.gradient, task.evaluate, task.predict.value_or(-1)};
  return std::make_unique<RecordSet>(std::make_unique<FieldSet>(
      manifest, task, options, neededStages(manifest, task, functions, /*withSamplers=*/true)));
}

} // namespace weft::runtime
