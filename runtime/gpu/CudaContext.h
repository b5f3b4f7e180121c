#pragma once

#include "runtime/gpu/CudaDriver.h"

#include <memory>

namespace weft::runtime {

/// A device's primary context, which others in the process, such as PyTorch, may hold too. So it is
/// current only during a call, and releasing it frees nothing: each object needs an owner.
class CudaContext {
public:
  explicit CudaContext(CUdevice device) : device(device) {
    cuda().check(cuda().cuDevicePrimaryCtxRetain(&context, device), "open the device");
  }
  CudaContext(const CudaContext &) = delete;
  ~CudaContext() { cuda().cuDevicePrimaryCtxRelease(device); }

  /// While it lives, the context is the thread's current one, unless `status` says otherwise.
  struct Scope {
    explicit Scope(const CudaContext &owner) : status(cuda().cuCtxPushCurrent(owner.context)) {}
    Scope(const Scope &) = delete;
    ~Scope() {
      if (CUcontext popped = nullptr; status == CUDA_SUCCESS)
        cuda().cuCtxPopCurrent(&popped);
    }

    CUresult status;
  };

  template <typename... Parameters>
  CUresult attempt(CUresult (*function)(Parameters...),
                   std::type_identity_t<Parameters>... arguments) const noexcept {
    Scope scope(*this);
    return scope.status == CUDA_SUCCESS ? function(arguments...) : scope.status;
  }

  template <typename... Parameters>
  void call(std::string_view action, CUresult (*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments) const {
    cuda().check(attempt(function, arguments...), action);
  }

  /// For calls that are not the driver's own.
  template <typename Work>
  void within(const Work &work) const {
    Scope scope(*this);
    cuda().check(scope.status, "use the device");
    work();
  }

  /// The result must not outlive this.
  template <typename Object, typename Status>
  std::shared_ptr<Object> own(Object *object, Status (*destroy)(Object *)) const {
    return {object, [this, destroy](Object *owned) {
              if (Scope scope(*this); owned && scope.status == CUDA_SUCCESS)
                destroy(owned);
            }};
  }

private:
  CUdevice device;
  CUcontext context = nullptr;
};

} // namespace weft::runtime
