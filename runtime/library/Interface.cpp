// The functions of weft.h: they check pointers, take the handle's lock, and let no exception out.

#include "runtime/library/Model.h"
#include "runtime/program/LinkedCommandLine.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Messages.h"

#include <mutex>

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct weft_model {
  explicit weft_model(const weft_options &options) : model(options) {}

  std::mutex turn;
  weft::runtime::Model model;
};

namespace {

using namespace weft::runtime;

struct OwnedError : weft_error {
  explicit OwnedError(Failure failure) : weft_error{}, text(std::move(failure.message)) {
    code = failure.status;
    message = text.c_str();
  }

  std::string text;
};

template <typename Pointee>
Pointee *required(Pointee *pointer, const char *name) {
  if (!pointer)
    fail<UsageError>("'{}' is null", name);
  return pointer;
}

template <typename Item>
std::span<Item> listOf(Item *items, size_t count, const char *name) {
  return {count > 0 ? required(items, name) : items, count};
}

/// The name of the only entry or task may be left out.
std::string optionalName(const char *name) { return name ? name : ""; }

template <typename Work>
weft_error *attempt(const Work &work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const std::exception &) {
    return new (std::nothrow) OwnedError(currentFailure());
  }
}

template <typename Work>
weft_error *withModel(weft_model *handle, const Work &work) {
  return attempt([&] {
    std::scoped_lock lock(required(handle, "model")->turn);
    work(handle->model);
  });
}

/// For a function that gives tensors: it leaves nulls unless it succeeds.
template <typename Work>
weft_error *withResults(weft_model *handle, DLManagedTensor **results, size_t count,
                        const Work &work) {
  if (results)
    std::fill_n(results, count, nullptr);
  return withModel(handle, [&](Model &model) { work(model, listOf(results, count, "result")); });
}

using Results = std::span<DLManagedTensor *>;

} // namespace

int32_t weft_version() { return 1; }

weft_error *weft_open(const weft_options *options, weft_model **model) {
  return attempt([&] {
    *required(model, "model") = nullptr;
    *model = new weft_model(options ? *options : weft_options{});
  });
}

void weft_close(weft_model *model) { delete model; }

void weft_free(weft_error *error) { delete static_cast<OwnedError *>(error); }

const char *weft_describe(const weft_model *model) {
  return model ? model->model.describe().c_str() : nullptr;
}

weft_error *weft_call(weft_model *model, const char *entry, const DLTensor *inputs,
                      size_t input_count, DLManagedTensor **outputs, size_t output_count) {
  return withResults(model, outputs, output_count, [&](Model &self, Results results) {
    self.call(optionalName(entry), listOf(inputs, input_count, "inputs"), results);
  });
}

weft_error *weft_backward(weft_model *model, const char *entry, const DLTensor *inputs,
                          size_t input_count, DLManagedTensor **gradients, size_t gradient_count) {
  return withResults(model, gradients, gradient_count, [&](Model &self, Results results) {
    self.backward(optionalName(entry), listOf(inputs, input_count, "inputs"), results);
  });
}

weft_error *weft_step(weft_model *model, const char *task, int32_t planned_steps,
                      const DLTensor *inputs, size_t input_count, float *loss) {
  return withModel(model, [&](Model &self) {
    float mean =
        self.step(optionalName(task), planned_steps, listOf(inputs, input_count, "inputs"));
    if (loss)
      *loss = mean;
  });
}

weft_error *weft_predict(weft_model *model, const char *const *arguments, size_t argument_count,
                         const char *input, char **output) {
  if (output)
    *output = nullptr;
  return withModel(model, [&](Model &self) {
    required(output, "output");
    std::vector<std::string> words;
    for (const char *word : listOf(arguments, argument_count, "arguments"))
      words.emplace_back(required(word, "arguments"));
    std::string text = self.predict(std::move(words), required(input, "input"));
    *output = new char[text.size() + 1]();
    text.copy(*output, text.size());
  });
}

// NOLINTNEXTLINE(readability-non-const-parameter): it ends the text
void weft_free_text(char *text) { delete[] text; }

weft_error *weft_get_parameter(weft_model *model, const char *name, DLManagedTensor **value) {
  return withResults(model, value, 1, [&](Model &self, Results results) {
    results.front() = self.getParameter(required(name, "name")).release();
  });
}

weft_error *weft_set_parameter(weft_model *model, const char *name, const DLTensor *value) {
  return withModel(model, [&](Model &self) {
    self.setParameter(required(name, "name"), *required(value, "value"));
  });
}

weft_error *weft_get_gradient(weft_model *model, const char *name, DLManagedTensor **gradient) {
  return withResults(model, gradient, 1, [&](Model &self, Results results) {
    results.front() = self.getGradient(required(name, "name")).release();
  });
}

weft_error *weft_save(weft_model *model, const char *folder) {
  return withModel(model, [&](Model &self) { self.save(required(folder, "folder")); });
}

weft_error *weft_forget(weft_model *model) {
  return withModel(model, [](Model &self) { self.forget(); });
}

weft_error *weft_set_seed(weft_model *model, uint64_t seed) {
  return withModel(model, [&](Model &self) { self.setSeed(seed); });
}

int weft_main(int argc, const char *const *argv) { return runLinkedModel(argc, argv); }
// NOLINTEND(readability-identifier-naming)
