#include "runtime/predict/Input.h"

#include "runtime/data/Spans.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr size_t kMaxLineBytes = size_t{1} << 20;
/// As `--format` spells them.
constexpr std::array<std::string_view, 5> kInputFormats = {"text", "tokenized", "conllu",
                                                           "conll2003", "labelled"};

[[noreturn]] void refuseAmbiguous(const Place &place, InputFormat other) {
  fail("{}: this line may be text or something else; give --format text or --format {}",
       place.text(), kInputFormats[static_cast<int>(other)]);
}

InputFormat detectFormat(Lines &lines, const InputRules &rules) {
  const PlacedLine *first = peekFirstWord(lines);
  if (!first)
    return InputFormat::Text;
  std::vector<std::string> words = splitAtSpaces(first->text);
  if (beginsConllu(first->text))
    return InputFormat::Conllu;
  if (words.front() == kDocumentStart)
    return InputFormat::Conll2003;
  if (rules.isLabel && words.size() > 1 && rules.isLabel(labelIn(words.front())))
    refuseAmbiguous(first->place, InputFormat::Labelled);
  if (hasFirstId(first->text) && (first->text.find('\t') != std::string::npos ||
                                  std::ranges::count(words, ConlluSentence::kNothing) > 0))
    refuseAmbiguous(first->place, InputFormat::Conllu);
  if (rules.givesTags && words.size() > 1 && isEntityTag(words.back()))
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
  InputReader(const Options &options, const InputRules &rules, const InputVisitor &visit)
      : columns(options.columns), asked(formatOf(options)), rules(rules), visit(visit) {}

  void read(const TextSource &file) {
    auto visitWords = [&](const Sentence &read) { visitNew(sentenceOf(read.words), read.place); };
    bool isTable = rules.isLabel && (isNamedAsTable(file.paths.front()) || !columns.text.empty());
    if (asked ? asked == InputFormat::Labelled : isTable) {
      readLabelledText(file, {.flags = columns, .needsLabel = false}, visitWords);
      return;
    }
    Lines lines(file);
    InputFormat format = asked ? *asked : detectFormat(lines, rules);
    if (format == InputFormat::Conll2003)
      readConll2003(lines, visitWords);
    else if (format != InputFormat::Conllu)
      readText(lines, format);
    else
      for (ConlluSentence sentence; sentence.read(lines);)
        visit(sentence, {});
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
        visit({}, {});
      if (format == InputFormat::Text)
        visitNew(rules.split(*line), lines.place(), *line);
      else
        visitNew(sentenceOf(chunks), lines.place());
    }
  }

  /// Adds the comments that a treebank has.
  void visitNew(ConlluSentence sentence, const Place &place, std::string_view line = {}) {
    sentence.place = place;
    if (!sentence.rows.empty())
      sentence.comments = {formatted("# sent_id = {}", ++count), "# text = " + sentence.surface()};
    visit(std::move(sentence), line);
  }

  ColumnFlags columns;
  std::optional<InputFormat> asked;
  const InputRules &rules;
  const InputVisitor &visit;
  int64_t count = 0;
};

} // namespace

std::optional<InputFormat> formatOf(const Options &options) {
  if (options.format.empty())
    return std::nullopt;
  const auto *found = std::ranges::find(kInputFormats, options.format);
  if (found == kInputFormats.end())
    fail<UsageError>("--format: expected one of {}, found '{}'", fmt::join(kInputFormats, ", "),
                     options.format);
  return static_cast<InputFormat>(found - kInputFormats.begin());
}

TextSource inputOf(const Options &options) {
  return {options.data.empty() ? std::vector<std::string>{"-"} : options.data, options.encoding};
}

void readInput(const Options &options, const InputRules &rules, const InputVisitor &visit) {
  InputReader reader(options, rules, visit);
  for (const std::string &file : inputOf(options).files())
    reader.read({{file}, options.encoding});
}

} // namespace weft::runtime
