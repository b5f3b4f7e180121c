// Matmuls of f32 and bf16 matrices that lie by columns, with no batches and no epilogues.

#include "test/cuda/cublas/Matmul.h"
#include "test/cuda/driver/Driver.h"

#include <algorithm>
#include <cstring>
#include <cublasLt.h>

using namespace weft::standin;

namespace {

constexpr cublasStatus_t kInvalid = CUBLAS_STATUS_INVALID_VALUE,
                         kUnsupported = CUBLAS_STATUS_NOT_SUPPORTED;
/// The fastest kernels need this of pointers, leading dimensions and contiguous extents.
constexpr uint64_t kVectorBytes = 16;
constexpr uint64_t kWorkspaceAlignment = 256, kWantedWorkspaceBytes = 4096;

struct LibraryHandle : Object {
  const char *kind() const override { return "cublas_handles"; }
};

struct Descriptor : Object {
  const char *kind() const override { return "cublas_descriptors"; }
};

struct Layout : Descriptor {
  Matrix matrix{};
};

struct Operation : Descriptor {
  bool isTf32 = false;
  std::array<bool, 2> transposes{};
};

struct Preference : Descriptor {
  uint64_t workspaceBytes = 0;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};
};

/// What the heuristic's choice counts on.
struct Algorithm {
  static constexpr uint64_t kSeal = 0x5EA1ED;

  uint64_t seal = kSeal, workspaceBytes = 0;
  /// Of the pointer and the leading dimension of each matrix, in bytes.
  std::array<uint64_t, 4> alignments{};
  std::array<uint64_t, 2> unused{};
};

cublasStatus_t enterLibrary(std::string_view name, const std::function<void()> &body) {
  return static_cast<cublasStatus_t>(driver().call(name, CUBLAS_STATUS_INTERNAL_ERROR, body));
}

/// The library has one status for whatever the driver refuses it.
void askDriver(cublasStatus_t status, const std::function<void()> &body) {
  try {
    body();
  } catch (const Refusal &refusal) {
    throw Refusal{status, refusal.message};
  }
}

template <typename T>
T attributeIn(const void *buffer, size_t bytes) {
  require(buffer && bytes == sizeof(T), kInvalid, "the attribute has {} bytes, not {}", sizeof(T),
          bytes);
  T value;
  std::memcpy(&value, buffer, sizeof(T));
  return value;
}

Matmul describe(cublasLtMatmulDesc_t descriptor, std::array<cublasLtMatrixLayout_t, 4> layouts) {
  auto operation = driver().find<Operation>(descriptor, kInvalid);
  std::array<Matrix, 4> matrices{};
  for (size_t index = 0; index < 4; ++index) {
    Matrix &matrix = matrices[index] = driver().find<Layout>(layouts[index], kInvalid)->matrix;
    matrix.isTransposed = index < 2 && operation->transposes[index];
    require(matrix.ld >= std::max<uint64_t>(matrix.rows, 1) && matrix.ld <= INT32_MAX, kInvalid,
            "a leading dimension of {} for {} rows", static_cast<int64_t>(matrix.ld), matrix.rows);
  }
  auto [a, b, c, d] = matrices;
  auto shapeOf = [](const Matrix &matrix) {
    return matrix.isTransposed ? std::pair(matrix.columns, matrix.rows)
                               : std::pair(matrix.rows, matrix.columns);
  };
  Matmul matmul{a, b, c, d, operation->isTf32};
  require(shapeOf(a) == std::pair(d.rows, matmul.depth()) &&
              shapeOf(b) == std::pair(matmul.depth(), d.columns) && shapeOf(c) == shapeOf(d),
          kInvalid, "the shapes of the matrices do not match");
  require(a.isBf16 == b.isBf16 && c.isBf16 == d.isBf16 && (a.isBf16 || !d.isBf16) &&
              !(a.isBf16 && operation->isTf32),
          kUnsupported, "there is no kernel for this mix of types");
  return matmul;
}

std::array<Matrix *, 4> matricesOf(Matmul &matmul) {
  return {&matmul.a, &matmul.b, &matmul.c, &matmul.d};
}

uint64_t alignmentOf(uint64_t bytes) {
  return uint64_t{1} << std::countr_zero(bytes | kVectorBytes);
}

