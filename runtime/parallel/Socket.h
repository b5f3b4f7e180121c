#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace weft::runtime {

/// A stream between two processes. An address is `IP:PORT`, or `@NAME` within one machine.
class Socket {
public:
  using Limit = std::optional<std::chrono::milliseconds>;

  Socket() = default;
  Socket(Socket &&other) noexcept : fd(std::exchange(other.fd, -1)) {}
  Socket &operator=(Socket &&other) noexcept;
  ~Socket();

  /// Port 0 takes a free one, and `@` a free name. These throw `std::system_error`.
  static Socket listen(const std::string &address);
  static Socket connect(const std::string &address, std::chrono::milliseconds limit);
  /// Not open if nobody is calling.
  Socket accept() const;

  bool isOpen() const { return fd >= 0; }
  int descriptor() const { return fd; }
  std::string ownAddress() const;

  /// These move what they can without waiting, and return how much. They throw `std::system_error`,
  /// also at the end of the stream.
  size_t sendSome(std::span<const std::byte> bytes) const;
  size_t receiveSome(std::span<std::byte> bytes) const;
  /// These move all, and wait no longer than `limit` for any of it.
  void send(std::span<const std::byte> bytes) const;
  void receive(std::span<std::byte> bytes, Limit limit = {}) const;

  void sendText(std::string_view text) const;
  std::string receiveText() const;

private:
  explicit Socket(int fd);
  void await(short event, Limit limit) const;

  int fd = -1;
};

/// This machine's addresses with port 0, those of its fastest links first. Given the name of an
/// interface, only that one's.
std::vector<std::string> networkAddresses(const std::string &interface);

} // namespace weft::runtime
