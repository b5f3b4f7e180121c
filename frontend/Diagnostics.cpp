#include "frontend/Diagnostics.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Unicode.h"

namespace weft::frontend {

static constexpr size_t kMaxErrors = 20;
/// How much of a long line is shown on either side of the caret.
static constexpr size_t kContextBytes = 120;

static llvm::StringRef nameOf(Fault fault) {
  static constexpr llvm::StringLiteral kNames[] = {"annotation",
                                                   "arguments",
                                                   "arithmetic",
                                                   "bad-dimension",
                                                   "checkpoint",
                                                   "empty-file",
                                                   "encoding",
                                                   "import-cycle",
                                                   "index-range",
                                                   "limit",
                                                   "mean-field",
                                                   "memory",
                                                   "misplaced",
                                                   "missing-dimension",
                                                   "outer-product",
                                                   "recursion",
                                                   "redefinition",
                                                   "repeated-dimension",
                                                   "requirement",
                                                   "setting",
                                                   "stray-character",
                                                   "syntax",
                                                   "task",
                                                   "type-mismatch",
                                                   "unknown-module",
                                                   "unknown-name",
                                                   "unreadable-file",
                                                   "unsized-dimension"};
  static_assert(std::size(kNames) == static_cast<size_t>(Fault::UnsizedDimension) + 1);
  return kNames[static_cast<size_t>(fault)];
}

static llvm::StringRef takeCharacter(llvm::StringRef &text) {
  llvm::StringRef character = text.take_front(llvm::getNumBytesForUTF8(text.front()));
  text = text.drop_front(character.size());
  return character;
}

std::string printable(llvm::StringRef text) {
  std::string result;
  while (!text.empty()) {
    llvm::StringRef character = takeCharacter(text);
    bool safe = character == "\t" || llvm::sys::unicode::columnWidthUTF8(character) >= 0;
    result += safe ? character : "?";
  }
  return result;
}

/// As wide on a terminal as `text`, whatever the tab stops.
static std::string underlay(llvm::StringRef text, char fill) {
  std::string result;
  while (!text.empty()) {
    llvm::StringRef character = takeCharacter(text);
    int width = llvm::sys::unicode::columnWidthUTF8(character);
    result += character == "\t" ? "\t" : std::string(width < 0 ? 1 : width, fill);
  }
  return result;
}

static std::string render(Range range, const llvm::Twine &heading) {
  llvm::StringRef text = range.file->text;
  llvm::StringRef before = text.take_front(range.begin).take_back(kContextBytes);
  before = before.substr(before.rfind('\n') + 1).drop_while(continuesCharacter);
  size_t end = std::min(text.find('\n', range.begin), range.begin + kContextBytes);
  while (end < text.size() && continuesCharacter(text[end]))
    ++end;
  llvm::StringRef after = text.slice(range.begin, end);

  std::string marks = underlay(after.take_front(range.end - range.begin), '~');
  marks.replace(0, 1, "^");
  return llvm::formatv("{0}:{1}:{2}: {3}\n{4}{5}\n{6}{7}\n", printable(range.file->path),
                       range.line, range.column, printable(heading.str()), printable(before),
                       printable(after), underlay(before, ' '), marks);
}

static std::string headingOf(Fault fault, const llvm::Twine &message) {
  return ("error: " + message + " [" + nameOf(fault) + "]").str();
}

void Diagnostics::report(Fault fault, Range range, const llvm::Twine &message, const Notes &notes) {
  if (!places.emplace(range.file->path, range.begin).second)
    return;
  std::string text = render(range, headingOf(fault, message));
  for (const Note &note : notes)
    text += render(note.range, "note: " + note.message);
  errors.push_back({range.file->path, range.begin, std::move(text)});
  if (errors.size() >= kMaxErrors)
    throw Halt();
}

void Diagnostics::report(Fault fault, const std::string &place, const llvm::Twine &message) {
  errors.push_back({place, 0, printable(place + ": " + headingOf(fault, message)) + "\n"});
}

void Diagnostics::print(llvm::raw_ostream &out) {
  std::ranges::sort(errors);
  for (const Error &error : errors)
    out << error.text;
  if (errors.size() >= kMaxErrors)
    out << "stopped after " << errors.size() << " errors\n";
}

std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates) {
  llvm::StringRef best;
  unsigned limit = name.size() > 4 ? 2 : name.size() > 2;
  for (llvm::StringRef candidate : candidates) {
    unsigned distance = name.edit_distance_insensitive(candidate, true, 3);
    if (distance < limit || (distance == limit && best.empty())) {
      best = candidate;
      limit = distance;
    }
  }
  return best.empty() ? "" : "; did you mean '" + best.str() + "'?";
}

} // namespace weft::frontend
