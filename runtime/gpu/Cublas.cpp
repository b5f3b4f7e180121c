#include "runtime/gpu/Cublas.h"

#include "runtime/gpu/CublasLt.h"

#include <array>
#include <map>

namespace weft::runtime {

namespace {

/// What NVIDIA recommends for Hopper, and more than it does for others.
constexpr size_t kLibraryWorkspaceBytes = size_t{32} << 20;
/// Batches of sentences have ever new shapes.
constexpr size_t kMostPlans = 1 << 14;
constexpr int64_t kAlignedBytes = 16;
/// A matrix that starts so many elements later still has the 256 bytes' alignment of an allocation,
/// which the heuristic assumes.
constexpr int64_t kCutUnit = 128;
/// A second call passes over one of the matrices again, which a shorter side would not repay.
constexpr int64_t kShortestCutSide = 1024;

struct Range {
  int64_t first = 0, count = 0;
};

/// The fastest kernels need rows in memory whose length, and not only whose stride, is a multiple
/// of 16 bytes. So a long side that spoils that runs as a bulk and a thin remainder.
/// `elementBytes` is 0 if no matrix has its rows along this side.
std::array<Range, 2> cutSide(int64_t size, int64_t elementBytes) {
  bool isCut = size >= kShortestCutSide && size * elementBytes % kAlignedBytes != 0;
  int64_t bulk = isCut ? size / kCutUnit * kCutUnit : size;
  return {{{0, bulk}, {bulk, size - bulk}}};
}

/// cuBLASLt's matrices lie by columns, so it sees each of ours transposed, and is asked for
/// `result' = wide' * tall'`.
class Cublas : public ProductLibrary {
public:
  Cublas(Device &device, const CudaContext &context, CUstream stream, const std::string &precision)
      : stream(stream), factorType(precision == "bf16" ? CUDA_R_16BF : CUDA_R_32F),
        factorBytes(precision == "bf16" ? 2 : 4),
        computeType(precision == "tf32" ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F),
        workspace(owned.reserve(device, kLibraryWorkspaceBytes)) {
    context.within([&] {
      cublasLtHandle_t made = nullptr;
      check(lt.cublasLtCreate(&made), "start");
      handle = context.own(made, lt.cublasLtDestroy);
    });
    cublasLtMatmulPreference_t made = nullptr;
    check(lt.cublasLtMatmulPreferenceCreate(&made), "start");
    preference = {made, lt.cublasLtMatmulPreferenceDestroy};
    uint64_t bytes = kLibraryWorkspaceBytes;
    check(lt.cublasLtMatmulPreferenceSetAttribute(made, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                  &bytes, sizeof(bytes)),
          "start");
  }

  void multiply(const Multiplication &whole) override {
    bool termsInner = whole.tallHasTermsInner || whole.wideHasTermsInner;
    for (Range rows : cutSide(whole.rows, whole.tallHasTermsInner ? 0 : factorBytes))
      for (Range columns :
           cutSide(whole.columns, whole.wideHasTermsInner ? resultBytes(whole) : factorBytes))
        for (Range terms : cutSide(whole.terms, termsInner ? factorBytes : 0))
          if (std::min({rows.count, columns.count, terms.count}) > 0)
            run(partOf(whole, rows, columns, terms), /*adds=*/terms.first > 0);
  }

private:
  static int64_t resultBytes(const Multiplication &product) { return product.resultIsBf16 ? 2 : 4; }

  using Matrix = Multiplication::Matrix;
  using Shape = std::tuple<int64_t, int64_t, int64_t, bool, bool, bool, int64_t, int64_t, int64_t>;
  using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;
  struct Plan {
    std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
    Layout tall, wide, result;
    cublasLtMatmulHeuristicResult_t choice{};
  };

  void check(cublasStatus_t status, std::string_view action = "multiply") const {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail("cuBLASLt cannot {}: {}", action, lt.cublasLtGetStatusString(status));
  }

