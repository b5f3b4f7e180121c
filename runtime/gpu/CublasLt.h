#pragma once

#include "runtime/support/SharedLibrary.h"

#include <cublasLt.h>

namespace weft::runtime {

/// These functions, and the types that they take, are the same in versions 12 and 13.
struct CublasLt : SharedLibrary {
  explicit CublasLt(const char *file) : SharedLibrary(file, "one cannot be loaded") {}

  /// Its name, its version and its file.
  std::string describe() const;

  WEFT_IMPORT(cublasLtGetVersion);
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
};

/// The first that the driver can run. Throws `UserError`, saying how to get one, if there is none.
const CublasLt &cublasLt();

} // namespace weft::runtime
