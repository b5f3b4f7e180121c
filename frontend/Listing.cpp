#include "frontend/Listing.h"

#include "frontend/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {

void Listing::assigned(Name name, const Value &value) {
  std::string spelling = spellType(value);
  if (spelling.empty())
    return;
  Types &types = lines[{name.range.file, name.range.line}][name.range.column];
  types.name = name.text;
  if (!llvm::is_contained(types.spellings, spelling))
    types.spellings.push_back(spelling);
}

std::string Listing::print(const SourceFile &file) const {
  std::string text = "#: " + printable(file.path) + "\n";
  llvm::StringRef rest = file.text;
  for (uint32_t number = 1; !rest.empty(); ++number) {
    auto [line, after] = rest.split('\n');
    rest = after;
    text += line;
    if (auto found = lines.find({&file, number}); found != lines.end()) {
      auto spell = [](const Types &types) {
        return types.name + ": " + llvm::join(types.spellings, " or ");
      };
      text += "  #: " +
              llvm::join(llvm::map_range(llvm::make_second_range(found->second), spell), "; ");
    }
    text += "\n";
  }
  return text;
}

} // namespace weft::frontend
