// The fields that hold what is to be learned: a label, a set, and a tag or a head for each word.

#include "runtime/data/Placeholders.h"
#include "runtime/data/Spans.h"
#include "runtime/fields/FieldCodec.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

using LabelCodes = std::vector<std::vector<int32_t>>;

/// Positions of a dimension: names if that is learned, and else numbers.
class PositionsField : public FieldCodec {
public:
  uint64_t hash(uint64_t all, Codes codes) const override {
    for (int32_t code : codes.front())
      all = combineHash(all, rowOf(code));
    return all;
  }

  void expand(Codes codes, Batch &batch, Unseen &unseen) const override {
    for (int position = 0; int32_t &label : slots.front().addTo(batch, codes.front())) {
      if (label < 0)
        unseen.labels.push_back(
            {slots.front().name, encoder->unseenName(label), batch.examples, position});
      label = std::max(rowOf(label), 0);
      ++position;
    }
  }

protected:
  PositionsField(const Stage &stage, FieldContext &context, Column::Role role, const char *argument,
                 bool isScalar)
      : FieldCodec(stage, context, role, {isScalar}), id(dimArgument(stage, argument)),
        dim(context.manifest.dims[id]) {
    if (dim.kind != Dim::Kind::Learned)
      return;
    encoder = context.labelEncoder(stage, argument, isScalar);
    if (const Vocabulary &known = context.vocabularies->at(dim.name); known.size() > 0)
      stored = &known;
  }

  int32_t rowOf(int32_t code) const { return encoder ? encoder->rowOf(code) : code; }

  int32_t codeOf(const Cell &cell, const std::string &label) {
    if (encoder)
      return encoder->encode(label, cell.place());
    auto length = context.lengths.find(id);
    return cell.position(dim.kind == Dim::Kind::Fixed
                             ? dim.size
                             : (length == context.lengths.end()
                                    ? INT32_MAX
                                    : static_cast<int64_t>(length->second.kept)));
  }

  DimId id;
  const Dim &dim;
  std::shared_ptr<LabelEncoder> encoder;
  /// Null if the labels are numbers, or are to be learned.
  const Vocabulary *stored = nullptr;
};

class LabelField : public PositionsField {
public:
  LabelField(const Stage &stage, FieldContext &context)
      : PositionsField(stage, context, Column::Role::Label, "class", /*isScalar=*/true),
        placeholders(/*areRatings=*/false, encoder ? stored : &none) {
    // Only a classifier's data is read by its usual headings.
    if (isUsual())
      learnedArgument(context.manifest, stage, "class");
  }

  bool study(Row row) override {
    return !isUsual() && placeholders.study(row[0].label(), row[0].place());
  }
  bool lacks(Row row) const override {
    return row[0].isEmpty() || (!isUsual() && placeholders.isMissing(row[0].label()));
  }

  bool encode(Row row, LabelCodes &codes) override {
    codes.push_back({codeOf(row[0], isUsual() ? row[0].text() : row[0].label())});
    return true;
  }

  void finish() override { placeholders.finish(); }

private:
  /// The reader of such tables has already settled what each label is.
  bool isUsual() const { return columns.front().name.empty(); }

  Vocabulary none;
  PlaceholderRule placeholders;
};

class LabelsField : public PositionsField {
public:
  LabelsField(const Stage &stage, FieldContext &context)
      : PositionsField(stage, context, Column::Role::Labels, "class", /*isScalar=*/false),
        separators(textArgument(stage, "separators")) {
    if (dim.kind == Dim::Kind::PerExample)
      fail("stage '{}': '{}' must be learned, or have a fixed size", stage.name, dim.name);
  }

  bool lacks(Row row) const override {
    auto isUnknown = [](const Cell &cell) { return cell.number().value_or(-1) == -1; };
    return row[0].isAbsent() ||
           (row[0].spansColumns() && std::ranges::any_of(row[0].items(""), isUnknown));
  }

  bool encode(Row row, LabelCodes &codes) override {
    std::vector<Cell> items = row[0].items(separators);
    std::vector<int32_t> &members = codes.emplace_back();
    if (row[0].spansColumns() || isMultiHot(items))
      addIndicated(row[0], items, members);
    else
      for (const Cell &item : items)
        if (!item.isEmpty())
          members.push_back(codeOf(item, item.label()));
    std::ranges::sort(members);
    members.erase(std::ranges::unique(members).begin(), members.end());
    return true;
  }

  /// A sum, since the codes' order is not that of their rows.
  uint64_t hash(uint64_t all, Codes codes) const override {
    uint64_t sum = 0;
    for (int32_t code : codes.front())
      sum += combineHash(0, rowOf(code));
    return combineHash(all, sum);
  }

