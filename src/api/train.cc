#include "foveal/train.h"

#include "api/boundary.h"
#include "api/handles.h"
#include "api/reports.h"
#include "backends/devices/loader.h"
#include "formats/onnx/writer.h"
#include "train/trainer.h"

using namespace foveal;
using namespace foveal::api;

struct foveal_trainer : train::Trainer {
  using Trainer::Trainer;
};

namespace {

double number_or(double given, double fallback) { return given != 0 ? given : fallback; }

train::Optimizer optimizer_of(const foveal_train_options& given) {
  using Kind = train::Optimizer::Kind;
  const auto kind =
      static_cast<Kind>(choice_of("optimizer", given.optimizer, {"sgd", "adam", "adamw"}));
  require(kind == Kind::sgd ? given.betas == nullptr && given.epsilon == 0
                            : given.momentum == 0 && given.dampening == 0,
          "momentum and dampening are for 'sgd', and betas and epsilon for the others");
  const std::array betas =
      given.betas != nullptr ? std::array{given.betas[0], given.betas[1]} : std::array{0.9, 0.999};
  return {.kind = kind,
          .rate = number_or(given.learning_rate, 1e-3),
          .momentum = kind == Kind::sgd ? given.momentum : betas[0],
          .square_momentum = betas[1],
          .dampening = given.dampening,
          .epsilon = number_or(given.epsilon, 1e-8),
          .weight_decay = given.weight_decay,
          .nesterov = given.nesterov};
}

train::Options train_options(const foveal_train_options& given) {
  return {.loss = static_cast<train::Loss>(
              choice_of("loss", given.loss,
                        {"cross_entropy", "sigmoid_cross_entropy", "binary_cross_entropy", "mse",
                         "smooth_l1", "output"})),
          .optimizer = optimizer_of(given),
          .label_smoothing = given.label_smoothing,
          .output = text_or(given.output),
          .freeze = strings_of(given.freeze, given.freeze_count, "freeze"),
          .train = strings_of(given.train, given.train_count, "train"),
          .classes = given.classes,
          .freezes_statistics = given.freeze_statistics,
          .skips_dropout = given.no_dropout,
          .clip_norm = given.clip_norm,
          .accumulate = given.accumulate != 0 ? given.accumulate : 1,
          .loss_scale = number_or(given.loss_scale, given.dynamic_loss_scale ? 65536 : 1),
          .adapts_loss_scale = given.dynamic_loss_scale,
          .seed = given.seed};
}

ModelOptions running_options(const foveal_train_options& given, const ModelOptions& model) {
  ModelOptions options = model_options(
      {.threads = given.threads, .precision = given.precision, .device = given.device});
  if (given.device == nullptr && !devices::is_on_host(model.device)) options.device = model.device;
  // Weights that change gain nothing from the cache, but compiled kernels do.
  if (!devices::is_on_host(options.device)) options.cache_dir = model.cache_dir;
  return options;
}

train::Batch batch_of(const foveal_value* const* inputs, size_t count, const foveal_value* labels) {
  const auto given = [](const foveal_value* value) {
    return foveal_value_kind(value) == FOVEAL_NOTHING ? Tensor() : tensor_of(value).aligned();
  };
  train::Batch batch{.labels = given(labels)};
  for (const foveal_value* input : array_of(inputs, count, "inputs"))
    batch.inputs.push_back(given(input));
  return batch;
}

void hand_over(const train::StepReport& from, foveal_step_report* to) {
  if (to == nullptr) return;
  *to = {from.figures.loss, from.figures.accuracy, from.figures.gradient_norm, from.has_updated,
         from.was_skipped};
}

}  // namespace

foveal_status foveal_trainer_create(const foveal_model* model, const foveal_train_options* options,
                                    foveal_trainer** trainer) {
  return give(trainer, [&] {
    const foveal_train_options given = read_options(options);
    const Module& module = readable_module(model);
    return new foveal_trainer(module, train_options(given),
                              running_options(given, model->model.options()));
  });
}

void foveal_trainer_release(foveal_trainer* trainer) { delete trainer; }

