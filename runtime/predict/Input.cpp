#include "runtime/predict/Input.h"

#include "runtime/predict/WordSplitter.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr size_t kMaxLineBytes = size_t{1} << 20;

[[noreturn]] void refuseAmbiguous(const Place &place, InputFormat other) {
  fail("{}: this line may be text or something else; give --format text or --format {}",
       place.text(), kInputFormats[static_cast<int>(other)]);
}

/// By the first line that is neither blank nor, perhaps, a comment.
InputFormat detectFormat(Lines &lines, const Predictor &predictor) {
  const PlacedLine *first =
      lines.peek([](std::string_view line) { return !isBlank(line) && !line.starts_with('#'); });
  if (!first)
    return InputFormat::Text;
  std::vector<std::string> words = splitAtSpaces(first->text);
  bool hasFirstId =
      words.front() == "1" || words.front() == "0.1" || words.front().starts_with("1-");
  if (hasFirstId && std::ranges::count(first->text, '\t') >= ConlluSentence::kColumns - 1)
    return InputFormat::Conllu;
  if (words.front() == kDocumentStart)
    return InputFormat::Conll2003;
  if (predictor.givesLabel() && words.size() > 1 && predictor.knowsLabel(labelIn(words.front())))
    refuseAmbiguous(first->place, InputFormat::Labelled);
  if (hasFirstId && (first->text.find('\t') != std::string::npos ||
                     std::ranges::count(words, ConlluSentence::kNothing) > 0))
    refuseAmbiguous(first->place, InputFormat::Conllu);
  if (predictor.givesTags() && words.size() > 1 && isEntityTag(words.back()))
    refuseAmbiguous(first->place, InputFormat::Conll2003);
  return InputFormat::Text;
}

ConlluSentence sentenceOf(const std::vector<std::string> &words) {
  ConlluSentence sentence;
  for (const std::string &word : words)
    sentence.rows.emplace_back(ConlluSentence::Row::Kind::Word,
                               std::to_string(sentence.rows.size() + 1), word);
  return sentence;
}

class InputReader {
public:
  InputReader(const Predictor &predictor, std::string_view mask,
              const std::function<void(ConlluSentence)> &visit)
      : predictor(predictor), mask(mask), visit(visit) {}

  void read(Lines &lines, InputFormat format) {
    auto visitWords = [&](const Sentence &read) { visitNew(sentenceOf(read.words), read.place); };
    if (format == InputFormat::Conll2003)
      readConll2003(lines, visitWords);
    else if (format == InputFormat::Labelled)
      readLabelledText(lines, visitWords);
    else if (format != InputFormat::Conllu)
      readText(lines, format);
    else
      for (ConlluSentence sentence; sentence.read(lines);)
        visit(sentence);
  }

private:
  void readText(Lines &lines, InputFormat format) {
    int64_t blanks = 0;
    while (std::optional<std::string_view> line = lines.next()) {
      if (line->size() > kMaxLineBytes)
        fail("{}: this line is longer than {}; put a sentence on each line", lines.place().text(),
             formatBytes(kMaxLineBytes));
      std::vector<std::string> chunks = splitAtSpaces(withPlainSpaces(*line));
      if (chunks.empty()) {
        ++blanks;
        continue;
      }
      for (; blanks > 0; --blanks)
        visit({});
      visitNew(format == InputFormat::Text ? splitText(chunks, predictor.words(), mask)
                                           : sentenceOf(chunks),
               lines.place());
    }
  }

  /// Adds the comments that a treebank has.
  void visitNew(ConlluSentence sentence, const Place &place) {
    sentence.place = place;
    if (!sentence.rows.empty())
      sentence.comments = {formatted("# sent_id = {}", ++count), "# text = " + sentence.surface()};
    visit(std::move(sentence));
  }

  const Predictor &predictor;
  std::string_view mask;
  const std::function<void(ConlluSentence)> &visit;
  int64_t count = 0;
};

} // namespace

void readInput(const TextSource &source, std::optional<InputFormat> format,
               const Predictor &predictor, std::string_view mask,
               const std::function<void(ConlluSentence)> &visit) {
  InputReader reader(predictor, mask, visit);
  for (const std::string &file : source.files()) {
    Lines lines({{file}, source.encoding});
    reader.read(lines, format ? *format : detectFormat(lines, predictor));
  }
}

} // namespace weft::runtime
