#include "runtime/predict/Input.h"

#include "runtime/data/TaggedFiles.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

constexpr size_t kMaxLineBytes = size_t{1} << 20;

[[noreturn]] void refuseAmbiguous(const Place &place, InputFormat other) {
  fail("{}: this line may be text or something else; give --format text or --format {}",
       place.text(), kInputFormats[static_cast<int>(other)]);
}

/// The first lines that are not blank and do not begin with `#`, as far as they have come.
std::vector<PlacedLine> peekSample(Lines &lines) {
  constexpr size_t kSampleLines = 20;
  std::vector<PlacedLine> sample;
  lines.peek([&](const PlacedLine &line) {
    if (!isBlank(line.text) && !line.text.starts_with('#'))
      sample.push_back(line);
    return sample.size() == kSampleLines ||
           (!(sample.empty() && isConlluComment(line.text)) && lines.pausesAfter(line));
  });
  return sample;
}

/// One line may end in "O" or "B-52" by chance.
bool looksTagged(std::span<const PlacedLine> sample) {
  return sample.size() > 1 && std::ranges::all_of(sample, [](const PlacedLine &line) {
           std::vector<std::string> cells = splitAtSpaces(line.text);
           return cells.front() == kDocumentStart ||
                  (cells.size() > 1 && isEntityTag(cells.back()));
         });
}

/// Whether the first two lines are each a word after its number.
bool looksNumbered(std::span<const PlacedLine> sample) {
  if (sample.size() < 2)
    return false;
  std::vector<std::string> one = splitAtSpaces(sample[0].text), two = splitAtSpaces(sample[1].text);
  return one.size() == 2 && two.size() == 2 &&
         ((one[0] == "0" && two[0] == "1") || (one[0] == "1" && two[0] == "2"));
}

InputFormat detectFormat(Lines &lines, const InputRules &rules, const ColumnFlags &columns) {
  std::vector<PlacedLine> sample = peekSample(lines);
  if (sample.empty())
    return InputFormat::Text;
  const PlacedLine &first = sample.front();
  std::vector<std::string> words = splitAtSpaces(first.text);
  if (beginsConllu(first.text))
    return InputFormat::Conllu;
  if (words.front() == kDocumentStart || (rules.givesTags && !columns.text.empty()))
    return InputFormat::Conll2003;
  checkUnlabelled(sample, rules.isLabel);
  if (rules.givesTags && (looksTagged(sample) || looksNumbered(sample)))
    refuseAmbiguous(first.place, InputFormat::Conll2003);
  bool hasNothing = std::ranges::count(words, ConlluSentence::kNothing) > 0;
  if (hasFirstId(first.text) && (hasNothing || first.text.find('\t') != std::string::npos))
    refuseAmbiguous(first.place, hasNothing ? InputFormat::Conllu : InputFormat::Conll2003);
  return InputFormat::Text;
}

ConlluSentence sentenceOf(const std::vector<std::string> &words) {
  ConlluSentence sentence;
  for (const std::string &word : words)
    sentence.rows.emplace_back(ConlluSentence::Row::Kind::Word,
                               std::to_string(sentence.rows.size() + 1),
                               word.empty() ? ConlluSentence::kNothing : word);
  return sentence;
}

class InputReader {
public:
  InputReader(const PredictOptions &options, const InputRules &rules, const InputVisitor &visit)
      : columns(options.columns), asked(formatOf(options)), rules(rules), visit(visit) {
    if (options.quoted && !asked)
      asked = InputFormat::Text;
  }

  void read(TextFiles file) {
    auto visitWords = [&](const Sentence &read) { visitNew(sentenceOf(read.words), read.place); };
    TagRequest untagged{.flags = columns, .column = ConlluSentence::Upos, .needsTags = false};
    if (asked ? asked == InputFormat::Labelled : isTable(file)) {
      readLabelledText(std::move(file), {{.flags = columns, .needsLabel = false}}, visitWords);
      return;
    }
    if ((asked ? asked == InputFormat::Conll2003 : rules.givesTags) && beginsJson(file)) {
      readTaggedJson(JsonRecords(std::move(file)), untagged, visitWords);
      return;
    }
    Lines lines(std::move(file));
    InputFormat format = asked ? *asked : detectFormat(lines, rules, columns);
    if (format == InputFormat::Conll2003)
      readConllColumns(lines, untagged, visitWords);
    else if (format != InputFormat::Conllu)
      readText(lines, format);
    else
      for (ConlluSentence sentence; sentence.read(lines);)
        visit(sentence, {});
  }

private:
  bool isTable(TextFiles &file) const {
    return rules.isLabel && (isNamedAsTable(*file.current().place().file) ||
                             !columns.text.empty() || beginsTable(file));
  }

  void readText(Lines &lines, InputFormat format) {
    int64_t blanks = 0;
    while (std::optional<std::string_view> line = lines.next()) {
      if (line->size() > kMaxLineBytes)
        fail("{}: this line is longer than {}; put a sentence on each line", lines.place().text(),
             formatBytes(kMaxLineBytes));
      std::vector<std::string> chunks = splitAtSpaces(onOneLine(withPlainSpaces(*line)));
      blanks += chunks.empty();
      if (chunks.empty() && !lines.areQuoted() && !lines.pauses())
        continue;
      for (; blanks > 0; --blanks)
        visit({}, {});
      if (chunks.empty())
        continue;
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

std::optional<InputFormat> formatOf(const PredictOptions &options) {
  if (options.format.empty())
    return std::nullopt;
  const auto *found = std::ranges::find(kInputFormats, options.format);
  if (found == kInputFormats.end())
    fail<UsageError>("--format: expected one of {}, found '{}'", fmt::join(kInputFormats, ", "),
                     options.format);
  return static_cast<InputFormat>(found - kInputFormats.begin());
}

TextSource inputOf(const PredictOptions &options, std::function<void()> flush) {
  if (options.quoted && formatOf(options) > InputFormat::Tokenized)
    fail<UsageError>("--quoted is for texts, and cannot go with --format {}", options.format);
  if (options.input)
    return {{options.inputName}, "", nullptr, options.quoted, options.input};
  if (!options.prompts.empty()) {
    std::string lines;
    for (const std::string &prompt : options.prompts) {
      if (validUtf8Prefix(prompt) < prompt.size())
        fail<UsageError>("--prompt: is not UTF-8 text");
      lines += Json(prompt).dump() + '\n';
    }
    return {{"--prompt"},
            "",
            nullptr,
            /*isQuoted=*/true,
            std::make_shared<std::string>(std::move(lines))};
  }
  return {options.data.empty() ? std::vector<std::string>{"-"} : options.data, options.encoding,
          std::move(flush), options.quoted};
}

void readInput(const TextSource &source, const PredictOptions &options, const InputRules &rules,
               const InputVisitor &visit) {
  InputReader reader(options, rules, visit);
  forEachFile(source, [&](TextFiles file) { reader.read(std::move(file)); });
}

} // namespace weft::runtime
