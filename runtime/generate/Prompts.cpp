// The predictor of `prompts`: each line begins a text, which the task's decode steps continue.

#include "runtime/generate/TextTask.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <fmt/ranges.h>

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

/// A JSON list, an object with one as `tokens`, or numbers with spaces or commas between them.
std::vector<int32_t> parseIds(const PlacedLine &line) {
  std::string text = line.text;
  if (trimmed(text).starts_with('{'))
    text = parseJson(text, line.place.text())["tokens"].dump();
  std::vector<int32_t> ids;
  for (const std::string &word : splitAtAny(text, "[], \t")) {
    if (word.empty())
      continue;
    double id = isDigits(word) ? numberIn(word).value_or(-1) : -1;
    if (id < 0 || id > INT32_MAX)
      fail("{}: expected the ids of tokens, or an object that has them as 'tokens', found '{:.40}'",
           line.place.text(), word);
    ids.push_back(static_cast<int32_t>(id));
  }
  if (ids.empty())
    fail("{}: has no ids", line.place.text());
  return ids;
}

void addPrompt(const TextTask &run, std::vector<int32_t> tokens, const Place &place, Batch &batch) {
  run.checkLength(place, tokens.size());
  tokens.resize(tokens.size() + countArgument(run.stage, "spare", 0));
  run.addResult(batch, 0, tokens);
  bool hasEnd = run.tokenizer && !run.tokenizer->endTokens().empty();
  batch.fields[run.stage.results[1]].add(std::span<const int32_t>())[0] =
      hasEnd ? run.tokenizer->endTokens().front() : -1;
  batch.places.push_back(place);
  ++batch.examples;
}

/// The prompts are taken as they are, and the new tokens are written up to and with one that ends.
void continueIds(TextTask &run, std::span<const PlacedLine> lines) {
  Batch batch;
  for (const PlacedLine &line : lines)
    addPrompt(run, parseIds(line), line.place, batch);
  std::vector<std::vector<int32_t>> added(lines.size());
  int output = run.findText();
  runPrediction(run.session, run.task, std::move(batch), run.moment,
                [&](const Frame &frame, int row, int example) {
                  for (std::vector<int32_t> &own = added[example];
                       int32_t piece : outputOf(run.function, frame, output, row))
                    if (own.empty() || !run.tokenizer ||
                        std::ranges::count(run.tokenizer->endTokens(), own.back()) == 0)
                      own.push_back(piece);
                });
  for (const std::vector<int32_t> &tokens : added)
    emit((run.options.json ? Json{{"tokens", tokens}}.dump()
                           : formatted("{}", fmt::join(tokens, " "))) +
         "\n");
}

void continueBatch(TextTask &run, std::span<const PlacedLine> lines) {
  const Tokenizer &tokenizer = *run.tokenizer;
  // What would close the text has no place in one that goes on.
  TextTemplate opening{.before = run.textTemplate().before};
  Batch batch;
  std::vector<Continuation> texts;
  for (const auto &[text, place] : lines) {
    std::vector<int32_t> tokens = run.encode(text, place);
    texts.emplace_back(tokenizer, tokens);
    tokens = opening.around(tokens);
    if (tokens.empty())
      tokens = {startOfEmptyPrompt(tokenizer, place)};
    addPrompt(run, std::move(tokens), place, batch);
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
  run.forEachBatch([&](std::span<const PlacedLine> lines) {
    (options.ids ? continueIds : continueBatch)(run, lines);
  });
  run.unknowns.finish();
}

} // namespace

const PredictorKind kPromptsPredictor = {&kPromptsStage, continuePrompts};

} // namespace weft::runtime
