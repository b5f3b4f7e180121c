// The fields that a tokenizer cuts into tokens.

#include "runtime/fields/FieldCodec.h"
#include "runtime/stages/Layout.h"
#include "runtime/supervised/Words.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {
namespace {

using Role = Column::Role;

class LaidOutField : public FieldCodec {
protected:
  LaidOutField(const Stage &stage, FieldContext &context, Role role,
               std::initializer_list<bool> scalars)
      : FieldCodec(stage, context, role, scalars),
        tokenizer(requireTokenizer(stage, context.options)),
        layout(context.manifest, stage, tokenizer) {}

  Ids idsOf(const Cell &cell) { return context.unknowns.ids(tokenizer, cell.text(), cell.place()); }

  const Tokenizer &tokenizer;
  const Layout layout;
};

class CutField : public LaidOutField {
public:
  void finish() override { noticeLong("examples", "tokens"); }

protected:
  CutField(const Stage &stage, FieldContext &context, Role role,
           std::initializer_list<bool> scalars)
      : LaidOutField(stage, context, role, scalars),
        rule(static_cast<Rule>(choiceArgument(
            stage, "cut",
            std::to_array<std::string_view>({"end", "start", "first", "second", "never"})))) {}

  /// Says whether it cut anything.
  bool cut(Ids &a, std::optional<Ids> &b, const Cell &cell) const {
    size_t room = layout.room(b.has_value()), sizeOfB = b ? b->size() : 0;
    if (a.size() + sizeOfB <= room)
      return false;
    if (rule == Rule::Never)
      cell.refuse(formatted("has {} tokens, and {} fit", a.size() + sizeOfB, room));
    if (b) {
      // The text that is to be cut keeps one token at least.
      sizeOfB = rule == Rule::First    ? std::min(sizeOfB, room - 1)
                : rule == Rule::Second ? room - std::min(a.size(), room - 1)
                                       : layout.roomForB(sizeOfB, a.size());
      keep(*b, sizeOfB);
    }
    keep(a, room - sizeOfB);
    return true;
  }

private:
  enum class Rule : uint8_t { End, Start, First, Second, Never };

  void keep(Ids &text, size_t count) const {
    auto spare = static_cast<ptrdiff_t>(text.size() - std::min(count, text.size()));
    auto first = rule == Rule::Start ? text.begin() : text.end() - spare;
    text.erase(first, first + spare);
  }

  Rule rule;
};

class TextField : public CutField {
public:
  TextField(const Stage &stage, FieldContext &context)
      : CutField(stage, context, Role::Text, {false, false, true}) {
    const std::string &pair = textArgument(stage, "pair");
    if (!pair.empty() || columns.front().name.empty())
      columns.push_back({pair, Role::Pair, /*isOptional=*/pair.empty()});
  }

  bool lacks(Row row) const override {
    if (context.options.keepsEmptyTexts)
      return false;
    return row[0].isEmpty() ||
           (row.size() > 1 && row[1].isEmpty() && !(columns[1].isOptional && row[1].isAbsent()));
  }

  bool encode(Row row, std::vector<Ids> &codes) override {
    Ids a = idsOf(row[0]);
    std::optional<Ids> b =
        row.size() > 1 && !row[1].isAbsent() ? std::optional(idsOf(row[1])) : std::nullopt;
    if ((a.empty() || (b && b->empty())) && !context.options.keepsEmptyTexts)
      return false;
    tooLong += cut(a, b, row[0]);
    Sequence sequence = layout.arrange(a, b);
    codes.insert(codes.end(), {sequence.tokens, sequence.segments, {sequence.pooled}});
    return !sequence.tokens.empty();
  }
};

class ChoicesField : public CutField {
public:
  ChoicesField(const Stage &stage, FieldContext &context)
      : CutField(stage, context, Role::Other, {false, false, false, false, false}) {
    if (const std::string &shared = textArgument(stage, "context"); !shared.empty())
      columns.push_back({shared});
  }

  bool lacks(Row row) const override { return std::ranges::any_of(row, &Cell::isEmpty); }

  bool encode(Row row, std::vector<Ids> &codes) override {
    if (!row[0].isList())
      row[0].refuseAsNot("a list of texts");
    std::vector<Cell> options = row[0].items("");
    // A table with a column for each has spare ones in some rows.
    while (!options.empty() && options.back().isEmpty())
      options.pop_back();
    if (const Dim &choice = context.dimOf(stage, "choice");
        choice.kind == Dim::Kind::Fixed && choice.size != std::ssize(options))
      row[0].refuse(formatted("has {} texts, and '{}' has size {}", options.size(), choice.name,
                              choice.size));
    context.lengths[dimArgument(stage, "choice")] = {options.size(), options.size()};
    std::optional<Ids> shared = row.size() > 1 ? std::optional(idsOf(row[1])) : std::nullopt;
    Ids tokens, segments, positions, owners, pooled;
    bool isCut = false;
    for (const Cell &option : options) {
      Ids a = shared ? *shared : idsOf(option);
      std::optional<Ids> b = shared ? std::optional(idsOf(option)) : std::nullopt;
      isCut |= cut(a, b, option);
      Sequence own = layout.arrange(a, b);
      if (own.tokens.empty())
        return false;
      auto start = static_cast<int32_t>(tokens.size());
      std::ranges::copy(own.tokens, std::back_inserter(tokens));
      std::ranges::copy(own.segments, std::back_inserter(segments));
      positions.resize(tokens.size());
      std::iota(positions.begin() + start, positions.end(), 0);
      owners.resize(tokens.size(), static_cast<int32_t>(pooled.size()));
      pooled.push_back(start + own.pooled);
    }
    tooLong += isCut;
    codes.insert(codes.end(), {tokens, segments, positions, owners, pooled});
    return !options.empty();
  }
};

class SubwordsField : public LaidOutField {
public:
  SubwordsField(const Stage &stage, FieldContext &context)
      : LaidOutField(stage, context, Role::Words, {false, false, false}) {}

  bool encode(Row row, std::vector<Ids> &codes) override {
    std::vector<std::string> words = wordsIn(row[0]);
    size_t room = layout.room(/*isPair=*/false);
    Ids pieces, starts;
    bool isCut = false;
    for (const PiecedWord &word : encodeWords(tokenizer, words)) {
      if (pieces.size() < room)
        starts.push_back(static_cast<int32_t>(pieces.size()));
      std::ranges::copy(word.ids, std::back_inserter(pieces));
      isCut = pieces.size() > room;
    }
    tooLong += isCut;
    Sequence sequence = layout.arrange(std::span(pieces).first(std::min(pieces.size(), room)));
    for (int32_t &start : starts)
      start += sequence.firstOfA;
    context.keepWords(dimArgument(stage, "word"), std::move(words), starts.size());
    codes.insert(codes.end(), {sequence.tokens, sequence.segments, starts});
    return !starts.empty();
  }

  void finish() override { noticeLong("sentences", "tokens"); }
};

} // namespace

const StageKind kTextFieldStage = fieldKind<TextField>("text_field", 3, /*needsTokenizer=*/true),
                kChoicesFieldStage =
                    fieldKind<ChoicesField>("choices_field", 5, /*needsTokenizer=*/true),
                kSubwordsFieldStage =
                    fieldKind<SubwordsField>("subwords_field", 3, /*needsTokenizer=*/true);

} // namespace weft::runtime
