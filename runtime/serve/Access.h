#pragma once

#include "runtime/serve/Http.h"
#include "runtime/serve/Server.h"

namespace weft::runtime {

/// Who may ask. Its checks throw `HttpError`.
class Access {
public:
  /// Refuses to go without a key beyond loopback, unless a flag says so.
  Access(const ServeOptions &options, bool isLoopback);

  bool hasKey() const { return !key.empty(); }
  /// Refuses what a browser sends for a page from elsewhere.
  void checkOrigin(const HttpRequest &request) const;
  void checkKey(const HttpRequest &request) const;

private:
  bool isOwnName(const std::string &host) const;

  std::string key;
  std::vector<std::string> names;
};

} // namespace weft::runtime
