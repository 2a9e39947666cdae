#include "backends/gpu/operations.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/composites.h"
#include "passes/patterns.h"
#include "passes/rewriter.h"

namespace foveal::gpu {
namespace {

/// An operation in the terms of the program that it is found in.
struct Offer {
  std::shared_ptr<Operation> operation;
  Value main;  ///< What it mostly is.
  std::vector<Value> operands = {};

  Offer(std::string name, Value main)
      : operation(std::make_shared<Operation>(std::move(name))), main(main) {}

  void add(Value input) {
    operation->add_input(static_cast<bool>(input));
    if (input) operands.push_back(input);
  }
};

/// What follows a product, up to `end`.
struct Ending {
  Value end;
  Value bias = {};
  Value residual = {};
  double low = -INFINITY;
  double high = INFINITY;
};

bool is_plain_plane(const Window& window) {
  return window.size() == 2 && std::ranges::all_of(window, [](const WindowAxis& along) {
           return along.pad_low >= 0 && along.pad_high >= 0 && along.input_dilation == 1;
         });
}

void set_window(Operation& operation, const Window& window) {
  const WindowAxis &down = window[0], &across = window[1];
  operation.set_integers("strides", {down.stride, across.stride});
  operation.set_integers("dilations", {down.dilation, across.dilation});
  operation.set_integers("pads", {down.pad_low, across.pad_low, down.pad_high, across.pad_high});
}

void add_matrix(Offer& offer, const char* attribute, Value x) {
  const int rank = x.rank();
  const auto* transposition = x->as<prim::Transpose>();
  const bool is_swapped =
      transposition != nullptr && !x.is_constant() &&
      transposition->order == Dims::range(0, rank - 2) + Dims{rank - 1, rank - 2};
  offer.operation->set_integer(attribute, is_swapped ? 1 : 0);
  offer.add(is_swapped ? x.operand(0) : x);
}

Offer product_offer(Value product, const Ending& ending, bool is_fast) {
  const auto* conv = product->as<prim::Conv>();
  const Value weights = product.operand(1);
  Offer offer(conv != nullptr ? "conv" : "matmul", product);
  Operation& operation = *offer.operation;
  if (conv != nullptr) {
    offer.add(product.operand(0));
    offer.add(transpose(weights, {3, 0, 1, 2}));
    set_window(operation, conv->window);
    operation.set_integer("groups", conv->groups);
  } else {
    add_matrix(offer, "transpose_a", product.operand(0));
    add_matrix(offer, "transpose_b", weights);
  }
  offer.add(ending.bias ? reshape(ending.bias, {product.dim(-1)}) : Value());
  offer.add(ending.residual);
  operation.set_float("low", ending.low);
  operation.set_float("high", ending.high);
  operation.set_integer("fast", is_fast ? 1 : 0);
  operation.multiply_adds =
      product.size() * (conv != nullptr ? weights.size() / weights.dim(-1) : weights.dim(-2));
  return offer;
}

/// For a device that has no kernels.
std::optional<Offer> simple_offer(Value value) {
  std::optional<Offer> offer;
  const auto named = [&](std::string name) {
    return offer.emplace(std::move(name), value).operation;
  };
  if (const auto* pointwise = value->as<prim::Pointwise>()) {
    named(std::string(to_string(pointwise->fn)));
  } else if (const auto* transposition = value->as<prim::Transpose>()) {
    named("transpose")->set_integers("order", transposition->order);
  } else if (const auto* concat = value->as<prim::Concat>()) {
    named("concat")->set_integer("axis", concat->axis);
  } else if (const auto* reduction = value->as<prim::Reduce>()) {
    named(fmt::format("reduce_{}", reduction->fn))->set_integers("axes", reduction->axes);
  } else if (const auto* softmax = value->as_composite<ops::Softmax>()) {
    named("softmax")->set_integer("axis", softmax->axis);
  } else if (const auto* pool = value->as_composite<ops::Pool>();
             pool != nullptr && is_plain_plane(pool->window)) {
    named(fmt::format("pool_{}", pool->fn))
        ->set_integers("size", {pool->window[0].size, pool->window[1].size});
    set_window(*offer->operation, pool->window);
  }
  for (int i = 0; offer && i < std::ssize(value->operands); ++i) offer->add(value.operand(i));
  return offer;
}

class Negotiation {
 public:
  Negotiation(Program& program, const devices::Accelerator& device, const Target& target)
      : program_(program),
        device_(device),
        target_(target),
        uses_(count_uses(program)),
        readers_(uses_.size(), -1),
        is_taken_(uses_.size()) {
    for (Id id = 0; id < program.size(); ++id) {
      if (uses_[id] == 0) continue;
      for (const Id operand : program[id].operands) readers_[operand] = id;
    }
  }

  /// By the values that they give. Their operands may be new views at the end of the program.
  std::map<Id, Offer> accepted() && {
    for (Id id = 0; id < std::ssize(uses_); ++id) {
      const Value value = program_.value(id);
      if (uses_[id] == 0 || is_taken_[id] || value.is_constant()) continue;
      const auto* conv = value->as<prim::Conv>();
      if (value->as<prim::Dot>() != nullptr || (conv != nullptr && is_plain_plane(conv->window))) {
        offer_product(value);
      } else if (!target_.has_kernels) {
        if (const auto offer = simple_offer(value)) propose(*offer, value);
      }
    }
    return std::move(accepted_);
  }

