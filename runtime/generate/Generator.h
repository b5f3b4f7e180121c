#pragma once

#include "runtime/generate/Beams.h"
#include "runtime/generate/Continuation.h"

namespace weft::runtime {

/// Runs a task on `prompts` or `sources`, with the flags that were given and else the checkpoint's
/// defaults.
class Generator {
public:
  /// `usual` are options for which neither has a value.
  explicit Generator(TextTask &run, const OptionTexts &usual = {});

  bool hasBeams() const { return beams.beams > 1; }
  /// Whether a prompt is read by an encoder, so that the text does not go on from it.
  bool hasEncoder() const { return run.stage.name == "sources"; }
  Continuation continuation(std::vector<int32_t> before) const {
    return {run.tokenizer.get(), std::move(before), stops};
  }
  void addPrompt(std::vector<int32_t> tokens, const Place &place, Batch &batch) const;
  /// Fills a text for each example, and calls `grew` as they grow.
  void generate(Batch batch, std::span<Continuation> texts, const std::function<void()> &grew,
                DecodeControl control = {});

private:
  TextTask &run;
  BeamOptions beams;
  std::vector<std::string> stops;
};

/// Holds one conversation, in which each line is the user's next message.
void holdConversation(TextTask &run);

} // namespace weft::runtime