uint64_t alignmentOf(const Matrix &matrix) {
  return alignmentOf(matrix.address | matrix.ld * matrix.elementBytes());
}

void requireFit(Matmul matmul, const Algorithm &algorithm, uint64_t workspace, size_t bytes) {
  require(algorithm.seal == Algorithm::kSeal, kInvalid, "the algorithm is not the heuristic's");
  require(bytes >= algorithm.workspaceBytes && workspace % kWorkspaceAlignment == 0, kInvalid,
          "the workspace is too small for the algorithm, or not aligned to 256 bytes");
  for (size_t index = 0; const Matrix *matrix : matricesOf(matmul)) {
    uint64_t needed = std::max(algorithm.alignments[index++], matrix->elementBytes());
    require(alignmentOf(*matrix) >= needed, kUnsupported,
            "the algorithm needs a matrix aligned to {} bytes", needed);
  }
  const Matrix &d = matmul.d;
  require(matmul.c.address != d.address || matmul.c.ld == d.ld, kInvalid,
          "C and D are one matrix with two layouts");
  for (const Matrix &factor : {matmul.a, matmul.b})
    require(factor.address >= d.address + d.bytes() || d.address >= factor.address + factor.bytes(),
            kInvalid, "the result overlaps a factor");
}

void count(Matmul matmul) {
  Statistics &statistics = driver().statistics;
  bool isAligned = true, hasWholeVectors = true;
  for (const Matrix *matrix : matricesOf(matmul)) {
    isAligned &= alignmentOf(*matrix) == kVectorBytes;
    hasWholeVectors &= matrix->rows * matrix->elementBytes() % kVectorBytes == 0;
  }
  uint64_t multiplyAdds = matmul.d.rows * matmul.d.columns * matmul.depth();
  ++statistics.matmuls;
  statistics.unalignedMatmuls += !isAligned;
  statistics.multiplyAdds += multiplyAdds;
  statistics.unalignedMultiplyAdds += isAligned && hasWholeVectors ? 0 : multiplyAdds;
}

} // namespace

