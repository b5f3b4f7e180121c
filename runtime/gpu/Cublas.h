#pragma once

#include "runtime/gpu/Device.h"

#include <cuda.h>

namespace weft::runtime {

class ProductLibrary {
public:
  virtual ~ProductLibrary() = default;
  virtual void multiply(const Multiplication &multiplication) = 0;
};

/// cuBLASLt, in the current context. In bf16 the factors are 16 bits wide; results are always f32.
std::unique_ptr<ProductLibrary> openCublas(Device &device, CUstream stream,
                                           const std::string &precision);

} // namespace weft::runtime
