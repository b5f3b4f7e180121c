#include "runtime/weights/RunLog.h"

#include "runtime/support/Json.h"

#include <fcntl.h>
#include <fstream>

namespace weft::runtime {

RunLog::RunLog(const Path &folder, int64_t savedStep, int64_t savedBytes)
    : lines(folder / "metrics.jsonl", O_WRONLY | O_CREAT | O_APPEND),
      bytes(std::min(savedBytes, static_cast<int64_t>(file_size(lines.path())))),
      step(savedStep + 1), events(folder, step) {
  resize_file(lines.path(), bytes);
  recallLosses();
}

/// A line that a user has spoiled costs a point of the picture, and not the run.
void RunLog::recallLosses() {
  std::ifstream file(lines.path());
  for (std::string line; std::getline(file, line);) {
    Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!json.is_object() || !json["step"].is_number_integer())
      continue;
    if (json["loss"].is_number())
      curve.addTraining(json["step"], json["loss"]);
    if (json["valid"].is_object() && json["valid"]["loss"].is_number())
      curve.addHeldOut(json["step"], json["valid"]["loss"]);
  }
}

void RunLog::addTraining(std::string_view name, double value) {
  events.add("train/", name, value);
  if (name == "loss")
    curve.addTraining(step, value);
}

void RunLog::addHeldOut(std::string_view name, double value) {
  events.add("valid/", name, value);
  if (name == "loss")
    curve.addHeldOut(step, value);
}

void RunLog::endStep(std::string_view line) {
  lines.write(line);
  bytes += std::ssize(line);
  events.endStep(step++);
}

int64_t RunLog::save() const {
  lines.sync();
  writeFile(lines.path().parent_path() / "loss.svg", curve.draw());
  return bytes;
}

} // namespace weft::runtime
