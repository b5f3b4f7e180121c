// Memory on the device and pinned memory, and copies between them.

#include "test/cuda/driver/Driver.h"
#include "test/cuda/ptx/Fault.h"

#include <algorithm>

using namespace weft::standin;

static void requireOnDevice(const Context &context, CUdeviceptr address, size_t bytes) {
  try {
    context.memory.span(address, bytes);
  } catch (const Fault &fault) {
    throw Refusal{CUDA_ERROR_INVALID_VALUE, fault.what()};
  }
}

/// Returns a check, for the time of the copy, that the host's side is still there if it is pinned.
static Work watchHostSide(const void *host, size_t bytes) {
  for (const auto &pinned : driver().all<PinnedMemory>()) {
    size_t offset = std::bit_cast<uintptr_t>(host) - std::bit_cast<uintptr_t>(pinned->bytes.get());
    if (offset >= pinned->size)
      continue;
    require(bytes <= pinned->size - offset, CUDA_ERROR_INVALID_VALUE,
            "the copy runs past the end of pinned memory");
    return [watched = std::weak_ptr(pinned)] {
      if (watched.expired())
        stop(Fault::Kind::BadAddress, "pinned memory was freed before a copy that uses it");
    };
  }
  return [] {};
}

/// Calls `use` with the bytes on the device when the stream gets there.
static void enqueueOn(CUdeviceptr address, size_t bytes, CUstream handle,
                      const std::function<void(std::span<std::byte>)> &use) {
  Stream &stream = driver().streamOf(handle);
  if (bytes == 0)
    return;
  requireOnDevice(*stream.context, address, bytes);
  stream.enqueue([=, context = stream.context] { use(context->memory.span(address, bytes)); });
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
  return enter(__func__, [&] {
    GlobalMemory &memory = driver().current().memory;
    driver().requireNoCapture();
    require(bytesize > 0, CUDA_ERROR_INVALID_VALUE, "an allocation cannot be empty");
    require(bytesize <= driver().settings.memoryBytes - memory.bytesInUse, CUDA_ERROR_OUT_OF_MEMORY,
            "");
    *dptr = memory.allocate(bytesize);
    uint64_t &peak = driver().statistics.peakBytes;
    peak = std::max(peak, memory.bytesInUse);
  });
}

/// It "may" synchronise, so it does not: work that still needs the memory will fault.
CUresult cuMemFree(CUdeviceptr dptr) {
  return enter(__func__, [&] {
    GlobalMemory &memory = driver().current().memory;
    driver().requireNoCapture();
    require(dptr == 0 || memory.free(dptr), CUDA_ERROR_INVALID_VALUE,
            "no live allocation of this device starts at {:#x}", dptr);
  });
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
  return enter(__func__, [&] {
    Context &context = driver().current();
    driver().requireNoCapture();
    auto pinned = std::make_shared<PinnedMemory>();
    pinned->bytes = std::make_unique_for_overwrite<std::byte[]>(bytesize);
    pinned->size = bytesize;
    pinned->context = &context;
    poison({pinned->bytes.get(), bytesize});
    *pp = pinned->bytes.get();
    driver().objects[std::bit_cast<uintptr_t>(*pp)] = pinned;
  });
}

CUresult cuMemFreeHost(void *p) {
  return enter(__func__, [&] {
    driver().current();
    driver().requireNoCapture();
    if (p)
      driver().destroy<PinnedMemory>(p, CUDA_ERROR_INVALID_VALUE);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t n, CUstream hStream) {
  return enter(__func__, [&] {
    enqueueOn(dstDevice, n, hStream,
              [uc](std::span<std::byte> bytes) { std::ranges::fill(bytes, std::byte{uc}); });
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t byteCount,
                           CUstream hStream) {
  return enter(__func__, [&] {
    enqueueOn(dstDevice, byteCount, hStream,
              [srcHost, check = watchHostSide(srcHost, byteCount)](std::span<std::byte> bytes) {
                check();
                std::copy_n(static_cast<const std::byte *>(srcHost), bytes.size(), bytes.begin());
              });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t byteCount,
                           CUstream hStream) {
  return enter(__func__, [&] {
    Context *context = driver().streamOf(hStream).context;
    if (byteCount > 0)
      requireOnDevice(*context, srcDevice, byteCount);
    require(dstDevice + byteCount <= srcDevice || srcDevice + byteCount <= dstDevice,
            CUDA_ERROR_INVALID_VALUE, "the ranges of a copy overlap");
    enqueueOn(dstDevice, byteCount, hStream, [context, srcDevice](std::span<std::byte> bytes) {
      std::ranges::copy(context->memory.span(srcDevice, bytes.size()), bytes.begin());
      driver().statistics.copiedBytes += bytes.size();
    });
  });
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t byteCount,
                           CUstream hStream) {
  return enter(__func__, [&] {
    enqueueOn(srcDevice, byteCount, hStream,
              [dstHost, check = watchHostSide(dstHost, byteCount)](std::span<std::byte> bytes) {
                check();
                std::ranges::copy(bytes, static_cast<std::byte *>(dstHost));
              });
  });
}
