#pragma once

#include "runtime/data/Dataset.h"

namespace weft::runtime {

struct Passage {
  std::string text;
  std::vector<Piece> pieces;
};

/// The tokens of a passage from `first` on, which an example has from `position` on.
struct PassageWindow {
  int32_t first = 0, size = 0, position = 0;
};

/// A model's best span of one window, by its positions in the example.
struct SpanGuess {
  int32_t start = 0, end = 0;
  double score = 0, null = 0;
};

/// A question, as far as finding and judging its answer needs it.
struct PosedQuestion {
  /// The span with the highest score among all windows, and their lowest `null`.
  struct Choice {
    /// A part of the passage, which is empty if no window's guess lay within it.
    std::string_view text;
    double score = 0, null = 0;
  };

  /// Takes a guess for each window.
  Choice choose(std::span<const SpanGuess> guesses) const;

  std::shared_ptr<const Passage> passage;
  std::vector<PassageWindow> windows;
  /// Empty if it has none.
  std::vector<std::string> answers = {};
};

/// The questions of held-out data, whose windows are its examples in order.
class AnswerKey : public GroundTruth {
public:
  /// With `best`, the figure is at its highest for `bestThreshold`.
  struct Grade {
    double figure = 0, best = 0, bestThreshold = 0;
  };
  /// Compares an answer with a right one, from 0 to 1.
  using Measure = double (*)(std::string_view, std::string_view);

  bool hasUnanswerable() const;
  /// The mean over the questions whose windows all have a guess.
  Grade grade(std::span<const SpanGuess> guesses, Measure measure) const;

  std::vector<PosedQuestion> questions;
  /// Without one, it is 0 if some question has no answer, and else every question gets one.
  std::optional<double> threshold;
};

/// SQuAD's measures, which ignore case, ASCII punctuation, articles and spacing.
double matchExactly(std::string_view guess, std::string_view gold);
double matchWords(std::string_view guess, std::string_view gold);

} // namespace weft::runtime
