#include "runtime/gpu/Cublas.h"

#include "runtime/gpu/SharedLibrary.h"

#include <cublasLt.h>
#include <map>

#define WEFT_CUBLAS_FILE(version) "libcublasLt.so." WEFT_QUOTE(version)

namespace weft::runtime {

namespace {

/// What NVIDIA recommends for Hopper, and more than it does for others.
constexpr size_t kLibraryWorkspaceBytes = size_t{32} << 20;
/// Batches of sentences have ever new shapes.
constexpr size_t kMostPlans = 1 << 14;

/// cuBLASLt's matrices lie by columns, so it sees each of ours transposed, and is asked for
/// `result' = wide' * tall'`. Every buffer is an allocation of its own, and so has the alignment of
/// 256 bytes that the heuristic and the workspace assume.
class Cublas : public ProductLibrary, SharedLibrary {
public:
  Cublas(Device &device, CUstream stream, const std::string &precision)
      : SharedLibrary(WEFT_CUBLAS_FILE(CUBLAS_VER_MAJOR),
                      "this program needs cuBLASLt; install it, or build with --no-cublas"),
        stream(stream), factorType(precision == "bf16" ? CUDA_R_16BF : CUDA_R_32F),
        computeType(precision == "tf32" ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F),
        workspace(owned.reserve(device, kLibraryWorkspaceBytes)) {
    check(cublasLtCreate(&handle));
  }
  Cublas(const Cublas &) = delete;
  ~Cublas() override { cublasLtDestroy(handle); }

  void multiply(const Multiplication &product) override {
    Shape shape{product.rows, product.columns, product.terms, product.tallHasTermsInner,
                product.wideHasTermsInner};
    if (plans.size() == kMostPlans)
      plans.clear();
    auto [entry, isNew] = plans.try_emplace(shape);
    Plan &plan = entry->second;
    if (isNew)
      describe(product, plan);
    constexpr float kOne = 1, kZero = 0;
    check(cublasLtMatmul(handle, &plan.operation, &kOne, product.wide, &plan.wide, product.tall,
                         &plan.tall, &kZero, product.result, &plan.result, product.result,
                         &plan.result, &plan.choice.algo, workspace, kLibraryWorkspaceBytes,
                         stream));
  }

private:
  using Shape = std::tuple<int64_t, int64_t, int64_t, bool, bool>;
  struct Plan {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t tall, wide, result;
    cublasLtMatmulHeuristicResult_t choice;
  };

  void check(cublasStatus_t status) const {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail("cuBLASLt cannot multiply: {}", cublasLtGetStatusString(status));
  }

  void layOut(cublasLtMatrixLayoutOpaque_t &layout, cudaDataType type, int64_t inner,
              int64_t outer) const {
    check(cublasLtMatrixLayoutInit_internal(&layout, sizeof(layout), type, inner, outer, inner));
  }

  void layOutFactor(cublasLtMatrixLayoutOpaque_t &layout, int64_t side, int64_t terms,
                    bool termsInner) const {
    layOut(layout, factorType, termsInner ? terms : side, termsInner ? side : terms);
  }

  void setTransposed(Plan &plan, cublasLtMatmulDescAttributes_t factor, bool transposed) const {
    int32_t operation = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(cublasLtMatmulDescSetAttribute(&plan.operation, factor, &operation, sizeof(operation)));
  }

  void describe(const Multiplication &product, Plan &plan) const {
    check(cublasLtMatmulDescInit_internal(&plan.operation, sizeof(plan.operation), computeType,
                                          CUDA_R_32F));
    setTransposed(plan, CUBLASLT_MATMUL_DESC_TRANSA, product.wideHasTermsInner);
    setTransposed(plan, CUBLASLT_MATMUL_DESC_TRANSB, !product.tallHasTermsInner);
    layOutFactor(plan.wide, product.columns, product.terms, product.wideHasTermsInner);
    layOutFactor(plan.tall, product.rows, product.terms, product.tallHasTermsInner);
    layOut(plan.result, CUDA_R_32F, product.columns, product.rows);

    cublasLtMatmulPreferenceOpaque_t preference;
    check(cublasLtMatmulPreferenceInit_internal(&preference, sizeof(preference)));
    uint64_t bytes = kLibraryWorkspaceBytes;
    check(cublasLtMatmulPreferenceSetAttribute(
        &preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof(bytes)));
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle, &plan.operation, &plan.wide, &plan.tall,
                                         &plan.result, &plan.result, &preference, 1, &plan.choice,
                                         &found));
    if (found == 0)
      fail("cuBLASLt has no kernel for {} by {} results of {} terms; build with --no-cublas",
           product.rows, product.columns, product.terms);
  }

  WEFT_IMPORT(cublasLtCreate);
  WEFT_IMPORT(cublasLtDestroy);
  WEFT_IMPORT(cublasLtGetStatusString);
  WEFT_IMPORT(cublasLtMatrixLayoutInit_internal);
  WEFT_IMPORT(cublasLtMatmulDescInit_internal);
  WEFT_IMPORT(cublasLtMatmulDescSetAttribute);
  WEFT_IMPORT(cublasLtMatmulPreferenceInit_internal);
  WEFT_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  WEFT_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  WEFT_IMPORT(cublasLtMatmul);

  CUstream stream;
  cudaDataType factorType;
  cublasComputeType_t computeType;
  DeviceBuffer owned;
  void *workspace;
  cublasLtHandle_t handle = nullptr;
  std::map<Shape, Plan> plans;
};

} // namespace

std::unique_ptr<ProductLibrary> openCublas(Device &device, CUstream stream,
                                           const std::string &precision) {
  return std::make_unique<Cublas>(device, stream, precision);
}

} // namespace weft::runtime
