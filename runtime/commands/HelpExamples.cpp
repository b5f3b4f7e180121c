#include "runtime/commands/HelpExamples.h"

#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

struct HelpExample {
  std::string command, arguments;
  /// Whether the program's own help shows it, and not only the command's.
  bool isFirstStep = false;
};

/// The flag that gives `task` something to predict from.
const char *inputOfPrediction(const Task &task) {
  if (task.stages.empty())
    return "--data inputs.jsonl";
  return writesTexts(task) ? "--prompt 'Some text'" : "--data TEXT";
}

/// Only of what this model can do.
std::vector<HelpExample> helpExamples(const Manifest &manifest) {
  std::vector<HelpExample> examples;
  const std::vector<Task> &tasks = manifest.tasks;
  if (auto task = std::ranges::find_if(tasks, &Task::trains); task != tasks.end()) {
    const std::string &name = task->name;
    examples = {{"train", name + " --data TRAIN --valid VALID --out run", true},
                {"train", name + " --data TRAIN --weights run --out tuned --steps 100"},
                {"eval", name + " --weights run --data VALID", true},
                {"bench", name + " --data TRAIN --profile"}};
    if (task->gradient < 0)
      std::erase_if(examples, [](const HelpExample &one) { return one.command == "train"; });
  }
  for (const Task &task : tasks) {
    if (!task.predict)
      continue;
    std::string flags = formatted("--weights run {}", inputOfPrediction(task));
    examples.push_back({"predict", task.name + " " + flags, task.trains});
    if (!task.trains)
      examples.push_back({task.name, flags, true});
    if (!task.stages.empty() && task.stages.front().name == "prompts")
      examples.push_back({"chat", "--weights run --system 'Be brief.'"});
  }
  if (!manifest.entries.empty()) {
    const std::string &name = manifest.entries[0].name;
    examples.push_back({"call", name + " --weights run --input inputs.jsonl", true});
    examples.push_back({"bench", name + " --weights run --data inputs.jsonl --json"});
  }
  examples.push_back({"serve", "--weights run --port 8000"});
  examples.push_back({"tokenize", "--tokenizer tokenizer.json --data TEXT"});
  examples.push_back({"info", "--weights run", true});
  return examples;
}

std::string spellExample(const std::string &program, const HelpExample &example) {
  return formatted("\n  {} {} {}", program, example.command, example.arguments);
}

} // namespace

std::string examplesOfProgram(const Manifest &manifest, const std::string &program) {
  std::string text = "Examples:";
  for (const HelpExample &example : helpExamples(manifest))
    if (example.isFirstStep)
      text += spellExample(program, example);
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
