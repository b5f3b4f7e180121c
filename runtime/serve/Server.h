#pragma once

#include "runtime/predict/Predictors.h"

namespace weft::runtime {

/// The flags of `serve`. `docs/guide/serving.md` describes them.
struct ServeOptions {
  std::string host = "127.0.0.1", keyFile, model, version;
  std::vector<std::string> allowedHosts;
  bool hasNoKey = false;
  int port = 8000, batch = 16, maxQueue = 128, maxConnections = 256, maxBodyMib = 8;
  int maxTokens = 8192, timeout = 30, prefixCacheMib = 256;
};

/// Does what the command `predict` would.
using PredictCommand = std::function<void(const PredictOptions &)>;

/// Answers requests until SIGTERM or SIGINT, and then those that are in flight. The model runs on
/// the calling thread.
void serve(Session &session, const PredictOptions &model, const ServeOptions &options,
           PredictCommand predict);

} // namespace weft::runtime
