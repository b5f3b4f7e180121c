#pragma once

#include <filesystem>
#include <vector>

namespace weft::runtime {

/// Where a library of the CUDA toolkit may be, the best first. An empty path stands for the
/// loader's own search.
///
/// Python's copy comes before a toolkit's: a process holds one library of each name, and a PyTorch
/// that it imports later works only with its own.
std::vector<std::filesystem::path> cudaLibraryFolders();

} // namespace weft::runtime
