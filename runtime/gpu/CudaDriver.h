#pragma once

#include "runtime/support/SharedLibrary.h"

#include <cuda.h>

namespace weft::runtime {

struct CudaDriver : SharedLibrary {
  CudaDriver()
      : SharedLibrary("libcuda.so.1",
                      "this program was built for CUDA, and this machine has no NVIDIA driver") {
    CUresult status = cuInit(0);
    if (status == CUDA_ERROR_NO_DEVICE)
      fail("this program was built for CUDA, and the driver finds no GPU");
    check(status, "start the driver");
  }

  void check(CUresult status, std::string_view action) const {
    const char *text = "an unknown error";
    if (status == CUDA_SUCCESS)
      return;
    if (const char *known = nullptr; cuGetErrorString(status, &known) == CUDA_SUCCESS)
      text = known;
    fail("CUDA cannot {}: {}", action, text);
  }

  WEFT_IMPORT(cuInit);
  WEFT_IMPORT(cuDriverGetVersion);
  WEFT_IMPORT(cuGetErrorString);
  WEFT_IMPORT(cuDeviceGet);
  WEFT_IMPORT(cuDeviceGetCount);
  WEFT_IMPORT(cuDeviceGetName);
  WEFT_IMPORT(cuDeviceGetAttribute);
  WEFT_IMPORT(cuDeviceTotalMem);
  WEFT_IMPORT(cuDevicePrimaryCtxRetain);
  WEFT_IMPORT(cuDevicePrimaryCtxRelease);
  WEFT_IMPORT(cuCtxPushCurrent);
  WEFT_IMPORT(cuCtxPopCurrent);
  WEFT_IMPORT(cuStreamCreate);
  WEFT_IMPORT(cuStreamDestroy);
  WEFT_IMPORT(cuStreamSynchronize);
  WEFT_IMPORT(cuStreamBeginCapture);
  WEFT_IMPORT(cuStreamEndCapture);
  WEFT_IMPORT(cuGraphInstantiateWithFlags);
  WEFT_IMPORT(cuGraphLaunch);
  WEFT_IMPORT(cuGraphDestroy);
  WEFT_IMPORT(cuGraphExecDestroy);
  WEFT_IMPORT(cuMemAlloc);
  WEFT_IMPORT(cuMemFree);
  WEFT_IMPORT(cuMemAllocHost);
  WEFT_IMPORT(cuMemFreeHost);
  WEFT_IMPORT(cuMemsetD8Async);
  WEFT_IMPORT(cuMemcpyHtoDAsync);
  WEFT_IMPORT(cuMemcpyDtoHAsync);
  WEFT_IMPORT(cuMemcpyDtoDAsync);
  WEFT_IMPORT(cuModuleLoadDataEx);
  WEFT_IMPORT(cuModuleUnload);
  WEFT_IMPORT(cuModuleGetFunction);
  WEFT_IMPORT(cuFuncGetAttribute);
  WEFT_IMPORT(cuFuncSetAttribute);
  WEFT_IMPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  WEFT_IMPORT(cuLaunchKernel);
};

inline const CudaDriver &cuda() {
  static const CudaDriver driver;
  return driver;
}

} // namespace weft::runtime
