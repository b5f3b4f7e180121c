#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace weft::runtime {

using Path = std::filesystem::path;

/// The executable of this process. Unlike /proc, it is there in any root.
const Path &thisProgram();

/// As `exists` and `is_directory`, but they also know what the program holds.
bool isPresent(const Path &path);
bool isFolder(const Path &path);

/// With its dot, in small letters, and without a `.gz` after it.
std::string extensionOf(const Path &file);

/// An open file descriptor. Every failure is a `UserError` that names the file.
class File {
public:
  /// `flags` are those of `open(2)`. A held file can only be mapped.
  File(const Path &path, int flags);
  /// A file with no name, in the folder for temporary files, or in memory if there is none.
  static File temporary();
  File(File &&other) noexcept
      : fd(std::exchange(other.fd, -1)), filePath(std::move(other.filePath)) {}
  ~File();

  int descriptor() const { return fd; }
  const Path &path() const { return filePath; }
  void write(std::string_view bytes) const;
  void sync() const;

private:
  File() = default;

  int fd = -1;
  Path filePath;
};

/// A read-only view of a whole file, with at least `kSlackBytes` readable on both sides.
class MappedFile {
public:
  explicit MappedFile(const File &file);
  explicit MappedFile(const Path &path);
  MappedFile(MappedFile &&other) noexcept
      : region(std::exchange(other.region, {})), contents(other.contents) {}
  ~MappedFile();

  std::string_view bytes() const { return contents; }

private:
  std::string_view region, contents;
};

/// Collects any amount of data in a temporary file, to be mapped once it is complete.
class Spool {
public:
  void write(std::string_view bytes);
  MappedFile finish();

private:
  File file = File::temporary();
  std::string pending;
};

/// A file that takes the place of `path`, whole, at `commit`, or else never appears. It replaces
/// whatever is there, so see `checkOutput` first.
class AtomicFile {
public:
  explicit AtomicFile(const Path &path);
  AtomicFile(const AtomicFile &) = delete;
  ~AtomicFile();

  /// Whether `path` has the name of a draft, such as a killed process leaves.
  static bool isDraft(const Path &path);

  const Path &draftPath() const { return draft.path(); }
  void write(std::string_view bytes) const;
  void commit() const;

private:
  Path destination;
  File draft;
};

std::string readFile(const Path &path);
/// Writes through an `AtomicFile`.
void writeFile(const Path &path, std::string_view bytes);
void createFolder(const Path &path);

/// Gives back the pages that lie wholly within a part of a `MappedFile`. It stays readable.
void dropPages(std::string_view mapped);

} // namespace weft::runtime
