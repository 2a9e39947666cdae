#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/primitives.h"
#include "library/table.h"

namespace foveal::library {

/// A completed node while it is lowered. Its errors call inputs and attributes by their names.
class Call : public NodeContext {
 public:
  Call(Lowering& lowering, const Node& node, const Entry& entry)
      : NodeContext(lowering, node), entry_(&entry) {}

  const Entry& entry() const { return *entry_; }
  std::string_view input_name(int index) const;

  /// Inputs that must be of some kind of element type. An optional one may be left out.
  Value numeric(int index) const;
  Value floats(int index) const;
  Value integers(int index) const;
  Value booleans(int index) const;
  Value typed(int index, DType dtype) const;

  /// Checks the number of axes.
  Value ranked(Value x, int index, int rank) const;
  /// The number of an input that has one element.
  Value scalar(Value x, int index) const;
  /// The attribute, unless input `index` is there to take its place.
  int64_t integer_or_input(std::string_view name, int index) const;

  int64_t integer(std::string_view name) const { return get<int64_t>(name); }
  /// An integer that must be `least` or more.
  int64_t at_least(std::string_view name, int64_t least) const;
  double number(std::string_view name) const { return get<double>(name); }
  /// A number that must lie from `least` to `most`.
  double within(std::string_view name, double least, double most) const;
  double positive(std::string_view name) const;
  /// The elements of a list; none if it is left out.
  std::span<const int64_t> all_integers(std::string_view name) const;
  std::span<const double> all_numbers(std::string_view name) const;
  /// Extents, of which none is negative.
  Shape shape(std::string_view name) const;
  const std::string& text(std::string_view name) const { return get<std::string>(name); }
  /// The enumerator at the choice's place in the table.
  template <class Enum>
  Enum choice(std::string_view name) const {
    return static_cast<Enum>(choice_index(name));
  }
  DType dtype(std::string_view name) const;
  /// An axis of a tensor with `rank` axes, counted from the start.
  int axis(std::string_view name, int rank) const;
  /// Distinct axes likewise; all of them if the attribute is left out.
  Dims axes(std::string_view name, int rank) const;
  /// A list of `count` integers, each `least` or more. One value stands for all.
  Dims each(std::string_view name, int count, int64_t least) const;
  const Graph& graph(std::string_view name) const;

 private:
  int choice_index(std::string_view name) const;
  Value input_of_kind(int index, bool (*accepts)(DType), std::string_view expected) const;

  const Entry* entry_;
};

/// Runs `work`, and says of any error that it concerns the attribute `name`.
template <class Work>
auto concerning(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const NeedsData&) {
    throw;
  } catch (const Error& error) {
    throw error.within(fmt::format("attribute '{}'", name));
  }
}

}  // namespace foveal::library
