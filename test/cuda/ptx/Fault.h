#pragma once

#include <cstdint>
#include <fmt/core.h>
#include <stdexcept>

namespace weft::standin {

/// What is wrong with a module's text, or with what a kernel does.
class Fault : public std::runtime_error {
public:
  enum class Kind : uint8_t { BadPtx, BadAddress, Misaligned, Undefined };

  Fault(Kind kind, const std::string &message) : std::runtime_error(message), kind(kind) {}

  Kind kind;
};

template <typename... Args>
[[noreturn]] [[gnu::cold]] [[gnu::noinline]] void
stop(Fault::Kind kind, fmt::format_string<Args...> format, Args... args) {
  throw Fault(kind, fmt::vformat(format, fmt::make_format_args(args...)));
}

template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args... args) {
  stop<Args...>(Fault::Kind::BadPtx, format, std::move(args)...);
}

} // namespace weft::standin
