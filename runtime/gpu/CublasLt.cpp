#include "runtime/gpu/CublasLt.h"

#include "runtime/gpu/CudaDriver.h"
#include "runtime/gpu/LibraryFolders.h"

#include <array>

namespace weft::runtime {

namespace {

/// Each runs on a driver for the same major version of CUDA, or a later one.
constexpr std::array kMajorVersions = {13, 12};

bool isLoaded(const std::string &name) {
  void *handle = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (handle)
    dlclose(handle);
  return handle != nullptr;
}

CublasLt findCublasLt() {
  int driver = 0;
  cuda().check(cuda().cuDriverGetVersion(&driver), "describe the driver");
  std::string driverName = formatted("CUDA {}.{}", driver / 1000, driver % 1000 / 10);
  std::vector<std::string> names;
  for (int major : kMajorVersions)
    if (major <= driver / 1000)
      names.push_back(formatted("libcublasLt.so.{}", major));
  if (names.empty())
    fail("this program calls cuBLASLt, which needs a driver for CUDA {} or later, and this one is "
         "for {}; "
         "update it, or build with --no-cublas",
         kMajorVersions.back(), driverName);

  for (const std::string &name : names)
    if (isLoaded(name))
      return CublasLt(name.c_str());
  std::string damage;
  for (const std::filesystem::path &folder : cudaLibraryFolders()) {
    for (const std::string &name : names) {
      std::filesystem::path file = folder / name;
      try {
        return CublasLt(file.c_str());
      } catch (const UserError &error) {
        if (std::error_code ignored; damage.empty() && std::filesystem::exists(file, ignored))
          damage = formatted("; {}", error.what());
      }
    }
  }
  fail("this program calls cuBLASLt, and finds no {} for this driver's {}{}; run 'pip install "
       "nvidia-cublas-cu12', set CUDA_HOME to a toolkit, or build with --no-cublas",
       fmt::join(names, " or "), driverName, damage);
}

} // namespace

std::string CublasLt::describe() const {
  size_t version = cublasLtGetVersion();
  Dl_info origin{};
  dladdr(reinterpret_cast<void *>(cublasLtMatmul), &origin);
  return formatted("cuBLASLt {}.{}.{}, {}", version / 10000, version / 100 % 100, version % 100,
                   origin.dli_fname);
}

const CublasLt &cublasLt() {
  static const CublasLt library = findCublasLt();
  return library;
}

} // namespace weft::runtime
