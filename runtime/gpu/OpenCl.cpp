#include "runtime/gpu/Device.h"
#include "runtime/support/SharedLibrary.h"

#include <CL/cl.h>
#include <algorithm>
#include <cstring>

namespace weft::runtime {

namespace {

/// OpenCL cannot say how many it really runs.
constexpr int kGroupsOfUnit = 2;

struct OpenClLoader : SharedLibrary {
  OpenClLoader()
      : SharedLibrary("libOpenCL.so.1", "this program was built for OpenCL, and this machine lacks "
                                        "its loader; on Debian, install ocl-icd-libopencl1") {}

  WEFT_IMPORT(clGetPlatformIDs);
  WEFT_IMPORT(clGetDeviceIDs);
  WEFT_IMPORT(clGetDeviceInfo);
  WEFT_IMPORT(clCreateContext);
  WEFT_IMPORT(clReleaseContext);
  WEFT_IMPORT(clCreateCommandQueue);
  WEFT_IMPORT(clReleaseCommandQueue);
  WEFT_IMPORT(clCreateBuffer);
  WEFT_IMPORT(clReleaseMemObject);
  WEFT_IMPORT(clEnqueueFillBuffer);
  WEFT_IMPORT(clEnqueueWriteBuffer);
  WEFT_IMPORT(clEnqueueReadBuffer);
  WEFT_IMPORT(clEnqueueCopyBuffer);
  WEFT_IMPORT(clFinish);
  WEFT_IMPORT(clCreateProgramWithSource);
  WEFT_IMPORT(clBuildProgram);
  WEFT_IMPORT(clGetProgramBuildInfo);
  WEFT_IMPORT(clReleaseProgram);
  WEFT_IMPORT(clCreateKernel);
  WEFT_IMPORT(clReleaseKernel);
  WEFT_IMPORT(clSetKernelArg);
  WEFT_IMPORT(clEnqueueNDRangeKernel);
};

const OpenClLoader &opencl() {
  static const OpenClLoader loader;
  return loader;
}

void checkOpenCl(cl_int status, std::string_view action) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
    fail("out of memory on the OpenCL device; lower --batch or the model's sizes");
  if (status != CL_SUCCESS)
    fail("OpenCL cannot {}: error {}", action, status);
}

template <typename Value>
Value infoOf(cl_device_id device, cl_device_info which) {
  Value value{};
  checkOpenCl(opencl().clGetDeviceInfo(device, which, sizeof(value), &value, nullptr),
              "describe the device");
  return value;
}

std::string nameOfOpenClDevice(cl_device_id device) {
  std::string name = infoOf<std::array<char, 1024>>(device, CL_DEVICE_NAME).data();
  return infoOf<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU ? name + " (a CPU)"
                                                                             : name;
}

/// Those of all platforms, the GPUs first.
std::vector<cl_device_id> openClDevices() {
  constexpr cl_uint kMost = 64;
  std::array<cl_platform_id, kMost> platforms{};
  cl_uint count = 0;
  if (opencl().clGetPlatformIDs(kMost, platforms.data(), &count) != CL_SUCCESS || count == 0)
    fail("this program was built for OpenCL, and this machine has no driver for it");
  std::vector<cl_device_id> devices;
  for (cl_device_type type : {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
    for (cl_platform_id platform : std::span(platforms).first(std::min(count, kMost))) {
      std::array<cl_device_id, kMost> ofType{};
      if (cl_uint found = 0;
          opencl().clGetDeviceIDs(platform, type, kMost, ofType.data(), &found) == CL_SUCCESS)
        devices.insert(devices.end(), ofType.begin(), ofType.begin() + std::min(found, kMost));
    }
  }
  if (devices.empty())
    fail("this program was built for OpenCL, and its drivers find no device");
  return devices;
}

struct OpenClKernel : Device::Kernel {
  OpenClKernel() = default;
  OpenClKernel(const OpenClKernel &) = delete;
  ~OpenClKernel() override {
    if (kernel)
      opencl().clReleaseKernel(kernel);
  }

  void launch(int blocks, std::span<void *> buffers, std::span<int32_t> scalars) override {
    cl_uint index = 0;
    auto pass = [&](size_t bytes, const void *value) {
      checkOpenCl(opencl().clSetKernelArg(kernel, index++, bytes, value), "pass an argument");
    };
    for (void *&buffer : buffers)
      pass(sizeof(cl_mem), static_cast<const void *>(&buffer));
    for (int32_t &scalar : scalars)
      pass(sizeof(scalar), &scalar);
    pass(sharedBytes, nullptr);
    size_t all = threads * blocks;
    checkOpenCl(opencl().clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &all, &threads, 0,
                                                nullptr, nullptr),
                "launch a kernel");
  }

  cl_kernel kernel = nullptr;
  cl_command_queue queue = nullptr;
  size_t threads = 0, sharedBytes = 0;
};

class OpenClDevice : public Device {
public:
  explicit OpenClDevice(cl_device_id device) : device(device), stagingMemory(kStagingBytes) {
    cl_int status = CL_SUCCESS;
    context = opencl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    checkOpenCl(status, "open the device");
    queue = opencl().clCreateCommandQueue(context, device, 0, &status);
    if (status != CL_SUCCESS)
      opencl().clReleaseContext(context);
    checkOpenCl(status, "open the device");
    staging = stagingMemory.data();
  }
  OpenClDevice(const OpenClDevice &) = delete;

