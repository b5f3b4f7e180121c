#include "runtime/parallel/Launcher.h"

#include "runtime/support/Messages.h"
#include "test/runtime/Support.h"

#include <sstream>
#include <unistd.h>

namespace weft::runtime {
namespace {

/// With nothing in the environment but these words.
Placement placementWith(const std::string &words) {
  std::istringstream stream(words);
  std::vector<std::string> variables(std::istream_iterator<std::string>(stream), {});
  std::vector<char *> table = {nullptr};
  // The first of a name counts, and the later words should.
  for (std::string &variable : variables)
    table.insert(table.begin(), variable.data());
  std::unique_ptr<char *, void (*)(char **)> usual(std::exchange(environ, table.data()),
                                                   [](char **saved) { environ = saved; });
  return Placement::find();
}

std::string describePlacement(const std::string &words) {
  Placement place = placementWith(words);
  if (!place.isOneOfSeveral())
    return "alone";
  constexpr std::array kChannels = {"PMIx", "PMI", "folder", "unusable"};
  return formatted("{}/{} here {}/{} {}", place.rank, place.count, place.localRank,
                   place.localCount, kChannels[static_cast<int>(place.channel)]);
}

const std::string kBatchScript = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_GTIDS=0 "
                                 "SLURM_NTASKS=8 SLURM_CPUS_ON_NODE=12 ";
const std::string kStepTask = kBatchScript +
                              "SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=6 SLURM_PROCID=4 "
                              "SLURM_LOCALID=1 SLURM_GTIDS=3,4,5 ";
const std::string kOpenMpiRank = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=3 "
                                 "OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2 ";
const std::string kHydraRank =
    "PMI_FD=5 PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2 ";

TEST(Launcher, AProgramInAnAllocationIsAlone) {
  EXPECT_EQ(describePlacement(""), "alone");
  EXPECT_EQ(describePlacement("SLURM_JOB_ID=7 SLURM_NTASKS=8"), "alone");
  EXPECT_EQ(describePlacement(kBatchScript), "alone");
  EXPECT_EQ(describePlacement(kBatchScript + "SLURM_STEP_ID=4294967290"), "alone");
  EXPECT_EQ(describePlacement(kBatchScript + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1"), "alone");
}

TEST(Launcher, ACommandTypedInAStepIsAloneButItsTaskIsNot) {
  std::string terminal = kStepTask + "SLURM_PROCID=0 SLURM_PTY_PORT=9 SLURM_TASK_PID=";
  EXPECT_EQ(describePlacement(terminal + std::to_string(getpgrp() + 1)), "alone");
  EXPECT_EQ(describePlacement(terminal + std::to_string(getpgrp())), "0/6 here 1/3 folder");
}

TEST(Launcher, AStepUsesOnlyItsOwnStore) {
  EXPECT_EQ(describePlacement(kStepTask), "4/6 here 1/3 folder");
  EXPECT_EQ(describePlacement(kStepTask + "PMIX_NAMESPACE=slurm.pmix.7.2"), "4/6 here 1/3 PMIx");
  EXPECT_EQ(describePlacement(kStepTask + "PMI_FD=9 PMI_JOBID=7.2"), "4/6 here 1/3 PMI");
  EXPECT_EQ(describePlacement(kStepTask + "PMIX_NAMESPACE=slurm.pmix.7.1 PMI_FD=9 PMI_JOBID=7.0"),
            "4/6 here 1/3 folder");
}

TEST(Launcher, TheInnermostDecides) {
  for (const std::string &around : {std::string(), kBatchScript, kStepTask}) {
    EXPECT_EQ(describePlacement(around + kOpenMpiRank), "3/4 here 1/2 PMIx");
    EXPECT_EQ(describePlacement(around + kOpenMpiRank + "OMPI_COMM_WORLD_SIZE=1"), "alone");
    EXPECT_EQ(describePlacement(around + kHydraRank), "3/4 here 1/2 PMI");
    EXPECT_EQ(describePlacement(around + "TORCHELASTIC_RUN_ID=a RANK=3 WORLD_SIZE=4 LOCAL_RANK=1 "
                                         "LOCAL_WORLD_SIZE=2"),
              "3/4 here 1/2 folder");
  }
}

TEST(Launcher, OneThatSaysTooLittleIsNotTakenForNone) {
  for (const char *words : {"PMIX_RANK=0", "PMI_RANK=0", "MPI_LOCALRANKID=0 PMI_PORT=a:1 PMI_ID=0",
                            "PMI_RANK=0 PMI_SIZE=2"})
    EXPECT_TRUE(describePlacement(words).ends_with("unusable")) << words;
  EXPECT_TRUE(refuses([] { placementWith(kHydraRank + "PMI_RANK=4"); }, "PMI_RANK is '4'"));
  EXPECT_TRUE(refuses([] { placementWith(kHydraRank + "PMI_SIZE=4x"); }, "PMI_SIZE is '4x'"));
}

TEST(Launcher, RanksShareWhatSlurmGaveTheirMachine) {
  EXPECT_EQ(placementWith(kBatchScript).cpus, 12);
  EXPECT_EQ(placementWith(kStepTask).cpus, 4);
  EXPECT_EQ(placementWith(kBatchScript + kOpenMpiRank).cpus, 6);
  EXPECT_EQ(placementWith(kBatchScript + "SLURM_CPUS_ON_NODE=1").threads(), 1);
}

} // namespace
} // namespace weft::runtime
