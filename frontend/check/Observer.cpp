#include "frontend/check/Observer.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {

std::string spellType(const Value &value) {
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

} // namespace weft::frontend
