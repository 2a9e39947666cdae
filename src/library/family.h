#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "library/call.h"

/// What the files of the families write their entries with.
namespace foveal::library {

/// A parameter as a family declares it. Its default is text, so that declarations are constants.
struct Declared {
  std::string_view name;
  Kind kind;
  /// Values separated by spaces, `required` or `unset`. Of choices, all: the first is the default.
  std::string_view values;
};

inline constexpr std::string_view required = "(required)";
/// Leaving the attribute out has a meaning of its own, which the entry's line of doc gives.
inline constexpr std::string_view unset = "(unset)";

constexpr Declared integer(std::string_view name, std::string_view fallback) {
  return {name, Kind::integer, fallback};
}
constexpr Declared flag(std::string_view name, bool fallback = false) {
  return {name, Kind::flag, fallback ? "1" : "0"};
}
constexpr Declared number(std::string_view name, std::string_view fallback) {
  return {name, Kind::number, fallback};
}
constexpr Declared choice(std::string_view name, std::string_view choices) {
  return {name, Kind::choice, choices};
}
constexpr Declared element_type(std::string_view name, std::string_view fallback) {
  return {name, Kind::dtype, fallback};
}
constexpr Declared integers(std::string_view name, std::string_view fallback) {
  return {name, Kind::integers, fallback};
}
constexpr Declared numbers(std::string_view name, std::string_view fallback) {
  return {name, Kind::numbers, fallback};
}
constexpr Declared subgraph(std::string_view name) { return {name, Kind::graph, required}; }

/// The default of one that has it.
Attribute fallback_of(const Declared& declared);

using Declarations = std::vector<Declared>;
/// Concatenation.
Declarations operator+(Declarations first, const Declarations& second);

using Body = std::function<Results(const Call&)>;

/// Takes the entries of one family.
class Family {
 public:
  Family(std::string_view name, std::vector<Entry>& entries) : name_(name), entries_(&entries) {}

  /// `signature` is such as "name(x, bias?, rest...) -> y, mask?flag". A question mark makes an
  /// input optional, or names the flag that asks for an output; "[]" marks a list of tensors.
  Entry& add(std::string_view signature, const Declarations& parameters, std::string_view doc,
             Body body);

 private:
  std::string_view name_;
  std::vector<Entry>* entries_;
};

void add_arithmetic(Family family);
void add_functions(Family family);
void add_logic(Family family);
void add_activations(Family family);
void add_reductions(Family family);
void add_movement(Family family);
void add_sources(Family family);
void add_indexing(Family family);
void add_layers(Family family);
void add_pools(Family family);
void add_normalizations(Family family);
void add_recurrent(Family family);
void add_image(Family family);
void add_detection(Family family);
void add_signal(Family family);
void add_text(Family family);
void add_random(Family family);
void add_control(Family family);
void add_sequences(Family family);
void add_quantization(Family family);
void add_losses(Family family);
void add_training(Family family);
void add_layouts(Family family);

}  // namespace foveal::library