  ~OpenClDevice() override {
    opencl().clFinish(queue);
    opencl().clReleaseCommandQueue(queue);
    opencl().clReleaseContext(context);
  }

  std::string name() const override { return nameOfOpenClDevice(device); }

  void clear(void *block, size_t bytes) override {
    constexpr char kZero = 0;
    checkOpenCl(opencl().clEnqueueFillBuffer(queue, static_cast<cl_mem>(block), &kZero, 1, 0, bytes,
                                             0, nullptr, nullptr),
                "clear memory");
  }

  void copy(void *to, size_t toOffset, void *from, size_t fromOffset, size_t bytes) override {
    checkOpenCl(opencl().clEnqueueCopyBuffer(queue, static_cast<cl_mem>(from),
                                             static_cast<cl_mem>(to), fromOffset, toOffset, bytes,
                                             0, nullptr, nullptr),
                "copy on the device");
  }

  std::unique_ptr<Kernel> compile(const KernelCode &code) override {
    if (auto most = infoOf<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
        std::cmp_greater(code.threads, most))
      fail("a kernel needs {} threads in a block, and {} has {}; choose fewer in a schedule",
           code.threads, name(), most);
    auto limit = static_cast<int64_t>(infoOf<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE));
    int stages = chooseStages(code, limit, [&](int bytes) {
      return static_cast<int>(std::min<int64_t>(kGroupsOfUnit, limit / std::max(bytes, 1)));
    });
    cl_int status = CL_SUCCESS;
    const char *source = code.source.c_str();
    cl_program made = opencl().clCreateProgramWithSource(context, 1, &source, nullptr, &status);
    checkOpenCl(status, "read a kernel");
    std::shared_ptr<_cl_program> program(made, opencl().clReleaseProgram);
    if (opencl().clBuildProgram(made, 1, &device, "-w", nullptr, nullptr) != CL_SUCCESS)
      fail("OpenCL cannot compile {}: {}", code.name, logOf(made));
    auto kernel = std::make_unique<OpenClKernel>();
    kernel->kernel = opencl().clCreateKernel(made, code.name.c_str(), &status);
    checkOpenCl(status, "find a kernel");
    kernel->blocksAtOnce =
        kGroupsOfUnit * static_cast<int>(infoOf<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
    kernel->queue = queue;
    kernel->threads = code.threads;
    kernel->stages = stages;
    kernel->sharedBytes = code.sharedBytesWith(stages);
    return kernel;
  }

  void multiply(const Multiplication & /*multiplication*/) override {
    fail<std::logic_error>("OpenCL has no library of matmuls");
  }

private:
  std::string logOf(cl_program program) const {
    size_t bytes = 0;
    opencl().clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
    std::vector<char> log(bytes + 1);
    opencl().clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log.data(),
                                   nullptr);
    return log.data();
  }

  void *tryAllocate(size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem block = opencl().clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (status == CL_INVALID_BUFFER_SIZE || status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
      return nullptr;
    checkOpenCl(status, "allocate memory");
    return block;
  }

  void giveBack(void *block) noexcept override {
    opencl().clReleaseMemObject(static_cast<cl_mem>(block));
  }

  size_t totalBytes() const override { return infoOf<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE); }

  void copyIn(void *block, const void *source, size_t bytes) override {
    checkOpenCl(opencl().clEnqueueWriteBuffer(queue, static_cast<cl_mem>(block), CL_FALSE, 0, bytes,
                                              source, 0, nullptr, nullptr),
                "copy to the device");
  }

  void copyOut(void *block, void *destination, size_t bytes) override {
    checkOpenCl(opencl().clEnqueueReadBuffer(queue, static_cast<cl_mem>(block), CL_FALSE, 0, bytes,
                                             destination, 0, nullptr, nullptr),
                "copy from the device");
  }

  void finish() override { checkOpenCl(opencl().clFinish(queue), "run the kernels"); }

  cl_device_id device;
  std::vector<char> stagingMemory;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

} // namespace

std::vector<std::string> listDevices() {
  std::vector<cl_device_id> devices = openClDevices();
  std::vector<std::string> names(devices.size());
  std::ranges::transform(devices, names.begin(), nameOfOpenClDevice);
  return names;
}

std::string describeLibrary() { fail<std::logic_error>("OpenCL has no library of matmuls"); }

std::unique_ptr<Device> openDevice(int index, const Program & /*program*/) {
  return std::make_unique<OpenClDevice>(openClDevices().at(index));
}

} // namespace weft::runtime
