#include "foveal/train.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <forward_list>
#include <functional>
#include <mutex>

#include "arrays.h"
#include "images.h"

namespace foveal::python {
namespace {

/// The keywords of the Python class, which has checked their types.
Trainer make_trainer(nb::handle model, const nb::kwargs& given) {
  std::forward_list<std::string> texts;
  const auto text = [&](nb::handle object) -> const char* {
    return object.is_none() ? nullptr : texts.emplace_front(c_string(object)).c_str();
  };
  const auto read = [&]<class T>(const char* name, T& field) {
    if (given.contains(name) && !nb::try_cast(given[name], field))
      refuse(std::string(name) + ": cannot be " + nb::repr(given[name]).c_str());
  };
  std::vector<const char*> freeze, train;
  for (const nb::handle pattern : given["freeze"]) freeze.push_back(text(pattern));
  for (const nb::handle pattern : given["train"]) train.push_back(text(pattern));
  std::optional<std::array<double, 2>> betas;
  read("betas", betas);
  TrainOptions options{.loss = text(given["loss"]),
                       .output = text(given["output"]),
                       .optimizer = text(given["optimizer"]),
                       .betas = betas ? betas->data() : nullptr,
                       .freeze = freeze.data(),
                       .freeze_count = freeze.size(),
                       .train = train.data(),
                       .train_count = train.size(),
                       .precision = text(given["precision"]),
                       .device = text(given["device"])};
  read("label_smoothing", options.label_smoothing);
  read("momentum", options.momentum);
  read("dampening", options.dampening);
  read("nesterov", options.nesterov);
  read("eps", options.epsilon);
  read("weight_decay", options.weight_decay);
  read("clip_norm", options.clip_norm);
  read("accumulate", options.accumulate);
  read("classes", options.classes);
  read("freeze_statistics", options.freeze_statistics);
  read("no_dropout", options.no_dropout);
  read("seed", options.seed);
  read("loss_scale", options.loss_scale);
  read("dynamic_loss_scale", options.dynamic_loss_scale);
  read("threads", options.threads);
  const Model& source = model_from(model);
  return unlocked([&] { return Trainer(source, options); });
}

/// Python threads take turns with it.
class BoundTrainer {
 public:
  BoundTrainer(nb::handle model, const nb::kwargs& options)
      : model_(nb::borrow(model)), trainer_(make_trainer(model, options)) {}

  template <class Work>
  auto with(const Work& work) {
    return unlocked([&] {
      const std::lock_guard lock(mutex_);
      return work(trainer_);
    });
  }

  template <class Method>
  auto on_batch(Method method, nb::handle feeds, nb::handle labels) {
    std::vector<nb::object> owners;
    const std::vector<Value> inputs = inputs_of(model_, feeds, owners);
    const Value given = from_python(labels, {.name = "labels", .rank = -1}, owners);
    return with([&](Trainer& trainer) { return std::invoke(method, trainer, inputs, given); });
  }

 private:
  nb::object model_;
  Trainer trainer_;
  std::mutex mutex_;
};

template <StepReport (Trainer::*method)(List<Value>, const Value&)>
nb::tuple report_on(BoundTrainer& self, nb::handle feeds, nb::handle labels) {
  const StepReport report = self.on_batch(method, feeds, labels);
  return nb::make_tuple(report.loss, report.accuracy, report.gradient_norm, report.updated,
                        report.skipped);
}

nb::list predictions(BoundTrainer& self, nb::handle feeds) {
  const auto predict = [](Trainer& trainer, List<Value> inputs, const Value&) {
    return trainer.predict(inputs);
  };
  nb::list arrays;
  for (Value& value : self.on_batch(predict, feeds, nb::none()))
    arrays.append(to_python(std::move(value)));
  return arrays;
}

nb::dict weights_by_name(BoundTrainer& self) {
  nb::dict weights;
  for (auto& [name, value] : self.with(std::mem_fn(&Trainer::weights)))
    weights[to_str(name)] = to_python(std::move(value));
  return weights;
}

nb::tuple progress_of(BoundTrainer& self) {
  const foveal_train_progress p = self.with(std::mem_fn(&Trainer::progress));
  return nb::make_tuple(p.steps, p.updates, p.skipped_updates, p.overflowed, p.learning_rate,
                        p.loss_scale, p.workspace_bytes);
}

}  // namespace

void bind_training(nb::module_& module) {
  const auto feeds = nb::arg("feeds").none();
  const auto labels = nb::arg("labels").none();
  nb::class_<BoundTrainer>(module, "Trainer")
      .def(nb::init<nb::handle, const nb::kwargs&>())
      .def("step", report_on<&Trainer::step>, feeds, labels)
      .def("evaluate", report_on<&Trainer::evaluate>, feeds, labels)
      .def("predict", predictions, feeds)
      .def(
          "profile",
          [](BoundTrainer& self, nb::handle inputs, nb::handle targets) {
            return self.on_batch(&Trainer::profile, inputs, targets);
          },
          feeds, labels)
      .def("progress", progress_of)
      .def("weights", weights_by_name)
      .def("set_learning_rate",
           [](BoundTrainer& self, double rate) {
             self.with([&](Trainer& trainer) { trainer.set_learning_rate(rate); });
           })
      .def("clear_overflow",
           [](BoundTrainer& self) { self.with(std::mem_fn(&Trainer::clear_overflow)); })
      .def("save",
           [](BoundTrainer& self, nb::handle path) {
             self.with([file = c_string(path)](Trainer& trainer) { trainer.save(file); });
           })
      .def("checkpoint",
           [](BoundTrainer& self, nb::handle path, nb::handle note) {
             self.with([file = c_string(path), text = c_string(note)](Trainer& trainer) {
               trainer.checkpoint(file, text);
             });
           })
      .def("restore", [](BoundTrainer& self, nb::handle path) {
        return to_str(
            self.with([file = c_string(path)](Trainer& trainer) { return trainer.restore(file); }));
      });
}

}  // namespace foveal::python
