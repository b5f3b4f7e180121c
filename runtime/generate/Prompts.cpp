// The predictor of `prompts` and `sources`: the task's decode steps write a text for each line.

#include "runtime/generate/Generator.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <fmt/ranges.h>

namespace weft::runtime {
namespace {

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

/// The prompts are taken as they are, and the new tokens are written up to and with one that ends.
void continueIds(TextTask &run, Generator &generator, std::span<const PlacedLine> lines) {
  Batch batch;
  for (const PlacedLine &line : lines)
    generator.addPrompt(parseIds(line), line.place, batch);
  std::vector<Continuation> texts(lines.size(), generator.continuation({}));
  generator.generate(std::move(batch), texts, [] {});
  for (const Continuation &text : texts)
    emit((run.options.json ? Json{{"tokens", text.generated()}}.dump()
                           : formatted("{}", fmt::join(text.generated(), " "))) +
         "\n");
}

void continueBatch(TextTask &run, Generator &generator, std::span<const PlacedLine> lines) {
  bool goesOn = !generator.hasEncoder();
  TextTemplate specials = run.textTemplate();
  // What would close the text has no place in one that goes on.
  if (goesOn)
    specials.after.clear();
  Batch batch;
  std::vector<Continuation> texts;
  for (const auto &[text, place] : lines) {
    std::vector<int32_t> tokens = run.encode(text, place);
    texts.push_back(generator.continuation(goesOn ? tokens : std::vector<int32_t>()));
    tokens = specials.around(tokens);
    if (tokens.empty())
      tokens = {startOfEmptyPrompt(*run.tokenizer, place)};
    generator.addPrompt(std::move(tokens), place, batch);
  }

  // The first text of a batch is written as it grows.
  bool streams = !run.options.json;
  auto echoOf = [&](size_t example) { return goesOn ? lines[example].text : ""; };
  std::string unwritten = echoOf(0);
  generator.generate(std::move(batch), texts, [&] {
    if (streams)
      emitText(std::exchange(unwritten, "") + texts[0].take(/*isLast=*/false));
  });
  for (size_t example = 0; example < lines.size(); ++example) {
    std::string rest = texts[example].take(/*isLast=*/true);
    if (streams)
      emitText((example == 0 ? "" : echoOf(example)) + rest + "\n");
    else
      emitText(Json{{"prompt", lines[example].text},
                    {"text", rest},
                    {"tokens", texts[example].written()}}
                   .dump() +
               "\n");
  }
}

void continuePrompts(Session &session, const Task &task, const PredictOptions &options) {
  TextTask run(session, task, options);
  if (options.chats) {
    holdConversation(run);
    return;
  }
  Generator generator(run);
  run.forEachBatch([&](std::span<const PlacedLine> lines) {
    (options.ids ? continueIds : continueBatch)(run, generator, lines);
  });
  run.unknowns.finish();
}

} // namespace

const PredictorKind kPromptsPredictor = {&kPromptsStage, continuePrompts},
                    kSourcesPredictor = {&kSourcesStage, continuePrompts};

} // namespace weft::runtime
