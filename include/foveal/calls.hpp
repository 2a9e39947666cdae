// Operator calls in C++, over calls.h. ops.hpp has a named function for each operator.
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <optional>

#include "foveal/calls.h"
#include "foveal/foveal.hpp"

namespace foveal {
inline namespace v1 {

/// An array in the caller's memory. To plan or infer, `data` may be null.
struct View {
  foveal_dtype dtype;
  std::vector<int64_t> shape;
  void* data = nullptr;
  std::vector<int64_t> byte_strides = {};  ///< None for a dense array.
};

/// An input or output of a call. It refers to its value or view, and owns nothing.
struct Operand : foveal_operand {
  /// Left out.
  Operand() : foveal_operand{} {}
  Operand(const Value& given) : Operand() {
    kind = FOVEAL_OPERAND_VALUE;
    value = given.handle();
  }
  Operand(const View& view) : Operand() {
    if (!view.byte_strides.empty() && view.byte_strides.size() != view.shape.size()) {
      throw Error(FOVEAL_INVALID_ARGUMENT, "expected one stride for each axis of a view");
    }
    kind = FOVEAL_OPERAND_ARRAY;
    dtype = view.dtype;
    rank = view.shape.size();
    shape = view.shape.data();
    byte_strides = view.byte_strides.empty() ? nullptr : view.byte_strides.data();
    data = view.data;
  }
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T plain) : Operand() {
    if constexpr (std::is_floating_point_v<T>) {
      kind = FOVEAL_OPERAND_FLOAT;
      number = plain;
    } else {
      kind = std::is_same_v<T, bool> ? FOVEAL_OPERAND_BOOL : FOVEAL_OPERAND_INTEGER;
      integer = static_cast<int64_t>(plain);
    }
  }
};

/// Marks a tensor whose numbers become part of a plan.
inline Operand constant(Operand tensor) {
  tensor.is_constant = true;
  return tensor;
}

class Operator;

/// A named attribute, such as `{"axis", 1}`. It refers to its text, list or function.
struct Attribute : foveal_attribute {
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  Attribute(const char* key, T plain) : foveal_attribute{key} {
    if constexpr (std::is_floating_point_v<T>) {
      kind = FOVEAL_ATTRIBUTE_FLOAT;
      number = plain;
    } else {
      kind = FOVEAL_ATTRIBUTE_INTEGER;
      integer = static_cast<int64_t>(plain);
    }
  }
  Attribute(const char* key, const char* choice) : foveal_attribute{key} {
    kind = choice != nullptr ? FOVEAL_ATTRIBUTE_TEXT : FOVEAL_ATTRIBUTE_NONE;
    text = choice;
  }
  Attribute(const char* key, std::span<const int64_t> list)
      : foveal_attribute{key, FOVEAL_ATTRIBUTE_INTEGERS} {
    integers = list.data();
    count = list.size();
  }
  Attribute(const char* key, std::span<const double> list)
      : foveal_attribute{key, FOVEAL_ATTRIBUTE_FLOATS} {
    numbers = list.data();
    count = list.size();
  }
  Attribute(const char* key, std::initializer_list<int64_t> list)
      : Attribute(key, std::span(list)) {}
  template <std::same_as<double> T>
  Attribute(const char* key, std::initializer_list<T> list) : Attribute(key, std::span(list)) {}
  template <std::same_as<Operator> Function>
  Attribute(const char* key, const Function& body)
      : foveal_attribute{key, FOVEAL_ATTRIBUTE_SUBGRAPH} {
    function = body.handle();
  }
  template <class T>
  Attribute(const char* key, const std::optional<T>& given) : foveal_attribute{key} {
    if (given) *this = Attribute(key, *given);
  }
};

/// A list attribute of a named function: `{2, 2}`, one value, a vector, or left out.
template <class T>
struct Values : std::optional<std::vector<T>> {
  using Optional = std::optional<std::vector<T>>;