const char *cublasLtGetStatusString(cublasStatus_t status) {
  static const std::map<cublasStatus_t, const char *> kTexts = {
      {CUBLAS_STATUS_SUCCESS, "success"},
      {CUBLAS_STATUS_NOT_INITIALIZED, "the library was not initialized"},
      {kInvalid, "an unsupported value or parameter was passed to the function"},
      {kUnsupported, "the requested functionality is not supported"},
      {CUBLAS_STATUS_EXECUTION_FAILED, "the function failed to launch on the GPU"}};
  return kTexts.contains(status) ? kTexts.at(status) : "an internal operation failed";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
  return enterLibrary(__func__, [&] {
    askDriver(CUBLAS_STATUS_NOT_INITIALIZED, [&] {
      require(cublasLtGetVersion() / 10000 * 1000 <=
                  static_cast<size_t>(driver().settings.driverVersion),
              0, "");
      Context &context = driver().current();
      driver().requireNoCapture();
      *lightHandle = driver().add<cublasLtHandle_t>(&context, std::make_shared<LibraryHandle>());
    });
  });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
  return enterLibrary(__func__, [&] {
    driver().destroy<LibraryHandle>(lightHandle, CUBLAS_STATUS_NOT_INITIALIZED);
  });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
  return enterLibrary(__func__, [&] {
    require(type == CUDA_R_32F || type == CUDA_R_16BF, kUnsupported, "unknown type");
    auto layout = std::make_shared<Layout>();
    layout->matrix = {type == CUDA_R_16BF, rows, cols, static_cast<uint64_t>(ld)};
    *matLayout = driver().add<cublasLtMatrixLayout_t>(nullptr, layout);
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return enterLibrary(__func__, [&] { driver().destroy<Layout>(matLayout, kInvalid); });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
  return enterLibrary(__func__, [&] {
    auto operation = std::make_shared<Operation>();
    operation->isTf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    require((operation->isTf32 || computeType == CUBLAS_COMPUTE_32F) && scaleType == CUDA_R_32F,
            kUnsupported, "unknown type");
    *matmulDesc = driver().add<cublasLtMatmulDesc_t>(nullptr, operation);
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return enterLibrary(__func__, [&] { driver().destroy<Operation>(matmulDesc, kInvalid); });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
  return enterLibrary(__func__, [&] {
    require(attr == CUBLASLT_MATMUL_DESC_TRANSA || attr == CUBLASLT_MATMUL_DESC_TRANSB,
            kUnsupported, "unknown attribute {}", int{attr});
    driver().find<Operation>(matmulDesc, kInvalid)->transposes[attr - CUBLASLT_MATMUL_DESC_TRANSA] =
        attributeIn<int32_t>(buf, sizeInBytes) != CUBLAS_OP_N;
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
  return enterLibrary(__func__, [&] {
    *pref = driver().add<cublasLtMatmulPreference_t>(nullptr, std::make_shared<Preference>());
  });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return enterLibrary(__func__, [&] { driver().destroy<Preference>(pref, kInvalid); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
  return enterLibrary(__func__, [&] {
    auto preference = driver().find<Preference>(pref, kInvalid);
    size_t matrix = attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
      preference->workspaceBytes = attributeIn<uint64_t>(buf, sizeInBytes);
    else if (matrix < 4)
      preference->alignments[matrix] = attributeIn<uint32_t>(buf, sizeInBytes);
    else
      throw Refusal{kUnsupported, fmt::format("unknown attribute {}", int{attr})};
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t aDesc,
    cublasLtMatrixLayout_t bDesc, cublasLtMatrixLayout_t cDesc, cublasLtMatrixLayout_t dDesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount) {
  return enterLibrary(__func__, [&] {
    askDriver(CUBLAS_STATUS_NOT_INITIALIZED,
              [&] { driver().findHere<LibraryHandle>(lightHandle); });
    require(requestedAlgoCount > 0, kInvalid, "no algorithm is asked for");
    Matmul matmul = describe(operationDesc, {aDesc, bDesc, cDesc, dDesc});
    auto wishes = driver().find<Preference>(preference, kInvalid);
    Algorithm algorithm{.workspaceBytes = std::min(wishes->workspaceBytes, kWantedWorkspaceBytes)};
    for (size_t index = 0; index < 4; ++index)
      algorithm.alignments[index] =
          std::min(alignmentOf(*matricesOf(matmul)[index]), alignmentOf(wishes->alignments[index]));
    *heuristicResultsArray = {.workspaceSize = algorithm.workspaceBytes, .wavesCount = 1};
    heuristicResultsArray->algo = std::bit_cast<cublasLtMatmulAlgo_t>(algorithm);
    *returnAlgoCount = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t aDesc,
                              const void *b, cublasLtMatrixLayout_t bDesc, const void *beta,
                              const void *c, cublasLtMatrixLayout_t cDesc, void *d,
                              cublasLtMatrixLayout_t dDesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
  return enterLibrary(__func__, [&] {
    driver().find<LibraryHandle>(lightHandle, CUBLAS_STATUS_NOT_INITIALIZED);
    Matmul matmul = describe(computeDesc, {aDesc, bDesc, cDesc, dDesc});
    matmul.alpha = attributeIn<float>(alpha, sizeof(float));
    matmul.beta = attributeIn<float>(beta, sizeof(float));
    for (size_t index = 0; const void *pointer : std::array<const void *, 4>{a, b, c, d})
      matricesOf(matmul)[index++]->address = std::bit_cast<uint64_t>(pointer);
    Algorithm algorithm;
    if (algo)
      algorithm = std::bit_cast<Algorithm>(*algo);
    auto scratch = std::bit_cast<uint64_t>(workspace);
    requireFit(matmul, algorithm, scratch, workspaceSizeInBytes);
    askDriver(CUBLAS_STATUS_EXECUTION_FAILED, [&] {
      Context *context = driver().findHere<LibraryHandle>(lightHandle)->context;
      driver().streamOf(stream).enqueue([=] {
        if (algorithm.workspaceBytes > 0)
          poison(
              context->memory.span(scratch, workspaceSizeInBytes).first(algorithm.workspaceBytes));
        count(matmul);
        matmul.run(context->memory);
      });
    });
  });
}
