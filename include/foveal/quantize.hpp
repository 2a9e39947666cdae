// Quantizing in C++. quantize.h documents it.
#pragma once

#include <algorithm>
#include <exception>
#include <functional>

#include "foveal/foveal.hpp"
#include "foveal/quantize.h"

namespace foveal {
inline namespace v1 {

using QuantizeOptions = foveal_quantize_options;

/// What either function throws stops the work, and comes out of `quantize`.
struct Calibration {
  size_t feed_count = 0;
  /// The model's inputs, in order.
  std::function<std::vector<Value>(size_t feed)> read = {};
  std::function<void(const char* stage, size_t done, size_t total)> progress = {};
};

/// Gives the report, as JSON text.
inline std::string quantize(const std::string& source, const std::string& target,
                            const Calibration& calibration = {}, QuantizeOptions options = {}) {
  struct Context {
    bool attempt(const std::function<void()>& work) {
      try {
        work();
      } catch (...) {
        thrown = std::current_exception();
      }
      return !thrown;
    }
    const Calibration& given;
    std::exception_ptr thrown = {};
  } context{calibration};

  const auto read = [](void* opaque, size_t feed, foveal_value** inputs, size_t count) {
    auto& self = *static_cast<Context*>(opaque);
    return self.attempt([&] {
      std::vector<Value> values = self.given.read(feed);
      if (values.size() != count) {
        throw Error(FOVEAL_INVALID_ARGUMENT, "expected a value for each input of the model");
      }
      std::ranges::transform(values, inputs, &Value::release);
    });
  };
  const auto progress = [](void* opaque, const char* stage, size_t done, size_t total) {
    auto& self = *static_cast<Context*>(opaque);
    return !self.given.progress || self.attempt([&] { self.given.progress(stage, done, total); });
  };
  const foveal_calibration raw{calibration.feed_count, read, progress, &context};
  try {
    return report_from(foveal_quantize, source.c_str(), target.c_str(), &raw, sized(options));
  } catch (const Error&) {
    if (context.thrown) std::rethrow_exception(context.thrown);
    throw;
  }
}

}  // namespace v1
}  // namespace foveal
