#pragma once

#include "runtime/supervised/PieceStage.h"
#include "runtime/support/Json.h"

namespace weft::runtime {

struct Choice {
  Place place;
  /// Null if the record has none.
  Json id;
  std::string question;
  std::vector<std::string> options;
  std::optional<int32_t> answer;
};

/// The stage `multiple_choice`, which reads RACE.
class ChoiceStage : public PieceStage {
public:
  ChoiceStage(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : PieceStage(manifest, stage, options, {false, false, false, false, true}),
        optionLength(countArgument(stage, "option_length", 1)) {}

  /// Gives each question, and its example without the answer unless it lacks a text.
  void read(bool readsAnswers,
            const std::function<void(const Choice &, std::optional<Example>)> &visit);

private:
  Example encode(std::span<const int32_t> passage, const Choice &choice);
  void checkCount(const Choice &choice) const;

  size_t optionLength;
};

} // namespace weft::runtime
