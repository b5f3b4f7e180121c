#pragma once

#include "runtime/gpu/CudaContext.h"
#include "runtime/gpu/Device.h"

namespace weft::runtime {

class ProductLibrary {
public:
  virtual ~ProductLibrary() = default;
  /// Its context must be current.
  virtual void multiply(const Multiplication &multiplication) = 0;
};

/// cuBLASLt. In bf16 the factors are 16 bits wide, and a result may be.
std::unique_ptr<ProductLibrary> openCublas(Device &device, const CudaContext &context,
                                           CUstream stream, const std::string &precision);

} // namespace weft::runtime