 private:
  /// The only reader of `value`, if that has its type and is free to join it.
  Value next(Value value) const {
    const Id reader = readers_[value.id()];
    const bool joins = uses_[value.id()] == 1 && reader >= 0 && !is_taken_[reader] &&
                       program_[reader].type == value.type();
    return joins ? program_.value(reader) : Value();
  }

  void offer_product(Value product) {
    std::vector<Ending> endings{{product}};
    for (Ending ending = endings.back(); const Value sum = next(ending.end);) {
      if (!sum->applies(ScalarFn::add) || ending.residual) break;
      const Value term = sum.operand(sum.operand(0) == ending.end ? 1 : 0);
      if (!ending.bias && term.size() == product.dim(-1) &&
          is_per_channel(term.shape(), product.shape())) {
        ending.bias = term;
      } else if (term.shape() == product.shape()) {
        ending.residual = term;
      } else {
        break;
      }
      ending.end = sum;
      endings.push_back(ending);
    }
    const Value unclipped = endings.back().end;
    for (Ending ending = endings.back(); (ending.end = next(ending.end));) {
      const std::optional<Clipped> clipped = as_clipped(ending.end);
      if (!clipped || clipped->x != unclipped) break;
      ending.low = clipped->low.value_or(-INFINITY);
      ending.high = clipped->high.value_or(INFINITY);
      if (!(ending.low <= ending.high)) break;
      endings.push_back(ending);
    }
    // The most that the device will take.
    while (!endings.empty() &&
           !propose(product_offer(product, endings.back(), target_.is_fast), endings.back().end))
      endings.pop_back();
    for (const Ending& ending : endings) is_taken_[ending.end.id()] = true;
  }

  bool propose(const Offer& offer, Value result) {
    std::vector<foveal_step_array> operands;
    for (const Value operand : offer.operands) {
      if (operand.size() == 0) return false;
      operands.push_back(array_of(operand.type()));
    }
    const std::vector<foveal_step_array> inputs = offer.operation->inputs(operands);
    const foveal_step_array output = array_of(result.type());
    foveal_step step = offer.operation->step();
    step.inputs = inputs.data();
    step.input_count = inputs.size();
    step.outputs = &output;
    step.output_count = 1;
    return device_.supports(step) && accepted_.emplace(result.id(), offer).second;
  }

  Program& program_;
  const devices::Accelerator& device_;
  const Target& target_;
  std::vector<int> uses_;
  std::vector<Id> readers_;
  std::vector<bool> is_taken_;
  std::map<Id, Offer> accepted_;
};

}  // namespace

std::vector<Value> Operation::decompose(std::span<const Value> /*operands*/) const {
  fail(ErrorCode::unsupported, "'{}' runs only on the device that took it", name_);
}

void Operation::set_integer(const char* name, int64_t integer) {
  settings_(integer);
  attributes_.push_back({.name = name, .kind = FOVEAL_ATTRIBUTE_INTEGER, .integer = integer});
}

void Operation::set_float(const char* name, double number) {
  settings_(number);
  attributes_.push_back({.name = name, .kind = FOVEAL_ATTRIBUTE_FLOAT, .number = number});
}

void Operation::set_integers(const char* name, const Dims& integers) {
  settings_(integers);
  attributes_.push_back({.name = name,
                         .kind = FOVEAL_ATTRIBUTE_INTEGERS,
                         .integers = lists_.emplace_back(integers).data(),
                         .count = static_cast<size_t>(integers.size())});
}

void Operation::add_input(bool is_given) {
  settings_(is_given);
  is_given_.push_back(is_given);
}

foveal_step Operation::step() const {
  return {.name = name_.c_str(),
          .attributes = attributes_.data(),
          .attribute_count = attributes_.size()};
}

std::vector<foveal_step_array> Operation::inputs(
    std::span<const foveal_step_array> operands) const {
  std::vector<foveal_step_array> all;
  for (size_t next = 0; const bool is_given : is_given_)
    all.push_back(is_given ? operands[next++] : foveal_step_array{.dtype = FOVEAL_UNKNOWN_DTYPE});
  return all;
}

foveal_step_array array_of(const Type& type, size_t buffer, int64_t offset) {
  return {static_cast<foveal_dtype>(type.dtype), static_cast<size_t>(type.shape.size()),
          type.shape.data(), buffer, offset};
}

Program with_operations(Program program, const devices::Accelerator& device, const Target& target) {
  const std::map<Id, Offer> accepted = Negotiation(program, device, target).accepted();
  if (accepted.empty()) return program;
  std::vector<Value> copies(program.size());
  return rewritten(program, [&](Program& into, Id id, std::span<const Value> operands) {
    for (size_t i = 0; i < operands.size(); ++i) copies[program[id].operands[i]] = operands[i];
    const auto found = accepted.find(id);
    if (found == accepted.end()) return Value();
    const Offer& offer = found->second;
    into.set_origin(offer.main->origin);
    const auto copy_of = [&](Value value) {
      if (const Value known = copies[value.id()]) return known;
      // A view that the offer added, or a small constant that was folded from one.
      std::vector<Value> behind;
      for (const Id operand : value->operands) behind.push_back(copies[operand]);
      return into.add(value.instruction(), behind);
    };
    std::vector<Value> arrays;
    for (const Value operand : offer.operands) arrays.push_back(copy_of(operand));
    return call(offer.operation, arrays, {program[id].type}).front();
  });
}

}  // namespace foveal::gpu
