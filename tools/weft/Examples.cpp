#include "tools/weft/Examples.h"

#include <map>

namespace weft::tools {

std::string examplesOf(const std::string &command) {
  static const std::map<std::string, std::string> kExamples = {{"weft", R"(
  weft new topics                   start from a small model and its data
  weft build model.weft -o model    compile it; ./model --help says what it can do
  weft build --help                 the flags and examples of one command)"},
                                                               {"new", R"(
  weft new topics)"},
                                                               {"check", R"(
  weft check model.weft
  weft check model.weft -D width=128)"},
                                                               {"build", R"(
  weft build model.weft -o model
  weft build model.weft -D width=128 --cpu portable -o model
  weft build model.weft --library -o libmodel.so
  weft build model.weft --emit source)"},
                                                               {"run", R"(
  weft run model.weft -- train --data train.csv --out run
  weft run model.weft --config run -- predict --weights run --data valid.csv)"},
                                                               {"interpret", R"(
  weft interpret model.weft -- eval --weights run --data valid.csv)"},
                                                               {"import", R"(
  weft import bert.weft google-bert/bert-base-cased -o base
  weft build bert.weft --config base -o bert)"},
                                                               {"export", R"(
  weft export bert.weft tuned -o for-transformers)"},
                                                               {"schedule", R"(
  weft schedule model.weft -o model.schedule
  weft build model.weft --schedule model.schedule -o model)"},
                                                               {"tune", R"(
  weft tune model.weft -o model.schedule --budget 60 -- classify --data train.csv)"},
                                                               {"report", R"(
  weft report model.weft -o report.html -- classify --data train.csv)"},
                                                               {"fmt", R"(
  weft fmt model.weft model.schedule
  weft fmt --check *.weft
  weft fmt - < model.weft)"},
                                                               {"lsp", R"(
  weft lsp    the command to give an editor as the language server of .weft files)"}};
  return "Examples:" + kExamples.at(command);
}

} // namespace weft::tools
