#pragma once

#include "runtime/generate/Beams.h"
#include "runtime/generate/Continuation.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

struct Prompt {
  std::vector<int32_t> tokens;
  /// Those of them that the new ones are spelled after.
  std::vector<int32_t> before = {};
};

/// Runs a task on `prompts` or `sources`, with the flags that were given and else the checkpoint's
/// defaults.
class Generator {
public:
  /// `usual` are options for which neither has a value.
  explicit Generator(TextTask &run, const OptionTexts &usual = {});

  bool hasBeams() const { return beams.beams > 1; }
  /// Whether a prompt is read by an encoder, so that the text does not go on from it.
  bool hasEncoder() const { return run.stage.name == "sources"; }
  const OptionTexts &taskOptions() const { return options; }
  Continuation continuation(std::vector<int32_t> before) const {
    return {run.tokenizer.get(), std::move(before), ends, stops};
  }

  Prompt encodePrompt(const PlacedLine &line) const;
  void addPrompt(std::vector<int32_t> tokens, const Place &place, Batch &batch) const;
  /// Adds to `text` what a row of a decode step chose.
  void take(const Frame &frame, int row, Continuation &text) const;
  /// What the command writes when a prompt's text is done. Without `--json`, it has written the
  /// prompt before.
  std::string spellEnd(const PlacedLine &prompt, Continuation &text) const;
  std::string echoOf(const PlacedLine &prompt) const;
  /// Does nothing without `--logprobs`.
  void addLogProbabilities(const Continuation &text, Json &result) const;
  /// Fills a text for each example, and calls `grew` as they grow.
  void generate(Batch batch, std::span<Continuation> texts, const std::function<void()> &grew,
                DecodeControl control = {});

  /// With `--logprobs`, how many of the likeliest tokens a text keeps for each of its own.
  size_t alternatives = 0;

private:
  TextTask &run;
  OptionTexts options;
  /// Positions among the outputs. The second is set only with `--logprobs`.
  int textOutput;
  std::optional<int> scoresOutput;
  std::span<const int32_t> ends;
  BeamOptions beams;
  std::vector<std::string> stops;
};

/// Holds one conversation, in which each line is the user's next message.
void holdConversation(TextTask &run);

} // namespace weft::runtime
