#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "library/table.h"

/// Operators that users add while the process runs. Each lowers to the `host` primitive.
namespace foveal::library {

struct UserParameter {
  std::string name;
  /// The default, which also gives the kind: an integer, a number, a string or a list of numbers.
  Attribute value;
  bool is_required = false;
};

/// Both functions get one value for each parameter, in order, and one entry for each input.
struct UserDefinition {
  using Attributes = std::span<const std::pair<std::string, Attribute>>;

  std::string domain;
  std::string name;
  size_t inputs = 0;
  size_t optional_inputs = 0;  ///< The last so many.
  size_t outputs = 0;
  std::vector<UserParameter> parameters;
  std::function<std::vector<Type>(std::span<const std::optional<Type>> inputs, Attributes)> infer;
  /// An input that was left out has no data.
  std::function<void(std::span<const Tensor> inputs, std::span<const Tensor> outputs, Attributes)>
      compute;
};

/// The entry lasts as long as the process, and hides any earlier one of its name.
const Entry& add_user_operator(UserDefinition definition);
/// Null if there is none.
const Entry* find_user_operator(std::string_view domain, std::string_view name);

/// The domain of an entry's nodes in an ONNX file, whether it is a user's or the table's.
std::string_view domain_of(const Entry& entry);
/// "domain.name" for a user's entry, and the plain name for the table's.
std::string full_name(const Entry& entry);

}  // namespace foveal::library
