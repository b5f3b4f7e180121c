#include "test/cuda/tests/Gpu.h"

#include <cublasLt.h>

namespace weft::standin {
namespace {

/// D = 2 A' B + beta C, where A is 3 by 2 and B is 3 by 1. D replaces C.
class Cublas : public Gpu {
protected:
  void SetUp() override {
    Gpu::SetUp();
    ASSERT_EQ(cublasLtCreate(&handle), CUBLAS_STATUS_SUCCESS);
    cublasLtMatmulPreferenceCreate(&preference);
    describe(CUBLAS_COMPUTE_32F, CUDA_R_32F);
    a = upload<float>({1, 2, 3, 99, 4, 5, 6});
    b = upload<float>({1, 10, 100, 0});
    c = upload<float>({1000, 2000});
  }

  static cublasLtMatrixLayout_t layOut(cudaDataType type, int rows, int columns, int ld) {
    cublasLtMatrixLayout_t layout = nullptr;
    EXPECT_EQ(cublasLtMatrixLayoutCreate(&layout, type, rows, columns, ld), CUBLAS_STATUS_SUCCESS);
    return layout;
  }

  void describe(cublasComputeType_t compute, cudaDataType factors) {
    cublasLtMatmulDescCreate(&operation, compute, CUDA_R_32F);
    int32_t transposed = CUBLAS_OP_T;
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, 4);
    aLayout = layOut(factors, 3, 2, 4);
    bLayout = layOut(factors, 3, 1, 4);
    cLayout = layOut(CUDA_R_32F, 2, 1, 4);
  }

  cublasStatus_t multiply(float beta = 0) {
    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    if (cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
            handle, operation, aLayout, bLayout, cLayout, cLayout, preference, 1, &choice, &found))
      return status;
    auto at = [](CUdeviceptr address) { return std::bit_cast<void *>(address); };
    float alpha = 2;
    return cublasLtMatmul(handle, operation, &alpha, at(a), aLayout, at(b), bLayout, &beta, at(c),
                          cLayout, at(c), cLayout, &choice.algo, nullptr, 0, stream);
  }

  void expectResult(float beta, float first, float second) {
    ASSERT_EQ(multiply(beta), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(download(c, 2), (Words{bitsOf(first), bitsOf(second)}));
  }

  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  cublasLtMatrixLayout_t aLayout = nullptr, bLayout = nullptr, cLayout = nullptr;
  CUdeviceptr a = 0, b = 0, c = 0;
};

TEST_F(Cublas, MatricesLieByColumnsAndABetaOfZeroIgnoresC) {
  expectResult(1, 1642, 3308);
  cuMemAlloc(&c, 8);
  expectResult(0, 642, 1308);
}

TEST_F(Cublas, FactorsHaveThePrecisionThatIsAskedFor) {
  b = upload<float>({1 + 0x1p-12F, 0, 0});
  expectResult(0, 2 + 0x1p-11F, 8 + 0x1p-9F);
  describe(CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F);
  expectResult(0, 2, 8);
  describe(CUBLAS_COMPUTE_32F, CUDA_R_16BF);
  a = upload<uint16_t>({0x3F80, 0x4000, 0, 0, 0x4040, 0, 0x4080});
  b = upload<uint16_t>({0x3F80, 0x4000, 0xBF80});
  expectResult(0, 10, -2);
}

TEST_F(Cublas, LayoutsMustFitEachOther) {
  bLayout = layOut(CUDA_R_32F, 3, 1, 2);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_THAT(lastFault(), testing::HasSubstr("a leading dimension of 2 for 3 rows"));
  bLayout = layOut(CUDA_R_32F, 2, 1, 4);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
  bLayout = layOut(CUDA_R_16BF, 3, 1, 4);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_F(Cublas, APointerHasTheAlignmentThatTheHeuristicWasPromised) {
  int unaligned = report()["unaligned_matmuls"];
  expectResult(0, 642, 1308);
  b += 4;
  EXPECT_EQ(multiply(), CUBLAS_STATUS_NOT_SUPPORTED);
  uint32_t bytes = 4;
  cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                                       &bytes, sizeof(bytes));
  expectResult(0, 420, 1080);
  EXPECT_EQ(report()["unaligned_matmuls"], unaligned + 1);
}

TEST_F(Cublas, APromisedWorkspaceMustBeThere) {
  uint64_t bytes = 1 << 20;
  constexpr auto kAttribute = CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
  EXPECT_EQ(cublasLtMatmulPreferenceSetAttribute(preference, kAttribute, &bytes, 4),
            CUBLAS_STATUS_INVALID_VALUE);
  cublasLtMatmulPreferenceSetAttribute(preference, kAttribute, &bytes, sizeof(bytes));
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Cublas, MatricesMustBeInBoundsAndApart) {
  std::swap(a, b);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_SUCCESS);
  c = b;
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Cublas, HandlesNeedALiveContextAndNoCapture) {
  cublasLtMatrixLayoutDestroy(aLayout);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_INVALID_VALUE);
  cublasLtDestroy(handle);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_NOT_INITIALIZED);
  cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  EXPECT_EQ(cublasLtCreate(&handle), CUBLAS_STATUS_NOT_INITIALIZED);
  close();
  EXPECT_EQ(cublasLtCreate(&handle), CUBLAS_STATUS_NOT_INITIALIZED);
}

} // namespace
} // namespace weft::standin
