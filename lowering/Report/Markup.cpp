#include "lowering/Report/Markup.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace weft::report {

std::string Markup::convert(llvm::StringRef text) {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text), stream);
  return escaped;
}

std::string figure(double value) {
  if (value >= 100 || value == 0)
    return llvm::formatv("{0:N}", std::llround(value));
  return llvm::formatv(value >= 10 ? "{0:f1}" : value >= 1 ? "{0:f2}" : "{0:f3}", value);
}

} // namespace weft::report
