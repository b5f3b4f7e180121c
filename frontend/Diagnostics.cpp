#include "frontend/Diagnostics.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Unicode.h"
#include "llvm/Support/WithColor.h"

namespace weft::frontend {

static constexpr size_t kMaxErrors = 20;
/// How much of a long line is shown on either side of the caret.
static constexpr size_t kContextBytes = 120;

llvm::StringRef nameOf(Fault fault) {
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
                                                   "loop",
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

/// Writes to standard error, in `colour` until the end of the expression.
static llvm::WithColor paint(llvm::HighlightColor colour) {
  bool refused = !llvm::sys::Process::GetEnv("NO_COLOR").value_or("").empty();
  return {llvm::errs(), colour, refused ? llvm::ColorMode::Disable : llvm::ColorMode::Auto};
}

static void printHeading(const std::string &place, Range range, llvm::HighlightColor severity,
                         const std::string &message) {
  llvm::errs() << printable(place);
  if (range.file)
    llvm::errs() << ":" << range.line << ":" << range.column;
  llvm::errs() << ": ";
  paint(severity) << (severity == llvm::HighlightColor::Error ? "error:" : "note:");
  llvm::errs() << " " << printable(message) << "\n";
}

static void printExcerpt(Range range) {
  llvm::StringRef text = range.file->text;
  llvm::StringRef before = text.take_front(range.begin).take_back(kContextBytes);
  before = before.substr(before.rfind('\n') + 1).drop_while(continuesCharacter);
  size_t end = std::min(text.find('\n', range.begin), range.begin + kContextBytes);
  while (end < text.size() && continuesCharacter(text[end]))
    ++end;
  llvm::StringRef after = text.slice(range.begin, end);

  std::string marks = underlay(after.take_front(range.end - range.begin), '~');
  marks.replace(0, 1, "^");
  llvm::errs() << printable(before) << printable(after) << "\n" << underlay(before, ' ');
  paint(llvm::HighlightColor::String) << marks;
  llvm::errs() << "\n";
}

void Diagnostics::add(Diagnostic error) {
  auto placeOf = [](const Diagnostic &each) { return std::tie(each.place, each.range.begin); };
  auto next = std::ranges::upper_bound(errors, placeOf(error), {}, placeOf);
  errors.insert(next, std::move(error));
}

void Diagnostics::report(Fault fault, Range range, const llvm::Twine &message, const Notes &notes) {
  if (!places.emplace(range.file->path, range.begin).second)
    return;
  add({fault, range, range.file->path, message.str(), notes});
  if (errors.size() >= kMaxErrors)
    throw Halt();
}

void Diagnostics::report(Fault fault, const std::string &place, const llvm::Twine &message) {
  add({fault, {}, place, message.str(), {}});
}

bool Diagnostics::passes(llvm::function_ref<void()> work) {
  try {
    attempt(work);
  } catch (const Halt &) {
    assert(!errors.empty() && "halted with no error");
  }
  return errors.empty();
}

void Diagnostics::print() const {
  for (const Diagnostic &error : errors) {
    printHeading(error.place, error.range, llvm::HighlightColor::Error,
                 error.message + " [" + nameOf(error.fault).str() + "]");
    if (error.range.file)
      printExcerpt(error.range);
    for (const Note &note : error.notes) {
      printHeading(note.range.file->path, note.range, llvm::HighlightColor::Remark, note.message);
      printExcerpt(note.range);
    }
  }
  if (errors.size() >= kMaxErrors)
    llvm::errs() << "stopped after " << errors.size() << " errors\n";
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
