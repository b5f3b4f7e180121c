#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::runtime {

/// Where a launcher put this process, as its environment tells.
struct Placement {
  /// How the ranks can learn where rank 0 is.
  enum class Channel : uint8_t { Pmix, Pmi, Folder, Unusable };

  int rank = 0, count = 1;
  /// The same among the ranks of this machine.
  int localRank = 0, localCount = 1;
  Channel channel = Channel::Unusable;
  /// For `Folder`: tells this job from others.
  std::string job = {};
  /// The CPUs that Slurm gave this process, whether or not it bound it to them.
  std::optional<int> cpus = {};

  static Placement find();

  /// True too if the launcher does not say how many it started.
  bool isOneOfSeveral() const { return count != 1; }
  int threads() const;
  /// Of so many that this process can see. A launcher may have hidden those of the others.
  int device(int visible) const { return localRank % visible; }
};

} // namespace weft::runtime
