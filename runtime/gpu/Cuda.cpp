#include "runtime/gpu/Cublas.h"
#include "runtime/gpu/CublasLt.h"
#include "runtime/gpu/CudaContext.h"

#include <array>
#include <bit>

namespace weft::runtime {

namespace {

constexpr int kOldestArchitecture = 8;

CUdeviceptr addressOf(void *block) { return std::bit_cast<CUdeviceptr>(block); }

CUdevice cudaDeviceAt(int index) {
  CUdevice device = 0;
  cuda().check(cuda().cuDeviceGet(&device, index), "open the device");
  return device;
}

std::string nameOfCudaDevice(CUdevice device) {
  std::array<char, 256> name{};
  cuda().check(cuda().cuDeviceGetName(name.data(), name.size(), device), "name the device");
  return name.data();
}

int attributeOf(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  cuda().check(cuda().cuDeviceGetAttribute(&value, which, device), "describe the device");
  return value;
}

struct CudaKernel : Device::Kernel {
  CudaKernel(const CudaContext &context, CUstream stream) : context(context), stream(stream) {}
  CudaKernel(const CudaKernel &) = delete;
  /// Its module must stay while it runs.
  ~CudaKernel() override { context.attempt(cuda().cuStreamSynchronize, stream); }

  void launch(int blocks, std::span<void *> buffers, std::span<int32_t> scalars) override {
    arguments.clear();
    for (void *&buffer : buffers)
      arguments.push_back(static_cast<void *>(&buffer));
    for (int32_t &scalar : scalars)
      arguments.push_back(&scalar);
    context.call("launch a kernel", cuda().cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1,
                 sharedBytes, stream, arguments.data(), nullptr);
  }

