// Users' own operators in C++, over plugin.h, which documents each part.
#pragma once

#include <functional>

#include "foveal/calls.hpp"
#include "foveal/plugin.h"

namespace foveal {
inline namespace v1 {

/// `T` is const for an input. Throws unless the buffer holds that type.
template <class T>
std::span<T> elements(const foveal_buffer& buffer) {
  constexpr foveal_dtype dtype = dtype_for<std::remove_const_t<T>>();
  if (buffer.dtype != dtype) {
    throw Error(FOVEAL_INVALID_ARGUMENT, std::string("expected ") + foveal_dtype_name(dtype));
  }
  size_t size = 1;
  for (const int64_t extent : std::span(buffer.shape, buffer.rank)) size *= extent;
  return {static_cast<T*>(buffer.data), buffer.data != nullptr ? size : 0};
}

struct OperatorDefinition {
  /// It reports a failure by throwing.
  using Kernel = std::function<void(const foveal_kernel_call& call)>;

  std::string domain;
  std::string name;
  size_t input_count = 1;
  size_t optional_input_count = 0;
  size_t output_count = 1;
  List<Attribute> attributes = {};
  size_t required_attribute_count = 0;
  Kernel infer;
  Kernel compute;
};

namespace detail {

using Kernels = std::array<OperatorDefinition::Kernel, 2>;

template <size_t index>
const char* call_kernel(const foveal_kernel_call* call) noexcept {
  thread_local std::string message;
  try {
    (*static_cast<const Kernels*>(call->context))[index](*call);
    return nullptr;
  } catch (const std::exception& error) {
    return (message = error.what()).c_str();
  } catch (...) {
    return "an unknown exception was thrown";
  }
}

}  // namespace detail

inline Operator register_operator(const OperatorDefinition& given) {
  // They last as long as the operator, which is as long as the process.
  auto* kernels = new detail::Kernels{given.infer, given.compute};
  const foveal_operator_definition definition = {FOVEAL_PLUGIN_ABI,
                                                 given.domain.c_str(),
                                                 given.name.c_str(),
                                                 given.input_count,
                                                 given.optional_input_count,
                                                 given.output_count,
                                                 given.attributes.data(),
                                                 given.attributes.size(),
                                                 given.required_attribute_count,
                                                 given.infer ? detail::call_kernel<0> : nullptr,
                                                 given.compute ? detail::call_kernel<1> : nullptr,
                                                 kernels};
  const foveal_operator* op = nullptr;
  const foveal_status status = foveal_operator_register(&definition, &op);
  if (status != FOVEAL_OK) delete kernels;
  check(status);
  return Operator(op);
}

inline Operator load_operator(const std::string& path, const std::string& name) {
  const foveal_operator* op = nullptr;
  check(foveal_operator_load(path.c_str(), name.c_str(), &op));
  return Operator(op);
}

}  // namespace v1
}  // namespace foveal
