#include "runtime/serve/Access.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"

#include <arpa/inet.h>

namespace weft::runtime {

static std::string readKey(const ServeOptions &options) {
  const char *inherited = std::getenv("WEFT_API_KEY");
  std::string key = inherited ? inherited : "";
  if (!options.keyFile.empty()) {
    key.clear();
    for (Lines lines(TextSource{{options.keyFile}, ""}); auto line = lines.next();)
      key += std::string(*line) + ' ';
  }
  key = trimmed(key);
  if (!std::ranges::all_of(key, [](char byte) { return byte > ' ' && byte <= '~'; }))
    fail<UsageError>("{}: a key is one word of ASCII, since it goes in a header",
                     options.keyFile.empty() ? "WEFT_API_KEY" : options.keyFile);
  return key;
}

Access::Access(const ServeOptions &options, bool isLoopback)
    : key(readKey(options)), names{"localhost"} {
  if (hasKey() && options.hasNoKey)
    fail<UsageError>("--no-key cannot go with --key-file or WEFT_API_KEY");
  if (!hasKey() && !options.keyFile.empty())
    fail("{}: holds no key", options.keyFile);
  if (!hasKey() && !isLoopback && !options.hasNoKey)
    fail<UsageError>("other machines can reach {}, so it needs a key: give --key-file or set "
                     "WEFT_API_KEY, or let anyone in with --no-key",
                     options.host);
  std::ranges::transform(options.allowedHosts, std::back_inserter(names), lowerCase);
}

/// No other site can have an address for its name.
bool Access::isOwnName(const std::string &host) const {
  bool isVersion6 = host.starts_with('[');
  std::string name =
      isVersion6 ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  in6_addr address{};
  return inet_pton(isVersion6 ? AF_INET6 : AF_INET, name.c_str(), &address) == 1 ||
         std::ranges::count(names, lowerCase(printable(name))) > 0;
}

void Access::checkOrigin(const HttpRequest &request) const {
  std::string host = request.header("host"), origin = request.header("origin"),
              site = request.header("sec-fetch-site");
  // A site can point its own name at this address, but cannot know a key.
  if (!hasKey() && !host.empty() && !isOwnName(host))
    throw HttpError(Status::Forbidden,
                    formatted("without a key, the server is '{:.100}' only if --allow-host says so",
                              printable(host)));
  bool isLinkToPage = request.path == "/" && request.header("sec-fetch-dest") == "document";
  if ((request.headers.contains("origin") && origin != "http://" + host &&
       origin != "https://" + host) ||
      ((site == "cross-site" || site == "same-site") && !isLinkToPage))
    throw HttpError(Status::Forbidden, "a page from elsewhere cannot use this server");
}

void Access::checkKey(const HttpRequest &request) const {
  if (!hasKey())
    return;
  constexpr std::string_view kScheme = "Bearer ";
  std::string header = request.header("authorization");
  bool hasScheme = strncasecmp(header.c_str(), kScheme.data(), kScheme.size()) == 0;
  std::string_view given =
      hasScheme ? trimmed(std::string_view(header).substr(kScheme.size())) : "";
  // The time tells nothing of how much was right.
  size_t difference = given.size() ^ key.size();
  for (size_t at = 0; at < given.size(); ++at)
    difference |= given[at] ^ key[at % key.size()];
  if (difference != 0)
    throw HttpError(Status::Unauthorized, "send the server's key as 'Authorization: Bearer KEY'",
                    "", {{"WWW-Authenticate", "Bearer"}});
}

} // namespace weft::runtime
