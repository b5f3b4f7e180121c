#include "runtime/gpu/Cublas.h"
#include "runtime/gpu/CudaDriver.h"

#include <array>
#include <bit>

namespace weft::runtime {

namespace {

constexpr int kOldestArchitecture = 8;

const CudaDriver &cuda() {
  static const CudaDriver driver;
  return driver;
}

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

struct CudaKernel : Device::Kernel {
  void launch(int blocks, std::span<void *> buffers, std::span<int32_t> scalars) override {
    arguments.clear();
    for (void *&buffer : buffers)
      arguments.push_back(static_cast<void *>(&buffer));
    for (int32_t &scalar : scalars)
      arguments.push_back(&scalar);
    cuda().check(cuda().cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, sharedBytes, stream,
                                       arguments.data(), nullptr),
                 "launch a kernel");
  }

  CUfunction function = nullptr;
  CUstream stream = nullptr;
  int threads = 0, sharedBytes = 0;
  std::vector<void *> arguments;
};

/// Releasing the context frees the stream, the modules and the staging memory.
class CudaDevice : public Device {
public:
  CudaDevice(CUdevice device, std::string precision)
      : device(device), precision(std::move(precision)) {
    if (int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        major < kOldestArchitecture)
      fail("{} has compute capability {}.{}, and this program needs {}.0", nameOfCudaDevice(device),
           major, attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR), kOldestArchitecture);
    cuda().check(cuda().cuDeviceTotalMem(&memoryBytes, device), "measure the device's memory");
    cuda().check(cuda().cuDevicePrimaryCtxRetain(&context, device), "open the device");
    enter();
    cuda().check(cuda().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
    void *pinned = nullptr;
    cuda().check(cuda().cuMemAllocHost(&pinned, kStagingBytes), "pin memory");
    staging = static_cast<char *>(pinned);
  }
  CudaDevice(const CudaDevice &) = delete;

  ~CudaDevice() override {
    library.reset();
    cuda().cuDevicePrimaryCtxRelease(device);
  }

  void enter() const final { cuda().check(cuda().cuCtxSetCurrent(context), "open the device"); }

  std::string name() const override { return nameOfCudaDevice(device); }

  void clear(void *block, size_t bytes) override {
    cuda().check(cuda().cuMemsetD8Async(addressOf(block), 0, bytes, stream), "clear memory");
  }

  std::unique_ptr<Kernel> compile(const KernelCode &code) override {
    enter();
    std::array<char, 1024> log{};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array values = {static_cast<void *>(log.data()), std::bit_cast<void *>(log.size())};
    CUmodule module = nullptr;
    CUresult status = cuda().cuModuleLoadDataEx(&module, code.source.c_str(), options.size(),
                                                options.data(), values.data());
    cuda().check(status, formatted("assemble {} {}", code.name, log.data()));

    auto kernel = std::make_unique<CudaKernel>();
    cuda().check(cuda().cuModuleGetFunction(&kernel->function, module, code.name.c_str()),
                 "find a kernel");
    int resident = 0;
    cuda().check(cuda().cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel->function,
                                                                    code.threads, code.sharedBytes),
                 "size a launch");
    kernel->blocksAtOnce =
        std::max(resident, 1) * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    kernel->stream = stream;
    kernel->threads = code.threads;
    kernel->sharedBytes = code.sharedBytes;
    return kernel;
  }

  void multiply(const Multiplication &multiplication) override {
    // A call is made once before it is recorded, so this never allocates in a graph.
    if (!library)
      library = openCublas(*this, stream, precision);
    library->multiply(multiplication);
  }

  std::function<void()> record(std::function<void()> enqueue) override {
    cuda().check(cuda().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                 "record a graph");
    enqueue();
    CUgraph graph = nullptr;
    cuda().check(cuda().cuStreamEndCapture(stream, &graph), "record a graph");
    CUgraphExec ready = nullptr;
    CUresult status = cuda().cuGraphInstantiateWithFlags(&ready, graph, 0);
    cuda().cuGraphDestroy(graph);
    cuda().check(status, "prepare a graph");
    return [this, owned = std::shared_ptr<CUgraphExec_st>(ready, cuda().cuGraphExecDestroy)] {
      cuda().check(cuda().cuGraphLaunch(owned.get(), stream), "launch a graph");
    };
  }

private:
  int attribute(CUdevice_attribute which) const {
    int value = 0;
    cuda().check(cuda().cuDeviceGetAttribute(&value, which, device), "describe the device");
    return value;
  }

  void *tryAllocate(size_t bytes) override {
    CUdeviceptr address = 0;
    CUresult status = cuda().cuMemAlloc(&address, bytes);
    if (status == CUDA_ERROR_OUT_OF_MEMORY)
      return nullptr;
    cuda().check(status, "allocate memory");
    return std::bit_cast<void *>(address);
  }

  /// Freeing need not wait for kernels that still use the block.
  void giveBack(void *block) noexcept override {
    cuda().cuStreamSynchronize(stream);
    cuda().cuMemFree(addressOf(block));
  }

  size_t totalBytes() const override { return memoryBytes; }

  void copyIn(void *block, const void *source, size_t bytes) override {
    cuda().check(cuda().cuMemcpyHtoDAsync(addressOf(block), source, bytes, stream),
                 "copy to the device");
  }

  void copyOut(void *block, void *destination, size_t bytes) override {
    cuda().check(cuda().cuMemcpyDtoHAsync(destination, addressOf(block), bytes, stream),
                 "copy from the device");
  }

  void finish() override { cuda().check(cuda().cuStreamSynchronize(stream), "run the kernels"); }

  CUdevice device;
  std::string precision;
  size_t memoryBytes = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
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

std::unique_ptr<Device> openDevice(int index, const std::string &precision) {
  return std::make_unique<CudaDevice>(cudaDeviceAt(index), precision);
}

} // namespace weft::runtime
