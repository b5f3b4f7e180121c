// Modules, their kernels and launches.

#include "test/cuda/driver/Driver.h"
#include "test/cuda/ptx/Fault.h"
#include "test/cuda/ptx/Parser.h"

#include <algorithm>
#include <cstring>
#include <utility>

using namespace weft::standin;

namespace {

struct LoadedModule : Object {
  const char *kind() const override { return "modules"; }

  Module module;
  std::map<const Kernel *, CUfunction> functions;
};

struct Function : Object {
  const char *kind() const override { return "functions"; }

  const Kernel *kernel = nullptr;
  size_t mostSharedBytes = kDefaultSharedBytes;
};

/// The newest PTX ISA that a driver knows: 7.x came with CUDA 11.x, 8.x with 12.x, 9.x with 13.x.
int newestPtxOf(int driverVersion) {
  return (driverVersion / 1000 - 4) * 10 + driverVersion % 1000 / 10;
}

Module load(const char *text, const DeviceModel &model) {
  Module module;
  try {
    module = parseModule(text, model.sharedBase());
  } catch (const Fault &fault) {
    throw Refusal{CUDA_ERROR_INVALID_PTX, fault.what()};
  }
  require(module.version <= newestPtxOf(driver().settings.driverVersion),
          CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the driver is too old for PTX {}.{}",
          module.version / 10, module.version % 10);
  require(module.target <= model.capability, CUDA_ERROR_INVALID_PTX,
          "PTX for sm_{} cannot run on sm_{}", module.target, model.capability);
  return module;
}

void writeErrorLog(std::span<CUjit_option> options, void **values, const std::string &message) {
  std::map<CUjit_option, void *> given;
  for (CUjit_option option : options)
    given[option] = *values++;
  if (auto *log = static_cast<char *>(given[CU_JIT_ERROR_LOG_BUFFER]))
    std::snprintf(log, std::bit_cast<size_t>(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]), "%s",
                  message.c_str());
}

void requireLaunchable(const Function &function, const Launch &launch) {
  constexpr Extent kLargestGrid = {INT32_MAX, 65535, 65535}, kLargestBlock = {1024, 1024, 64};
  const Kernel &kernel = *function.kernel;
  for (size_t axis = 0; axis < 3; ++axis)
    require(launch.grid[axis] - 1 < kLargestGrid[axis] &&
                launch.block[axis] - 1 < kLargestBlock[axis],
            CUDA_ERROR_INVALID_VALUE, "{}: {} blocks of {} threads along an axis", kernel.name,
            launch.grid[axis], launch.block[axis]);
  require(volumeOf(launch.block) <= kernel.mostThreads, CUDA_ERROR_INVALID_VALUE,
          "{}: {} threads, and a block may have {}", kernel.name, volumeOf(launch.block),
          kernel.mostThreads);
  require(launch.sharedBytes <= function.mostSharedBytes, CUDA_ERROR_INVALID_VALUE,
          "{}: {} bytes of shared memory, and it has opted in to {}", kernel.name,
          launch.sharedBytes, function.mostSharedBytes);
}

} // namespace

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues) {
  return enter(__func__, [&] {
    Context &context = driver().current();
    auto loaded = std::make_shared<LoadedModule>();
    try {
      loaded->module = load(static_cast<const char *>(image), context.model);
    } catch (const Refusal &refusal) {
      writeErrorLog({options, numOptions}, optionValues, refusal.message);
      throw;
    }
    *module = driver().add<CUmodule>(&context, loaded);
  });
}

CUresult cuModuleUnload(CUmodule hmod) {
  return enter(__func__, [&] {
    for (auto [kernel, function] : driver().findHere<LoadedModule>(hmod)->functions)
      driver().destroy<Function>(function);
    driver().destroy<LoadedModule>(hmod);
  });
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
  return enter(__func__, [&] {
    auto loaded = driver().findHere<LoadedModule>(hmod);
    auto kernel = std::ranges::find(loaded->module.kernels, name, &Kernel::name);
    require(kernel != loaded->module.kernels.end(), CUDA_ERROR_NOT_FOUND, "no kernel {}", name);
    CUfunction &handle = loaded->functions[&*kernel];
    if (!handle) {
      auto function = std::make_shared<Function>();
      function->kernel = &*kernel;
      handle = driver().add<CUfunction>(loaded->context, function);
    }
    *hfunc = handle;
  });
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
  return enter(__func__, [&] {
    auto function = driver().findHere<Function>(hfunc);
    // The parser knows no static shared memory.
    const std::map<CUfunction_attribute, size_t> values = {
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 0},
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->kernel->mostThreads},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->mostSharedBytes}};
    require(values.contains(attrib), CUDA_ERROR_INVALID_VALUE, "unknown attribute {}", int{attrib});
    *pi = static_cast<int>(values.at(attrib));
  });
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  return enter(__func__, [&] {
    auto function = driver().findHere<Function>(hfunc);
    require(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE,
            "unknown attribute {}", int{attrib});
    int limit = function->context->model.optInSharedBytes;
    require(value >= 0 && value <= limit, CUDA_ERROR_INVALID_VALUE,
            "{} bytes of shared memory, and the device allows {}", value, limit);
    function->mostSharedBytes = value;
  });
}

/// Registers, which only ptxas could count, set no limit here.
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
  return enter(__func__, [&] {
    auto function = driver().findHere<Function>(func);
    require(blockSize > 0, CUDA_ERROR_INVALID_VALUE, "a block needs threads");
    *numBlocks = 0;
    if (dynamicSMemSize > function->mostSharedBytes ||
        std::cmp_greater(blockSize, function->kernel->mostThreads))
      return;
    const DeviceModel &model = function->context->model;
    int reserved = model.processorSharedBytes - model.optInSharedBytes;
    int sharedBytes = std::max(static_cast<int>(dynamicSMemSize) + reserved, 1);
    int warps = (blockSize + kLanes - 1) / kLanes;
    *numBlocks = std::min({model.processorBlocks, model.processorThreads / kLanes / warps,
                           model.processorSharedBytes / sharedBytes});
  });
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
  return enter(__func__, [&] {
    auto function = driver().findHere<Function>(f);
    const Kernel &kernel = *function->kernel;
    Launch launch{{gridDimX, gridDimY, gridDimZ},
                  {blockDimX, blockDimY, blockDimZ},
                  sharedMemBytes,
                  std::vector<std::byte>(kernel.parameterBytes)};
    requireLaunchable(*function, launch);
    require(!extra && (kernelParams || kernel.parameters.empty()), CUDA_ERROR_INVALID_VALUE,
            "{}: its parameters must come in kernelParams", kernel.name);
    for (auto [offset, bytes] : kernel.parameters)
      std::memcpy(&launch.parameters[offset], *kernelParams++, bytes);
    driver().streamOf(hStream).enqueue([watched = std::weak_ptr(function), launch] {
      auto function = watched.lock();
      if (!function)
        stop(Fault::Kind::Undefined, "a module was unloaded before a launch of its kernel");
      ++driver().statistics.launches;
      runKernel(*function->kernel, launch, function->context->memory,
                driver().statistics.instructions);
    });
  });
}
