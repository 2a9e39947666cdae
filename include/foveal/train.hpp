// Training in C++, over train.h, which documents each call.
#pragma once

#include "foveal/foveal.hpp"
#include "foveal/train.h"

namespace foveal {
inline namespace v1 {

using TrainOptions = foveal_train_options;
using StepReport = foveal_step_report;

class Trainer {
 public:
  explicit Trainer(const Model& model, TrainOptions options = {}) : model_(model) {
    foveal_trainer* created = nullptr;
    check(foveal_trainer_create(model.handle(), sized(options), &created));
    handle_.reset(created, foveal_trainer_release);
  }

  /// The one that it started from.
  const Model& model() const { return model_; }

  StepReport step(List<Value> inputs, const Value& labels = {}) {
    return report_of(foveal_trainer_step, inputs, labels);
  }
  StepReport evaluate(List<Value> inputs, const Value& labels = {}) {
    return report_of(foveal_trainer_evaluate, inputs, labels);
  }
  std::vector<Value> predict(List<Value> inputs) {
    std::vector<Value> outputs = model_.room_for_outputs();
    check(foveal_trainer_predict(handle(), Value::handles(inputs), inputs.size(),
                                 Value::handles(outputs), outputs.size()));
    return outputs;
  }
  std::string profile(List<Value> inputs, const Value& labels = {}) {
    return report_from(foveal_trainer_profile, handle(), Value::handles(inputs), inputs.size(),
                       labels.handle());
  }

  foveal_train_progress progress() const { return foveal_trainer_progress(handle()); }
  void set_learning_rate(double rate) { check(foveal_trainer_set_learning_rate(handle(), rate)); }
  void clear_overflow() { foveal_trainer_clear_overflow(handle()); }

  std::vector<std::pair<std::string, Value>> weights() const {
    std::vector<std::pair<std::string, Value>> all;
    while (const char* name = foveal_trainer_weight_name(handle(), all.size())) {
      all.emplace_back(name, Value::from(foveal_trainer_weight, handle(), all.size()));
    }
    return all;
  }

  void save(const std::string& path) const { check(foveal_trainer_save(handle(), path.c_str())); }
  void checkpoint(const std::string& path, const std::string& note = {}) const {
    check(foveal_trainer_checkpoint(handle(), path.c_str(), note.c_str()));
  }
  /// Gives the checkpoint's note.
  std::string restore(const std::string& path) {
    return report_from(foveal_trainer_restore, handle(), path.c_str());
  }

  foveal_trainer* handle() const { return handle_.get(); }

 private:
  StepReport report_of(decltype(&foveal_trainer_step) function, List<Value> inputs,
                       const Value& labels) {
    StepReport report{};
    check(function(handle(), Value::handles(inputs), inputs.size(), labels.handle(), &report));
    return report;
  }

  Model model_;
  std::shared_ptr<foveal_trainer> handle_;
};

}  // namespace v1
}  // namespace foveal
