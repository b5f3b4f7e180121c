#include "tools/weft/Examples.h"

#include <string_view>

namespace weft::tools {

std::string examplesOf(const std::string &command) {
  static constexpr struct {
    std::string_view command, line;
  } kExamples[] = {
      {"weft", "weft new topics                   start from a small model and its data"},
      {"weft", "weft build model.weft -o model    compile it; ./model --help says what it can do"},
      {"weft", "weft build --help                 the flags and examples of one command"},
      {"new", "weft new topics"},
      {"check", "weft check model.weft"},
      {"check", "weft check model.weft -D width=128"},
      {"build", "weft build model.weft -o model"},
      {"build", "weft build model.weft -D width=128 --cpu portable -o model"},
      {"build", "weft build model.weft --library -o libmodel.so"},
      {"build", "weft build model.weft --emit source"},
      {"build", "weft build model.weft --emit linalg --only forward --weights run -o forward.mlir"},
      {"run", "weft run model.weft -- train --data train.csv --out run"},
      {"run", "weft run model.weft --config run -- predict --weights run --data valid.csv"},
      {"run", "weft run HuggingFaceTB/SmolLM2-135M-Instruct -- chat"},
      {"interpret", "weft interpret model.weft -- eval --weights run --data valid.csv"},
      {"import", "weft import google-bert/bert-base-cased -o base"},
      {"import", "weft import mine.weft my-checkpoint -o base"},
      {"import", "weft build mine.weft --config base -o mine"},
      {"merge", "weft merge tuned -o whole"},
      {"export", "weft export bert.weft tuned -o for-transformers"},
      {"quantize", "weft quantize bert.weft tuned --to int8 -o small"},
      {"quantize",
       "weft quantize bert.weft tuned --to int4 --keep 'stack.0.*=int8' --data dev.tsv -o small"},
      {"quantize", "weft build bert.weft --config small -o bert"},
      {"schedule", "weft schedule model.weft -o model.schedule"},
      {"schedule", "weft build model.weft --schedule model.schedule -o model"},
      {"templates", "weft templates > mine.templates"},
      {"templates", "weft build model.weft --templates mine.templates -o model"},
      {"tune", "weft tune model.weft -o model.schedule --budget 60 -- classify --data train.csv"},
      {"report", "weft report model.weft -o report.html -- classify --data train.csv"},
      {"fmt", "weft fmt model.weft model.schedule"},
      {"fmt", "weft fmt --check *.weft"},
      {"fmt", "weft fmt - < model.weft"},
      {"lsp", "weft lsp    the command to give an editor as the language server of .weft files"},
  };
  std::string text = "Examples:";
  for (const auto &example : kExamples)
    if (example.command == command)
      text.append("\n  ").append(example.line);
  return text;
}

} // namespace weft::tools