  const CudaContext &context;
  CUstream stream;
  std::shared_ptr<CUmod_st> module;
  CUfunction function = nullptr;
  int threads = 0, sharedBytes = 0;
  std::vector<void *> arguments;
};

class CudaDevice final : public Device {
public:
  CudaDevice(CUdevice device, const Program &program) : device(device), context(device) {
    cuda().check(cuda().cuDeviceTotalMem(&memoryBytes, device), "measure the device's memory");
    context.call("make a stream", cuda().cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    ownedStream = context.own(stream, cuda().cuStreamDestroy);
    void *pinned = nullptr;
    context.call("pin memory", cuda().cuMemAllocHost, &pinned, kStagingBytes);
    ownedStaging = context.own(pinned, cuda().cuMemFreeHost);
    staging = static_cast<char *>(pinned);
    if (program.usesLibrary)
      library = openCublas(*this, context, stream, program.precision);
  }
  CudaDevice(const CudaDevice &) = delete;

  ~CudaDevice() override {
    context.attempt(cuda().cuStreamSynchronize, stream);
    library.reset();
  }

  std::string name() const override { return nameOfCudaDevice(device); }

  void clear(void *block, size_t bytes) override {
    context.call("clear memory", cuda().cuMemsetD8Async, addressOf(block), 0, bytes, stream);
  }

  void copy(void *to, size_t toOffset, void *from, size_t fromOffset, size_t bytes) override {
    context.call("copy on the device", cuda().cuMemcpyDtoDAsync, addressOf(to) + toOffset,
                 addressOf(from) + fromOffset, bytes, stream);
  }

  std::unique_ptr<Kernel> compile(const KernelCode &code) override {
    std::shared_ptr<CUmod_st> module = assemble(code);
    CUfunction function = nullptr;
    context.call("find a kernel", cuda().cuModuleGetFunction, &function, module.get(),
                 code.name.c_str());
    int declaredBytes = 0;
    context.call("describe a kernel", cuda().cuFuncGetAttribute, &declaredBytes,
                 CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    int limit =
        attributeOf(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - declaredBytes;
    // Without this a block has 48 KiB.
    context.call("give a kernel its shared memory", cuda().cuFuncSetAttribute, function,
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 std::min(limit, code.sharedBytesWith(code.mostStages)));
    auto residentWith = [&](int bytes) {
      int blocks = 0;
      context.call("size a launch", cuda().cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                   function, code.threads, bytes);
      return blocks;
    };

    auto kernel = std::make_unique<CudaKernel>(context, stream);
    kernel->module = std::move(module);
    kernel->function = function;
    kernel->threads = code.threads;
    kernel->stages = chooseStages(code, limit, residentWith);
    kernel->sharedBytes = code.sharedBytesWith(kernel->stages);
    kernel->blocksAtOnce = std::max(residentWith(kernel->sharedBytes), 1) *
                           attributeOf(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return kernel;
  }

  void multiply(const Multiplication &multiplication) override {
    context.within([&] { library->multiply(multiplication); });
  }

  std::function<void()> record(std::function<void()> enqueue) override {
    std::shared_ptr<CUgraph_st> graph = capture(enqueue);
    CUgraphExec ready = nullptr;
    context.call("prepare a graph", cuda().cuGraphInstantiateWithFlags, &ready, graph.get(), 0);
    return [this, owned = context.own(ready, cuda().cuGraphExecDestroy)] {
      context.call("launch a graph", cuda().cuGraphLaunch, owned.get(), stream);
    };
  }

private:
  std::shared_ptr<CUmod_st> assemble(const KernelCode &code) const {
    std::array<char, 1024> log{};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array values = {static_cast<void *>(log.data()), std::bit_cast<void *>(log.size())};
    CUmodule module = nullptr;
    CUresult status = context.attempt(cuda().cuModuleLoadDataEx, &module, code.source.c_str(),
                                      options.size(), options.data(), values.data());
    cuda().check(status, formatted("assemble {} {}", code.name, log.data()));
    return context.own(module, cuda().cuModuleUnload);
  }

  std::shared_ptr<CUgraph_st> capture(const std::function<void()> &enqueue) const {
    context.call("record a graph", cuda().cuStreamBeginCapture, stream,
                 CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    // A capture that is left open forbids the thread to allocate or to wait, for any library.
    std::exception_ptr fault;
    try {
      enqueue();
    } catch (...) {
      fault = std::current_exception();
    }
    CUgraph graph = nullptr;
    CUresult status = context.attempt(cuda().cuStreamEndCapture, stream, &graph);
    std::shared_ptr<CUgraph_st> owned = context.own(graph, cuda().cuGraphDestroy);
    if (fault)
      std::rethrow_exception(fault);
    cuda().check(status, "record a graph");
    return owned;
  }

  void *tryAllocate(size_t bytes) override {
    CUdeviceptr address = 0;
    CUresult status = context.attempt(cuda().cuMemAlloc, &address, bytes);
    if (status == CUDA_ERROR_OUT_OF_MEMORY)
      return nullptr;
    cuda().check(status, "allocate memory");
    return std::bit_cast<void *>(address);
  }

  /// Freeing need not wait for kernels that still use the block.
  void giveBack(void *block) noexcept override {
    context.attempt(cuda().cuStreamSynchronize, stream);
    context.attempt(cuda().cuMemFree, addressOf(block));
  }

  size_t totalBytes() const override { return memoryBytes; }

  void copyIn(void *block, const void *source, size_t bytes) override {
    context.call("copy to the device", cuda().cuMemcpyHtoDAsync, addressOf(block), source, bytes,
                 stream);
  }

  void copyOut(void *block, void *destination, size_t bytes) override {
    context.call("copy from the device", cuda().cuMemcpyDtoHAsync, destination, addressOf(block),
                 bytes, stream);
  }

  void finish() override { context.call("run the kernels", cuda().cuStreamSynchronize, stream); }

  CUdevice device;
  CudaContext context;
  size_t memoryBytes = 0;
  CUstream stream = nullptr;
  std::shared_ptr<void> ownedStream, ownedStaging;
  std::unique_ptr<ProductLibrary> library;
};

} // namespace

std::vector<std::string> listDevices() {
  int count = 0;
  cuda().check(cuda().cuDeviceGetCount(&count), "count the devices");
  std::vector<std::string> names(count);
  for (int index = 0; index < count; ++index)
    names[index] = nameOfCudaDevice(cudaDeviceAt(index));
  return names;
}

std::string describeLibrary() { return cublasLt().describe(); }

std::unique_ptr<Device> openDevice(int index, const Program &program) {
  CUdevice device = cudaDeviceAt(index);
  if (int major = attributeOf(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
      major < kOldestArchitecture)
    fail("{} has compute capability {}.{}, and this program needs {}.0", nameOfCudaDevice(device),
         major, attributeOf(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
         kOldestArchitecture);
  return std::make_unique<CudaDevice>(device, program);
}

} // namespace weft::runtime
