// The graph builder in C++, over builder.h. Operators that are called on its symbols add nodes.
#pragma once

#include "foveal/builder.h"
#include "foveal/calls.hpp"

namespace foveal {
inline namespace v1 {

/// A fixed extent, or an open one: -1, or a name.
struct Extent {
  template <std::integral T>
  Extent(T fixed) : size(static_cast<int64_t>(fixed)) {}
  Extent(const char* open) : name(open) {}

  int64_t size = -1;
  const char* name = nullptr;
};

struct ConstantOptions {
  const char* name = nullptr;
  Operand scale = {};
  Operand zero_point = {};
  int64_t axis = 0;
};

class Builder {
 public:
  Builder() {
    foveal_builder* created = nullptr;
    check(foveal_builder_create(&created));
    handle_.reset(created, foveal_builder_release);
  }

  Value input(const std::string& name, foveal_dtype dtype, List<Extent> shape,
              List<int64_t> example = {}) {
    if (!example.empty() && example.size() != shape.size()) {
      throw Error(FOVEAL_INVALID_ARGUMENT, "input '" + name + "': its example has another rank");
    }
    const auto [sizes, names] = split(shape);
    foveal_input_options options = {0, names.data(), example.empty() ? nullptr : example.data()};
    return Value::from(foveal_builder_input, handle(), name.c_str(), dtype, sizes.data(),
                       sizes.size(), sized(options));
  }
  Value constant(const Operand& tensor, const ConstantOptions& options = {}) {
    foveal_constant_options raw = {0, options.name, options.scale, options.zero_point,
                                   options.axis};
    return Value::from(foveal_builder_constant, handle(), &tensor, sized(raw));
  }
  /// For a node that has a name, or no symbol among its inputs.
  std::vector<Value> add(const Operator& op, List<Operand> inputs, List<Attribute> attributes = {},
                         const char* name = nullptr) {
    return op.call(inputs, attributes, {.builder = handle(), .name = name});
  }
  void output(const std::string& name, const Value& symbol,
              foveal_dtype dtype = FOVEAL_UNKNOWN_DTYPE, List<Extent> shape = {}) {
    const auto [sizes, names] = split(shape);
    foveal_output_options options = {0, dtype, sizes.data(), sizes.size(), names.data()};
    check(foveal_builder_output(handle(), name.c_str(), symbol.handle(), sized(options)));
  }
  void finish() { check(foveal_builder_finish(handle())); }

  Model compile(LoadOptions options = {}) const {
    return Model::from(foveal_builder_compile, handle(), sized(options));
  }
  void save(const std::string& path) const { check(foveal_builder_save(handle(), path.c_str())); }
  /// Each node's name, and whether the device can run it.
  std::vector<std::pair<std::string, bool>> supported_nodes(const std::string& device) const {
    const size_t count = foveal_builder_node_count(handle());
    const auto flags = std::make_unique<bool[]>(count);
    check(foveal_builder_supported_nodes(handle(), device.c_str(), flags.get(), count));
    std::vector<std::pair<std::string, bool>> nodes;
    for (size_t i = 0; i < count; ++i) {
      nodes.emplace_back(foveal_builder_node_name(handle(), i), flags[i]);
    }
    return nodes;
  }

  foveal_builder* handle() const { return handle_.get(); }

 private:
  static std::pair<std::vector<int64_t>, std::vector<const char*>> split(List<Extent> shape) {
    std::pair<std::vector<int64_t>, std::vector<const char*>> lists;
    for (const Extent& extent : shape) {
      lists.first.push_back(extent.size);
      lists.second.push_back(extent.name);
    }
    return lists;
  }

  std::shared_ptr<foveal_builder> handle_;
};

}  // namespace v1
}  // namespace foveal
