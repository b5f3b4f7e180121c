#include "runtime/parallel/Launcher.h"

#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <unistd.h>

namespace weft::runtime {
namespace {

using Channel = Placement::Channel;

std::string variable(const char *name) {
  const char *text = std::getenv(name);
  return text ? text : "";
}

bool isSet(const char *name) { return !variable(name).empty(); }

int numberIn(const char *name, int least, int most = INT32_MAX) {
  std::string text = variable(name);
  int value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most)
    fail("the launcher's {} is '{}', and should be a whole number from {} to {}", name, text, least,
         most);
  return value;
}

Placement placementIn(Channel channel, const char *rank, const char *count, const char *localRank,
                      const char *localCount) {
  Placement place{.count = numberIn(count, 1), .channel = channel};
  if (place.count == 1)
    return place;
  place.rank = numberIn(rank, 0, place.count - 1);
  place.localRank = isSet(localRank) ? numberIn(localRank, 0) : place.rank;
  place.localCount = isSet(localCount) ? numberIn(localCount, 1) : 1;
  return place;
}

/// A batch script has SLURM_PROCID and SLURM_NTASKS too, but it is task 0 and has no step.
bool isInStep() {
  if (!isSet("SLURM_PROCID") || !(isSet("SLURM_STEP_NUM_TASKS") || isSet("SLURM_NTASKS")))
    return false;
  // The steps that Slurm makes for itself have the highest numbers of 32 bits.
  bool isUsers = isSet("SLURM_STEP_ID") && !variable("SLURM_STEP_ID").starts_with("42949672");
  return isUsers || variable("SLURM_PROCID") != "0";
}

/// A job that was submitted from a step inherits the variables of that step. Only the title of its
/// slurmstepd tells the two apart.
bool isInBatchScript() {
  if (!isSet("SLURM_TASK_PID"))
    return false;
  std::string title;
  getline(std::ifstream(formatted("/proc/{}/cmdline", parentOf(numberIn("SLURM_TASK_PID", 0)))),
          title);
  return title.starts_with("slurmstepd") && title.find(".batch]") != std::string::npos;
}

/// In `srun --pty bash`, whose shell gives each command a process group.
bool isTypedInStep() {
  return isSet("SLURM_PTY_PORT") && variable("SLURM_TASK_PID") != std::to_string(getpgrp());
}

Placement slurmTask() {
  if (variable("SLURM_PROCID") == "0" && (isInBatchScript() || isTypedInStep()))
    return {};
  // SLURM_NTASKS may be that of the whole job.
  const char *count = isSet("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS";
  Placement place = placementIn(Channel::Folder, "SLURM_PROCID", count, "SLURM_LOCALID", "");
  place.localCount = 1 + static_cast<int>(std::ranges::count(variable("SLURM_GTIDS"), ','));
  place.job = variable("SLURM_JOB_ID") + "." + variable("SLURM_STEP_ID");
  // Either may be left over from the step in which srun was typed.
  if (variable("PMIX_NAMESPACE").ends_with("." + place.job))
    place.channel = Channel::Pmix;
  else if (variable("PMI_JOBID") == place.job)
    place.channel = Channel::Pmi;
  return place;
}

/// Launchers come before Slurm, since they start their own daemons with srun.
Placement innermostPlacement() {
  if (isSet("TORCHELASTIC_RUN_ID")) {
    Placement place =
        placementIn(Channel::Folder, "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE");
    place.job = variable("TORCHELASTIC_RUN_ID") + variable("MASTER_ADDR") + variable("MASTER_PORT");
    return place;
  }
  if (isSet("OMPI_COMM_WORLD_SIZE"))
    return placementIn(Channel::Pmix, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                       "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE");
  bool isHydra = isSet("MPI_LOCALRANKID");
  if (isInStep() && !isHydra)
    return slurmTask();
  if (isSet("PMI_SIZE"))
    return placementIn(isSet("PMI_FD") ? Channel::Pmi : Channel::Unusable, "PMI_RANK", "PMI_SIZE",
                       "MPI_LOCALRANKID", "MPI_LOCALNRANKS");
  return {.count = isHydra || isSet("PMI_RANK") || isSet("PMIX_RANK") ? 0 : 1};
}

} // namespace

Placement Placement::find() {
  Placement place = innermostPlacement();
  if (isSet("SLURM_CPUS_ON_NODE"))
    place.cpus = std::max(numberIn("SLURM_CPUS_ON_NODE", 0) / place.localCount, 1);
  return place;
}

int Placement::threads() const {
  return std::min(availableThreads("/", localCount), cpus.value_or(kMaxThreads));
}

} // namespace weft::runtime
