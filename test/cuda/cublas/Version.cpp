// The one file that differs between the major versions.

#include <cstddef>

extern "C" size_t cublasLtGetVersion() { return size_t{WEFT_CUBLAS_MAJOR} * 10000; }
