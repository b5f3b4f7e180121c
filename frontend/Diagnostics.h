#pragma once

#include "frontend/Source.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/raw_ostream.h"

#include <set>
#include <vector>

namespace weft::frontend {

/// The kinds of error. Their names are stable, and `docs/language.md` lists them.
enum class Fault : uint8_t {
  Annotation,
  Arguments,
  Arithmetic,
  BadDimension,
  Checkpoint,
  EmptyFile,
  Encoding,
  ImportCycle,
  IndexRange,
  Limit,
  MeanField,
  Memory,
  Misplaced,
  MissingDimension,
  OuterProduct,
  Recursion,
  Redefinition,
  RepeatedDimension,
  Requirement,
  Setting,
  StrayCharacter,
  Syntax,
  Task,
  TypeMismatch,
  UnknownModule,
  UnknownName,
  UnreadableFile,
  UnsizedDimension,
};

struct Note {
  Range range;
  std::string message;
};
using Notes = std::vector<Note>;

/// Thrown to give up a statement whose cause of failure has already been reported.
struct Abandon {};
/// Thrown to give up the whole run, once a limit has been reported.
struct Halt {};

/// Runs `work`, and carries on if it is abandoned.
inline void attempt(llvm::function_ref<void()> work) {
  try {
    work();
  } catch (const Abandon &) {
    return;
  }
}

/// Collects errors, at most one for each place, and prints them in the order of the source.
class Diagnostics {
public:
  /// Throws `Halt` once there are too many errors to be of use.
  void report(Fault fault, Range range, const llvm::Twine &message, const Notes &notes = {});
  /// For a fault in a whole file, where there is no text to show.
  void report(Fault fault, const std::string &place, const llvm::Twine &message);

  size_t count() const { return errors.size(); }
  void print(llvm::raw_ostream &out);

private:
  struct Error {
    std::string path;
    uint32_t offset;
    std::string text;

    auto operator<=>(const Error &) const = default;
  };

  std::vector<Error> errors;
  std::set<std::pair<std::string, uint32_t>> places;
};

/// `; did you mean 'x'?` if one of `candidates` is close to `name`, or else nothing.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

/// `text`, with the characters that would steer a terminal replaced.
std::string printable(llvm::StringRef text);

} // namespace weft::frontend
