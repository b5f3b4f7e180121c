// The fields that learn a vocabulary of inputs, in which position 0 is the unknown one.

#include "runtime/fields/FieldCodec.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

class OpenVocabulary {
public:
  OpenVocabulary(const std::string &dim, FieldContext &context)
      : learns(mustLearn(dim, context.options)), names((*context.vocabularies)[dim]) {
    if (!learns && !names.find(Vocabulary::Special::Unknown))
      fail("the stored vocabulary of '{}' has no unknown word, so it cannot hold inputs", dim);
    unknown = names.add(Vocabulary::Special::Unknown);
  }

  int32_t rowOf(const std::string &name) {
    return learns ? names.add(name) : names.find(name).value_or(unknown);
  }

  int32_t unknown = 0;

private:
  bool learns;
  Vocabulary &names;
};

class WordsField : public FieldCodec {
public:
  WordsField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Words, {false}),
        vocabulary(learnedArgument(context.manifest, stage, "vocab"), context),
        length(countArgument(stage, "length", 1)), lowers(truthArgument(stage, "lower")) {}

  bool encode(Row row, std::vector<std::vector<int32_t>> &codes) override {
    std::vector<std::string> words = wordsIn(row[0]);
    tooLong += words.size() > length;
    std::vector<int32_t> &rows = codes.emplace_back();
    for (const std::string &word : std::span(words).first(std::min(words.size(), length)))
      rows.push_back(vocabulary.rowOf(lowers ? lowerCase(word) : word));
    context.unknowns.check(std::ranges::count(rows, vocabulary.unknown), std::ssize(rows),
                           row[0].place());
    context.keepWords(dimArgument(stage, "seq"), std::move(words), rows.size());
    return !rows.empty();
  }

  void finish() override { noticeLong("texts", "words"); }

private:
  OpenVocabulary vocabulary;
  size_t length;
  bool lowers;
};

class CategoryField : public FieldCodec {
public:
  CategoryField(const Stage &stage, FieldContext &context)
      : FieldCodec(stage, context, Column::Role::Other, {true}),
        vocabulary(learnedArgument(context.manifest, stage, "kind"), context) {}

  bool lacks(Row) const override { return false; }

  bool encode(Row row, std::vector<std::vector<int32_t>> &codes) override {
    std::string name = row[0].label();
    int32_t position = name.empty() ? vocabulary.unknown : vocabulary.rowOf(name);
    if (!name.empty() && position == vocabulary.unknown && strangers++ == 0)
      firstStranger = formatted("'{:.40}' at {}", name, row[0].place().text());
    codes.push_back({position});
    return true;
  }

  void finish() override {
    if (strangers > 0)
      notice("column '{}': values that training never saw were read as unknown: {}, the first {}",
             columns[0].wanted(), strangers, firstStranger);
  }

private:
  OpenVocabulary vocabulary;
  int64_t strangers = 0;
  std::string firstStranger;
};

} // namespace

const StageKind kWordsFieldStage = fieldKind<WordsField>("words_field", 1),
                kCategoryFieldStage = fieldKind<CategoryField>("category_field", 1);

} // namespace weft::runtime
