#include "check/cases.h"

#include <algorithm>
#include <cmath>

#include "ops/arithmetic.h"
#include "ops/backward.h"
#include "ops/batch_statistics.h"
#include "ops/composites.h"
#include "ops/fixed_point.h"
#include "ops/quantization.h"
#include "ops/updates.h"

// Extents are odd, and just past the tiles of 16, 32 or 64 that kernels work in.
namespace foveal {
namespace {

using enum DType;
using Fn = ScalarFn;
using Outputs = CheckCase::Outputs;

/// Devices may flush denormals, so there are none.
Tensor awkward_reals(DType dtype, bool has_infinities) {
  std::vector<double> values{0, 0.5, 1, 1.5, 2.5, 3, has_infinities ? HUGE_VAL : 60, std::nan("")};
  for (int step = -60; step < 28; ++step) values.push_back(std::exp2(step / 4.7));
  for (size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
  return Tensor::of({std::ssize(values)}, values).converted(dtype);
}

/// Every pair of `values`, as a column and a row.
std::pair<Value, Value> all_pairs(RandomProgram& r, const Tensor& values) {
  return {r.input(values.reshaped({values.size(), 1})),
          r.input(values.reshaped({1, values.size()}))};
}

Tensor awkward_integers(DType dtype) {
  const int64_t bits = 8 * size_of(dtype);
  const auto highest = static_cast<int64_t>(~uint64_t{0} >> (65 - bits));
  const std::vector<int64_t> values{0,        1,    -1,  2,   -3,      7,
                                    bits - 1, bits, 100, -77, highest, ~highest};
  return Tensor::of({std::ssize(values)}, values).converted(dtype);
}

std::vector<Fn> functions_with(int arity, ScalarDomain excluded) {
  std::vector<Fn> all;
  for (auto fn = Fn::neg; fn < Fn::select; fn = static_cast<Fn>(static_cast<int>(fn) + 1)) {
    if (info(fn).arity == arity && info(fn).domain != excluded) all.push_back(fn);
  }
  return all;
}

Outputs functions_of_one(RandomProgram& r, DType dtype) {
  const Value any = r.input(awkward_reals(dtype, true));
  const Value finite = r.input(awkward_reals(dtype, false));
  Outputs outputs;
  for (const Fn fn : functions_with(1, ScalarDomain::bits)) {
    // At minus infinity these are a product of it and zero, or else their limit.
    const bool is_gated = fn == Fn::silu || fn == Fn::gelu || fn == Fn::hard_swish;
    outputs.push_back({std::string(to_string(fn)), pointwise(fn, is_gated ? finite : any)});
  }
  return outputs;
}

Outputs functions_of_two(RandomProgram& r, DType dtype) {
  const std::vector<double> reals{0,  0.5,  1,   -1,       2,         -2.5,        3,
                                  -3, 0.01, 7.3, HUGE_VAL, -HUGE_VAL, std::nan("")};
  const auto [a, b] =
      all_pairs(r, is_float(dtype) ? Tensor::of({std::ssize(reals)}, reals).converted(dtype)
                                   : awkward_integers(dtype));
  const ScalarDomain excluded = is_float(dtype) ? ScalarDomain::bits : ScalarDomain::floats;
  Outputs outputs{{"select", select(a < b, a, b)}};
  for (const Fn fn : functions_with(2, excluded)) {
    outputs.push_back({std::string(to_string(fn)), cast(pointwise(fn, a, b), dtype)});
  }
  for (const Fn fn : functions_with(1, excluded)) {
    if (!is_float(dtype)) outputs.push_back({std::string(to_string(fn)), pointwise(fn, a)});
  }
  return outputs;
}

Outputs casts(RandomProgram& r) {
  const Value reals = r.input(awkward_reals(f32, true)) * 37;
  const Value whole = r.input(awkward_integers(i64));
  Outputs outputs;
  for (const DType dtype : {boolean, u8, i8, u16, i16, i32, u32, i64, f16, bf16}) {
    outputs.push_back({fmt::format("float32 to {}", dtype), cast(cast(reals, dtype), f32)});
    if (is_float(dtype)) continue;
    outputs.push_back({fmt::format("int64 to {}", dtype), cast(cast(whole, dtype), f32)});
  }
  outputs.push_back({"bitcast", bitcast(r.input({67}), i32) ^ 1});
  return outputs;
}

Outputs narrow_floats(RandomProgram& r) {
  Outputs outputs;
  for (const DType dtype : {f16, bf16}) {
    const Value x = r.input({5, 35}, dtype);
    outputs.push_back({std::string(to_string(dtype)), ops::tanh(x) * x + 1});
  }
  outputs.push_back({"product", dot(r.input({17, 35}, f16), r.input({35, 19}, f16))});
  return outputs;
}

Outputs views(RandomProgram& r) {
  const Value x = r.input({3, 37, 67});
  const WindowAxis axis{.size = 3, .stride = 2, .dilation = 2};
  return {
      {"transpose", transpose(x, {2, 0, 1})},
      {"reshape", reshape(transpose(r.input({35, 6}, u8), {1, 0}), {7, 30})},
      {"slice", slice(x, {2, 1, 66}, {3, 12, 23}, {-1, 3, -3})},
      {"broadcast and iota", broadcast(r.input({5, 1}, i64), {3, 5, 33}) + iota(r.program(), 33)},
      {"windows", windows(x, 1, {axis, axis})},
      {"nothing", r.input({0, 3}) + 1}};
}

Outputs movement(RandomProgram& r) {
  const Value x = r.input({9, 35});
  const Value rows = r.input(r.integers({21}, i64, -9, 8));
  const Value updates = r.input({21, 35});
  return {{"pad", pad(x, scalar_like(x, 7), {1, 0}, {2, 3}, {1, 2})},
          {"concat", concat({{x, -r.input({9, 1}), x}}, 1)},
          {"gather", gather(x, r.input(r.integers({2, 19}, i64, -35, 34)), 1)},
          {"scatter", scatter(x, rows, updates)},
          {"scatter that adds", scatter(x, rows, updates, Fn::add)}};
}

Outputs reductions(RandomProgram& r) {
  const Value x = r.input({5, 67, 131});
  const Tensor spoilt = r.noise({7, 300});
  spoilt.elements<float>()[1000] = NAN;
  return {{"sum of rows", reduce(Fn::add, x, {2})},
          {"sum of columns", reduce(Fn::add, x, {0, 1})},
          {"sum of all", reduce(Fn::add, x * x, {0, 1, 2})},
          {"maximum with a NaN", reduce(Fn::max, r.input(spoilt), {1})},
          {"minimum of integers", reduce(Fn::min, r.input({35, 19}, i32), {0})},
          {"product", reduce(Fn::mul, x, {0})},
          {"sum of nothing", reduce(Fn::add, r.input({3, 0}), {1})}};
}

Outputs ordering(RandomProgram& r) {
  const Value x = ops::round(r.input({5, 131}) * 8);  // With ties.
  return {{"cumulative sum", cumulative(Fn::add, x, 1)},
          {"cumulative maximum", cumulative(Fn::max, x, 0)},
          {"largest", top_k(x, 1, 1, true)},
          {"seven smallest", top_k(x, 1, 7, false)},
          {"sort", top_k(x, 0, 5, true)}};
}

Outputs products(RandomProgram& r) {
  const Value x = r.input({67, 131});
  const Value layer = dot(x, r.weights({131, 70})) + r.constant(r.noise({70}));
  return {{"layer", ops::clip(layer + r.input({67, 70}), 0, 2)},
          {"one row", dot(r.input({1, 259}), r.weights({259, 35}))},
          {"transposed", dot(transpose(x, {1, 0}), transpose(r.input({19, 67}), {1, 0}))},
          {"batched", dot(r.input({2, 3, 17, 33}), r.input({2, 3, 33, 9}))}};
}

/// The same along both axes.
Window square(WindowAxis axis) { return {axis, axis}; }
constexpr WindowAxis same_size{.size = 3, .pad_low = 1, .pad_high = 1};

Outputs dense_convolutions(RandomProgram& r) {
  const Value x = r.input({2, 9, 11, 35});
  const Value y = conv(x, r.weights({3, 3, 35, 35}), square(same_size), 1);
  const Window strided{{.size = 5, .stride = 2, .pad_low = 2},
                       {.size = 3, .stride = 2, .dilation = 2}};
  return {{"3 x 3", ops::maximum(y + r.constant(r.noise({35})) + x, 0)},
          {"1 x 1", conv(x, r.weights({1, 1, 35, 67}), square({}), 1)},
          {"strided", conv(r.input({1, 19, 21, 3}), r.weights({5, 3, 3, 17}), strided, 1)}};
}

Outputs other_convolutions(RandomProgram& r) {
  const Value x = r.input({2, 9, 11, 35});
  const WindowAxis halving{.size = 5, .stride = 2, .pad_low = 2, .pad_high = 1};
  const WindowAxis spreading{.size = 3, .pad_low = 1, .pad_high = 2, .input_dilation = 2};
  return {{"depthwise", ops::clip(conv(x, r.weights({3, 3, 1, 35}), square(same_size), 35), 0, 6)},
          {"strided depthwise", conv(x, r.weights({5, 5, 1, 35}), square(halving), 35)},
          {"grouped", conv(x, r.weights({3, 3, 7, 15}), square(same_size), 5)},
          {"transposed", conv(x, r.weights({3, 3, 35, 5}), square(spreading), 1)},
          {"one axis", conv(r.input({1, 67, 6}), r.input({5, 6, 9}), {halving}, 1)},
          {"three axes",
           conv(r.input({1, 4, 5, 6, 3}), r.weights({3, 3, 3, 3, 5}), Window(3, same_size), 1)}};
}

Outputs integer_products(RandomProgram& r) {
  const auto bytes = [&](const Shape& shape) { return r.input(r.integers(shape, u8, 0, 255)); };
  const auto weights = [&](const Shape& shape) {
    return ops::centred(r.constant(r.integers(shape, i8, -127, 127)), {}, -1);
  };
  const Value zero = r.constant(Tensor::scalar(121, u8));
  const Value sums = conv(ops::centred(bytes({1, 7, 9, 19}), zero, -1), weights({3, 3, 19, 17}),
                          square(same_size), 1);
  return {{"product", dot(ops::centred(bytes({17, 131}), zero, -1), weights({131, 35}))},
          {"convolution",
           ops::rescale(sums, r.constant(Tensor::scalar(0x1p-10, f32)), ops::Levels::of(u8, 100))}};
}

Outputs rows(RandomProgram& r) {
  const Value x = r.input({3, 19, 67});
  const Value wide = r.input({2, 1031});
  return {{"softmax", ops::softmax(wide * 20, 1)},
          {"softmax of columns", ops::softmax(x, 1)},
          {"normalisation", ops::normalize(x + 10, {2}, 1e-5, true) * r.constant(r.noise({67}))},
          {"normalisation of columns", ops::normalize(x, {1}, 1e-5, true)},
          {"root mean square", ops::normalize(wide, {1}, 1e-6, false)}};
}

Outputs attending(RandomProgram& r) {
  const Value query = r.input({2, 3, 35, 17});
  const Value keys = transpose(r.input({2, 67, 3, 17}), {0, 2, 3, 1});
  const Value values = r.input({2, 3, 67, 19});
  // The first query sees no key.
  const Value is_seen = iota(r.program(), 67) < reshape(iota(r.program(), 35), {35, 1});
  const Value mask = ops::where(is_seen, r.input({35, 67}), -HUGE_VAL);
  return {{"plain", ops::attention(query, keys, values, {}, 0.25)},
          {"masked", ops::attention(query, keys, values, mask, 0.25, true)}};
}

Outputs images(RandomProgram& r) {
  const Value x = r.input({2, 13, 17, 19});
  const auto resampled = [&](Value image, int64_t axis, int64_t extent, int64_t taps) {
    const Tensor indices = r.integers({extent, taps}, i64, 0, image.dim(axis) - 1);
    return ops::resample(image, axis, indices, r.noise({extent, taps}));
  };
  const WindowAxis halving{.size = 3, .stride = 2, .pad_low = 1, .pad_high = 1};
  return {{"maximum pool", ops::pool(Fn::max, x, square(halving))},
          {"sum pool", ops::pool(Fn::add, x, square(same_size))},
          {"resize", resampled(resampled(x, 1, 27, 2), 2, 9, 4)}};
}

Outputs preprocessing(RandomProgram& r) {
  Outputs outputs;
  for (int i = 1; i <= 4; ++i) outputs.push_back({fmt::format("batch {}", i), r.frames(11, 35)});
  return outputs;
}

Value looped(RandomProgram& r, bool ends_early) {
  const Value step = r.input({35});
  const auto body = [&](Value trip, std::span<const Value> carried) {
    return LoopStep{ends_early ? trip < 2 : Value(), {ops::tanh(carried[0] + step)}, {carried[0]}};
  };
  return loop(r.program(), 5, {{step}}, body).stacked[0] * 2;
}

Outputs loop_and_fft(RandomProgram& r) {
  return {{"loop", looped(r, false)}, {"fft", fft(r.input({3, 20, 2}), false)}};
}

Outputs work_for_the_host(RandomProgram& r) {
  const Value x = r.input({35});
  const auto reverse = [](std::span<const Tensor> operands, std::span<const Tensor> results) {
    std::ranges::reverse_copy(operands[0].elements<float>(), results[0].elements<float>().begin());
  };
  return {{"loop that ends early", looped(r, true)},
          {"host function", host(r.program(), "reverse", reverse, {{x * 3}}, {x.type()})[0] + x}};
}

Outputs gradients(RandomProgram& r) {
  const Value x = r.input({2, 7, 9, 19});
  const Value dy = r.input({2, 7, 9, 17});
  const Value samples = reshape(x, {126, 19});
  const Value terms = r.input(Tensor::of<float>(
      {ops::update_term_count}, {1, 0.5, 0.01, 0.99, 0.1, 0.9, 0.2, 0, 0.8, 0.3, 1.5, 0.01}));
  const Window window = square(same_size);
  return {{"weights", ops::weight_gradient(x, dy, window, 1)},
          {"data", ops::data_gradient(dy, r.input({3, 3, 19, 17}), window, 1, x.shape())},
          {"maximum pool", ops::max_pool_gradient(x, r.input(x.shape()), window)},
          {"batch statistics", ops::batch_statistics(samples, 1e-5)},
          {"update", ops::update(terms, r.input({67}),
                                 {{r.input({67}), r.input({67}), ops::abs(r.input({67}))}})[0]}};
}

Outputs bad_index(RandomProgram& r) {
  return {{"gather", gather(r.input({9, 35}), r.input(Tensor::of<int64_t>({3}, {0, 9, 1})), 0)}};
}

}  // namespace

std::vector<CheckCase> check_cases() {
  std::vector<CheckCase> cases;
  const auto add_functions = [&](const char* count, auto build, DType dtype) {
    cases.push_back({fmt::format("functions of {} {}", count, dtype),
                     [=](RandomProgram& r) { return build(r, dtype); }, dtype == f64 ? 1e-12 : 2e-5,
                     true});
  };
  for (const DType dtype : {f32, f64}) add_functions("one", functions_of_one, dtype);
  for (const DType dtype : {f32, f64, u8, i16, i32, i64})
    add_functions("two", functions_of_two, dtype);
  cases.insert(cases.end(),
               {{"casts", casts, 0, true},
                {"16-bit floats", narrow_floats, 1e-2},
                {"views", views, 0},
                {"movement", movement},
                {"an index out of range", bad_index, 0, false, Precision::f32, true},
                {"reductions", reductions},
                {"scans and sorts", ordering, 0},
                {"products", products},
                {"fast products", products, 1e-2, false, Precision::fast},
                {"convolutions", dense_convolutions, 1e-4},
                {"fast convolutions", dense_convolutions, 1e-2, false, Precision::fast},
                {"other convolutions", other_convolutions, 1e-4},
                {"integer products", integer_products},
                {"softmax and normalisation", rows, 1e-4},
                {"attention", attending, 1e-4},
                {"pooling and resizing", images},
                {"preprocessing", preprocessing, 5e-4},
                {"gradients", gradients, 1e-4},
                {"loop and fft", loop_and_fft},
                {"work for the host", work_for_the_host}});
  return cases;
}

}  // namespace foveal
