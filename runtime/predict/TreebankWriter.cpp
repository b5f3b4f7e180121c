// Writes the predictions of a task with fields into the columns of CoNLL-U that have their names.

#include "runtime/predict/AnswerWriter.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

using Sentence = ConlluSentence;

/// A new head clears the relation, so it comes first.
constexpr auto kColumns =
    std::to_array<std::pair<const char *, Sentence::Column>>({{"heads", Sentence::Head},
                                                              {"deprel", Sentence::Deprel},
                                                              {"lemma", Sentence::Lemma},
                                                              {"upos", Sentence::Upos},
                                                              {"xpos", Sentence::Xpos},
                                                              {"feats", Sentence::Feats}});

void setCell(Sentence::Row &row, Sentence::Column column, const std::string &value) {
  if (row.cell(column) == value)
    return;
  row.set(column, value);
  if (column == Sentence::Head)
    row.set(Sentence::Deprel, Sentence::kNothing);
  if (column == Sentence::Head || column == Sentence::Deprel)
    row.set(Sentence::Deps, Sentence::kNothing);
}

/// A word without a prediction must not seem to have the input's.
void setColumn(Sentence &sentence, Sentence::Column column, const JsonLine &values) {
  for (size_t word = 0; Sentence::Row &row : sentence.rows) {
    if (row.kind != Sentence::Row::Kind::Word)
      continue;
    const JsonLine value = word < values.size() ? values[word] : JsonLine(Sentence::kNothing);
    setCell(row, column, value.is_string() ? value.get<std::string>() : value.dump());
    ++word;
  }
}

Sentence sentenceOf(const Answer &answer, const JsonLine &line) {
  Sentence sentence = answer.sentence;
  if (!sentence.rows.empty())
    return sentence;
  if (!answer.outputs.empty() && !line.contains("words"))
    fail<UsageError>("--conllu needs predictions for the words of a words_field or subwords_field");
  for (const JsonLine &word : line.value("words", JsonLine::array()))
    sentence.rows.emplace_back(Sentence::Row::Kind::Word, std::to_string(sentence.rows.size() + 1),
                               word.get<std::string>());
  if (!sentence.rows.empty())
    sentence.comments.push_back("# text = " + sentence.surface());
  return sentence;
}

class TreebankWriter : public AnswerWriter {
public:
  explicit TreebankWriter(const Decoder &decoder) : decoder(decoder) {
    for (const auto &column : kColumns)
      for (const Port &port : decoder.function.outputs)
        if (port.name == column.first && port.type.element == Element::Int &&
            port.type.dims.size() == 1)
          columns.push_back(column);
    if (columns.empty())
      fail<UsageError>("--conllu is for tagged words, and the task predicts no heads, deprel, "
                       "lemma, upos, xpos or feats");
  }

  void write(std::span<const Answer> answers) override {
    std::string text;
    for (const Answer &answer : answers) {
      JsonLine line = decoder.decode(answer);
      Sentence sentence = sentenceOf(answer, line);
      for (const auto &[name, column] : columns)
        setColumn(sentence, column, line.value(name, JsonLine::array()));
      if (!sentence.rows.empty())
        text += sentence.text();
    }
    emitText(text);
  }

private:
  const Decoder &decoder;
  std::vector<std::pair<const char *, Sentence::Column>> columns;
};

} // namespace

std::unique_ptr<AnswerWriter> makeTreebankWriter(const Decoder &decoder,
                                                 const PredictOptions &options) {
  if (options.ids || options.csv || !options.npy.empty())
    fail<UsageError>("--conllu cannot go with --ids, --csv or --npy");
  return std::make_unique<TreebankWriter>(decoder);
}

} // namespace weft::runtime
