#include "runtime/parallel/Mesh.h"

#include "runtime/parallel/Handshake.h"
#include "runtime/parallel/RendezvousFile.h"
#include "runtime/support/Messages.h"

#include <climits>
#include <set>
#include <sstream>
#include <sys/resource.h>
#include <unistd.h>

namespace weft::runtime {
namespace {

/// What the leader publishes: where it listens, and the job's secret.
struct Invitation {
  Secret secret;
  std::string addresses;

  std::string text() const {
    return formatted("{},{},{}", secret.key[0], secret.key[1], addresses);
  }

  static Invitation parse(const std::string &text) {
    Invitation invitation;
    char comma = 0;
    std::istringstream(text) >> invitation.secret.key[0] >> comma >> invitation.secret.key[1] >>
        comma >> invitation.addresses;
    return invitation;
  }
};

std::string hostName() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

/// The leader has two sockets for each rank.
void allowManyDescriptors() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// All call the leader, which then tells each where the others listen. Of two ranks, the higher
/// calls.
class Meeting {
public:
  Meeting(const Placement &place, const MeshOptions &options, ProcessManager *manager,
          Watchdog &watchdog)
      : place(place), options(options), manager(manager), watchdog(watchdog) {}

  Mesh lead() {
    secret = Secret::draw();
    Listener listener(secret, 0, addressesToListenOn());
    std::string invitation = Invitation{secret, listener.addresses()}.text();
    RendezvousFile file(options.folder, place.job);
    if (manager)
      askLauncher(invitation);
    else
      file.write(invitation);
    std::set<int> others;
    for (int rank = 1; rank < place.count; ++rank)
      others.insert(rank);
    acceptAll(listener, others, folderAdvice());
    std::vector<std::string> addresses(place.count);
    for (const auto &[rank, socket] : mesh)
      addresses[rank] = socket.receiveText();
    for (const auto &[rank, socket] : mesh)
      for (int partner : partnersOf(rank))
        socket.sendText(addresses[partner]);
    return std::move(mesh);
  }

  Mesh follow() {
    std::vector<std::string> own = addressesToListenOn();
    add(0, callLeader());
    watchdog.whileMeeting("not all ranks have joined");
    Listener listener(secret, place.rank, own);
    mesh[0].sendText(listener.addresses());
    std::map<int, std::string> lower;
    std::set<int> higher;
    for (int partner : partnersOf(place.rank))
      if (std::string addresses = mesh[0].receiveText(); partner < place.rank)
        lower[partner] = std::move(addresses);
      else
        higher.insert(partner);
    // A caller must not take a rank that is itself calling for a silent address.
    std::jthread caller([&] {
      try {
        for (const auto &[partner, addresses] : lower)
          add(partner, call(partner, addresses));
      } catch (const std::exception &) {
        watchdog.abort(currentFailure());
      }
    });
    acceptAll(listener, higher, "");
    caller.join();
    return std::move(mesh);
  }

private:
  bool isOnOneMachine() const {
    return place.localCount == place.count && options.interface.empty();
  }

  std::vector<std::string> addressesToListenOn() const {
    if (isOnOneMachine())
      return {};
    std::vector<std::string> addresses = networkAddresses(options.interface);
    if (addresses.empty() && !options.interface.empty())
      fail<UsageError>("--interface: {} has no '{}' that is up and has an address", hostName(),
                       options.interface);
    return addresses;
  }

  /// Other than the leader.
  std::set<int> partnersOf(int rank) const {
    std::set<int> partners;
    for (int distance : halvings(place.count))
      partners.insert(
          {(rank + distance) % place.count, (rank + place.count - distance) % place.count});
    partners.erase(0);
    partners.erase(rank);
    return partners;
  }

  std::string folderAdvice() const {
    if (manager)
      return "";
    return formatted(". They meet in {}, so all need that folder; with 'srun --mpi=pmi2' or mpirun "
                     "they do not. For runs that are independent, give --alone",
                     options.folder.string());
  }

  std::string askLauncher(const std::string &invitation) {
    watchdog.whileMeeting(formatted("not all of the {} ranks have started to train. For runs that "
                                    "are independent, give --alone",
                                    place.count));
    return manager->share(place.rank == 0, invitation);
  }

  Link call(int callee, const std::string &addresses) const {
    try {
      return dial(secret, place.rank, callee, addresses, options.timeout);
    } catch (const UnreachableError &error) {
      fail("{}; --interface names the network to use", error.what());
    }
  }

  Link answer(const std::string &text) {
    Invitation invitation = Invitation::parse(text);
    secret = invitation.secret;
    return call(0, invitation.addresses);
  }

  Link callLeader() {
    if (manager)
      return answer(askLauncher(""));
    watchdog.whileMeeting("rank 0 has not appeared" + folderAdvice());
    RendezvousFile file(options.folder, place.job);
    for (std::optional<std::string> tried;;
         std::this_thread::sleep_for(std::chrono::milliseconds(20)))
      try {
        if (std::optional<std::string> text = file.read(); text && text != tried) {
          tried = text;
          return answer(*text);
        }
      } catch (const UserError &error) {
        // The file may be an earlier job's, which this one's leader has yet to replace.
        watchdog.whileMeeting(error.what());
      }
  }

  void acceptAll(Listener &listener, std::set<int> missing, const std::string &advice) {
    while (!missing.empty()) {
      watchdog.whileMeeting(formatted("{} of the {} ranks, first rank {}, did not join{}",
                                      missing.size(), place.count, *missing.begin(), advice));
      auto [rank, link] = listener.accept();
      if (missing.erase(rank) == 0)
        fail("two processes claim to be rank {}", rank);
      add(rank, std::move(link));
    }
  }

  void add(int rank, Link link) {
    link.data.sendText(hostName());
    watchdog.watch(rank, link.data.receiveText(), std::move(link.pulse));
    std::scoped_lock lock(mutex);
    mesh[rank] = std::move(link.data);
  }

  const Placement &place;
  const MeshOptions &options;
  ProcessManager *manager;
  Watchdog &watchdog;
  Secret secret;
  std::mutex mutex;
  Mesh mesh;
};

} // namespace

std::vector<int> halvings(int count) {
  std::vector<int> counts = {count};
  while (counts.back() > 1)
    counts.push_back((counts.back() + 1) / 2);
  return counts;
}

Mesh connectRanks(const Placement &place, const MeshOptions &options, ProcessManager *manager,
                  Watchdog &watchdog) {
  allowManyDescriptors();
  Meeting meeting(place, options, manager, watchdog);
  try {
    Mesh mesh = place.rank == 0 ? meeting.lead() : meeting.follow();
    watchdog.endMeeting();
    return mesh;
  } catch (const std::system_error &error) {
    // A rank that has hung up may have said why.
    Watchdog::awaitLastWords();
    watchdog.abort({kUserFault, formatted("the ranks could not meet: {}", error.what())});
  } catch (const std::exception &) {
    watchdog.abort(currentFailure());
  }
}

} // namespace weft::runtime