  void expand(Codes codes, Batch &batch, Unseen &unseen) const override {
    auto size =
        static_cast<int32_t>(encoder ? context.vocabularies->at(dim.name).size() : dim.size);
    std::span<int32_t> isMember = batch.fields[slots.front().name].add(size);
    for (int32_t code : codes.front())
      if (code < 0)
        unseen.members.push_back({slots.front().name, encoder->unseenName(code), batch.examples});
      else
        isMember[rowOf(code)] = 1;
  }

private:
  /// Three or more of nothing but 0 and 1 are no list of distinct labels.
  static bool isMultiHot(std::span<const Cell> items) {
    return items.size() > 2 && std::ranges::all_of(items, [](const Cell &item) {
             std::string label = item.label();
             return label == "0" || label == "1" || label == "0." || label == "1." ||
                    label == "false" || label == "true";
           });
  }

  void addIndicated(const Cell &whole, std::span<const Cell> items, std::vector<int32_t> &members) {
    if (!encoder && std::ssize(items) != dim.size)
      whole.refuse(
          formatted("has {} values, and '{}' has size {}", items.size(), dim.name, dim.size));
    for (int32_t position = 0; const Cell &item : items) {
      std::optional<float> value = item.number();
      if (value != 0 && value != 1)
        item.refuseAsNot("0 or 1");
      std::string name = whole.spansColumns() ? item.heading() : std::to_string(position);
      // A label that no record has is one all the same.
      if (value == 1 || (encoder && !stored))
        if (int32_t code = encoder ? encoder->encode(name, item.place()) : position; value == 1)
          members.push_back(code);
      ++position;
    }
  }

  std::string separators;
};

/// Hugging Face marks a missing tag with -1 or -100.
bool lacksAnItem(const Cell &cell) {
  return cell.isEmpty() || std::ranges::any_of(cell.items(kWhiteSpace), [](const Cell &item) {
           std::string label = item.label();
           return label.empty() || label == "-1" || label == "-100";
         });
}

/// How many of its items an earlier field has kept the words of.
size_t countAligned(FieldContext &context, const Stage &stage, const Cell &cell, size_t items) {
  auto [length, isNew] =
      context.lengths.try_emplace(dimArgument(stage, "word"), FieldContext::Length{items, items});
  if (length->second.given != items)
    cell.refuse(formatted("has {} items, for {} words", items, length->second.given));
  return length->second.kept;
}

class TagsField : public PositionsField {
public:
  TagsField(const Stage &stage, FieldContext &context)
      : PositionsField(stage, context, Column::Role::Tags, "tag", /*isScalar=*/false),
        scheme(stored ? TagScheme::of(*stored) : TagScheme::iob2()) {}

  bool lacks(Row row) const override { return lacksAnItem(row[0]); }

  bool encode(Row row, LabelCodes &codes) override {
    std::vector<Cell> items = row[0].items(kWhiteSpace);
    std::vector<std::string> tags(countAligned(context, stage, row[0], items.size()));
    std::ranges::transform(std::span(items).first(tags.size()), tags.begin(), &Cell::label);
    // A bare letter, such as S, may be a tag of another kind.
    auto hasType = [](const std::string &tag) {
      return tag == "O" || (tag.size() > 1 && isEntityTag(tag));
    };
    if (encoder && std::ranges::all_of(tags, hasType))
      scheme.respell(tags);
    std::vector<int32_t> &rows = codes.emplace_back();
    for (const std::string &tag : tags)
      rows.push_back(codeOf(items[rows.size()], tag));
    return !tags.empty();
  }

private:
  TagScheme scheme;
};

class HeadsField : public FieldCodec {
public:
  HeadsField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Other, {false}) {}

  bool lacks(Row row) const override { return lacksAnItem(row[0]); }

  bool encode(Row row, LabelCodes &codes) override {
    std::vector<Cell> items = row[0].items(kWhiteSpace);
    size_t kept = countAligned(context, stage, row[0], items.size());
    std::vector<int32_t> &heads = codes.emplace_back();
    for (int32_t word = 0; const Cell &item : items) {
      int32_t head = isDigits(item.label()) ? item.position(INT32_MAX) : -1;
      if (head < 0 || head > std::ssize(items) || head == word + 1)
        item.refuseAsNot(formatted("the head of word {}: another from 1 to {}, or 0 for the root",
                                   word + 1, items.size()));
      heads.push_back(head == 0 ? word : head - 1);
      ++word;
    }
    // A part of a tree is no tree.
    tooLong += kept < items.size();
    return kept == items.size();
  }
  void finish() override {
    if (tooLong > 0)
      notice("{}: sentences that were cut off have no whole tree, and are among those skipped: {}",
             context.options.source.name(), tooLong);
  }
};

} // namespace

const StageKind kLabelFieldStage = fieldKind<LabelField>("label_field", 1),
                kLabelsFieldStage = fieldKind<LabelsField>("labels_field", 1),
                kTagsFieldStage = fieldKind<TagsField>("tags_field", 1),
                kHeadsFieldStage = fieldKind<HeadsField>("heads_field", 1);

} // namespace weft::runtime
