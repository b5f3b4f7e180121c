#include "runtime/parallel/Socket.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <ifaddrs.h>
#include <map>
#include <memory>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>
#include <system_error>
#include <unistd.h>

namespace weft::runtime {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

[[noreturn]] void throwCode(int code) { throw std::system_error(code, std::generic_category()); }

bool mustWait() { return errno == EAGAIN || errno == EINTR; }

struct Address {
  sockaddr_storage storage = {};
  socklen_t size = sizeof(storage);

  sockaddr *raw() { return reinterpret_cast<sockaddr *>(&storage); }
  char *name() { return reinterpret_cast<sockaddr_un *>(&storage)->sun_path; }
};

Address parseAddress(const std::string &text) {
  Address address;
  if (text.starts_with('@') && text.size() < sizeof(sockaddr_un::sun_path)) {
    address.storage.ss_family = AF_UNIX;
    std::ranges::copy(text.substr(1), address.name() + 1);
    address.size = sizeof(sa_family_t) + (text == "@" ? 0 : text.size());
    return address;
  }
  size_t colon = text.rfind(':');
  addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV}, *found = nullptr;
  if (getaddrinfo(text.substr(0, colon).c_str(), text.substr(colon + 1).c_str(), &hints, &found))
    throwCode(EINVAL);
  address.size = found->ai_addrlen;
  std::memcpy(&address.storage, found->ai_addr, address.size);
  freeaddrinfo(found);
  return address;
}

std::string formatInternetAddress(const sockaddr *address) {
  std::array<char, NI_MAXHOST> host = {}, port = {};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              host.data(), host.size(), port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return formatted("{}:{}", host.data(), port.data());
}

bool isRoutable(const sockaddr *address) {
  if (address && address->sa_family == AF_INET6)
    return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6 *>(address)->sin6_addr);
  return address && address->sa_family == AF_INET;
}

/// Those of bridges and virtual cables, such as Docker's, claim a speed that means nothing.
int megabitsOf(const std::string &interface) {
  std::string folder = "/sys/class/net/" + interface;
  int speed = 0;
  if (access((folder + "/device").c_str(), F_OK) == 0 ||
      access((folder + "/bonding").c_str(), F_OK) == 0) {
    std::ifstream(folder + "/speed") >> speed;
    return std::max(speed, 1);
  }
  return 0;
}

} // namespace

Socket::Socket(int fd) : fd(fd) {
  if (fd < 0)
    throwCode(errno);
  int domain = 0, yes = 1, bufferBytes = 1 << 20;
  socklen_t size = sizeof(domain);
  getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);
  if (domain == AF_UNIX)
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bufferBytes, sizeof(bufferBytes));
  else
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
}

Socket &Socket::operator=(Socket &&other) noexcept {
  std::swap(fd, other.fd);
  return *this;
}

Socket::~Socket() {
  if (isOpen())
    close(fd);
}

Socket Socket::listen(const std::string &address) {
  Address own = parseAddress(address);
  Socket result(socket(own.storage.ss_family, SOCK_STREAM | kSocketFlags, 0));
  if (bind(result.fd, own.raw(), own.size) != 0 || ::listen(result.fd, SOMAXCONN) != 0)
    throwCode(errno);
  return result;
}

Socket Socket::connect(const std::string &address, std::chrono::milliseconds limit) {
  Address far = parseAddress(address);
  Socket result(socket(far.storage.ss_family, SOCK_STREAM | kSocketFlags, 0));
  if (::connect(result.fd, far.raw(), far.size) != 0 && errno != EINPROGRESS)
    throwCode(errno);
  result.await(POLLOUT, limit);
  int code = 0;
  socklen_t size = sizeof(code);
  getsockopt(result.fd, SOL_SOCKET, SO_ERROR, &code, &size);
  if (code != 0)
    throwCode(code);
  return result;
}

Socket Socket::accept() const {
  int caller = accept4(fd, nullptr, nullptr, kSocketFlags);
  return caller < 0 && (mustWait() || errno == ECONNABORTED) ? Socket() : Socket(caller);
}

std::string Socket::ownAddress() const {
  Address own;
  getsockname(fd, own.raw(), &own.size);
  if (own.storage.ss_family == AF_UNIX)
    return "@" + std::string(own.name() + 1, own.size - sizeof(sa_family_t) - 1);
  return formatInternetAddress(own.raw());
}

void Socket::await(short event, Limit limit) const {
  pollfd wanted = {.fd = fd, .events = event};
  int ready = 0;
  while ((ready = poll(&wanted, 1, limit ? static_cast<int>(limit->count()) : -1)) < 0)
    if (errno != EINTR)
      throwCode(errno);
  if (ready == 0)
    throwCode(ETIMEDOUT);
}

size_t Socket::sendSome(std::span<const std::byte> bytes) const {
  ssize_t count = ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0 && !mustWait())
    throwCode(errno);
  return std::max<ssize_t>(count, 0);
}

size_t Socket::receiveSome(std::span<std::byte> bytes) const {
  ssize_t count = recv(fd, bytes.data(), bytes.size(), 0);
  if (count == 0 || (count < 0 && !mustWait()))
    throwCode(count == 0 ? ECONNRESET : errno);
  return std::max<ssize_t>(count, 0);
}

void Socket::send(std::span<const std::byte> bytes) const {
  for (; !bytes.empty(); bytes = bytes.subspan(sendSome(bytes)))
    await(POLLOUT, {});
}

void Socket::receive(std::span<std::byte> bytes, Limit limit) const {
  for (; !bytes.empty(); bytes = bytes.subspan(receiveSome(bytes)))
    await(POLLIN, limit);
}

void Socket::sendText(std::string_view text) const {
  auto size = static_cast<uint32_t>(text.size());
  send(std::as_bytes(std::span(&size, 1)));
  send(std::as_bytes(std::span(text)));
}

std::string Socket::receiveText() const {
  uint32_t size = 0;
  receive(std::as_writable_bytes(std::span(&size, 1)));
  std::string text(size, '\0');
  receive(std::as_writable_bytes(std::span(text)));
  return text;
}

std::vector<std::string> networkAddresses(const std::string &interface) {
  ifaddrs *first = nullptr;
  if (getifaddrs(&first) != 0)
    failSystem("this machine's network interfaces", "list");
  std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> list(first, freeifaddrs);
  std::multimap<int, std::string, std::greater<>> found;
  for (const ifaddrs *entry = first; entry; entry = entry->ifa_next)
    if (isRoutable(entry->ifa_addr) && (entry->ifa_flags & IFF_UP) != 0 &&
        (interface.empty() ? (entry->ifa_flags & IFF_LOOPBACK) == 0 : interface == entry->ifa_name))
      found.emplace(megabitsOf(entry->ifa_name), formatInternetAddress(entry->ifa_addr));
  std::vector<std::string> addresses;
  addresses.reserve(found.size());
  for (auto &[speed, address] : found)
    addresses.push_back(std::move(address));
  return addresses;
}

} // namespace weft::runtime
