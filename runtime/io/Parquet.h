#pragma once

#include "runtime/support/Files.h"

#include <sys/types.h>

namespace weft::runtime {

inline constexpr std::string_view kParquetMagic = "PAR1";

/// Whether the file behind `descriptor` begins and ends as Parquet does.
bool isWholeParquet(int descriptor);

/// A process of `weft-parquet`, which gives the rows of a file as JSON Lines.
class ParquetRows {
public:
  ParquetRows(int descriptor, std::string name);
  ParquetRows(const ParquetRows &) = delete;
  ~ParquetRows();

  /// The lines are read from this.
  int descriptor() const { return lines; }
  /// For when they have ended. Refuses a file that could not be read to its end.
  void finish();

private:
  std::string name;
  File complaint = File::temporary();
  int lines = -1;
  pid_t process = 0;
};

} // namespace weft::runtime
