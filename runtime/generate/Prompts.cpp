// The predictor of `prompts`: each line begins a text, which the task's decode steps continue.

#include "runtime/generate/TextTask.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

constexpr std::string_view kReplacement = "\xef\xbf\xbd";

/// A prompt's tokens, and those that follow them.
class Continuation {
public:
  Continuation(const Tokenizer &tokenizer, std::vector<int32_t> prompt)
      : tokenizer(tokenizer), pieces(std::move(prompt)), promptPieces(pieces.size()),
        taken(pieces.size()) {}

  /// The task knows only the first of the end tokens, so the text stops here at any other. An end
  /// token is written only if it is ordinary text.
  void add(int32_t piece) {
    if (hasEnded)
      return;
    const std::vector<int32_t> &ends = tokenizer.endTokens();
    bool isEnd = std::ranges::count(ends, piece) > 0;
    hasEnded = isEnd && piece != ends.front();
    if (!isEnd || !tokenizer.isSpecial(piece))
      pieces.push_back(piece);
  }
  std::span<const int32_t> added() const { return std::span(pieces).subspan(promptPieces); }

  /// The text that has not been taken yet. Unless `isLast`, half a character waits for the rest.
  std::string take(bool isLast) {
    // A token's spelling depends on whether one comes before it.
    std::span<const int32_t> recent = std::span(pieces).subspan(context);
    std::string before = tokenizer.decode(recent.first(taken - context)),
                all = tokenizer.decode(recent);
    if (!isLast && (all.ends_with(kReplacement) || all.size() <= before.size()))
      return "";
    context = std::exchange(taken, pieces.size());
    return all.substr(std::ranges::mismatch(all, before).in1 - all.begin());
  }

private:
  const Tokenizer &tokenizer;
  std::vector<int32_t> pieces;
  size_t promptPieces, taken, context = 0;
  bool hasEnded = false;
};

int32_t startOfEmptyPrompt(const Tokenizer &tokenizer, const Place &place) {
  if (auto start = tokenizer.roles().find("bos_token"); start != tokenizer.roles().end())
    return start->second;
  if (std::optional<int32_t> end = tokenizer.find(Marker::EndOfText))
    return *end;
  fail("{}: the prompt is empty, and the tokenizer has no token that begins a text", place.text());
}

void continueBatch(TextTask &run, std::span<const PlacedLine> lines) {
  const Tokenizer &tokenizer = *run.tokenizer;
  const std::vector<int32_t> &ends = tokenizer.endTokens();
  // What would close the text has no place in one that goes on.
  TextTemplate opening{.before = run.textTemplate().before};
  Batch batch;
  std::vector<Continuation> texts;
  for (const auto &[text, place] : lines) {
    std::vector<int32_t> tokens = run.encode(text, place);
    texts.emplace_back(tokenizer, tokens);
    tokens = opening.around(tokens);
    run.checkLength(place, tokens.size());
    if (tokens.empty())
      tokens = {startOfEmptyPrompt(tokenizer, place)};
    tokens.resize(tokens.size() + countArgument(run.stage, "spare", 0));
    run.addResult(batch, 0, tokens);
    batch.fields[run.stage.results[1]].add(std::span<const int32_t>())[0] =
        ends.empty() ? -1 : ends.front();
    batch.places.push_back(place);
    ++batch.examples;
  }

  // The first text of a batch is written as it grows.
  int output = run.findText();
  bool streams = !run.options.json;
  std::string unwritten = lines.front().text;
  runPrediction(run.session, run.task, std::move(batch), run.moment,
                [&](const Frame &frame, int row, int example) {
                  for (int32_t piece : outputOf(run.function, frame, output, row))
                    texts[example].add(piece);
                  if (streams && example == 0)
                    emitText(std::exchange(unwritten, "") + texts[0].take(/*isLast=*/false));
                });
  for (size_t example = 0; example < lines.size(); ++example) {
    std::string rest = texts[example].take(/*isLast=*/true);
    std::span<const int32_t> added = texts[example].added();
    if (streams)
      emitText((example == 0 ? "" : lines[example].text) + rest + "\n");
    else
      emitText(Json{{"prompt", lines[example].text},
                    {"text", rest},
                    {"tokens", std::vector(added.begin(), added.end())}}
                   .dump() +
               "\n");
  }
}

void continuePrompts(Session &session, const Task &task, const PredictOptions &options) {
  TextTask run(session, task, options);
  run.forEachBatch([&](std::span<const PlacedLine> lines) { continueBatch(run, lines); });
  run.unknowns.finish();
}

} // namespace

const PredictorKind kPromptsPredictor = {&kPromptsStage, continuePrompts};

} // namespace weft::runtime
