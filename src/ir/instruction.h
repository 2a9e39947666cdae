#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/hash.h"
#include "core/tensor.h"
#include "ir/scalar.h"

namespace foveal {

class Program;
class Value;

/// An instruction's place in its program, which also names the value that it gives.
using Id = int32_t;

/// How a window slides along one axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_low = 0;
  int64_t pad_high = 0;
  int64_t input_dilation = 1;  ///< Spreads the input out, with padding between its elements.

  int64_t span() const { return (size - 1) * dilation + 1; }
  /// How many places the window takes on an input of `extent`. Checks the geometry.
  int64_t positions(int64_t extent) const;
  bool operator==(const WindowAxis&) const = default;
};
using Window = std::vector<WindowAxis>;

/// The number of taps along each axis.
Shape window_shape(const Window& window);

/// A fused operation that keeps its decomposition. A back end with a tuned kernel for it uses
/// that; any other inlines the body.
class Composite {
 public:
  virtual ~Composite() = default;
  virtual std::string_view name() const = 0;
  /// Covers every setting that `decompose` reads.
  virtual Fingerprint settings() const = 0;
  virtual std::vector<Value> decompose(std::span<const Value> operands) const = 0;
};

/// Work that is not array arithmetic. It fills `results`, which come allocated.
using HostFunction =
    std::function<void(std::span<const Tensor> operands, std::span<const Tensor> results)>;

/// The primitives. ir/primitives.h says what each one means.
namespace prim {

struct Input {};
struct Constant {
  Tensor tensor;
};
struct Iota {};

struct Reshape {};
struct Bitcast {};
struct Transpose {
  Dims order;
};
struct Broadcast {};
struct Slice {
  std::vector<int64_t> starts;
  std::vector<int64_t> steps;
};
struct Windows {
  int first_axis;
  Window window;
};

struct Pad {
  std::vector<int64_t> low;
  std::vector<int64_t> steps;
};
struct Concat {
  int axis;
};
struct Gather {
  int axis;
};
struct Scatter {
  std::optional<ScalarFn> combiner;
};

struct Pointwise {
  ScalarFn fn;
};

struct Reduce {
  ScalarFn fn;
  Dims axes;
};
struct Cumulative {
  ScalarFn fn;
  int axis;
};
struct TopK {
  int axis;
  bool largest;
};

struct Dot {};
struct Conv {
  Window window;
  int64_t groups;
};
struct Fft {
  bool inverse;
};

struct Loop {
  std::shared_ptr<const Program> body;
  int64_t max_trips;
  int carried;
};
struct Call {
  std::shared_ptr<const Composite> composite;
};
struct Host {
  std::string name;
  HostFunction function;
};
/// One of the values of a loop, call or host instruction that gives several.
struct Result {
  int index;
};

}  // namespace prim

using Primitive =
    std::variant<prim::Input, prim::Constant, prim::Iota, prim::Reshape, prim::Bitcast,
                 prim::Transpose, prim::Broadcast, prim::Slice, prim::Windows, prim::Pad,
                 prim::Concat, prim::Gather, prim::Scatter, prim::Pointwise, prim::Reduce,
                 prim::Cumulative, prim::TopK, prim::Dot, prim::Conv, prim::Fft, prim::Loop,
                 prim::Call, prim::Host, prim::Result>;

struct Instruction {
  Primitive primitive;
  Type type;
  std::vector<Id> operands = {};
  /// If it gives several values, their types; `type` is then an empty placeholder.
  std::vector<Type> results = {};

  // Set by Program::add.
  /// Names the computation, so equal constants have equal fingerprints in every program.
  Fingerprint fingerprint = 0;
  /// It depends on no input, and a back end computes it once.
  bool is_constant = false;
  /// The graph node that it was lowered from, for errors and profiles. The graph owns the text.
  const std::string* origin = nullptr;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&primitive);
  }
  template <class T>
  const T* as_composite() const {
    const auto* call = as<prim::Call>();
    return call != nullptr ? dynamic_cast<const T*>(call->composite.get()) : nullptr;
  }
  bool applies(ScalarFn fn) const {
    return as<prim::Pointwise>() != nullptr && as<prim::Pointwise>()->fn == fn;
  }
  std::span<const Type> result_types() const {
    return results.empty() ? std::span(&type, 1) : std::span(results);
  }
  /// Its number, if it is a literal with one element.
  std::optional<double> literal() const;
  std::string_view name() const;
};

/// Covers the primitive and its settings, but not its operands or type.
Fingerprint fingerprint_of(const Primitive& primitive);

/// Joins lambdas into one visitor.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace foveal
