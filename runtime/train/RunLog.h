#pragma once

#include "runtime/pictures/LossCurve.h"
#include "runtime/train/EventFile.h"

namespace weft::runtime {

/// A run's figures: as JSON Lines, as events for TensorBoard, and as a picture of the loss.
class RunLog {
public:
  /// Continues after `savedStep`, when the JSON had `savedBytes`. What came later is forgotten.
  RunLog(const Path &folder, int64_t savedStep, int64_t savedBytes);

  /// Refuses a folder in which continuing so would lose anything but this run's figures.
  static void checkFolder(const Path &folder, int64_t savedBytes, bool holdsRun);

  // These add to the step at hand.
  void addTraining(std::string_view name, double value);
  void addHeldOut(std::string_view name, double value);
  /// `line` is the step's JSON.
  void endStep(std::string_view line);

  /// Draws the picture, and returns how many bytes of JSON are now safe on the disk.
  int64_t save() const;

private:
  void recallLosses();

  File lines;
  int64_t bytes, step;
  EventFile events;
  LossCurve curve;
};

} // namespace weft::runtime
