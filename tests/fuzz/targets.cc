// What libFuzzer calls. FOVEAL_FUZZ_TARGET names the parser.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "damage.h"
#include "foveal/bounds.hpp"
#include "foveal/ops.hpp"
#include "foveal/train.hpp"
#include "harness.h"
#include "mutators.h"

namespace foveal::fuzz {
namespace {

Model load_bytes(std::string_view file, const LoadOptions& options = {}) {
  return Model::load(std::as_bytes(std::span(file)), options);
}

void use_stored_preprocessing(std::string_view file, const char* json, Dice& dice) {
  PreprocessOptions settings{.json = json};
  const Model alone = Model::preprocess(settings);
  const int64_t height = 3 * dice.extent();
  const int64_t width = 2 * dice.extent();
  for (const int64_t channels : {0, 2, 3, 4}) {
    const std::array image{channels == 0 ? Value::zeros(FOVEAL_UINT8, {height, width})
                                         : Value::zeros(FOVEAL_UINT8, {height, width, channels})};
    if (!attempt([&] { alone.run(image); })) continue;
    attempt([&] { load_bytes(file, {.preprocess = sized(settings)}).run(image); });
  }
}

void use_model(std::string& file, Dice& dice) {
  const Model model = load_bytes(file, {.precision = dice.one_in(8) ? "fast" : "f32",
                                        .device = dice.one_in(5) ? "reference" : "cpu"});
  for (const auto& [key, value] : model.metadata()) {
    if (std::strcmp(key, "foveal.preprocess") == 0) use_stored_preprocessing(file, value, dice);
  }
  model.run(inputs_for(model, dice));
  if (dice.one_in(8)) model.inspect();
}

void use_npy(std::string& file, Dice& /*dice*/) {
  const std::string path = scratch_path("array.npy");
  write_bytes(path, file);
  const Value array = read_npy(path);
  if (array.dtype() == FOVEAL_BOOL) ops::logical_not(array);
  if (array.dtype() != FOVEAL_STRING) ops::transpose(array.converted(FOVEAL_FLOAT32));
}

void use_cache(std::string& file, Dice& dice) {
  const Damage damage = Damage::taken_from(file);
  const std::string folder = scratch_path("cache");
  std::filesystem::remove_all(folder);
  const Model first = load_bytes(file, {.cache_dir = folder.c_str()});
  const std::vector<Value> inputs = inputs_for(first, dice);
  first.run(inputs);
  if (std::filesystem::is_empty(folder)) return;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    damage.apply_to_cache(entry.path());
  load_bytes(file, {.cache_dir = folder.c_str()}).run(inputs);
}

void use_checkpoint(std::string& file, Dice& dice) {
  const Damage damage = Damage::taken_from(file);
  const Model model = load_bytes(file);
  const std::vector<Value> inputs = inputs_for(model, dice);
  Trainer trainer(model, {.loss = "output",
                          .optimizer = dice.among({"sgd", "adam", "adamw"}),
                          .accumulate = dice.among({1, 2}),
                          .dynamic_loss_scale = dice.one_in(2)});
  const std::string path = scratch_path("checkpoint");
  trainer.checkpoint(path, "a note");
  damage.apply_to_checkpoint(path);
  trainer.restore(path);
  for (int step = 0; step < 2; ++step) trainer.step(inputs);
}

void mutate_damage(std::string& input, Dice& dice) {
  Damage damage = Damage::taken_from(input);
  dice.one_in(4) ? mutate_onnx(input, dice) : damage.mutate(dice);
  input += damage.bytes();
}

struct Target {
  std::string_view name;
  void (*use)(std::string& input, Dice& dice);
  void (*mutate)(std::string& input, Dice& dice);
};

constexpr auto targets = std::to_array<Target>({
    {"onnx", use_model, mutate_onnx},
    {"tflite", use_model, mutate_tflite},
    {"npy", use_npy, nullptr},
    {"cache", use_cache, mutate_damage},
    {"checkpoint", use_checkpoint, mutate_damage},
});

const Target* chosen = nullptr;
/// A model's loop may rightly go on for ever.
std::clock_t deadline = 0;

}  // namespace
}  // namespace foveal::fuzz

using namespace foveal::fuzz;

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("FOVEAL_FUZZ_TARGET");
  chosen = std::ranges::find(targets, name != nullptr ? name : "", &Target::name);
  if (chosen == targets.end()) report_finding("FOVEAL_FUZZ_TARGET names no target");
  foveal::set_threads(1);
  foveal::set_limit("tensor_bytes", 256 << 10);
  foveal::set_limit("nodes", 1000);
  foveal::set_limit("steps", 10000);
  foveal_set_interrupter([](void*) { return std::clock() > deadline; }, nullptr);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string input(data, data + size);
  // The input decides every choice, so that a finding can be replayed.
  Dice dice(std::hash<std::string>()(input));
  deadline = std::clock() + CLOCKS_PER_SEC / 5;
  attempt([&] { chosen->use(input, dice); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::string input(data, data + size);
  Dice dice(seed);
  const std::string before = input;
  for (int tries = 0; tries < 8 && input == before; ++tries)
    chosen->mutate == nullptr || dice.one_in(12) ? mutate_bytes(input)
                                                 : chosen->mutate(input, dice);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}
