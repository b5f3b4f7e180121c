#pragma once

#include "runtime/Engine.h"
#include "runtime/session/Batch.h"
#include "runtime/session/Memory.h"
#include "runtime/session/Mirror.h"
#include "runtime/session/Options.h"

#include <functional>

namespace weft::runtime {

/// Where an example stands that shares a call with those of other runs.
struct OwnMoment {
  uint64_t seed = 0;
  int64_t step = 0, example = 0;
  OptionTexts options = {};
};

/// Where a call stands in a run. Its random draws depend on nothing else.
struct Moment {
  uint64_t seed = 0;
  int64_t step = 0, steps = 1;
  /// The position of the call's first example in the step's whole batch.
  int64_t firstExample = 0;
  /// How often validation has stalled for as long as the task's patience.
  int64_t plateaus = 0;
  /// The call's part of the elements of the whole batch's loss.
  float share = 1;

  /// If the call has only some examples of its batch: their positions there.
  std::span<const int> examples = {};
  /// As in a `Frame`: so a step of several calls waits for a device only once.
  bool outputsCanWait = false;
  /// If any, one for each example. Only in a decode loop may their steps and options differ.
  std::span<const OwnMoment *const> own = {};
};

/// Is given each finished step of a function that loops. Returns the next one's batch, or null if
/// there is none, and moves the moment on.
using NextStep =
    std::function<const Batch *(const Frame &, int until, std::span<const Feed>, Moment &)>;

/// A model with its globals. It turns batches into frames and hands them to an engine.
/// Functions and globals are named by their positions in the manifest.
class Session {
public:
  Session(Manifest manifest, Engine &engine);

  const Manifest &manifest() const { return model; }
  Engine &engine() const { return executor; }

  /// The frame and its outputs are valid until the same function runs again.
  const Frame &run(int function, const Batch &given, Memory &memory, const Moment &moment,
                   CallListener *listener = nullptr);
  /// For a function that loops, of which `run` takes only the first step.
  void runSteps(int function, const Batch &first, Memory &memory, const Moment &moment,
                const NextStep &next);
  /// For a function with no caller's input and no memory.
  const Frame &run(int function, const Moment &moment);
  /// How many elements an output of a call would have. If a subset decides, the call runs up to it.
  int64_t countOutput(int function, int output, const Batch &given, Memory &memory,
                      const Moment &moment);
  /// The operations of the matmuls in the last call of `function`.
  double countFlops(int function);
  /// An empty memory. It has the room that the last one grew to, and ends that one's use.
  Memory &restartMemory(bool carried);
  /// What `memory` holds of a global, which at first is nothing.
  PagedRows &rowsIn(Memory &memory, int global) const;
  /// The elements in each row of a memory global.
  int64_t rowElementsOf(int global) const;

  /// An option has the value that was given, or else that of the weights' run, or else its default.
  void setOptions(OptionTexts given) { givenOptions = std::move(given); }
  void setStoredOptions(std::map<std::string, OptionTexts> byTask) {
    storedOptions = std::move(byTask);
  }
  /// Sets the inputs that ask for a position of `dim` by its name.
  void findPositions(DimId dim,
                     const std::function<std::optional<int32_t>(const std::string &)> &find);

  /// Gives every parameter its first value.
  void initialize(uint64_t seed);
  /// The same for the factors of an adapter alone.
  void initializeAdapter(uint64_t seed);
  /// Must come before any global with that dimension is used.
  void setLearnedSize(DimId dim, int64_t size);

  /// The sizes of a global. A memory's rows, and a size that is yet to be learned, are 0.
  std::vector<int64_t> shapeOf(int global) const;
  size_t bytesOf(int global) const;
  /// The elements of a global other than a memory, which are zeros until something sets them.
  std::span<const float> read(int global);
  std::span<float> write(int global);
  bool isFinite(int global);
  /// Exchanges the elements of two globals of one shape, which are neither parameters nor memories.
  void swap(int first, int second) { std::swap(globals[first], globals[second]); }
  /// Makes a parameter use part of a `MappedFile`, which must be aligned as a `Buffer` is.
  void map(int parameter, std::shared_ptr<const void> elements);

  /// If set, it sees the sizes of each call or decode step before that runs, and may throw.
  std::function<void(const Function &, const Frame &)> screen;

private:
  struct Storage {
    Mirror elements;
    std::shared_ptr<const void> mapping;
    /// The value of `parameterVersion` when a parameter last changed.
    int64_t version = 0;
    WrittenRows written = {};
  };

  class RunningCall;

  /// What one function's calls reuse.
  struct Call {
    Frame frame;
    std::vector<Buffer> inputs, outputs;
    /// The value of `parameterVersion` when the function last ran.
    int64_t parameterVersion = -1;
  };

  /// The global's own elements, to which a mapped parameter moves.
  Mirror &edit(int global);
  /// That of an option or a named position. A real is given as the bits of a float.
  int32_t settingOf(int function, const Port &port, const OptionTexts &given) const;
  /// Whether what a function that prepares has derived is still right.
  bool isPrepared(int function) const;
  void findConstantSizes();
  void checkLearnedSizes(const Function &function) const;
  bool isMemory(int global) const { return model.globals[global].role == Global::Role::Memory; }

  Manifest model;
  Engine &executor;
  std::vector<Storage> globals;
  std::vector<Call> calls;
  OptionTexts givenOptions;
  std::map<std::string, OptionTexts> storedOptions;
  /// By the names of their inputs.
  std::map<std::string, int32_t> positions;
  Memory restarted{Memory::Mode::Off};
  /// Holds the sizes that are the same in every call.
  Frame constants;
  /// The second is the value of the first when a size last changed.
  int64_t parameterVersion = 0, sizeVersion = 0;
};

/// The globals that have `role`.
std::vector<int> globalsWith(const Manifest &manifest, Global::Role role);
/// The globals that the optimiser of `task` keeps from step to step.
std::vector<int> optimizerState(const Manifest &manifest, const Task &task);

} // namespace weft::runtime
