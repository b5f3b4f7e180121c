#pragma once

#include "lowering/Build/Cache.h"

#include "llvm/Support/JSON.h"

namespace weft::tune {

/// A tuning run's records, as JSON Lines. The first says what is tuned.
class Log {
public:
  /// Continues the file if it has the same `subject`, and refuses it if it has another or is in
  /// use. A last line that was cut off is dropped.
  Log(const Path &path, llvm::json::Object subject);
  Log(const Log &) = delete;
  ~Log();

  /// Those after the first that were there when the file was opened.
  const std::vector<llvm::json::Object> &getEarlier() const { return earlier; }
  void append(llvm::json::Object record);

private:
  void readEarlier(const llvm::json::Object &first);
  void write(llvm::json::Object record);
  [[noreturn]] void refuse(const std::string &reason) const;

  Path path;
  int file = -1;
  /// Whether this run made the file, and so may remove it.
  bool isNew = false;
  /// Written with the first record, so that a run that never starts leaves an empty file.
  std::optional<llvm::json::Object> heading;
  std::vector<llvm::json::Object> earlier;
};

} // namespace weft::tune
