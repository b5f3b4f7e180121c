#include "runtime/train/RunLog.h"

#include "runtime/support/Json.h"
#include "runtime/weights/OutputKinds.h"

#include <fcntl.h>
#include <fstream>

namespace weft::runtime {

constexpr std::string_view kMetricsFile = "metrics.jsonl", kCurveFile = "loss.svg",
                           kLineOpening = R"({"step":)";

/// The last may be cut short, or after a loss of power be zeros.
static bool areStepLines(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\n'), text.size());
    if (end > 0 && !text.starts_with(kLineOpening) && !kLineOpening.starts_with(text))
      return false;
  }
  return true;
}

void RunLog::checkFolder(const Path &folder, int64_t savedBytes, bool holdsRun) {
  checkOutput(folder / kMetricsFile,
              {"the log of this run alone", [&](std::string_view text) {
                 std::string_view kept = text.substr(0, savedBytes);
                 // Before its first save, only its events tell a run's log from another program's.
                 return (holdsRun || EventFile::isIn(folder)) &&
                        (kept.empty() || kept.find(kLineOpening) != std::string_view::npos) &&
                        areStepLines(text.substr(kept.size()));
               }});
  checkOutput(folder / kCurveFile,
              holdsRun ? lossCurveOutput() : unrecognised("a file of a run in this folder"));
}

RunLog::RunLog(const Path &folder, int64_t savedStep, int64_t savedBytes)
    : lines(folder / kMetricsFile, O_WRONLY | O_CREAT | O_APPEND),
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
  writeFile(lines.path().parent_path() / kCurveFile, curve.draw());
  return bytes;
}

} // namespace weft::runtime
