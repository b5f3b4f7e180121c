#include "runtime/generate/Generator.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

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

} // namespace

Generator::Generator(TextTask &run, const OptionTexts &usual) : run(run), stops(run.options.stops) {
  Json defaults =
      run.tokenizer ? run.tokenizer->ownFile(Tokenizer::kTokensFile)["generation"] : Json();
  if (!defaults.is_object())
    defaults = Json::object();
  noteUnfollowed(defaults);
  const OptionTexts &given = run.options.taskFlags;
  OptionTexts all = withDefaults(run.task, given, defaults, usual);
  // A task with no scores may have an option of this name for a search of its own.
  if (std::ranges::count(run.function.outputs, "scores", &Port::name) > 0)
    beams = {static_cast<int>(valueOf(run.task, all, "--beams", 1)),
             valueOf(run.task, all, "--length-penalty", 1), defaults["early_stopping"] == true};
  for (auto [key, flag] : kKeysOfDraws)
    if (hasBeams() && given.contains(flag))
      fail<UsageError>("{} shapes random draws, and --beams makes none", flag);
  run.session.setOptions(std::move(all));

  for (const Json &stop : defaults["stop_strings"])
    if (stop.is_string())
      stops.push_back(stop);
  if (std::ranges::count(stops, "") > 0)
    fail<UsageError>("--stop: expected a text that is not empty");
  if (!stops.empty() && !run.tokenizer)
    refuseMissingTokenizer(run.options);
}

void Generator::addPrompt(std::vector<int32_t> tokens, const Place &place, Batch &batch) const {
  run.checkLength(place, tokens.size());
  if (hasEncoder())
    run.addResult(batch, 2, std::exchange(tokens, {countArgument(run.stage, "start", 0)}));
  else
    tokens.resize(tokens.size() + countArgument(run.stage, "spare", 0));
  run.addResult(batch, 0, tokens);
  // A search ends its beams itself.
  bool hasEnd = run.tokenizer && !run.tokenizer->endTokens().empty() && !hasBeams();
  batch.fields[run.stage.results[1]].add(std::span<const int32_t>())[0] =
      hasEnd ? run.tokenizer->endTokens().front() : -1;
  batch.places.push_back(place);
  ++batch.examples;
}

void Generator::generate(Batch batch, std::span<Continuation> texts,
                         const std::function<void()> &grew, DecodeControl control) {
  int output = run.findText();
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
        for (int32_t piece : outputOf(run.function, frame, output, row))
          texts[example].add(piece);
        grew();
      },
      control);
}

} // namespace weft::runtime
