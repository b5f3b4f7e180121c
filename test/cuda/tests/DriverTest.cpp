#include "test/cuda/driver/Settings.h"
#include "test/cuda/tests/Gpu.h"

#include <thread>

namespace weft::standin {
namespace {

class DriverApi : public Gpu {
protected:
  void SetUp() override {
    Gpu::SetUp();
    loadIncrement();
    counter = upload(Words(1));
  }

  void loadIncrement() {
    ASSERT_EQ(load(moduleWith("ld.global.b32 %r0, [%mine]; add.s32 %r0, %r0, 1;"
                              "st.global.b32 [%mine], %r0;")),
              CUDA_SUCCESS);
  }
  CUresult increment() { return launch(counter, {.threads = 1}); }
  void beginCapture(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) {
    ASSERT_EQ(cuStreamBeginCapture(stream, mode), CUDA_SUCCESS);
  }
  CUgraphExec recordIncrement() {
    beginCapture();
    increment();
    CUgraphExec executable = nullptr;
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    EXPECT_EQ(cuGraphInstantiate(&executable, graph, 0), CUDA_SUCCESS);
    EXPECT_EQ(cuGraphDestroy(graph), CUDA_SUCCESS);
    return executable;
  }

  CUdeviceptr counter = 0, spare = 0;
  CUgraph graph = nullptr;
  void *pinned = nullptr;
};

TEST_F(DriverApi, EachThreadHasAStackOfContexts) {
  std::thread([&] {
    EXPECT_EQ(cuMemAlloc(&spare, 4), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(increment(), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(cuCtxPopCurrent(nullptr), CUDA_ERROR_INVALID_CONTEXT);
  }).join();
  CUcontext other = nullptr, found = nullptr;
  cuDevicePrimaryCtxRetain(&other, kSm80);
  cuCtxPushCurrent(other);
  EXPECT_EQ(increment(), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuMemFree(counter), CUDA_ERROR_INVALID_VALUE);
  cuDevicePrimaryCtxRelease(kSm80);
  EXPECT_EQ(cuMemAlloc(&spare, 4), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_EQ(cuDevicePrimaryCtxRelease(kSm80), CUDA_ERROR_INVALID_CONTEXT);
  cuCtxPopCurrent(&found);
  EXPECT_EQ(found, other);
  cuCtxGetCurrent(&found);
  EXPECT_EQ(found, context);
  EXPECT_EQ(cuDevicePrimaryCtxRetain(&other, 4), CUDA_ERROR_INVALID_DEVICE);
}

TEST_F(DriverApi, TheListOfVisibleDevicesEndsAtItsFirstBadEntry) {
  EXPECT_EQ(visibleDevices("2,0", 3), (std::vector{2, 0}));
  EXPECT_EQ(visibleDevices("0,2,-1,1", 3), (std::vector{0, 2}));
  EXPECT_EQ(visibleDevices("1,3,0", 3), std::vector{1});
  EXPECT_TRUE(visibleDevices("", 3).empty());
}

TEST_F(DriverApi, NothingHappensBeforeASynchronisation) {
  uint32_t sent = 1, received = 0;
  cuMemcpyHtoDAsync(counter, &sent, 4, stream);
  increment();
  cuMemcpyDtoHAsync(&received, counter, 4, stream);
  sent = 7;
  EXPECT_EQ(received, 0);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  EXPECT_EQ(received, 8);
}

TEST_F(DriverApi, AGraphRunsOnlyWhenItIsLaunched) {
  int replays = report()["graph_replays"];
  CUgraphExec executable = recordIncrement();
  EXPECT_EQ(download(counter, 1), Words{0});
  cuGraphLaunch(executable, stream);
  cuGraphLaunch(executable, stream);
  cuGraphExecDestroy(executable);
  EXPECT_EQ(download(counter, 1), Words{2});
  EXPECT_EQ(report()["graph_replays"], replays + 2);
  EXPECT_EQ(cuGraphLaunch(executable, stream), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(DriverApi, ACaptureForbidsAllocationAndSynchronisation) {
  for (const std::function<CUresult()> &call : std::vector<std::function<CUresult()>>{
           [&] { return cuMemAlloc(&spare, 4); }, [&] { return cuMemFree(counter); },
           [&] { return cuMemAllocHost(&pinned, 4); }, [&] { return cuStreamSynchronize(stream); },
           cuCtxSynchronize}) {
    beginCapture();
    EXPECT_EQ(call(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT_EQ(increment(), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }
  EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_ILLEGAL_STATE);
  beginCapture();
  EXPECT_EQ(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_ERROR_ILLEGAL_STATE);
}

TEST_F(DriverApi, OnlyAGlobalCaptureBindsOtherThreads) {
  for (auto [mode, status] :
       {std::pair(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CUDA_SUCCESS),
        {CU_STREAM_CAPTURE_MODE_GLOBAL, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED}}) {
    beginCapture(mode);
    std::thread([&] {
      cuCtxSetCurrent(context);
      EXPECT_EQ(cuMemAlloc(&spare, 4), status);
      EXPECT_EQ(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    }).join();
  }
}

TEST_F(DriverApi, ALaunchMustFitItsKernel) {
  EXPECT_EQ(launch(counter, {.threads = 257}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_THAT(lastFault(), testing::HasSubstr("257 threads, and a block may have 256"));
  EXPECT_EQ(launch(counter, {.threads = 0}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch(counter, {.blocks = 0}), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuModuleGetFunction(&function, module, "other"), CUDA_ERROR_NOT_FOUND);
}

TEST_F(DriverApi, SharedMemoryNeedsAnOptInThatTheDeviceAllows) {
  for (auto [ordinal, kibibytes] : {std::pair(0, 227), {kSm80, 163}, {kSm86, 99}}) {
    close();
    open(ordinal);
    loadIncrement();
    int bytes = 0, resident = 0;
    cuDeviceGetAttribute(&bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device);
    ASSERT_EQ(bytes, kibibytes << 10);
    EXPECT_EQ(launch(0, {.sharedBytes = 48 << 10}), CUDA_SUCCESS);
    EXPECT_EQ(launch(0, {.sharedBytes = (48 << 10) + 1}), CUDA_ERROR_INVALID_VALUE);
    constexpr auto kOptIn = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    EXPECT_EQ(cuFuncSetAttribute(function, kOptIn, bytes + 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuFuncSetAttribute(function, kOptIn, bytes), CUDA_SUCCESS);
    EXPECT_EQ(launch(0, {.sharedBytes = static_cast<unsigned>(bytes)}), CUDA_SUCCESS);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, 256, bytes / 2);
    EXPECT_EQ(resident, 1);
  }
}

TEST_F(DriverApi, PtxMustSuitTheDeviceAndTheDriver) {
  std::string text = moduleWith("");
  EXPECT_EQ(load(".version 9.1" + text.substr(text.find('\n'))),
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  close();
  open(kSm75);
  std::array<char, 100> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array values = {static_cast<void *>(log.data()), std::bit_cast<void *>(log.size())};
  EXPECT_EQ(cuModuleLoadDataEx(&module, text.c_str(), 2, options.data(), values.data()),
            CUDA_ERROR_INVALID_PTX);
  EXPECT_STREQ(log.data(), "PTX for sm_80 cannot run on sm_75");
}

TEST_F(DriverApi, MemoryHasLimits) {
  EXPECT_EQ(cuMemAlloc(&spare, 1 << 20), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAlloc(&spare, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD8Async(counter + 1, 0, 4, stream), CUDA_ERROR_INVALID_VALUE);
  cuMemAllocHost(&pinned, 2);
  EXPECT_EQ(cuMemcpyHtoDAsync(counter, pinned, 4, stream), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(DriverApi, DestroyedHandlesAreRefused) {
  cuMemAllocHost(&pinned, 4);
  for (CUresult status : {CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE}) {
    EXPECT_EQ(cuMemFree(counter), status);
    EXPECT_EQ(cuMemFreeHost(pinned), status);
  }
  for (CUresult status : {CUDA_SUCCESS, CUDA_ERROR_INVALID_HANDLE}) {
    EXPECT_EQ(cuModuleUnload(module), status);
    EXPECT_EQ(increment(), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuStreamSynchronize(stream), status);
    EXPECT_EQ(cuStreamDestroy(stream), status);
  }
}

TEST_F(DriverApi, AGraphThatUsesFreedMemoryFaultsAndTheFaultSticks) {
  CUgraphExec executable = recordIncrement();
  cuMemFree(counter);
  cuMemAlloc(&spare, 4);
  EXPECT_EQ(cuGraphLaunch(executable, stream), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(cuMemAlloc(&spare, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(DriverApi, PinnedMemoryMustOutliveItsCopies) {
  cuMemAllocHost(&pinned, 4);
  cuMemcpyDtoHAsync(pinned, counter, 4, stream);
  cuMemFreeHost(pinned);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(DriverApi, AModuleMustOutliveItsLaunches) {
  increment();
  cuModuleUnload(module);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
}

TEST_F(DriverApi, TheReportCountsWhatIsLeftBehind) {
  cuMemAllocHost(&pinned, 4);
  recordIncrement();
  nlohmann::json before = report();
  close();
  nlohmann::json after = report();
  for (const char *kind : {"allocations", "graphs", "modules", "pinned", "streams"}) {
    EXPECT_EQ(before["alive"][kind], 1) << kind;
    EXPECT_FALSE(after["alive"].contains(kind)) << kind;
    EXPECT_EQ(after["reclaimed"][kind], before["reclaimed"].value(kind, 0) + 1) << kind;
  }
}

} // namespace
} // namespace weft::standin
