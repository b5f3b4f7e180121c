#include "runtime/fields/FieldSet.h"

#include "runtime/records/HeldRecords.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <fmt/ranges.h>

namespace weft::runtime {

FieldSet::FieldSet(const Manifest &manifest, const Task &task, const DataOptions &options,
                   std::span<const Stage *const> stages)
    : context{manifest, task, options,
              std::make_shared<Vocabularies>(options.vocabularies ? *options.vocabularies
                                                                  : Vocabularies())} {
  // The others still name the labels that are predicted, and take their flags.
  for (const Stage &stage : task.stages)
    if (auto *make = kindOf(stage).makeField)
      codecs.emplace_back(make(stage, context));
  applyFlags(codecs);
  for (const std::unique_ptr<FieldCodec> &codec : codecs)
    request.tagsWords |= codec->columns.front().role == Column::Role::Tags;
  std::erase_if(codecs,
                [&](const auto &codec) { return std::ranges::count(stages, &codec->stage) == 0; });
  for (const std::unique_ptr<FieldCodec> &codec : codecs) {
    std::ranges::copy(codec->columns, std::back_inserter(request.columns));
    if (codec->columns.front().role != Column::Role::Label)
      continue;
    if (auto classes = context.vocabularies->find(context.dimOf(codec->stage, "class").name);
        classes != context.vocabularies->end() && classes->second.size() > 0)
      request.usual.classes = &classes->second;
  }
  request.usual.flags = options.columns;
}

void FieldSet::applyFlags(std::span<const std::unique_ptr<FieldCodec>> all) const {
  using Role = Column::Role;
  std::vector<Column *> columns;
  for (const std::unique_ptr<FieldCodec> &codec : all)
    for (Column &column : codec->columns)
      columns.push_back(&column);
  auto bindFirst = [&](const char *flag, const std::string &heading,
                       std::initializer_list<Role> roles) {
    auto found = std::ranges::find_first_of(columns, roles, {}, &Column::role);
    if (found != columns.end())
      (*found)->flagged = heading;
    else if (!heading.empty())
      fail<UsageError>("{}: the task '{}' has no such field; give --column NAME=HEADING", flag,
                       context.task.name);
  };
  const ColumnFlags &flags = context.options.columns;
  bindFirst("--text", flags.text, {Role::Text, Role::Words});
  bindFirst("--pair", flags.pair, {Role::Pair});
  bindFirst("--label", flags.label, {Role::Label, Role::Labels, Role::Rating, Role::Tags});
  for (const std::string &flag : flags.renamed) {
    size_t equals = std::min(flag.find('='), flag.size());
    std::vector<std::string> names;
    bool isKnown = false;
    for (Column *column : columns) {
      if (!column->name.empty())
        names.push_back("'" + column->name + "'");
      if (equals + 1 < flag.size() && !column->name.empty() &&
          headingKey(column->name) == headingKey(flag.substr(0, equals))) {
        column->flagged = flag.substr(equals + 1);
        isKnown = true;
      }
    }
    if (!isKnown && names.empty())
      fail<UsageError>("--column: the task '{}' names no columns; give --text, --pair or --label",
                       context.task.name);
    if (!isKnown)
      fail<UsageError>("--column {}: expected NAME=HEADING, where NAME is {}", flag,
                       fmt::join(names, " or "));
  }
}

bool FieldSet::forEachField(const Record &record,
                            const std::function<bool(FieldCodec &, FieldCodec::Row)> &step) {
  std::vector<Cell> row;
  size_t column = 0;
  return std::ranges::all_of(codecs, [&](const std::unique_ptr<FieldCodec> &codec) {
    for (row.clear(); row.size() < codec->columns.size();)
      row.emplace_back(record, column++);
    return step(*codec, row);
  });
}

std::optional<Example> FieldSet::encode(const Record &record) {
  context.lengths.clear();
  context.words.clear();
  Example example{record.place, {}};
  if (forEachField(record,
                   [](FieldCodec &codec, FieldCodec::Row row) { return !codec.lacks(row); }) &&
      forEachField(record, [&](FieldCodec &codec, FieldCodec::Row row) {
        return codec.encode(row, example.fields);
      }))
    return example;
  return std::nullopt;
}

void FieldSet::read(const Visitor &visit) {
  std::optional<HeldRecords> held;
  auto pass = [&](const Record &record) { visit(record, encode(record)); };
  readRecords(context.options.source, request, [&](const Record &record) {
    forEachField(record, [&](FieldCodec &codec, FieldCodec::Row row) {
      if (codec.study(row) && !held)
        held.emplace();
      return true;
    });
    if (held)
      held->add(record);
    else
      pass(record);
  });
  if (held)
    held->replay(pass);
}

void FieldSet::finish() {
  for (const auto &[dim, encoder] : context.labels)
    encoder->finish();
  context.unknowns.finish();
  for (const std::unique_ptr<FieldCodec> &codec : codecs)
    codec->finish();
}

std::vector<FieldSlot> FieldSet::slots() const {
  std::vector<FieldSlot> all;
  for (const std::unique_ptr<FieldCodec> &codec : codecs)
    std::ranges::copy(codec->slots, std::back_inserter(all));
  return all;
}

static FieldCodec::Codes takeCodes(const FieldCodec &codec, FieldCodec::Codes &codes) {
  return std::exchange(codes, codes.subspan(codec.slots.size())).first(codec.slots.size());
}

uint64_t FieldSet::hash(uint64_t all, FieldCodec::Codes codes) const {
  for (const std::unique_ptr<FieldCodec> &codec : codecs)
    all = codec->hash(all, takeCodes(*codec, codes));
  return all;
}

bool FieldSet::hasCostlyPart() const { return std::ranges::any_of(codecs, &FieldCodec::isCostly); }

void FieldSet::expand(Part part, FieldCodec::Codes codes, Batch &batch, Unseen &unseen) const {
  for (const std::unique_ptr<FieldCodec> &codec : codecs)
    if (FieldCodec::Codes own = takeCodes(*codec, codes);
        codec->isCostly() == (part == Part::Costly))
      codec->expand(own, batch, unseen);
}

} // namespace weft::runtime
