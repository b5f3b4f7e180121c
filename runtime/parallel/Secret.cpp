#include "runtime/parallel/Secret.h"

#include "runtime/support/Messages.h"

#include <bit>
#include <cstring>
#include <sys/random.h>

namespace weft::runtime {

uint64_t drawNonce() {
  uint64_t nonce = 0;
  if (getentropy(&nonce, sizeof(nonce)) != 0)
    failSystem("the kernel's random numbers", "read");
  return nonce;
}

Secret Secret::draw() { return {{drawNonce(), drawNonce()}}; }

uint64_t Secret::sign(std::string_view message) const {
  uint64_t v0 = key[0] ^ 0x736f6d6570736575, v1 = key[1] ^ 0x646f72616e646f6d,
           v2 = key[0] ^ 0x6c7967656e657261, v3 = key[1] ^ 0x7465646279746573;
  auto mix = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      v0 += v1;
      v2 += v3;
      v1 = std::rotl(v1, 13) ^ v0;
      v3 = std::rotl(v3, 16) ^ v2;
      v0 = std::rotl(v0, 32) + v3;
      v2 += v1;
      v1 = std::rotl(v1, 17) ^ v2;
      v3 = std::rotl(v3, 21) ^ v0;
      v2 = std::rotl(v2, 32);
    }
  };
  for (size_t start = 0; start <= message.size(); start += sizeof(uint64_t)) {
    std::string_view bytes = message.substr(start, sizeof(uint64_t));
    uint64_t word = bytes.size() < sizeof(uint64_t) ? uint64_t{message.size()} << 56 : 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    v3 ^= word;
    mix(2);
    v0 ^= word;
  }
  v2 ^= 0xff;
  mix(4);
  return v0 ^ v1 ^ v2 ^ v3;
}

} // namespace weft::runtime
