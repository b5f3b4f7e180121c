// Initialisation, devices and contexts.

#include "test/cuda/driver/Driver.h"

#include <utility>

using namespace weft::standin;

static Context &contextOfDevice(CUdevice device) {
  require(device >= 0 && device < std::ssize(driver().contexts), CUDA_ERROR_INVALID_DEVICE,
          "there is no device {}", device);
  return driver().contexts[device];
}

static Context *contextOfHandle(CUcontext handle) {
  for (Context &context : driver().contexts)
    if (reinterpret_cast<CUcontext>(&context) == handle)
      return &context;
  throw Refusal{CUDA_ERROR_INVALID_CONTEXT, "that is no context"};
}

static int attributeOf(const DeviceModel &model, CUdevice_attribute attribute) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return model.capability / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return model.capability % 10;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return kProcessors;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    return kMostThreads;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
    return kDefaultSharedBytes;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return model.optInSharedBytes;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
    return model.processorSharedBytes;
  default:
    throw Refusal{CUDA_ERROR_INVALID_VALUE, fmt::format("unknown attribute {}", int{attribute})};
  }
}

CUresult cuInit(unsigned flags) {
  return static_cast<CUresult>(driver().call(__func__, CUDA_ERROR_UNKNOWN, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(!driver().settings.devices.empty(), CUDA_ERROR_NO_DEVICE, "");
    if (!std::exchange(driver().isInitialised, true))
      for (const auto &[place, model] : driver().settings.devices)
        driver().contexts.push_back({.place = place, .model = model});
  }));
}

CUresult cuDriverGetVersion(int *driverVersion) {
  *driverVersion = driver().settings.driverVersion;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
  static const std::map<CUresult, const char *> kTexts = {
      {CUDA_SUCCESS, "no error"},
      {CUDA_ERROR_INVALID_VALUE, "invalid argument"},
      {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
      {CUDA_ERROR_NOT_INITIALIZED, "initialization error"},
      {CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"},
      {CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"},
      {CUDA_ERROR_INVALID_CONTEXT, "invalid device context"},
      {CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"},
      {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is of an unsupported version"},
      {CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"},
      {CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"},
      {CUDA_ERROR_NOT_FOUND, "named symbol not found"},
      {CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"},
      {CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"},
      {CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"},
      {CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"},
      {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"},
      {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"},
      {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the default stream would depend on a capture"},
      {CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"},
      {CUDA_ERROR_UNKNOWN, "unknown error"}};
  *pStr = kTexts.contains(error) ? kTexts.at(error) : nullptr;
  return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
  return enter(__func__, [&] { *count = static_cast<int>(driver().contexts.size()); });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return enter(__func__, [&] {
    contextOfDevice(ordinal);
    *device = ordinal;
  });
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
  return enter(__func__, [&] {
    const Context &context = contextOfDevice(dev);
    require(len > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for a name");
    std::snprintf(name, len, "Stand-in %d (sm_%d)", context.place, context.model.capability);
  });
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  return enter(__func__, [&] { *pi = attributeOf(contextOfDevice(dev).model, attrib); });
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
  return enter(__func__, [&] {
    contextOfDevice(dev);
    *bytes = driver().settings.memoryBytes;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  return enter(__func__, [&] {
    Context &context = contextOfDevice(dev);
    ++context.retained;
    *pctx = reinterpret_cast<CUcontext>(&context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return enter(__func__, [&] {
    Context &context = contextOfDevice(dev);
    require(context.retained > 0, CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    if (--context.retained == 0)
      driver().reset(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  return enter(__func__, [&] { contextStack().push_back(contextOfHandle(ctx)); });
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
  return enter(__func__, [&] {
    require(!contextStack().empty(), CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop");
    if (pctx)
      *pctx = reinterpret_cast<CUcontext>(contextStack().back());
    contextStack().pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  return enter(__func__, [&] {
    Context *context = ctx ? contextOfHandle(ctx) : nullptr;
    if (!contextStack().empty())
      contextStack().pop_back();
    if (context)
      contextStack().push_back(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
  return enter(__func__, [&] {
    *pctx = contextStack().empty() ? nullptr : reinterpret_cast<CUcontext>(contextStack().back());
  });
}
