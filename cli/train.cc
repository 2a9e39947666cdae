#include "train.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "dataset.h"
#include "foveal/images.hpp"
#include "foveal/train.hpp"
#include "inputs.h"
#include "json.h"
#include "progress.h"
#include "read_ahead.h"
#include "text.h"

namespace foveal::cli {
namespace {

/// The means of the batches' figures, by their sizes.
struct Tally {
  double samples = 0;
  double loss_sum = 0;
  double accuracy_sum = 0;

  void add(const StepReport& report, const Dataset::Batch& batch) {
    if (report.skipped) return;
    const auto size = static_cast<double>(batch.labels.size());
    samples += size;
    loss_sum += report.loss * size;
    accuracy_sum += report.accuracy * size;
  }
  double loss() const { return loss_sum / samples; }
  double accuracy() const { return accuracy_sum / samples; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, samples, loss_sum, accuracy_sum)

Model checked_classifier(Model model) {
  const std::vector<foveal_port> inputs = model.inputs();
  if (inputs.size() != 1 || (inputs[0].rank >= 0 && inputs[0].rank != 4)) {
    throw std::runtime_error(
        fmt::format("expected a model whose one input is a batch of images, got {}",
                    inputs.size() == 1 ? inputs[0].type : fmt::format("{} inputs", inputs.size())));
  }
  return model;
}

Trainer trainer_for(const Model& model, int64_t classes, const Arguments& common,
                    const TrainArguments& arguments) {
  const std::vector<foveal_port> outputs = model.outputs();
  const bool head_fits = !outputs.empty() && outputs[0].rank >= 2 && outputs[0].shape[1] == classes;
  const bool needs_head = arguments.new_head || arguments.head_only || !head_fits;
  if (needs_head) tell(fmt::format("the last layer is new, for {} classes", classes));
  std::vector<const char*> frozen;
  for (const std::string& pattern : arguments.freeze) frozen.push_back(pattern.c_str());
  if (arguments.head_only) frozen.push_back("*");
  const bool is_sgd = arguments.optimizer == "sgd";
  const double usual_rate = is_sgd || arguments.head_only ? 3e-3 : 3e-4;
  return Trainer(model, {.optimizer = arguments.optimizer.c_str(),
                         .learning_rate = arguments.rate > 0 ? arguments.rate : usual_rate,
                         .momentum = is_sgd ? 0.9 : 0,
                         .weight_decay = arguments.weight_decay,
                         .clip_norm = arguments.clip_norm,
                         .freeze = frozen.data(),
                         .freeze_count = frozen.size(),
                         .classes = needs_head ? classes : 0,
                         .seed = arguments.seed,
                         .threads = common.threads,
                         .precision = common.precision.c_str(),
                         .device = common.device.c_str()});
}

/// Its place in the data follows from the trainer's count of steps, so it can go on from any.
class FineTuning {
 public:
  FineTuning(const Arguments& common, const TrainArguments& arguments)
      : common_(common),
        arguments_(arguments),
        model_(checked_classifier(load_model(common))),
        data_(arguments.data, ImageReader(model_, 0, common.image)),
        split_(data_.split(arguments.validation, arguments.seed)),
        trainer_(trainer_for(model_, std::ssize(data_.classes()), common, arguments)),
        checkpoint_path_(arguments.output + ".checkpoint") {}