  Multiplication partOf(Multiplication product, Range rows, Range columns, Range terms) const {
    auto move = [](Matrix &matrix, int64_t elementBytes, Range outer, Range inner) {
      matrix.block = static_cast<char *>(matrix.block) +
                     (((outer.first * matrix.stride) + inner.first) * elementBytes);
    };
    auto moveFactor = [&](Matrix &factor, Range side, bool termsInner) {
      move(factor, factorBytes, termsInner ? side : terms, termsInner ? terms : side);
    };
    moveFactor(product.tall, rows, product.tallHasTermsInner);
    moveFactor(product.wide, columns, product.wideHasTermsInner);
    move(product.result, resultBytes(product), rows, columns);
    product.rows = rows.count;
    product.columns = columns.count;
    product.terms = terms.count;
    return product;
  }

  void run(const Multiplication &product, bool adds) {
    Shape shape{product.rows,
                product.columns,
                product.terms,
                product.tallHasTermsInner,
                product.wideHasTermsInner,
                product.resultIsBf16,
                product.tall.stride,
                product.wide.stride,
                product.result.stride};
    if (plans.size() == kMostPlans)
      plans.clear();
    auto entry = plans.find(shape);
    if (entry == plans.end())
      entry = plans.emplace(shape, makePlan(product)).first;
    const Plan &plan = entry->second;
    float alpha = 1, beta = adds ? 1 : 0;
    check(lt.cublasLtMatmul(handle.get(), plan.operation.get(), &alpha, product.wide.block,
                            plan.wide.get(), product.tall.block, plan.tall.get(), &beta,
                            product.result.block, plan.result.get(), product.result.block,
                            plan.result.get(), &plan.choice.algo, workspace, kLibraryWorkspaceBytes,
                            stream));
  }

  Layout layOut(const Matrix &matrix, cudaDataType type, int64_t inner, int64_t outer) const {
    cublasLtMatrixLayout_t layout = nullptr;
    check(lt.cublasLtMatrixLayoutCreate(&layout, type, inner, outer, matrix.stride));
    return {layout, lt.cublasLtMatrixLayoutDestroy};
  }

  Layout layOutFactor(const Matrix &factor, int64_t side, int64_t terms, bool termsInner) const {
    return layOut(factor, factorType, termsInner ? terms : side, termsInner ? side : terms);
  }

  Plan makePlan(const Multiplication &product) const {
    cublasLtMatmulDesc_t operation = nullptr;
    check(lt.cublasLtMatmulDescCreate(&operation, computeType, CUDA_R_32F));
    Plan plan{
        .operation = {operation, lt.cublasLtMatmulDescDestroy},
        .tall = layOutFactor(product.tall, product.rows, product.terms, product.tallHasTermsInner),
        .wide =
            layOutFactor(product.wide, product.columns, product.terms, product.wideHasTermsInner),
        .result = layOut(product.result, product.resultIsBf16 ? CUDA_R_16BF : CUDA_R_32F,
                         product.columns, product.rows)};
    for (auto [factor, transposed] :
         {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, product.wideHasTermsInner),
          {CUBLASLT_MATMUL_DESC_TRANSB, !product.tallHasTermsInner}}) {
      int32_t transform = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
      check(lt.cublasLtMatmulDescSetAttribute(operation, factor, &transform, sizeof(transform)));
    }
    int found = 0;
    cublasStatus_t status = lt.cublasLtMatmulAlgoGetHeuristic(
        handle.get(), operation, plan.wide.get(), plan.tall.get(), plan.result.get(),
        plan.result.get(), preference.get(), 1, &plan.choice, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED)
      check(status);
    if (found == 0)
      fail("cuBLASLt has no kernel for {} by {} results of {} K elements; build with --no-cublas",
           product.rows, product.columns, product.terms);
    return plan;
  }

  const CublasLt &lt = cublasLt();
  CUstream stream;
  cudaDataType factorType;
  int64_t factorBytes;
  cublasComputeType_t computeType;
  DeviceBuffer owned;
  void *workspace;
  std::shared_ptr<cublasLtContext> handle;
  std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference;
  std::map<Shape, Plan> plans;
};

} // namespace

std::unique_ptr<ProductLibrary> openCublas(Device &device, const CudaContext &context,
                                           CUstream stream, const std::string &precision) {
  return std::make_unique<Cublas>(device, context, stream, precision);
}

} // namespace weft::runtime
