#include "frontend/emit/Value.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <array>
#include <charconv>

namespace weft::frontend {

Dims dimsIn(const Operand &operand) {
  if (const auto *tensor = operand.as<Tensor>())
    return Dims(dimsOf(tensor->value));
  if (const auto *global = operand.as<Global *>())
    return (*global)->dims;
  return operand.as<DimAttr>() ? Dims{*operand.as<DimAttr>()} : Dims();
}

Element elementOf(mlir::Type type) {
  return type.isF32() ? Element::Real : type.isInteger(1) ? Element::Bool : Element::Int;
}

llvm::StringRef spell(Element element) {
  return element == Element::Real ? "real" : element == Element::Int ? "int" : "bool";
}

std::optional<std::string> spellConstant(const Value &value) {
  if (const auto *truth = std::get_if<bool>(&value))
    return *truth ? "true" : "false";
  if (const auto *integer = std::get_if<int64_t>(&value))
    return std::to_string(*integer);
  if (const auto *text = std::get_if<std::string>(&value))
    return *text;
  const auto *real = std::get_if<double>(&value);
  if (!real)
    return std::nullopt;
  std::array<char, 32> digits;
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), *real).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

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

static std::string describeTensor(Element element, llvm::ArrayRef<DimAttr> dims) {
  std::string kind = (element == Element::Int ? "an " : "a ") + spell(element).str();
  return dims.empty() ? kind + " known only at run time" : kind + " tensor over " + spell(dims);
}

std::string describeCarried(const Value &value) {
  std::string type = std::holds_alternative<ListPtr>(value) ? spellType(value) : "";
  return type.empty() ? describe(value) : "the list " + type;
}

std::string describe(const Value &value) {
  if (const auto *text = std::get_if<std::string>(&value))
    return "the string \"" + *text + "\"";
  if (std::optional<std::string> constant = spellConstant(value))
    return *constant;
  if (const auto *dim = std::get_if<DimAttr>(&value))
    return "the dimension " + spell(*dim);
  if (const auto *tensor = std::get_if<Tensor>(&value))
    return describeTensor(elementOf(typeOf(tensor->value).getElementType()), dimsOf(tensor->value));
  if (const auto *global = std::get_if<Global *>(&value))
    return describeTensor(Element::Real, (*global)->dims);
  if (std::holds_alternative<Variable *>(value))
    return "a random variable";
  if (const auto *instance = std::get_if<Instance>(&value))
    return instance->members->field ? "the result of a mean_field block"
                                    : "an instance of " + instance->members->block.str();
  if (const auto *metric = std::get_if<Metric>(&value))
    return ("the result of '" + metric->kind + "', which only a task's 'report' takes").str();
  if (const auto *list = std::get_if<ListPtr>(&value))
    return llvm::formatv("a list of {0}", (*list)->items.size());
  if (const auto *closure = std::get_if<Closure>(&value);
      closure && closure->declaration->kind == Stmt::Kind::Block)
    return "the block " + closure->declaration->name().str();
  return std::holds_alternative<Nothing>(value) ? "nothing" : "a function";
}

} // namespace weft::frontend