  Values() = default;
  Values(std::initializer_list<T> items) : Optional(items) {}
  Values(T item) : Values({item}) {}
  Values(const std::vector<T>& items) : Optional(items) {}
  Values(std::span<const T> items) : Optional(std::in_place, items.begin(), items.end()) {}
};

using Accumulation = foveal_accumulation;

struct CallOptions {
  List<Operand> out = {};
  Accumulation accumulate = {1, 0};
  bool in_place = false;
  foveal_builder* builder = nullptr;
  const char* name = nullptr;
  const char* device = nullptr;
};

namespace detail {

/// What a traced function threw, on its way round the C interface.
inline thread_local std::exception_ptr thrown_in_trace;

inline void check_traced(foveal_status status) {
  if (status != FOVEAL_OK && thrown_in_trace) {
    std::rethrow_exception(std::exchange(thrown_in_trace, nullptr));
  }
  check(status);
}

// For the named functions.

inline std::vector<Operand> joined(std::vector<Operand> first, List<Operand> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}
inline CallOptions options_of(List<Operand> out, Accumulation accumulate, const char* device) {
  return {.out = out, .accumulate = accumulate, .device = device};
}
inline CallOptions options_of(const Operand& out, Accumulation accumulate, const char* device) {
  return options_of(std::span(&out, out.kind != FOVEAL_OPERAND_NONE ? 1 : 0), accumulate, device);
}

}  // namespace detail

class Plan {
 public:
  explicit Plan(const foveal_call& call) {
    foveal_plan* created = nullptr;
    detail::check_traced(foveal_plan_create(&call, &created));
    handle_.reset(created, foveal_plan_release);
  }

  size_t workspace_bytes() const { return foveal_plan_workspace_bytes(handle()); }
  std::vector<foveal_port> outputs() const { return ports_from(foveal_plan_output, handle()); }

  /// `inputs` are those that were not constants, plain numbers or left out. With no `out` it gives
  /// new values, and with no `workspace` the library lends one.
  std::vector<Value> execute(List<Operand> inputs, List<Operand> out = {},
                             std::span<std::byte> workspace = {}) const {
    foveal_execution execution = {0,          inputs.data(),    inputs.size(),   out.data(),
                                  out.size(), workspace.data(), workspace.size()};
    std::vector<Value> results(out.empty() ? foveal_plan_output_count(handle()) : 0);
    check(foveal_plan_execute(handle(), sized(execution), Value::handles(results)));
    return results;
  }

  foveal_plan* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<foveal_plan> handle_;
};

/// One of the library's operators, or a function of them. On symbols, a call adds to their graph.
class Operator {
 public:
  /// Gives the results of a function of symbols to `foveal_trace_return`.
  using Trace = std::function<void(foveal_builder* builder, std::span<const Value> inputs)>;

  explicit Operator(const std::string& name) {
    check(foveal_operator_find(name.c_str(), &handle_));
  }
  explicit Operator(const foveal_operator* lasting) : handle_(lasting) {}
  Operator(const std::string& name, Trace trace) {
    const auto fused = std::make_shared<Fused>(std::move(trace));
    check(foveal_fuse(name.c_str(), run_trace, &fused->trace, &fused->handle));
    handle_ = fused->handle;
    fused_ = fused;
  }

  std::vector<Value> call(List<Operand> inputs, List<Attribute> attributes = {},
                          const CallOptions& options = {}) const {
    return collect(foveal_invoke, describe(inputs, attributes, options));
  }
  /// For a call with one result. It gives nothing if that goes to `out`.
  Value call_one(List<Operand> inputs, List<Attribute> attributes = {},
                 const CallOptions& options = {}) const {
    const foveal_call raw = describe(inputs, attributes, options);
    Value result;
    size_t count = 1;
    detail::check_traced(foveal_invoke(&raw, Value::handles({&result, 1}), &count));
    return result;
  }
  template <class... Inputs>
  Value operator()(const Inputs&... inputs) const {
    return call_one(std::array<Operand, sizeof...(inputs)>{Operand(inputs)...});
  }

  /// Symbols with the types and shapes of the results.
  std::vector<Value> infer(List<Operand> inputs, List<Attribute> attributes = {}) const {
    return collect(foveal_infer, describe(inputs, attributes, {}));
  }
  Plan plan(List<Operand> inputs, List<Attribute> attributes = {},
            const CallOptions& options = {}) const {
    return Plan(describe(inputs, attributes, options));
  }

  const foveal_operator* handle() const { return handle_; }

 private:
  struct Fused {
    explicit Fused(Trace given) : trace(std::move(given)) {}
    Fused(const Fused&) = delete;
    ~Fused() { foveal_fused_release(handle); }

    Trace trace;
    foveal_operator* handle = nullptr;
  };