  void run() {
    tell(fmt::format("{} classes; {} images to train on, and {} to validate on",
                     data_.classes().size(), split_.training.size(), split_.validation.size()));
    if (arguments_.resume && std::filesystem::exists(checkpoint_path_)) {
      resume();
    } else {
      if (arguments_.resume) tell(checkpoint_path_ + " is not there, so training starts afresh");
      save_checkpoint();  // A folder that cannot be written to is found now, not after an epoch.
    }
    while (epoch_ < arguments_.epochs) run_epoch();
    trainer_.save(arguments_.output);
    save_preprocess(data_.preprocess(), arguments_.output, arguments_.output);
    std::string names;
    for (std::string name : data_.classes()) {
      std::ranges::replace(name, '\n', ' ');
      names += name + '\n';
    }
    const auto labels = std::filesystem::path(arguments_.output).replace_extension(".labels.txt");
    write_file(labels.string(), names);
    tell(fmt::format("wrote {} and {}", arguments_.output, labels.string()));
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// The batches are alike in size, and none is a lone image, which has no statistics.
  size_t batch_count(size_t samples) const {
    const size_t needed = (samples + arguments_.batch - 1) / arguments_.batch;
    return arguments_.batch == 1 ? needed : std::min(needed, std::max<size_t>(samples / 2, 1));
  }

  ReadAhead<Dataset::Batch> batches_of(std::span<const size_t> samples, size_t first) const {
    const size_t count = batch_count(samples.size());
    return {count - first, 1, [=, this](size_t later) {
              const size_t begin = samples.size() * (first + later) / count;
              const size_t end = samples.size() * (first + later + 1) / count;
              return data_.batch(samples.subspan(begin, end - begin));
            }};
  }

  void run_epoch() {
    std::vector<size_t> order = split_.training;
    shuffle(order, arguments_.seed + 1 + epoch_);
    const size_t count = batch_count(order.size());
    const size_t done = std::min<size_t>(trainer_.progress().steps - epoch_ * count, count);
    {
      Progress progress(fmt::format("epoch {}", epoch_ + 1), static_cast<int64_t>(count - done));
      ReadAhead<Dataset::Batch> batches = batches_of(order, done);
      for (size_t step = done; step < count; ++step) {
        const Dataset::Batch batch = batches.next();
        tally_.add(trainer_.step(std::span(&batch.images, 1), batch.labels), batch);
        progress.advance(1, fmt::format("loss {:.3f}", tally_.loss()));
        const std::chrono::duration<double> unsaved = Clock::now() - saved_;
        if (unsaved.count() >= arguments_.checkpoint_seconds) save_checkpoint();
      }
    }
    if (tally_.samples == 0)
      throw std::runtime_error("no step of the epoch had a finite gradient: try a lower --lr");
    report(validate());
    ++epoch_;
    tally_ = {};
    trainer_.clear_overflow();
    save_checkpoint();
  }

  Tally validate() {
    Tally tally;
    ReadAhead<Dataset::Batch> batches = batches_of(split_.validation, 0);
    for (size_t left = batch_count(split_.validation.size()); left > 0; --left) {
      const Dataset::Batch batch = batches.next();
      tally.add(trainer_.evaluate(std::span(&batch.images, 1), batch.labels), batch);
    }
    return tally;
  }

  void report(const Tally& validation) const {
    if (trainer_.progress().overflowed) tell("steps were skipped, as a gradient was not finite");
    Json json{{"epoch", epoch_ + 1}, {"loss", tally_.loss()}, {"accuracy", tally_.accuracy()}};
    std::string line = fmt::format("epoch {}/{}: loss {:.4f}, accuracy {:.1f}%", epoch_ + 1,
                                   arguments_.epochs, tally_.loss(), 100 * tally_.accuracy());
    if (validation.samples > 0) {
      json["validation_loss"] = validation.loss();
      json["validation_accuracy"] = validation.accuracy();
      line += fmt::format("; validation loss {:.4f}, accuracy {:.1f}%", validation.loss(),
                          100 * validation.accuracy());
    }
    common_.as_json ? print_json(json) : print_line(line);
    flush_output();
  }

  /// What must be the same for a run to go on.
  Json settings() const {
    return {{"set of images", data_.listing()},
            {"--batch", arguments_.batch},
            {"--validation", arguments_.validation},
            {"--seed", arguments_.seed},
            {"preprocessing", preprocess_json(data_.preprocess())}};
  }

  void save_checkpoint() {
    const Json note{{"epoch", epoch_}, {"tally", nlohmann::json(tally_)}, {"settings", settings()}};
    trainer_.checkpoint(checkpoint_path_, note.dump());
    saved_ = Clock::now();
  }

  void resume() {
    const double rate = trainer_.progress().learning_rate;
    const Json note = Json::parse(trainer_.restore(checkpoint_path_), nullptr, false);
    if (!note.contains("settings"))
      throw std::runtime_error(checkpoint_path_ + ": `foveal train` did not write it");
    const Json wanted = settings();
    for (const auto& [name, value] : wanted.items()) {
      if (note.at("settings").value(name, Json()) != value)
        throw std::runtime_error(
            fmt::format("{}: that run had another {}", checkpoint_path_, name));
    }
    trainer_.set_learning_rate(rate);
    epoch_ = note.at("epoch").get<int64_t>();
    tally_ = nlohmann::json(note.at("tally")).get<Tally>();
    tell(fmt::format("going on after step {}", trainer_.progress().steps));
  }

  const Arguments& common_;
  const TrainArguments& arguments_;
  Model model_;
  Dataset data_;
  Dataset::Split split_;
  Trainer trainer_;
  std::string checkpoint_path_;
  int64_t epoch_ = 0;  // Those that are finished.
  Tally tally_;        // Of this one.
  Clock::time_point saved_ = Clock::now();
};

}  // namespace

void train(const Arguments& common, const TrainArguments& arguments) {
  FineTuning(common, arguments).run();
}

}  // namespace foveal::cli
