#pragma once

#include <string>

namespace weft::editor {

/// Speaks the Language Server Protocol on standard input and output until the client leaves.
/// Returns the exit status, which is 0 only if the client asked for a shutdown first.
int serveLanguage(const std::string &libraryFolder, const std::string &version);

} // namespace weft::editor