  static foveal_status run_trace(void* trace, foveal_builder* builder,
                                 const foveal_value* const* inputs, size_t count) noexcept {
    try {
      (*static_cast<Trace*>(trace))(builder, {reinterpret_cast<const Value*>(inputs), count});
      return FOVEAL_OK;
    } catch (...) {
      detail::thrown_in_trace = std::current_exception();
      return FOVEAL_INVALID_ARGUMENT;
    }
  }

  foveal_call describe(List<Operand> inputs, List<Attribute> attributes,
                       const CallOptions& options) const {
    static_assert(sizeof(Operand) == sizeof(foveal_operand) &&
                  sizeof(Attribute) == sizeof(foveal_attribute));
    return {.struct_size = sizeof(foveal_call),
            .op = handle_,
            .inputs = inputs.data(),
            .input_count = inputs.size(),
            .attributes = attributes.data(),
            .attribute_count = attributes.size(),
            .outputs = options.out.data(),
            .output_count = options.out.size(),
            .accumulate = &options.accumulate,
            .in_place = options.in_place,
            .builder = options.builder,
            .name = options.name,
            .device = options.device};
  }

  static std::vector<Value> collect(decltype(foveal_invoke)* function, const foveal_call& call) {
    constexpr size_t usual_room = 16;
    std::vector<Value> results(usual_room);
    while (true) {
      size_t count = results.size();
      const foveal_status status = function(&call, Value::handles(results), &count);
      const bool had_room = count <= results.size();
      if (had_room) detail::check_traced(status);
      results.resize(count);
      if (had_room) return results;
    }
  }

  const foveal_operator* handle_ = nullptr;
  std::shared_ptr<const Fused> fused_;
};

namespace detail {

template <class Results>
void trace_return(foveal_builder* builder, const Results& results) {
  std::vector<Operand> operands;
  if constexpr (std::is_convertible_v<const Results&, Operand>) {
    operands.emplace_back(results);
  } else {
    operands.assign(results.begin(), results.end());
  }
  check(foveal_trace_return(builder, operands.data(), operands.size()));
}

template <class Result, class... Parameters>
Operator::Trace trace_of(std::function<Result(Parameters...)> function) {
  return [function](foveal_builder* builder, std::span<const Value> inputs) {
    if constexpr (std::is_invocable_v<decltype(function), std::span<const Value>>) {
      trace_return(builder, function(inputs));
    } else if (inputs.size() != sizeof...(Parameters)) {
      throw Error(FOVEAL_INVALID_ARGUMENT, "the function takes " +
                                               std::to_string(sizeof...(Parameters)) +
                                               " inputs, got " + std::to_string(inputs.size()));
    } else {
      [&]<size_t... index>(std::index_sequence<index...>) {
        trace_return(builder, function(inputs[index]...));
      }(std::index_sequence_for<Parameters...>());
    }
  };
}

}  // namespace detail

/// Makes one operator of a function of operators, which is traced once for each set of types and
/// shapes. It takes each input as `const Value&`, or all as a span, and gives a value or a range of
/// them. The result also serves as the subgraph of a control operator.
template <class Function>
Operator fuse(Function function, const std::string& name = "function") {
  return {name, detail::trace_of(std::function(std::move(function)))};
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `symbol` is an operator.
#define FOVEAL_BINARY_OPERATOR(symbol, name)                         \
  inline Value operator symbol(const Operand& a, const Operand& b) { \
    static const Operator op(name);                                  \
    return op(a, b);                                                 \
  }
FOVEAL_BINARY_OPERATOR(+, "add")
FOVEAL_BINARY_OPERATOR(-, "sub")
FOVEAL_BINARY_OPERATOR(*, "mul")
FOVEAL_BINARY_OPERATOR(/, "div")
FOVEAL_BINARY_OPERATOR(&, "bitwise_and")
FOVEAL_BINARY_OPERATOR(|, "bitwise_or")
FOVEAL_BINARY_OPERATOR(^, "bitwise_xor")
FOVEAL_BINARY_OPERATOR(<, "less")
FOVEAL_BINARY_OPERATOR(<=, "less_equal")
FOVEAL_BINARY_OPERATOR(>, "greater")
FOVEAL_BINARY_OPERATOR(>=, "greater_equal")
#undef FOVEAL_BINARY_OPERATOR

inline Value operator-(const Operand& x) {
  static const Operator op("neg");
  return op(x);
}

}  // namespace v1
}  // namespace foveal
