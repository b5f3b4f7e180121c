#include "runtime/gpu/Cublas.h"

#include "runtime/support/SharedLibrary.h"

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
    check(cublasLtMatmulPreferenceCreate(&preference));
    uint64_t bytes = kLibraryWorkspaceBytes;
    check(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &bytes, sizeof(bytes)));
  }
  Cublas(const Cublas &) = delete;
  ~Cublas() override {
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtDestroy(handle);
  }

  void multiply(const Multiplication &product) override {
    Shape shape{product.rows, product.columns, product.terms, product.tallHasTermsInner,
                product.wideHasTermsInner};
    if (plans.size() == kMostPlans)
      plans.clear();
    auto entry = plans.find(shape);
    if (entry == plans.end())
      entry = plans.emplace(shape, makePlan(product)).first;
    const Plan &plan = entry->second;
    constexpr float kOne = 1, kZero = 0;
    check(cublasLtMatmul(handle, plan.operation.get(), &kOne, product.wide, plan.wide.get(),
                         product.tall, plan.tall.get(), &kZero, product.result, plan.result.get(),
                         product.result, plan.result.get(), &plan.choice.algo, workspace,
                         kLibraryWorkspaceBytes, stream));
  }

private:
  using Shape = std::tuple<int64_t, int64_t, int64_t, bool, bool>;
  using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;
  struct Plan {
    std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
    Layout tall, wide, result;
    cublasLtMatmulHeuristicResult_t choice{};
  };

  void check(cublasStatus_t status) const {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail("cuBLASLt cannot multiply: {}", cublasLtGetStatusString(status));
  }

  Layout layOut(cudaDataType type, int64_t inner, int64_t outer) const {
    cublasLtMatrixLayout_t layout = nullptr;
    check(cublasLtMatrixLayoutCreate(&layout, type, inner, outer, inner));
    return {layout, cublasLtMatrixLayoutDestroy};
  }

  Layout layOutFactor(int64_t side, int64_t terms, bool termsInner) const {
    return layOut(factorType, termsInner ? terms : side, termsInner ? side : terms);
  }

  Plan makePlan(const Multiplication &product) const {
    cublasLtMatmulDesc_t operation = nullptr;
    check(cublasLtMatmulDescCreate(&operation, computeType, CUDA_R_32F));
    Plan plan{.operation = {operation, cublasLtMatmulDescDestroy},
              .tall = layOutFactor(product.rows, product.terms, product.tallHasTermsInner),
              .wide = layOutFactor(product.columns, product.terms, product.wideHasTermsInner),
              .result = layOut(CUDA_R_32F, product.columns, product.rows)};
    for (auto [factor, transposed] :
         {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, product.wideHasTermsInner),
          {CUBLASLT_MATMUL_DESC_TRANSB, !product.tallHasTermsInner}}) {
      int32_t transform = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
      check(cublasLtMatmulDescSetAttribute(operation, factor, &transform, sizeof(transform)));
    }
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle, operation, plan.wide.get(), plan.tall.get(),
                                         plan.result.get(), plan.result.get(), preference, 1,
                                         &plan.choice, &found));
    if (found == 0)
      fail("cuBLASLt has no kernel for {} by {} results of {} terms; build with --no-cublas",
           product.rows, product.columns, product.terms);
    return plan;
  }

  WEFT_IMPORT(cublasLtCreate);
  WEFT_IMPORT(cublasLtDestroy);
  WEFT_IMPORT(cublasLtGetStatusString);
  WEFT_IMPORT(cublasLtMatrixLayoutCreate);
  WEFT_IMPORT(cublasLtMatrixLayoutDestroy);
  WEFT_IMPORT(cublasLtMatmulDescCreate);
  WEFT_IMPORT(cublasLtMatmulDescDestroy);
  WEFT_IMPORT(cublasLtMatmulDescSetAttribute);
  WEFT_IMPORT(cublasLtMatmulPreferenceCreate);
  WEFT_IMPORT(cublasLtMatmulPreferenceDestroy);
  WEFT_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  WEFT_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  WEFT_IMPORT(cublasLtMatmul);

  CUstream stream;
  cudaDataType factorType;
  cublasComputeType_t computeType;
  DeviceBuffer owned;
  void *workspace;
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  std::map<Shape, Plan> plans;
};

} // namespace

std::unique_ptr<ProductLibrary> openCublas(Device &device, CUstream stream,
                                           const std::string &precision) {
  return std::make_unique<Cublas>(device, stream, precision);
}

} // namespace weft::runtime
