// The predictor of `tagged_words`.

#include "runtime/supervised/TaggedWords.h"
#include "runtime/data/TaggedFiles.h"
#include "runtime/io/JsonExamples.h"
#include "runtime/predict/Annotation.h"
#include "runtime/predict/Input.h"
#include "runtime/predict/PredictQueue.h"
#include "runtime/support/Messages.h"

#include <numeric>

namespace weft::runtime {
namespace {

class Tagger {
public:
  Tagger(Session &session, const Task &task, const PredictOptions &options)
      : options(options), queue(session, task, options,
                                {{"tags", Element::Int, {"word"}},
                                 {"probabilities", Element::Real, {"word", "tag"}, false}}),
        reader(session.manifest(), task.stages.front(), queue.dataOptions()),
        findsEntities(areEntityTags(*reader.labels)) {}

  void run() {
    readInput(
        reader.options.source, options,
        {.split = [this](std::string_view line) { return split(line); }, .givesTags = true},
        [this](ConlluSentence sentence, std::string_view line) { add(std::move(sentence), line); });
    queue.flush();
    reader.noticeLong("sentences", "divided into windows");
  }

private:
  struct Input {
    ConlluSentence sentence;
    std::string text;
    std::vector<PiecedWord> words;
  };

  /// Keeps the words for `add`, which follows.
  ConlluSentence split(std::string_view line) {
    ConlluSentence sentence;
    found = findWords(reader.tokenizer, onOneLine(std::string(line)));
    sentence.rows.reserve(found.size());
    for (size_t end = 0; const PiecedWord &word : found) {
      if (!sentence.rows.empty() && word.begin == end)
        sentence.rows.back().set(ConlluSentence::Misc, ConlluSentence::kNoSpaceAfter);
      sentence.rows.emplace_back(ConlluSentence::Row::Kind::Word,
                                 std::to_string(sentence.rows.size() + 1),
                                 line.substr(word.begin, word.end - word.begin));
      end = word.end;
    }
    return sentence;
  }

  void add(ConlluSentence sentence, std::string_view line) {
    Input input{std::move(sentence), std::string(line), std::exchange(found, {})};
    if (line.empty()) {
      std::vector<std::string> forms = input.sentence.column(ConlluSentence::Form);
      input.text = joinWords(forms);
      input.words = encodeWords(reader.tokenizer, forms);
    }
    std::vector<Example> examples = reader.encode(input.words, input.sentence.place);
    queue.add(reader.slots, examples,
              [this, input = std::move(input)](std::span<const Outputs> outputs) mutable {
                return spell(input, outputs);
              });
  }

  std::string spell(Input &input, std::span<const Outputs> outputs) const {
    Prediction prediction;
    std::vector<double> probabilities;
    size_t count = reader.labels->size();
    prediction.tags.reserve(input.words.size());
    for (const Outputs &window : outputs)
      for (size_t word = 0, size = window.fields.at("tags").size(); word < size; ++word) {
        int32_t tag = window.position("tags", count, word);
        prediction.tags.push_back(reader.labels->name(tag));
        if (options.json && window.has("probabilities"))
          probabilities.push_back(window.real("probabilities", word * count + tag));
      }
    if (options.json)
      return describe(input, prediction.tags, probabilities);
    ConlluSentence &sentence = input.sentence;
    annotate(sentence, prediction,
             findsEntities ? ConlluSentence::Misc : columnArgument(reader.stage));
    return sentence.comments.empty() && sentence.rows.empty() ? "" : sentence.text();
  }

  /// Written as text, since a long line has too many words to make an object of each.
  std::string describe(const Input &input, const std::vector<std::string> &tags,
                       const std::vector<double> &probabilities) const {
    std::string line = R"({"text":)" + Json(input.text).dump() + R"(,"words":[)";
    Excerpts words{input.text}, entities{input.text};
    for (size_t index = 0; index < tags.size(); ++index) {
      words.open(input.words[index].begin, input.words[index].end, line);
      line.append(R"(,"tag":)").append(Json(tags[index]).dump());
      if (!probabilities.empty())
        line.append(R"(,"probability":)").append(Json(probabilities[index]).dump());
      line += '}';
    }
    if (!findsEntities)
      return line + "]}\n";
    line += R"(],"entities":[)";
    for (const Span &span : findSpans(std::vector<std::string_view>(tags.begin(), tags.end()))) {
      entities.open(input.words[span.first].begin, input.words[span.last].end, line);
      line.append(R"(,"type":)").append(Json(span.type).dump());
      if (!probabilities.empty()) {
        auto own = std::span(probabilities).subspan(span.first, span.last + 1 - span.first);
        line += R"(,"score":)";
        formatReal(static_cast<float>(std::accumulate(own.begin(), own.end(), 0.0) /
                                      static_cast<double>(own.size())),
                   line);
      }
      line += '}';
    }
    return line + "]}\n";
  }

  /// Parts of a text, from left to right, with their offsets in code points.
  struct Excerpts {
    /// Begins the next object of the list that `line` ends in.
    void open(size_t begin, size_t end, std::string &line) {
      characters += countCharacters(text.substr(bytes, begin - bytes));
      bytes = begin;
      std::string_view part = text.substr(begin, end - begin);
      appendFormatted(line, R"({}{{"text":{},"start":{},"end":{})", line.back() == '[' ? "" : ",",
                      Json(part).dump(), characters, characters + countCharacters(part));
    }

    std::string_view text;
    size_t bytes = 0;
    int64_t characters = 0;
  };

  const PredictOptions &options;
  PredictQueue queue;
  TagStage reader;
  bool findsEntities;
  std::vector<PiecedWord> found;
};

void predictTags(Session &session, const Task &task, const PredictOptions &options) {
  refuseOtherFlags(task, options, {"text", "tokenized", "conllu", "conll2003"});
  Tagger(session, task, options).run();
}

} // namespace

const PredictorKind kTaggedWordsPredictor = {&kTaggedWordsStage, predictTags};

} // namespace weft::runtime
