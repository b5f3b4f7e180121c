#include "runtime/commands/HelpExamples.h"

#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

struct HelpExample {
  std::string command, arguments;
};

/// Only of what this model can do.
std::vector<HelpExample> helpExamples(const Manifest &manifest) {
  std::vector<HelpExample> examples;
  auto add = [&](const std::string &command, const std::string &name, const char *flags) {
    examples.push_back({command, name + (name.empty() ? "" : " ") + flags});
  };
  const std::vector<Task> &tasks = manifest.tasks;
  if (auto task = std::ranges::find_if(tasks, &Task::trains); task != tasks.end()) {
    add("train", task->name, "--data TRAIN --valid VALID --out run");
    add("train", task->name, "--data TRAIN --weights run --out tuned --steps 1000");
    add("eval", task->name, "--weights run --data VALID");
    add("bench", task->name, "--data TRAIN --profile");
  }
  auto predicts = [](const Task &task) { return task.predict.has_value(); };
  if (auto task = std::ranges::find_if(tasks, predicts); task != tasks.end()) {
    add("predict", task->name, "--weights run --prompt 'Some text'");
    add("predict", task->name, "--weights run --data TEXT --json");
  }
  for (const Task &task : tasks)
    if (!task.trains)
      add(task.name, "", "--weights run --prompt 'Some text'");
  if (!manifest.entries.empty()) {
    add("call", manifest.entries[0].name, "--weights run --input examples.jsonl");
    add("bench", manifest.entries[0].name, "--weights run --batch 8 --json");
  }
  add("tokenize", "", "--weights run --data TEXT");
  add("info", "", "--weights run");
  return examples;
}

std::string spellExample(const std::string &program, const HelpExample &example) {
  return formatted("\n  {} {} {}", program, example.command, example.arguments);
}

} // namespace

std::string examplesOfProgram(const Manifest &manifest, const std::string &program) {
  std::string text = "Examples:";
  std::vector<std::string> shown;
  for (const HelpExample &example : helpExamples(manifest))
    if (std::ranges::count(shown, example.command) == 0) {
      shown.push_back(example.command);
      text += spellExample(program, example);
    }
  return text;
}

std::string examplesOfCommand(const Manifest &manifest, const std::string &program,
                              const std::string &command) {
  std::string text;
  for (const HelpExample &example : helpExamples(manifest))
    if (example.command == command)
      text += spellExample(program, example);
  return text.empty() ? "This model has no task or entry for this command." : "Examples:" + text;
}

} // namespace weft::runtime
