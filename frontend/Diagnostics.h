#pragma once

#include "frontend/Source.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

#include <set>
#include <vector>

namespace weft::frontend {

/// The kinds of error. Their names are stable, and `docs/reference/language.md` lists them.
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
  Loop,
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

struct Diagnostic {
  Fault fault;
  /// It has no file if the fault is that of a whole file.
  Range range;
  /// The file's path. Without a range, a line's number may follow.
  std::string place;
  std::string message;
  Notes notes;
};

/// Collects errors, at most one for each place. Their files must outlive it.
class Diagnostics {
public:
  /// Throws `Halt` once there are too many errors to be of use.
  void report(Fault fault, Range range, const llvm::Twine &message, const Notes &notes = {});
  /// For a fault in a whole file, where there is no text to show.
  void report(Fault fault, const std::string &place, const llvm::Twine &message);
  /// Runs `work` until it ends, is abandoned or halts, and tells whether there is still no error.
  bool passes(llvm::function_ref<void()> work);

  size_t count() const { return errors.size(); }
  /// In the order of the source.
  llvm::ArrayRef<Diagnostic> all() const { return errors; }
  /// To standard error, in colour if that is a terminal and `NO_COLOR` is not set.
  void print() const;

private:
  void add(Diagnostic error);

  std::vector<Diagnostic> errors;
  std::set<std::pair<std::string, uint32_t>> places;
};

/// Such as `index-range`.
llvm::StringRef nameOf(Fault fault);

/// `; did you mean 'x'?` if one of `candidates` is close to `name`, or else nothing.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> candidates);

/// `text`, with the characters that would steer a terminal replaced.
std::string printable(llvm::StringRef text);

} // namespace weft::frontend
