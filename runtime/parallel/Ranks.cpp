#include "runtime/parallel/Ranks.h"

#include "runtime/support/SharedLibrary.h"

#include <cstdlib>

namespace weft::runtime {
namespace {

int numberFromLauncher(const char *name) {
  const char *text = std::getenv(name);
  return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

/// MPI counts in an `int`.
template <typename Byte, typename Transfer>
void inChunks(std::span<Byte> bytes, Transfer transfer) {
  constexpr size_t kChunkBytes = size_t{1} << 30;
  for (size_t start = 0; start < bytes.size(); start += kChunkBytes)
    transfer(bytes.data() + start, static_cast<int>(std::min(kChunkBytes, bytes.size() - start)));
}

} // namespace

/// The binary interface of Open MPI 3 to 5, in which every handle is an address. A call that fails
/// ends the job with MPI's own message.
class Ranks::Mpi : SharedLibrary {
  using Handle = void *;

public:
  // Its plug-ins look for its symbols among the program's.
  Mpi()
      : SharedLibrary("libmpi.so.40", "training on several ranks needs Open MPI, from openmpi-bin",
                      RTLD_GLOBAL) {}

  static constexpr int kOnlyMainThreadCalls = 1;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the interface defines it so
  const void *inPlace = reinterpret_cast<void *>(1);
  Handle world = find<Handle>("ompi_mpi_comm_world"), sum = find<Handle>("ompi_mpi_op_sum");
  Handle bytes = find<Handle>("ompi_mpi_byte"), floats = find<Handle>("ompi_mpi_float"),
         doubles = find<Handle>("ompi_mpi_double");

  template <typename... Arguments>
  class Call {
  public:
    Call(const SharedLibrary *library, const char *name)
        : function(library->find<int (*)(Arguments...)>(name)) {}
    void operator()(Arguments... arguments) const { function(arguments...); }

  private:
    int (*function)(Arguments...);
  };

  Call<int *, char ***, int, int *> initialize{this, "MPI_Init_thread"};
  Call<> finalize{this, "MPI_Finalize"};
  Call<Handle, int *> rank{this, "MPI_Comm_rank"}, size{this, "MPI_Comm_size"};
  Call<Handle> barrier{this, "MPI_Barrier"};
  Call<const void *, void *, int, Handle, Handle, Handle> reduce{this, "MPI_Allreduce"};
  Call<const void *, void *, int, Handle, Handle, Handle, Handle *> startReducing{this,
                                                                                  "MPI_Iallreduce"};
  Call<int, Handle *, int *, void *> testAll{this, "MPI_Testall"};
  Call<int, Handle *, void *> waitAll{this, "MPI_Waitall"};
  Call<void *, int, Handle, int, Handle> broadcast{this, "MPI_Bcast"};
  Call<const void *, int, Handle, int, int, Handle> send{this, "MPI_Send"};
  Call<void *, int, Handle, int, int, Handle, void *> receive{this, "MPI_Recv"};
};

std::optional<LocalRank> LocalRank::find() {
  if (numberFromLauncher("OMPI_COMM_WORLD_SIZE") < 2)
    return std::nullopt;
  return LocalRank{numberFromLauncher("OMPI_COMM_WORLD_LOCAL_RANK"),
                   std::max(numberFromLauncher("OMPI_COMM_WORLD_LOCAL_SIZE"), 1)};
}

Ranks::Ranks() {
  if (!LocalRank::find())
    return;
  // For sums in place Open MPI would choose a tree, whose traffic grows with the ranks. This is
  // reduce-scatter and all-gather.
  setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "3", /*replace=*/0);
  mpi = std::make_unique<Mpi>();
  int granted = 0;
  mpi->initialize(nullptr, nullptr, Mpi::kOnlyMainThreadCalls, &granted);
  mpi->rank(mpi->world, &own);
  mpi->size(mpi->world, &all);
}

Ranks::~Ranks() = default;

void Ranks::add(std::span<double> values) {
  if (mpi)
    mpi->reduce(mpi->inPlace, values.data(), static_cast<int>(values.size()), mpi->doubles,
                mpi->sum, mpi->world);
}

void Ranks::startAdding(std::span<float> values) {
  // With too few values to scatter, Open MPI would fall back to a ring that cannot add in place.
  if (std::ssize(values) < all)
    tooShort.push_back(values);
  else
    mpi->startReducing(mpi->inPlace, values.data(), static_cast<int>(values.size()), mpi->floats,
                       mpi->sum, mpi->world, &requests.emplace_back());
}

void Ranks::poll() {
  int areDone = 0;
  if (!requests.empty())
    mpi->testAll(static_cast<int>(requests.size()), requests.data(), &areDone, nullptr);
  if (areDone != 0)
    requests.clear();
}

void Ranks::awaitSums() {
  if (!requests.empty())
    mpi->waitAll(static_cast<int>(requests.size()), requests.data(), nullptr);
  requests.clear();
  for (std::span<float> values : tooShort)
    mpi->reduce(mpi->inPlace, values.data(), static_cast<int>(values.size()), mpi->floats, mpi->sum,
                mpi->world);
  tooShort.clear();
}

void Ranks::followBytes(std::span<std::byte> bytes) {
  if (mpi)
    inChunks(bytes, [&](void *start, int size) {
      mpi->broadcast(start, size, mpi->bytes, 0, mpi->world);
    });
}

std::string Ranks::leadersText(std::string own) {
  size_t size = own.size();
  follow(size);
  own.resize(size);
  followBytes(std::as_writable_bytes(std::span(own)));
  return own;
}

void Ranks::send(std::span<const std::byte> bytes, int receiver) {
  inChunks(bytes, [&](const void *start, int size) {
    mpi->send(start, size, mpi->bytes, receiver, 0, mpi->world);
  });
}

void Ranks::receive(std::span<std::byte> bytes, int sender) {
  inChunks(bytes, [&](void *start, int size) {
    mpi->receive(start, size, mpi->bytes, sender, 0, mpi->world, nullptr);
  });
}

void Ranks::finish() {
  if (!mpi)
    return;
  mpi->barrier(mpi->world);
  mpi->finalize();
}

} // namespace weft::runtime
