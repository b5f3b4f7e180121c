// The C interface of a compiled model.
//
// Threads: any thread may use any handle. Calls on one handle take turns; calls on different
// handles run at once. No call may overlap the closing of its handle.
#pragma once

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C.
#ifdef __cplusplus
extern "C" {
#endif

/// Parameters, memories, an optimiser's state, and the threads that compute with them.
typedef struct weft_model weft_model;

/// What a function returns when it fails. Null is success. Give it to `weft_free`.
typedef struct weft_error {
  /// 1 for a fault in the data, the files or the machine, and 2 for wrong usage.
  int32_t code;
  const char *message;
} weft_error;

/// Zeros are the defaults.
typedef struct weft_options {
  /// A run's folder, or an imported or saved one. Without it, parameters are drawn from `seed`.
  const char *weights;
  uint64_t seed;
  /// 0 for all that this process may use.
  int32_t threads;
  /// Which GPU, if the model was built for one.
  int32_t device;
  /// If not 0, each example of a call continues the memory of the same example of the last.
  int32_t carry_memory;
} weft_options;

/// The version of this interface.
int32_t weft_version(void);

/// `options` may be null.
weft_error *weft_open(const weft_options *options, weft_model **model);
void weft_close(weft_model *model);
void weft_free(weft_error *error);

/// JSON that lists the entries, tasks and parameters. It lasts as long as the handle.
const char *weft_describe(const weft_model *model);

/// Runs an entry on a batch. `inputs` has the entry's inputs in order, once for each example, and
/// `outputs` receives its outputs likewise. If the inputs have one more axis in front, it stacks
/// several examples, and the outputs have it too. Inputs are only read, and may have any strides.
/// The caller ends each output with its `deleter`. After a failure they are all null.
weft_error *weft_call(weft_model *model, const char *entry, const DLTensor *inputs,
                      size_t input_count, DLManagedTensor **outputs, size_t output_count);

/// The backward pass of an entry, in a library built with --backward. For each example, `inputs`
/// has the entry's inputs and then the gradients by its real outputs, and `gradients` receives
/// those by its real inputs.
weft_error *weft_backward(weft_model *model, const char *entry, const DLTensor *inputs,
                          size_t input_count, DLManagedTensor **gradients, size_t gradient_count);

/// One step of a task's optimiser on a batch of its inputs. The learning rate follows the
/// handle's count of steps, out of `planned_steps`. `loss` may be null.
weft_error *weft_step(weft_model *model, const char *task, int32_t planned_steps,
                      const DLTensor *inputs, size_t input_count, float *loss);

/// The command `predict` on the handle's parameters. `arguments` are its task and flags, and
/// `input` is the text of a file. `output` receives what it writes; give that to `weft_free_text`.
weft_error *weft_predict(weft_model *model, const char *const *arguments, size_t argument_count,
                         const char *input, char **output);
void weft_free_text(char *text);

weft_error *weft_get_parameter(weft_model *model, const char *name, DLManagedTensor **value);
weft_error *weft_set_parameter(weft_model *model, const char *name, const DLTensor *value);
/// The gradient by a parameter, from the last backward pass or step.
weft_error *weft_get_gradient(weft_model *model, const char *name, DLManagedTensor **gradient);

/// Writes a folder that serves as `weights`, and as --weights.
weft_error *weft_save(weft_model *model, const char *folder);

/// Empties the memories.
weft_error *weft_forget(weft_model *model);
/// A call's random draws depend on the seed and on each example's place in its batch.
weft_error *weft_set_seed(weft_model *model, uint64_t seed);

/// The model's command line, which returns its exit status. It sets how signals are handled, so
/// call it only as the whole work of a process.
int weft_main(int argc, const char *const *argv);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)
