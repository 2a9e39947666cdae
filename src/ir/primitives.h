#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/program.h"

/// The primitives, as functions that check their arguments and add one instruction. Axes may be
/// negative. Arithmetic on a type that C++ lacks, such as float16, widens and rounds back.
namespace foveal {

// Sources.

/// A rank-0 constant of the type of `like`.
Value scalar_like(Value like, double value);
/// 0, 1, ..., count - 1, as int64.
Value iota(Program& program, int64_t count);

// Views: back ends compose them into strides.

Value reshape(Value x, const Shape& shape);
/// `x` with leading axes of extent 1, up to `rank`.
inline Value with_rank(Value x, int rank) {
  return reshape(x, Dims::filled(rank - x.rank(), 1) + x.shape());
}
/// The same bytes as another type of the same size.
Value bitcast(Value x, DType dtype);
/// Axis i of the result is axis `order[i]` of `x`.
Value transpose(Value x, const Dims& order);
/// By NumPy's rules.
Value broadcast(Value x, const Shape& shape);
/// y[i] = x[starts + i * steps] for every index i in `shape`. Steps may be negative.
Value slice(Value x, const Dims& starts, const Shape& shape, const Dims& steps);
/// Elements `begin` to `end - 1` of one axis.
Value slice(Value x, int64_t axis, int64_t begin, int64_t end);
/// Slides an unpadded window over the axes from `first_axis` on. Those axes then count the
/// window's positions, and the window's own axes are appended after all others.
Value windows(Value x, int64_t first_axis, const Window& window);

// Movement.

/// Surrounds `x` with the scalar `fill`. With `steps`, its elements land that far apart.
Value pad(Value x, Value fill, const Dims& low, const Dims& high, const Dims& steps = {});
Value concat(std::span<const Value> parts, int64_t axis);
/// The axes of `indices` replace `axis`. Negative indices count from the end, and one out of range
/// is an error when the program runs.
Value gather(Value x, Value indices, int64_t axis);
/// A copy of `x` in which row `indices[i]` is replaced by, or combined with, row i of `updates`,
/// in the order of i. `indices` has one axis, and is checked as in `gather`.
Value scatter(Value x, Value indices, Value updates, std::optional<ScalarFn> combiner = {});

// Pointwise. Operands broadcast by NumPy's rules and have one type. In the instruction, each has
// the result's rank or rank 0.

Value pointwise(ScalarFn fn, Value x);
Value pointwise(ScalarFn fn, Value a, Value b);
Value select(Value condition, Value if_true, Value if_false);
Value cast(Value x, DType dtype);
/// `x` in the type that arithmetic on it runs in. A formula of several steps widens a narrow float
/// first and casts its result back, so that it rounds only once.
inline Value widen(Value x) { return cast(x, info(x.dtype()).compute); }

// Reductions. `fn` is add, mul, min or max.

/// The reduced axes stay, with extent 1.
Value reduce(ScalarFn fn, Value x, const Dims& axes);
/// Each element combined with all before it.
Value cumulative(ScalarFn fn, Value x, int64_t axis);
/// The int64 indices of the `k` largest or smallest elements, best first; ties go to the lower
/// index, and NaN counts as the largest. With k = 1 it is an arg-reduction; with all, a sort.
Value top_k(Value x, int64_t axis, int64_t k, bool largest);

// Heavy work.

/// [..., M, K] by [..., K, N]. The leading axes broadcast; in the instruction, `b` has the rank of
/// `a` or rank 2.
Value dot(Value a, Value b);
/// Cross-correlation of [N, spatial..., C] with [window..., C / groups, K]; padding is zero.
Value conv(Value x, Value weights, const Window& window, int64_t groups);
/// The unscaled transform of [..., n, 2], complex numbers as (real, imaginary), along n.
Value fft(Value x, bool inverse);

// Structure.

struct LoopStep {
  Value keep_going;            ///< A bool with one element; left out, the loop makes every trip.
  std::vector<Value> carried;  ///< For the next trip, with unchanged types.
  std::vector<Value> emitted;
};
struct LoopResults {
  Value trips;  ///< An int64 scalar: how many were made.
  std::vector<Value> carried;
  std::vector<Value> stacked;  ///< [max_trips, ...] for each emitted value; zero past `trips`.
};
using LoopBody = std::function<LoopStep(Value trip, std::span<const Value> carried)>;

/// Traces `body` once and runs it up to `max_trips` times. The body may use values from outside
/// it, such as those of `program`. Fetching a value that varies by trip throws `NeedsData`.
LoopResults loop(Program& program, int64_t max_trips, std::span<const Value> initial,
                 const LoopBody& body);

std::vector<Value> call(std::shared_ptr<const Composite> composite, std::span<const Value> operands,
                        std::vector<Type> results);

/// Runs `function` on the CPU in every run; it is never folded or shared. Strings are always known
/// while lowering, so their operators need no host function: they fetch and return constants.
std::vector<Value> host(Program& program, std::string name, HostFunction function,
                        std::span<const Value> operands, std::vector<Type> results);

/// The same operation as `instruction`, in `program`, on other operands of the same types.
Value rebuild(Program& program, const Instruction& instruction, std::span<const Value> operands);

}  // namespace foveal
