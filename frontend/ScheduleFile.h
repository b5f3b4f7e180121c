#pragma once

#include "dialect/Transforms/Rules.h"
#include "frontend/syntax/Lexer.h"

namespace weft::frontend {

/// Reads a schedule in `encoding`, which is UTF-8 if empty. Faults of spelling are printed to
/// standard error and give no result. Whether the rules fit a model is for lowering to say.
std::optional<Rules> readSchedule(mlir::MLIRContext &context, const std::string &path,
                                  const std::string &encoding);

/// The same for a text that is already read. It prints nothing, and gives no result if
/// `diagnostics` has any error.
std::optional<Rules> parseSchedule(mlir::MLIRContext &context, const SourceFile &file,
                                   Diagnostics &diagnostics);

/// Whether `file` begins as a schedule must, and no model can.
bool isSchedule(const SourceFile &file);

/// The tokens of a schedule, with what parsing it finds out about them.
std::vector<Token> parseScheduleTokens(const SourceFile &file, Diagnostics &diagnostics);

} // namespace weft::frontend
