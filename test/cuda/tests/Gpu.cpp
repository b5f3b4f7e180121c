#include "test/cuda/tests/Gpu.h"

#include "test/cuda/driver/Report.h"

namespace weft::standin {

void Gpu::SetUp() {
  setenv("WEFT_STAND_IN_DEVICES", "9.0,8.0,8.6,7.5", 1);
  setenv("WEFT_STAND_IN_MEMORY", "1048576", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  testing::internal::CaptureStderr();
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  open(0);
}

void Gpu::TearDown() {
  close();
  if (std::string complaints = testing::internal::GetCapturedStderr(); HasFailure())
    std::cerr << complaints;
}

void Gpu::open(CUdevice which) {
  device = which;
  ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, device), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
  ASSERT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
}

void Gpu::close() const {
  cuCtxSetCurrent(nullptr);
  cuDevicePrimaryCtxRelease(device);
}

nlohmann::json Gpu::report() { return nlohmann::json::parse(weft_stand_in_report()); }

std::string Gpu::lastFault() {
  nlohmann::json faults = report()["faults"];
  return faults.empty() ? "" : faults.back();
}

std::string Gpu::moduleWith(const std::string &body) {
  return R"(.version 7.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 tile[];
.visible .entry k(.param .u64 .ptr .align 1 buffer)
.maxntid 256
{
  .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<16>, %t, %b, %s, %smine;
  .reg .b64 %d<4>, %all, %mine;
  mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %s, tile; mad.lo.s32 %smine, %t, 4, %s;
  ld.param.b64 %all, [buffer]; cvta.to.global.u64 %all, %all; mad.wide.u32 %mine, %t, 4, %all;
)" + body +
         "\n}\n";
}

CUresult Gpu::load(const std::string &text) {
  CUresult status = cuModuleLoadDataEx(&module, text.c_str(), 0, nullptr, nullptr);
  return status ? status : cuModuleGetFunction(&function, module, "k");
}

CUresult Gpu::launch(CUdeviceptr buffer, Shape shape) {
  void *parameter = &buffer;
  return cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.sharedBytes,
                        stream, &parameter, nullptr);
}

Words Gpu::download(CUdeviceptr address, size_t words) {
  Words values(words);
  EXPECT_EQ(cuMemcpyDtoHAsync(values.data(), address, 4 * words, stream), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_SUCCESS);
  return values;
}

Words Gpu::run(const std::string &body, const Words &buffer, Shape shape) {
  SCOPED_TRACE(body);
  CUdeviceptr address = upload(buffer);
  EXPECT_EQ(load(moduleWith(body)), CUDA_SUCCESS);
  EXPECT_EQ(launch(address, shape), CUDA_SUCCESS);
  return download(address, buffer.size());
}

void Gpu::expectFault(const std::string &body, CUresult error, const std::string &words,
                      Shape shape) {
  SCOPED_TRACE(body);
  CUresult status = load(moduleWith(body));
  if (status == CUDA_SUCCESS) {
    EXPECT_EQ(launch(upload(Words(256)), shape), CUDA_SUCCESS);
    status = cuStreamSynchronize(stream);
  }
  EXPECT_EQ(status, error);
  EXPECT_THAT(lastFault(), testing::HasSubstr(words));
  close();
  open(device);
}

} // namespace weft::standin
