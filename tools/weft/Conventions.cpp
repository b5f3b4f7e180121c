#include "tools/weft/Conventions.h"

#include "tools/weft/Installation.h"

#include "llvm/Support/Regex.h"

namespace weft::tools {

const runtime::Json &conventions(const char *section) {
  static const runtime::Json all =
      runtime::readJsonObject(checkpointHelper().replace_filename("transformers.json"));
  return all.at(section);
}

bool matchesWhole(const runtime::Json &pattern, const std::string &text) {
  static std::map<std::string, llvm::Regex> compiled;
  std::string whole = "^(" + pattern.get<std::string>() + ")$";
  return compiled.try_emplace(whole, whole).first->second.match(text);
}

} // namespace weft::tools
