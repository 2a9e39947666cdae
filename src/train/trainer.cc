#include "train/trainer.h"

#include <cmath>
#include <utility>

#include "backends/devices/loader.h"
#include "core/float_mode.h"
#include "core/memory.h"

namespace foveal::train {
namespace {

void require_within(std::string_view name, double value, double least, double below) {
  require(value >= least && value < below, "{}: expected at least {}{}, got {}", name, least,
          std::isinf(below) ? "" : fmt::format(" and less than {}", below), value);
}

Options checked_options(const Options& options) {
  const Optimizer& optimizer = options.optimizer;
  const bool is_sgd = optimizer.kind == Optimizer::Kind::sgd;
  require_within("the learning rate", optimizer.rate, 0, HUGE_VAL);
  require_within(is_sgd ? "momentum" : "beta1", optimizer.momentum, 0, is_sgd ? HUGE_VAL : 1);
  require_within("beta2", optimizer.square_momentum, 0, 1);
  require_within("dampening", optimizer.dampening, 0, HUGE_VAL);
  require_within("epsilon", optimizer.epsilon, 0, HUGE_VAL);
  require_within("weight_decay", optimizer.weight_decay, 0, HUGE_VAL);
  require(!optimizer.nesterov || (optimizer.momentum > 0 && optimizer.dampening == 0),
          "nesterov needs momentum, and no dampening");
  require_within("label_smoothing", options.label_smoothing, 0, 1);
  require_within("clip_norm", options.clip_norm, 0, HUGE_VAL);
  require_within("accumulate", static_cast<double>(options.accumulate), 1, HUGE_VAL);
  require_within("classes", static_cast<double>(options.classes), 0, INT32_MAX);
  require_within("loss_scale", options.loss_scale, 0x1p-60, 0x1p60);
  return options;
}

}  // namespace

Trainer::Trainer(Module module, const Options& options, const ModelOptions& running)
    : options_(checked_options(options)),
      network_(std::move(module), options),
      state_(network_, options, devices::open_device(running.device)),
      device_({.files = network_.module().files}, running) {
  check_gradients(network_);
}

void Trainer::set_rate(double rate) {
  require_within("the learning rate", rate, 0, HUGE_VAL);
  state_.counters.rate = rate;
}

void Trainer::check(const Batch& batch) const {
  const std::vector<Port>& ports = network_.module().graph.inputs;
  require(batch.inputs.size() == ports.size(), "expected {} inputs, got {}", ports.size(),
          batch.inputs.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const Tensor& input = batch.inputs[i];
    require(input.has_data(), "input '{}' is missing: expected {}", ports[i].name, ports[i]);
    const int64_t samples = batch.inputs[0].rank() > 0 ? batch.inputs[0].shape()[0] : 1;
    check_input(network_.port_for_batch(i, samples), input.type());
    require(samples > 0, "the batch is empty");
  }
  require(!batch.labels.has_data() || batch.labels.dtype() != DType::string,
          "labels: expected numbers, got strings");
}

Trainer::Compiled& Trainer::compiled_for(Job job, const Batch& batch) {
  check(batch);
  Hasher key;
  key(job, batch.labels.has_data(), batch.labels.type());
  for (const Tensor& input : batch.inputs) key(input.type());
  if (const auto found = plans_.find(key.result()); found != plans_.end()) return found->second;

  BatchTypes types;
  for (const Tensor& input : batch.inputs) types.inputs.push_back(input.type());
  if (batch.labels.has_data()) types.labels = batch.labels.type();
  Compiled compiled = compile(job, types);
  constexpr size_t most_plans = 32;
  if (plans_.size() >= most_plans) plans_.erase(plans_.begin());
  return plans_[key.result()] = std::move(compiled);
}

Trainer::Compiled Trainer::compile(Job job, const BatchTypes& batch) const {
  const bool is_step = job == Job::update || job == Job::accumulate;
  StepProgram made =
      is_step ? step_program(network_, batch, options_, job == Job::update)
              : StepProgram{inference_program(network_, batch, options_, job == Job::evaluate), {}};
  Compiled compiled{.replaces = std::move(made.replaces)};
  for (const Id id : made.program.inputs()) compiled.input_types.push_back(made.program[id].type);
  for (const Id id : made.program.outputs()) compiled.output_types.push_back(made.program[id].type);
  compiled.plan = device_.backend().compile(std::move(made.program));
  compiled.plan->prepare();

  const auto first = static_cast<int>(batch.inputs.size()) + (batch.labels ? 2 : 1);
  for (int output = 1; const int index : compiled.replaces) {
    const int input = first + index + (index < std::ssize(network_.state()) ? 0 : 2);
    const Tensor& array = state_.arrays()[index];
    // The statistics are written before it is known whether the step counts.
    const bool is_statistic = std::cmp_greater_equal(index, network_.trained_count()) &&
                              index < std::ssize(network_.state());
    const bool is_in_place = compiled.plan->can_overwrite(input, output++) && !is_statistic;
    compiled.spares.push_back(is_in_place ? Tensor() : tensor_on(array.device(), array.type()));
  }
  return compiled;
}

void Trainer::run(const Compiled& compiled, const Batch& batch, std::span<const Tensor> outputs,
                  Profile* profile) {
  network_.module().check_files();
  if (const int64_t bytes = compiled.plan->workspace_bytes(); bytes > workspace_bytes_) {
    workspace_bytes_ = 0;
    workspace_.reset();
    workspace_ = allocate_pages(bytes);
    workspace_bytes_ = bytes;
  }
  const auto key = static_cast<uint32_t>(fingerprint_of(options_.seed, state_.counters.steps));
  const auto loss_scale = static_cast<float>(state_.counters.loss_scale);
  const ops::UpdateTerms<float> terms = update_terms();
  std::vector<Tensor> inputs;
  inputs.reserve(compiled.input_types.size());
  const auto add = [&](std::span<const Tensor> more) {
    inputs.insert(inputs.end(), more.begin(), more.end());
  };
  const auto add_numbers = [&](const void* numbers) {
    inputs.emplace_back(compiled.input_types[inputs.size()], numbers);
  };
  add(batch.inputs);
  if (batch.labels.has_data()) inputs.push_back(batch.labels);
  add_numbers(&key);
  const size_t held = network_.state().size();
  add(state_.arrays().first(held));
  if (!compiled.replaces.empty()) {
    add_numbers(&loss_scale);
    add_numbers(&terms);
    add(state_.arrays().subspan(held));
  }
  const FloatMode float_mode;
  compiled.plan->run_anywhere(inputs, outputs, workspace_.get(), profile);
}

ops::UpdateTerms<float> Trainer::update_terms() const {
  const Optimizer& optimizer = options_.optimizer;
  const Counters& counters = state_.counters;
  ops::UpdateTerms<double> terms = ops::plain_descent<double>;
  terms.applies = counters.sums_are_spoilt != 0 ? 0 : 1;
  terms.gradient_scale = 1 / (counters.loss_scale * static_cast<double>(options_.accumulate));
  terms.rate = counters.rate;
  terms.momentum = optimizer.momentum;
  terms.looks_ahead = optimizer.nesterov ? 1 : 0;
  if (optimizer.kind == Optimizer::Kind::adamw) {
    terms.shrink = 1 - counters.rate * optimizer.weight_decay;
  } else {
    terms.decay = optimizer.weight_decay;
  }
  if (optimizer.kind == Optimizer::Kind::sgd) {
    terms.pull = counters.updates > 0 ? 1 - optimizer.dampening : 1;
    return ops::narrowed(terms);
  }
  const auto filled = [&](double kept) { return 1 - std::pow(kept, counters.updates + 1); };
  terms.pull = 1 - optimizer.momentum;
  terms.rate /= filled(optimizer.momentum);
  terms.square_momentum = optimizer.square_momentum;
  terms.square_pull = 1 - optimizer.square_momentum;
  terms.correction = 1 / std::sqrt(filled(optimizer.square_momentum));
  terms.epsilon = optimizer.epsilon;
  return ops::narrowed(terms);
}

StepReport Trainer::step(const Batch& batch, Profile* profile) {
  Counters& counters = state_.counters;
  const bool updates = (counters.steps + 1) % options_.accumulate == 0;
  Compiled& compiled = compiled_for(updates ? Job::update : Job::accumulate, batch);
  StepReport report{};
  std::vector outputs{Tensor(compiled.output_types[0], &report.figures)};
  for (size_t i = 0; i < compiled.spares.size(); ++i) {
    const Tensor& spare = compiled.spares[i];
    outputs.push_back(spare.has_data() ? spare : state_.arrays()[compiled.replaces[i]]);
  }
  run(compiled, batch, outputs, profile);

  ++counters.steps;
  report.was_skipped =
      !std::isfinite(report.figures.gradient_norm) || counters.sums_are_spoilt != 0;
  report.has_updated = updates && !report.was_skipped;
  for (size_t i = 0; i < compiled.spares.size() && !report.was_skipped; ++i) {
    if (compiled.spares[i].has_data()) state_.replace(compiled.replaces[i], compiled.spares[i]);
  }
  if (report.was_skipped) counters.has_overflowed = counters.sums_are_spoilt = 1;
  if (updates) count_update(report.has_updated);
  return report;
}

void Trainer::count_update(bool is_applied) {
  Counters& counters = state_.counters;
  state_.clear_sums();
  counters.sums_are_spoilt = 0;
  ++(is_applied ? counters.updates : counters.skipped);
  if (!options_.adapts_loss_scale) return;
  constexpr int64_t updates_before_growth = 2000;
  if (is_applied && ++counters.updates_at_this_scale < updates_before_growth) return;
  counters.loss_scale = std::clamp(counters.loss_scale * (is_applied ? 2 : 0.5), 0x1p-20, 0x1p24);
  counters.updates_at_this_scale = 0;
}

StepFigures Trainer::evaluate(const Batch& batch) {
  StepFigures figures{.gradient_norm = NAN};
  const Compiled& compiled = compiled_for(Job::evaluate, batch);
  run(compiled, batch, std::array{Tensor(compiled.output_types[0], &figures)}, nullptr);
  return figures;
}

std::vector<Tensor> Trainer::predict(const Batch& batch) {
  const Compiled& compiled = compiled_for(Job::predict, batch);
  std::vector<Tensor> results(compiled.output_types.begin(), compiled.output_types.end());
  run(compiled, batch, results, nullptr);
  return results;
}

Module Trainer::trained_module() const {
  Module module = network_.module();
  module.check_files();
  std::unordered_map<Symbol, size_t> indices;
  for (const Parameter& parameter : network_.state())
    indices.emplace(parameter.symbol, indices.size());
  for (auto& [symbol, tensor] : module.graph.constants) {
    if (const auto found = indices.find(symbol); found != indices.end())
      tensor = state_.in_module_form(found->second);
  }
  return module;
}

}  // namespace foveal::train
