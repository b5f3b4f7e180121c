#pragma once

#include "runtime/data/ExampleSpool.h"
#include "runtime/fields/Cell.h"
#include "runtime/stages/Stages.h"
#include "runtime/tokens/UnknownTexts.h"

namespace weft::runtime {

/// What the fields of one task share.
struct FieldContext {
  /// How many positions a field gave a dimension, before and after its cut.
  struct Length {
    size_t given = 0, kept = 0;
  };

  const Manifest &manifest;
  const Task &task;
  const DataOptions options;
  /// Those that were given, and those that the fields learn.
  const std::shared_ptr<Vocabularies> vocabularies;
  /// By the names of their dimensions.
  std::map<std::string, std::shared_ptr<LabelEncoder>> labels = {};
  UnknownTexts unknowns = {};

  /// These are of the present record.
  std::map<DimId, Length> lengths = {};
  std::map<DimId, std::vector<std::string>> words = {};

  /// The one for a stage's dimension `argument`, which is learned.
  std::shared_ptr<LabelEncoder> labelEncoder(const Stage &stage, const std::string &argument,
                                             bool isOnePerExample);
  /// Notes the words that a field read along `dim`, of which it kept the first `kept`.
  void keepWords(DimId dim, std::vector<std::string> all, size_t kept);
  const Dim &dimOf(const Stage &stage, const std::string &argument) const {
    return manifest.dims[dimArgument(stage, argument)];
  }
};

/// What a batch cannot hold of its labels.
struct Unseen {
  std::vector<UnseenLabel> labels, members;
};

/// Turns the cells of a record into codes, which are kept, and those into a stage's results.
class FieldCodec {
public:
  /// As `columns`.
  using Row = std::span<const Cell>;
  /// As `slots`.
  using Codes = std::span<const std::span<const int32_t>>;

  /// `scalars` says of each of the stage's results whether it is one.
  FieldCodec(const Stage &stage, FieldContext &context, Column::Role role,
             std::initializer_list<bool> scalars);
  virtual ~FieldCodec() = default;

  /// Sees every record first. Returns true if what this one means depends on those after it.
  virtual bool study(Row) { return false; }
  /// Whether the record is to be skipped. No field learns from such a one.
  virtual bool lacks(Row row) const { return row.front().isEmpty(); }
  /// Appends the codes of each slot. Returns false if the record is to be skipped after all.
  virtual bool encode(Row row, std::vector<std::vector<int32_t>> &codes) = 0;
  /// Says what was odd about the records.
  virtual void finish() {}

  virtual uint64_t hash(uint64_t all, Codes codes) const;
  /// Adds an example to `batch`, whose last place is its own.
  virtual void expand(Codes codes, Batch &batch, Unseen &unseen) const;
  /// Whether `expand` is worth running ahead, on several threads at once.
  virtual bool isCostly() const { return false; }

  const Stage &stage;
  std::vector<Column> columns;
  std::vector<FieldSlot> slots;

protected:
  /// Says that `tooLong` of `things` passed the stage's `length` in `units`, if any did.
  void noticeLong(std::string_view things, std::string_view units) const;

  FieldContext &context;
  int64_t tooLong = 0;
};

std::unique_ptr<Dataset> openFields(const Manifest &manifest, const Task &task,
                                    const DataOptions &options);

template <typename Codec>
constexpr StageKind fieldKind(std::string_view name, size_t results, bool needsTokenizer = false) {
  return {.name = name,
          .results = results,
          .needsTokenizer = needsTokenizer,
          .readsJson = true,
          .makeField = [](const Stage &stage, FieldContext &context) -> FieldCodec * {
            return new Codec(stage, context);
          },
          .openFields = openFields};
}

} // namespace weft::runtime
