#include "runtime/supervised/Questions.h"

#include "runtime/supervised/Records.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

/// The first and last of a passage's tokens that an answer touches.
struct AnswerPieces {
  int32_t first, last;
};

std::optional<AnswerPieces> piecesOf(const Passage &passage, size_t begin,
                                     std::string_view answer) {
  std::string_view kept = trimmed(answer);
  begin += kept.data() - answer.data();
  const std::vector<Piece> &all = passage.pieces;
  auto first = std::ranges::upper_bound(all, begin, {}, &Piece::end),
       after = std::ranges::lower_bound(all, begin + kept.size(), {}, &Piece::begin);
  if (first >= after)
    return std::nullopt;
  return AnswerPieces{static_cast<int32_t>(first - all.begin()),
                      static_cast<int32_t>(after - all.begin()) - 1};
}

class QuestionSet {
public:
  QuestionSet(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : reader(manifest, stage, options), examples(reader.makeSpool()) {
    key->threshold = options.threshold;
  }

  std::unique_ptr<Dataset> read() {
    const TextSource &source = reader.options.source;
    readSquad(TextFiles(source), [&](const std::string &text, const std::vector<Question> &all) {
      std::shared_ptr<const Passage> passage = reader.encodePassage(text);
      for (const Question &question : all)
        add(question, {passage, {}});
    });
    if (misses > 0)
      notice("{}: offsets that miss their answer: {}, the first at {}; each moves to the nearest "
             "place that has its text",
             source.name(), misses, firstMiss);
    examples->finish("question", {.truth = key});
    reader.noticeCuts();
    return std::move(examples);
  }

private:
  void add(const Question &question, PosedQuestion posed) {
    std::optional<AnswerPieces> answer = locate(question, *posed.passage);
    bool isTraining = reader.options.isTraining;
    bool lacksLabel = !question.answers || (isTraining && !answer && !question.answers->empty());
    std::vector<Example> windows =
        lacksLabel ? std::vector<Example>() : reader.pose(question, posed);
    if (windows.empty()) {
      examples->skip(question.place);
      return;
    }
    for (size_t index = 0; index < windows.size(); ++index) {
      if (answer)
        pointAt(*answer, posed.windows[index], windows[index]);
      examples->add(windows[index]);
    }
    if (isTraining)
      return;
    for (const Question::Answer &right : question.answers.value())
      posed.answers.push_back(right.text);
    key->questions.push_back(std::move(posed));
  }

  /// The first answer that the passage has.
  std::optional<AnswerPieces> locate(const Question &question, const Passage &passage) {
    std::optional<AnswerPieces> first;
    for (const Question::Answer &answer :
         question.answers.value_or(std::vector<Question::Answer>())) {
      FoundAnswer found = findAnswer(passage.text, answer);
      if (found.missesOffset && misses++ == 0)
        firstMiss =
            question.place.text() + (question.id.is_null() ? "" : ", ID " + question.id.dump());
      if (found.begin && !first)
        first = piecesOf(passage, *found.begin, answer.text);
    }
    return first;
  }

  static void pointAt(const AnswerPieces &answer, const PassageWindow &window, Example &example) {
    if (answer.first < window.first || answer.last >= window.first + window.size)
      return;
    int32_t shift = window.position - window.first;
    std::span labels = std::span(example.fields).last(3);
    labels[0] = {answer.first + shift};
    labels[1] = {answer.last + shift};
    labels[2] = {0};
  }

  QuestionStage reader;
  std::unique_ptr<ExampleSpool> examples;
  std::shared_ptr<AnswerKey> key = std::make_shared<AnswerKey>();
  int64_t misses = 0;
  std::string firstMiss;
};

std::unique_ptr<Dataset> openQuestions(const Manifest &manifest, const Stage &stage,
                                       const DataOptions &options) {
  return QuestionSet(manifest, stage, options).read();
}

} // namespace

std::vector<Example> QuestionStage::pose(const Question &question, PosedQuestion &posed) {
  std::span<const Piece> pieces = posed.passage->pieces;
  std::optional<Ids> b = unknowns.ids(tokenizer, question.text, question.place);
  if (pieces.empty() || b->empty())
    return {};
  unknowns.check(tokenizer, pieces, question.place);
  size_t kept = layout.roomForB(std::min(b->size(), questionLength), pieces.size());
  longQuestions += kept < b->size();
  b->resize(kept);
  size_t room = layout.room(/*isPair=*/true) - kept;
  tooLong += pieces.size() > room;
  std::vector<Example> examples;
  for (size_t first = 0, end = 0; end < pieces.size(); first += std::min(stride, room)) {
    end = std::min(first + room, pieces.size());
    Ids a(end - first);
    std::ranges::transform(pieces.subspan(first, a.size()), a.begin(), &Piece::id);
    Sequence own = layout.arrange(a, b);
    Ids allowed(own.tokens.size()), pooled = {own.pooled};
    std::fill_n(allowed.begin() + own.firstOfA, a.size(), 1);
    posed.windows.push_back(
        {static_cast<int32_t>(first), static_cast<int32_t>(a.size()), own.firstOfA});
    examples.push_back(
        {question.place, {own.tokens, own.segments, pooled, allowed, pooled, pooled, {1}}});
  }
  return examples;
}

void QuestionStage::noticeCuts() const {
  noticeLong("examples", "divided into windows");
  if (longQuestions > 0)
    notice("{}: questions that were too long were cut off: {}", options.source.name(),
           longQuestions);
}

const StageKind kQuestionsStage = pieceStageKind("questions", 7, openQuestions);

} // namespace weft::runtime
