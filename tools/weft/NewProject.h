#pragma once

#include <filesystem>

namespace weft::tools {

/// `weft new`: fills a new or empty folder with a small model and its data.
int newProject(const std::filesystem::path &folder);

} // namespace weft::tools
