#include "test/cuda/driver/Driver.h"

#include <unistd.h>

namespace weft::standin {

Driver &driver() {
  // Never destroyed, since programs release their devices as they exit.
  static auto *const kDriver = new Driver;
  return *kDriver;
}

std::vector<Context *> &contextStack() {
  // The main thread's would be destroyed before the program's static objects.
  static auto *const kStacks = new std::map<pid_t, std::vector<Context *>>;
  return (*kStacks)[gettid()];
}

int Driver::call(std::string_view name, int injectedError, const std::function<void()> &body) {
  std::scoped_lock lock(mutex);
  // `cuMemAlloc_v2` is known as `cuMemAlloc`.
  name = name.substr(0, name.find('_'));
  if (name == settings.failingFunction && ++callsOfFailingFunction == settings.failingCall)
    return injectedError;
  try {
    body();
    return 0;
  } catch (const Refusal &refusal) {
    if (!refusal.message.empty())
      complain(fmt::format("{}: {}", name, refusal.message));
    return refusal.code;
  }
}

CUresult enter(std::string_view name, const std::function<void()> &body) {
  return static_cast<CUresult>(driver().call(name, CUDA_ERROR_UNKNOWN, [&] {
    require(driver().isInitialised, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    body();
  }));
}

void Driver::complain(const std::string &message) {
  fmt::print(stderr, "CUDA stand-in: {}\n", message);
  statistics.faults.push_back(message);
}

Context &Driver::current() {
  require(!contextStack().empty(), CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  Context &context = *contextStack().back();
  require(context.retained > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been released");
  require(context.stickyError == CUDA_SUCCESS, context.stickyError, "");
  return context;
}

Stream &Driver::streamOf(CUstream handle) {
  if (handle)
    return *findHere<Stream>(handle);
  Context &context = current();
  Stream &legacy = legacyStreams[&context];
  legacy.context = &context;
  legacy.isLegacy = true;
  return legacy;
}

void Driver::requireNoCapture() const {
  bool isForbidden = false;
  for (const auto &stream : all<Stream>())
    if (auto &capture = stream->capture; capture && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED)
      if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
          capture->thread == std::this_thread::get_id())
        isForbidden = capture->isInvalidated = true;
  require(!isForbidden, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream is being captured");
}

void Driver::reset(Context &context) {
  std::erase_if(objects, [&](const auto &entry) {
    bool isOwned = entry.second->context == &context;
    if (isOwned)
      ++statistics.reclaimed[entry.second->kind()];
    return isOwned;
  });
  if (context.memory.allocations > 0)
    statistics.reclaimed["allocations"] += context.memory.allocations;
  context.memory = {};
  context.stickyError = CUDA_SUCCESS;
}

} // namespace weft::standin
