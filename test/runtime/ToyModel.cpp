#include "test/runtime/ToyModel.h"

#include <cmath>

namespace weft::runtime {

Json toyManifest() {
  auto type = [](const char *element, bool batched, const std::vector<std::string> &dims) {
    return Json{{"element", element}, {"batched", batched}, {"dims", dims}};
  };
  Json pair = type("real", false, {"pair"}), scalar = type("int", false, {});
  Json json = Json::parse(R"({
    "version": 1, "model": "toy", "settings": {"vocab": 64}, "initialize": "initialize",
    "dims": [
      {"name": "pair", "kind": "fixed", "size": 2}, {"name": "vocab", "kind": "fixed", "size": 64},
      {"name": "seq", "kind": "per_example"}, {"name": "target", "kind": "per_example"},
      {"name": "past", "kind": "per_example"},
      {"name": "past.next", "kind": "per_example", "follows": "past",
       "formula": [{"constant": 40}, {"constant": 0, "factors": {"past": 1, "seq": 1}}]},
      {"name": "past.added", "kind": "per_example",
       "formula": [{"constant": 0, "factors": {"past.next": 1}},
                   {"constant": 0, "factors": {"seq": 1}}]}],
    "globals": [
      {"name": "w", "role": "parameter"}, {"name": "doubled", "role": "derived"},
      {"name": "gradient/w", "role": "gradient", "of": "w"},
      {"name": "velocity/w", "role": "optimizer", "of": "w"}, {"name": "seen", "role": "memory"}],
    "functions": [
      {"name": "initialize", "inputs": [{"name": "key", "source": "seed_key"}],
       "stores": [{"global": "w"}]},
      {"name": "prepare", "loads": ["w"], "stores": [{"global": "doubled"}]},
      {"name": "gradient", "prepare": "prepare",
       "inputs": [{"name": "tokens", "range": "vocab"}, {"name": "targets", "range": "seq"},
                  {"name": "key", "source": "example_key"}],
       "outputs": [{"name": "loss"}],
       "loads": ["doubled", "seen"], "stores": [{"global": "gradient/w"}, {"global": "seen"}]},
      {"name": "update", "inputs": [{"name": "step", "source": "step"}],
       "outputs": [{"name": "rate"}], "loads": ["w", "velocity/w", "gradient/w"],
       "stores": [{"global": "w"}, {"global": "velocity/w"}]}],
    "tasks": [
      {"name": "learn", "batch": 2, "carry_memory": true,
       "gradient": "gradient", "update": "update", "evaluate": "gradient",
       "stages": [
         {"stage": "text", "results": ["tokens", "segments", "word_starts", "special"],
          "arguments": {"seq": {"dim": "seq"}, "vocab": {"dim": "vocab"}, "length": 32}},
         {"stage": "sample_permutation", "results": ["ranks", "targets"],
          "arguments": {"word_starts": {"field": "word_starts"}, "special": {"field": "special"},
                        "target": {"dim": "target"}, "boundary": 16, "predict": 5}}]}]})");
  for (Json &global : json["globals"])
    global["type"] = global["name"] == "seen" ? type("real", true, {"past"}) : pair;
  Json &functions = json["functions"], &gradient = functions[ToyEngine::Gradient];
  for (Json &function : functions)
    for (Json &store : function["stores"])
      store["type"] = store["global"] == "seen" ? type("real", true, {"past.added"}) : pair;
  functions[ToyEngine::Initialize]["inputs"][0]["type"] = scalar;
  gradient["inputs"][0]["type"] = type("int", true, {"seq"});
  gradient["inputs"][1]["type"] = type("int", true, {"target"});
  gradient["inputs"][2]["type"] = type("int", true, {});
  gradient["outputs"][0]["type"] = type("real", true, {});
  functions[ToyEngine::Update]["inputs"][0]["type"] = scalar;
  functions[ToyEngine::Update]["outputs"][0]["type"] = type("real", false, {});
  return json;
}

static float *floats(void *elements) { return static_cast<float *>(elements); }
static int32_t *ints(void *elements) { return static_cast<int32_t *>(elements); }

static void runGradient(const Frame &frame) {
  constexpr int kSeq = 2, kTarget = 3, kPast = 4, kAdded = 6;
  const int32_t *tokens = ints(frame.inputs[0]), *targets = ints(frame.inputs[1]);
  const float *doubled = floats(frame.loads[0]);
  float *gradient = floats(frame.stores[0]);
  gradient[0] = gradient[1] = 0;
  for (int example = 0; example < frame.examples; ++example) {
    int past = frame.sizes[kPast][example], seq = frame.sizes[kSeq][example];
    float loss = doubled[0] + static_cast<float>(ints(frame.inputs[2])[example] % 7);
    for (int row = 0; row < past; ++row)
      loss += floats(frame.loads[1])[frame.loadStarts[1][example] + row];
    for (int target = 0; target < frame.sizes[kTarget][example]; ++target)
      loss += static_cast<float>(tokens[*targets++]);
    floats(frame.outputs[0])[example] = loss;
    gradient[0] += std::sin(loss);
    gradient[1] += std::cos(loss);
    for (int added = frame.sizes[kAdded][example], row = 0; row < added; ++row)
      floats(frame.stores[1])[frame.storeStarts[1][example] + row] =
          static_cast<float>(tokens[seq - added + row]);
    tokens += seq;
  }
}

void ToyEngine::run(int function, const Frame &frame) {
  if (function == Gradient)
    runGradient(frame);
  for (int index = 0; index < 2; ++index) {
    float &stored = floats(frame.stores[0])[index];
    if (function == Initialize) {
      stored = static_cast<float>(ints(frame.inputs[0])[0] % 100 + index);
    } else if (function == Prepare) {
      stored = 2 * floats(frame.loads[0])[index];
    } else if (function == Update) {
      float rate = floats(frame.outputs[0])[0] = 1 / static_cast<float>(1 + *ints(frame.inputs[0]));
      float velocity = floats(frame.loads[1])[index] / 2 + floats(frame.loads[2])[index];
      floats(frame.stores[1])[index] = velocity;
      stored = floats(frame.loads[0])[index] - rate * velocity;
    }
  }
  observe(function, frame);
}

} // namespace weft::runtime
