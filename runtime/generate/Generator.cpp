#include "runtime/generate/Generator.h"

#include "runtime/predict/Answers.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <fmt/ranges.h>

namespace weft::runtime {
namespace {

using FlagForKey = std::pair<const char *, const char *>;

/// The keys of a `generation_config.json` that shape a draw, and those that always count.
constexpr std::array<FlagForKey, 4> kKeysOfDraws = {{{"temperature", "--temperature"},
                                                     {"top_k", "--top-k"},
                                                     {"top_p", "--top-p"},
                                                     {"min_p", "--min-p"}}};
constexpr std::array<FlagForKey, 3> kOtherKeys = {{{"repetition_penalty", "--repetition-penalty"},
                                                   {"length_penalty", "--length-penalty"},
                                                   {"max_new_tokens", "--length"}}};

/// Those that would change the text and have no flag, with the values that turn them off.
void noteUnfollowed(const Json &defaults) {
  const Json neutral = {{"no_repeat_ngram_size", 0}, {"min_length", 0},
                        {"min_new_tokens", 0},       {"typical_p", 1},
                        {"bad_words_ids", nullptr},  {"suppress_tokens", Json::array()},
                        {"num_beam_groups", 1},      {"sequence_bias", nullptr}};
  for (const auto &[key, off] : neutral.items())
    if (defaults.contains(key) && defaults[key] != off)
      notice("the checkpoint's {} is not implemented, and has no effect", key);
}

OptionTexts withDefaults(const Task &task, const OptionTexts &given, Json defaults,
                         const OptionTexts &usual) {
  OptionTexts all = given;
  auto offer = [&](const std::string &flag, const std::string &text) {
    if (std::ranges::count(task.options, flag, &TaskOption::flag) > 0)
      all.emplace(flag, text);
  };
  auto offerKeys = [&](std::span<const FlagForKey> keys) {
    for (auto [key, flag] : keys)
      if (defaults.contains(key))
        offer(flag, defaults[key].dump());
  };
  bool asksForDraws =
      std::ranges::any_of(kKeysOfDraws, [&](FlagForKey key) { return given.contains(key.second); });
  bool draws = defaults.value("do_sample", Json()) == true;
  if (asksForDraws || defaults.contains("do_sample"))
    offer("--greedy", asksForDraws || draws ? "false" : "true");
  if (draws) {
    constexpr int kUsualTopK = 50;
    defaults.emplace("top_k", kUsualTopK);
    offerKeys(kKeysOfDraws);
  } else if (!asksForDraws && !given.contains("--greedy")) {
    offerKeys(std::array{FlagForKey{"num_beams", "--beams"}});
  }
  offerKeys(kOtherKeys);
  for (const auto &[flag, text] : usual)
    offer(flag, text);
  return all;
}

double valueOf(const Task &task, const OptionTexts &all, const std::string &flag, double absent) {
  auto option = std::ranges::find(task.options, flag, &TaskOption::flag);
  if (option == task.options.end())
    return absent;
  return all.contains(flag) ? parseOption(*option, all.at(flag)) : option->usual;
}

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

std::vector<ScoredToken> likeliestOf(std::span<const int32_t> scores, size_t count) {
  std::vector<ScoredToken> best;
  for (int32_t token = 0; count > 0 && token < std::ssize(scores); ++token) {
    auto score = std::bit_cast<float>(scores[token]);
    if (best.size() == count && score <= best.back().logProbability)
      continue;
    best.insert(std::ranges::upper_bound(best, score, std::greater(), &ScoredToken::logProbability),
                {token, score});
    best.resize(std::min(best.size(), count));
  }
  return best;
}

} // namespace

Generator::Generator(TextTask &run, const OptionTexts &usual)
    : run(run), textOutput(run.findText()), stops(run.options.stops) {
  if (run.tokenizer && !run.options.ignoresEnd)
    ends = run.tokenizer->endTokens();
  Json defaults =
      run.tokenizer ? run.tokenizer->ownFile(Tokenizer::kTokensFile)["generation"] : Json();
  if (!defaults.is_object())
    defaults = Json::object();
  noteUnfollowed(defaults);
  const OptionTexts &given = run.options.taskFlags;
  options = withDefaults(run.task, given, defaults, usual);
  // A task with no scores may have an option of this name for a search of its own.
  if (std::ranges::count(run.function.outputs, "scores", &Port::name) > 0) {
    beams = {static_cast<int>(valueOf(run.task, options, "--beams", 1)),
             valueOf(run.task, options, "--length-penalty", 1), defaults["early_stopping"] == true};
    if (valueOf(run.task, options, "--logprobs", 0) != 0)
      scoresOutput = findOutput(run.function, "scores");
  }
  if (scoresOutput && (hasBeams() || !run.options.json || run.options.ids))
    fail<UsageError>("--logprobs needs --json, and cannot go with --beams or --ids");
  for (auto [key, flag] : kKeysOfDraws)
    if (hasBeams() && given.contains(flag))
      fail<UsageError>("{} shapes random draws, and --beams makes none", flag);

  for (const Json &stop : defaults["stop_strings"])
    if (stop.is_string())
      stops.push_back(stop);
  if (std::ranges::count(stops, "") > 0)
    fail<UsageError>("--stop: expected a text that is not empty");
  if (!stops.empty() && !run.tokenizer)
    refuseMissingTokenizer(run.options);
}

Prompt Generator::encodePrompt(const PlacedLine &line) const {
  if (run.options.ids)
    return {parseIds(line)};
  TextTemplate specials = run.textTemplate();
  // What would close the text has no place in one that goes on.
  if (!hasEncoder())
    specials.after.clear();
  std::vector<int32_t> own = run.encode(line.text, line.place), tokens = specials.around(own);
  if (tokens.empty())
    tokens = {startOfEmptyPrompt(*run.tokenizer, line.place)};
  return {tokens, hasEncoder() ? std::vector<int32_t>() : own};
}

void Generator::addPrompt(std::vector<int32_t> tokens, const Place &place, Batch &batch) const {
  run.checkLength(place, tokens.size());
  if (hasEncoder())
    run.addResult(batch, 2, std::exchange(tokens, {countArgument(run.stage, "start", 0)}));
  else
    tokens.resize(tokens.size() + countArgument(run.stage, "spare", 0));
  run.addResult(batch, 0, tokens);
  // A search ends its beams itself.
  batch.fields[run.stage.results[1]].add(std::span<const int32_t>())[0] =
      ends.empty() || hasBeams() ? -1 : ends.front();
  batch.places.push_back(place);
  ++batch.examples;
}

void Generator::take(const Frame &frame, int row, Continuation &text) const {
  for (int32_t token : outputOf(run.function, frame, textOutput, row)) {
    text.add(token);
    if (!scoresOutput || text.choosings.size() == text.writtenCount())
      continue;
    std::span<const int32_t> scores = outputOf(run.function, frame, *scoresOutput, row);
    if (token < 0 || token >= std::ssize(scores))
      fail("with --logprobs, the task '{}' must predict each token's as 'scores'", run.task.name);
    text.choosings.push_back(
        {{token, std::bit_cast<float>(scores[token])}, likeliestOf(scores, alternatives)});
  }
}

std::string Generator::echoOf(const PlacedLine &prompt) const {
  return hasEncoder() || run.options.json || run.options.ids ? "" : prompt.text;
}

std::string Generator::spellEnd(const PlacedLine &prompt, Continuation &text) const {
  // The ids go up to and with one that ends the text.
  if (run.options.ids)
    return (run.options.json ? Json{{"tokens", text.generated()}}.dump()
                             : formatted("{}", fmt::join(text.generated(), " "))) +
           "\n";
  std::string rest = text.take(/*isLast=*/true);
  if (!run.options.json)
    return rest + "\n";
  Json result = {{"prompt", prompt.text}, {"text", rest}, {"tokens", text.written()}};
  addLogProbabilities(text, result);
  return result.dump() + "\n";
}

void Generator::addLogProbabilities(const Continuation &text, Json &result) const {
  if (!scoresOutput)
    return;
  Json &list = result["logprobs"] = Json::array();
  for (const Choosing &choosing : text.choosings)
    list.push_back(shortestReal(std::bit_cast<int32_t>(choosing.chosen.logProbability)));
}

void Generator::generate(Batch batch, std::span<Continuation> texts,
                         const std::function<void()> &grew, DecodeControl control) {
  run.session.setOptions(options);
  if (hasBeams()) {
    for (int example = 0; example < batch.examples; ++example) {
      Batch one;
      one.takeSlice(batch, example, example + 1);
      for (int32_t piece : searchBeams(run, std::move(one), beams))
        texts[example].add(piece);
    }
    grew();
    return;
  }
  control.isDone = [&, also = std::move(control.isDone)](int example) {
    return texts[example].isOver() || (also && also(example));
  };
  runPrediction(
      run.session, run.task, std::move(batch), run.moment,
      [&](const Frame &frame, int row, int example) {
        take(frame, row, texts[example]);
        grew();
      },
      control);
}

} // namespace weft::runtime