foveal_status foveal_trainer_step(foveal_trainer* trainer, const foveal_value* const* inputs,
                                  size_t input_count, const foveal_value* labels,
                                  foveal_step_report* report) {
  return guarded([&] {
    hand_over(not_null(trainer, "trainer")->step(batch_of(inputs, input_count, labels)), report);
  });
}

foveal_status foveal_trainer_evaluate(foveal_trainer* trainer, const foveal_value* const* inputs,
                                      size_t input_count, const foveal_value* labels,
                                      foveal_step_report* report) {
  return guarded([&] {
    hand_over({not_null(trainer, "trainer")->evaluate(batch_of(inputs, input_count, labels))},
              report);
  });
}

foveal_status foveal_trainer_predict(foveal_trainer* trainer, const foveal_value* const* inputs,
                                     size_t input_count, foveal_value** outputs,
                                     size_t output_count) {
  return guarded([&] {
    const std::span room = array_of(outputs, output_count, "outputs");
    std::vector<std::unique_ptr<foveal_value>> values;
    for (const Tensor& result :
         not_null(trainer, "trainer")->predict(batch_of(inputs, input_count, nullptr))) {
      values.push_back(std::make_unique<foveal_value>(result));
    }
    require(values.size() == room.size(), "expected {} outputs, got {}", values.size(),
            room.size());
    for (size_t i = 0; i < room.size(); ++i) room[i] = values[i].release();
  });
}

foveal_status foveal_trainer_profile(foveal_trainer* trainer, const foveal_value* const* inputs,
                                     size_t input_count, const foveal_value* labels,
                                     char** report) {
  return give(report, [&] {
    StepProfile profile;
    not_null(trainer, "trainer")->step(batch_of(inputs, input_count, labels), &profile.last_run);
    for (const StepTime& step : profile.last_run) {
      profile.median_microseconds.push_back(
          std::chrono::duration<double, std::micro>(step.duration).count());
    }
    return profile_report(profile, 1);
  });
}

foveal_train_progress foveal_trainer_progress(const foveal_trainer* trainer) {
  if (trainer == nullptr) return {};
  const train::Counters& counters = trainer->state().counters;
  return {
      counters.steps, counters.updates,    counters.skipped,          counters.has_overflowed != 0,
      counters.rate,  counters.loss_scale, trainer->workspace_bytes()};
}

foveal_status foveal_trainer_set_learning_rate(foveal_trainer* trainer, double rate) {
  return guarded([&] { not_null(trainer, "trainer")->set_rate(rate); });
}

void foveal_trainer_clear_overflow(foveal_trainer* trainer) {
  if (trainer != nullptr) trainer->state().counters.has_overflowed = 0;
}

size_t foveal_trainer_weight_count(const foveal_trainer* trainer) {
  return trainer != nullptr ? trainer->network().trained_count() : 0;
}

const char* foveal_trainer_weight_name(const foveal_trainer* trainer, size_t index) {
  if (index >= foveal_trainer_weight_count(trainer)) return nullptr;
  const train::Network& network = trainer->network();
  return network.module().symbol_names[network.state()[index].symbol].c_str();
}

foveal_status foveal_trainer_weight(const foveal_trainer* trainer, size_t index,
                                    foveal_value** weight) {
  return give(weight, [&] {
    const size_t count = foveal_trainer_weight_count(not_null(trainer, "trainer"));
    require(index < count, "expected one of {} weights, got number {}", count, index);
    return new foveal_value{trainer->state().in_module_form(index)};
  });
}

foveal_status foveal_trainer_save(const foveal_trainer* trainer, const char* path) {
  return guarded(
      [&] { write_onnx(not_null(trainer, "trainer")->trained_module(), not_null(path, "path")); });
}

foveal_status foveal_trainer_checkpoint(const foveal_trainer* trainer, const char* path,
                                        const char* note) {
  return guarded([&] {
    not_null(trainer, "trainer")->state().checkpoint(not_null(path, "path"), text_or(note));
  });
}

foveal_status foveal_trainer_restore(foveal_trainer* trainer, const char* path, char** note) {
  return guarded([&] {
    const std::string text = not_null(trainer, "trainer")->state().restore(not_null(path, "path"));
    if (note != nullptr) *note = new_report(text);
  });
}
