#include "frontend/Listing.h"

#include "dialect/IR/SourceNames.h"
#include "frontend/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {

/// As in a signature, or empty if `value` holds no tensor.
static std::string spellType(const Value &value) {
  if (const auto *global = std::get_if<Global *>(&value))
    return sourceName((*global)->dims);
  if (const auto *tensor = std::get_if<Tensor>(&value)) {
    Element element = elementOf(typeOf(tensor->value).getElementType());
    return (element == Element::Real  ? ""
            : element == Element::Int ? "int"
                                      : "bool") +
           sourceName(dimsOf(tensor->value));
  }
  const auto *list = std::get_if<ListPtr>(&value);
  if (!list)
    return "";
  std::vector<std::string> items;
  for (const Value &item : (*list)->items)
    items.push_back(spellType(item));
  if (llvm::all_of(items, std::mem_fn(&std::string::empty)))
    return "";
  std::ranges::replace(items, std::string(), "_");
  return "(" + llvm::join(items, ", ") + ")";
}

void Listing::note(const Range &range, llvm::StringRef name, const Value &value) {
  std::string spelling = spellType(value);
  if (spelling.empty())
    return;
  Types &types = lines[{range.file, range.line}][range.column];
  types.name = name;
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
