// Streams, captures and graphs.

#include "test/cuda/driver/Driver.h"
#include "test/cuda/ptx/Fault.h"

#include <utility>

using namespace weft::standin;

namespace {

struct Graph : Object {
  const char *kind() const override { return "graphs"; }

  std::vector<Work> work;
};

struct ExecutableGraph : Object {
  const char *kind() const override { return "graphs"; }

  std::shared_ptr<const Graph> graph;
};

CUresult errorOf(const Fault &fault) {
  return fault.kind == Fault::Kind::BadAddress   ? CUDA_ERROR_ILLEGAL_ADDRESS
         : fault.kind == Fault::Kind::Misaligned ? CUDA_ERROR_MISALIGNED_ADDRESS
                                                 : CUDA_ERROR_LAUNCH_FAILED;
}

void requireNotCaptured(Stream &stream, CUresult error = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
  if (stream.capture)
    stream.capture->isInvalidated = true;
  require(!stream.capture, error, "the stream is being captured");
}

} // namespace

void Stream::enqueue(Work work) {
  if (capture) {
    require(!capture->isInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "");
    capture->work.push_back(std::move(work));
    return;
  }
  if (isLegacy)
    for (const auto &other : driver().all<Stream>())
      if (other->context == context && other->isBlocking) {
        requireNotCaptured(*other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        other->drain();
      }
  pending.push_back(std::move(work));
  if (isLegacy)
    drain();
}

void Stream::drain() {
  try {
    for (const Work &work : std::exchange(pending, {}))
      work();
  } catch (const Fault &fault) {
    driver().complain(fault.what());
    context->stickyError = errorOf(fault);
    throw Refusal{context->stickyError, ""};
  }
}

CUresult cuStreamCreate(CUstream *phStream, unsigned flags) {
  return enter(__func__, [&] {
    require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    auto stream = std::make_shared<Stream>();
    stream->isBlocking = flags == CU_STREAM_DEFAULT;
    *phStream = driver().add<CUstream>(&driver().current(), stream);
  });
}

CUresult cuStreamDestroy(CUstream hStream) {
  return enter(__func__, [&] {
    auto stream = driver().findHere<Stream>(hStream);
    driver().destroy<Stream>(hStream);
    stream->drain();
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return enter(__func__, [&] {
    Stream &stream = driver().streamOf(hStream);
    requireNotCaptured(stream);
    stream.enqueue([] {});
    stream.drain();
  });
}

CUresult cuCtxSynchronize() {
  return enter(__func__, [&] {
    const Context &context = driver().current();
    for (const auto &stream : driver().all<Stream>())
      if (stream->context == &context) {
        requireNotCaptured(*stream);
        stream->drain();
      }
  });
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return enter(__func__, [&] {
    Stream &stream = driver().streamOf(hStream);
    require(!stream.isLegacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the default stream cannot be captured");
    require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
    stream.capture = Stream::Capture{.thread = std::this_thread::get_id(), .mode = mode};
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
  return enter(__func__, [&] {
    *phGraph = nullptr;
    Stream &stream = driver().streamOf(hStream);
    require(stream.capture.has_value(), CUDA_ERROR_ILLEGAL_STATE, "no capture has begun");
    Stream::Capture capture = *std::exchange(stream.capture, std::nullopt);
    require(capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                capture.thread == std::this_thread::get_id(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    require(!capture.isInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "");
    auto graph = std::make_shared<Graph>();
    graph->work = std::move(capture.work);
    *phGraph = driver().add<CUgraph>(stream.context, graph);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
  return enter(__func__, [&] {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    auto executable = std::make_shared<ExecutableGraph>();
    executable->graph = driver().find<Graph>(hGraph, CUDA_ERROR_INVALID_VALUE);
    ++driver().statistics.graphs;
    *phGraphExec = driver().add<CUgraphExec>(&driver().current(), executable);
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return enter(__func__, [&] {
    auto executable = driver().find<ExecutableGraph>(hGraphExec, CUDA_ERROR_INVALID_VALUE);
    Stream &stream = driver().streamOf(hStream);
    requireNotCaptured(stream);
    stream.enqueue([graph = executable->graph] {
      ++driver().statistics.graphReplays;
      for (const Work &work : graph->work)
        work();
    });
  });
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  return enter(__func__, [&] { driver().destroy<Graph>(hGraph, CUDA_ERROR_INVALID_VALUE); });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return enter(__func__,
               [&] { driver().destroy<ExecutableGraph>(hGraphExec, CUDA_ERROR_INVALID_VALUE); });
}
