#include "runtime/parallel/Handshake.h"

#include "runtime/support/Messages.h"

#include <poll.h>
#include <sstream>
#include <system_error>

namespace weft::runtime {
namespace {

/// All of them must fit in a value of PMI's store.
constexpr size_t kMostSockets = 16;
/// Past so many unfinished calls the oldest is dropped, so strangers cannot use up the descriptors.
constexpr size_t kMostCallers = 512;
constexpr uint64_t kDataStream = 0, kPulseStream = 1;

/// What both sides of one call sign. With the address in it, nobody can pass a call on.
struct Greeting {
  const Secret &secret;
  int callee;
  std::string address;
  uint64_t callersNonce, calleesNonce;

  uint64_t signAs(std::string_view role) const {
    return secret.sign(
        formatted("{} {} {} {} {}", role, callee, address, callersNonce, calleesNonce));
  }
  uint64_t ofCallee() const { return signAs("callee"); }
  uint64_t ofCaller(uint64_t rank, uint64_t stream) const {
    return signAs(formatted("caller {} {}", rank, stream));
  }
};

void sendWords(const Socket &socket, std::initializer_list<uint64_t> words) {
  socket.send(std::as_bytes(std::span(words)));
}

} // namespace

Listener::Listener(const Secret &secret, int rank, const std::vector<std::string> &addresses)
    : secret(secret), rank(rank) {
  sockets.push_back(Socket::listen("@"));
  for (const std::string &address : addresses)
    try {
      if (sockets.size() < kMostSockets)
        sockets.push_back(Socket::listen(address));
    } catch (const std::system_error &error) {
      // An address of IPv6 is listed before it may be used.
      if (error.code() != std::errc::address_not_available)
        throw;
    }
}

std::string Listener::addresses() const {
  std::string list;
  for (const Socket &socket : sockets)
    list += (list.empty() ? "" : ",") + socket.ownAddress();
  return list;
}

void Listener::awaitCallers() {
  std::vector<pollfd> events;
  events.reserve(sockets.size() + callers.size());
  for (const Socket &socket : sockets)
    events.push_back({.fd = socket.descriptor(), .events = POLLIN});
  for (const Caller &caller : callers)
    events.push_back({.fd = caller.socket.descriptor(), .events = POLLIN});
  poll(events.data(), events.size(), -1);
  for (const Socket &socket : sockets)
    if (Socket caller = socket.accept(); caller.isOpen())
      callers.push_back({std::move(caller)});
  while (callers.size() > kMostCallers)
    callers.pop_front();
}

bool Listener::hear(Caller &caller) {
  std::span bytes = std::as_writable_bytes(std::span(caller.words));
  size_t wanted = caller.received < sizeof(uint64_t) ? sizeof(uint64_t) : bytes.size();
  caller.received += caller.socket.receiveSome(bytes.first(wanted).subspan(caller.received));
  if (caller.received < wanted)
    return true;
  auto [nonce, from, stream, signature] = caller.words;
  Greeting greeting{secret, rank, caller.socket.ownAddress(), nonce, caller.ownNonce};
  if (wanted < bytes.size()) {
    sendWords(caller.socket, {caller.ownNonce, greeting.ofCallee()});
    return true;
  }
  if (signature != greeting.ofCaller(from, stream))
    return false;
  Link &link = links[static_cast<int>(from)];
  (stream == kDataStream ? link.data : link.pulse) = std::move(caller.socket);
  return false;
}

std::pair<int, Link> Listener::accept() {
  for (;;) {
    for (const auto &[from, link] : links)
      if (link.data.isOpen() && link.pulse.isOpen()) {
        auto whole = links.extract(from);
        return {whole.key(), std::move(whole.mapped())};
      }
    awaitCallers();
    for (auto caller = callers.begin(); caller != callers.end();)
      try {
        caller = hear(*caller) ? caller + 1 : callers.erase(caller);
      } catch (const std::system_error &) {
        caller = callers.erase(caller);
      }
  }
}

Link dial(const Secret &secret, int caller, int callee, const std::string &addresses,
          std::chrono::seconds patience) {
  auto deadline = std::chrono::steady_clock::now() + patience;
  std::chrono::seconds limit(2);
  // Returns the signature that is still to be sent.
  auto greet = [&](Socket &socket, const std::string &address, uint64_t stream) {
    socket = Socket::connect(address, limit);
    uint64_t nonce = drawNonce();
    sendWords(socket, {nonce});
    std::array<uint64_t, 2> answer = {};
    socket.receive(std::as_writable_bytes(std::span(answer)), limit);
    Greeting greeting{secret, callee, address, nonce, answer[0]};
    if (answer[1] != greeting.ofCallee())
      throw std::system_error(std::make_error_code(std::errc::permission_denied));
    return greeting.ofCaller(caller, stream);
  };
  for (;; ++limit) {
    std::string failures;
    bool isAnySilent = false;
    std::istringstream list(addresses);
    for (std::string address; getline(list, address, ',');)
      try {
        // Neither stream counts until both have been answered.
        Link link;
        uint64_t data = greet(link.data, address, kDataStream);
        uint64_t pulse = greet(link.pulse, address, kPulseStream);
        sendWords(link.data, {static_cast<uint64_t>(caller), kDataStream, data});
        sendWords(link.pulse, {static_cast<uint64_t>(caller), kPulseStream, pulse});
        return link;
      } catch (const std::system_error &error) {
        isAnySilent |= error.code() == std::errc::timed_out;
        appendFormatted(failures, "{}{}: {}", failures.empty() ? "" : "; ",
                        address.starts_with('@') ? "on this machine" : address,
                        error.code().message());
      }
    if (!isAnySilent || std::chrono::steady_clock::now() > deadline)
      throw UnreachableError(formatted("cannot reach rank {} ({})", callee, failures));
  }
}

} // namespace weft::runtime
