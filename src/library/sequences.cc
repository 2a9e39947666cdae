#include <algorithm>

#include "core/limits.h"
#include "library/family.h"
#include "ops/fetch.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/rearrange.h"

namespace foveal::library {
namespace {

using List = std::vector<Value>;

Value reversed(const Call& call) {
  const Value x = call.input(0);
  const int along = call.axis("sequence_axis", x.rank());
  const int batch = call.axis("batch_axis", x.rank());
  require(along != batch, "attribute 'batch_axis': expected another axis than the sequence's");
  return ops::reverse_sequence(x, call.integers(1), along, batch);
}

Value spliced(const Call& call) {
  const Value x = call.ranked(call.input(0), 0, 3);
  const Value table = call.ranked(call.integers(1), 1, 2);
  require(call.all_integers("context").empty() == static_cast<bool>(table),
          "expected either input 'indices' or attribute 'context'");
  if (!table) return ops::splice(x, call.all_integers("context"));
  return ops::merge_from(gather(x, ops::indices_below(table, x.dim(1), "input 'indices'"), 1), 2);
}

Results one_list(List list) { return std::vector<Item>{std::move(list)}; }

// An unset entry has the element shape that it was reserved with, and 0 for each open extent. So it
// is zeros if that shape is complete, and otherwise has no elements.

void check_element(const Call& call, const Shape& shape) {
  if (!call.has("element_shape")) return;
  const Shape pattern = call.dims("element_shape");
  const auto fits = [](int64_t wanted, int64_t extent) { return wanted == -1 || wanted == extent; };
  require(std::ranges::equal(pattern, shape, fits),
          "attribute 'element_shape': {} does not match {}", pattern, shape);
}

/// `entry` of `list`, or if it is unset zeros of the shape that the call or another entry gives.
Value as_read(const Call& call, const List& list, Value entry) {
  if (entry.size() == 0) {
    const auto set = std::ranges::find_if(list, [](Value other) { return other.size() > 0; });
    Shape shape = set != list.end() ? set->shape() : entry.shape();
    if (call.has("element_shape") && !call.dims("element_shape").contains(-1))
      shape = call.shape("element_shape");
    entry = ops::zeros(call.program(), {entry.dtype(), shape});
  }
  check_element(call, entry.shape());
  return entry;
}

int64_t index_within(const Call& call, int64_t length) {
  const int64_t index = ops::fetch_integer(call.scalar(call.integers(1), 1));
  require(index >= 0 && index < length, "input 'index': {} is out of range for a list of {}", index,
          call.sequence(0).size());
  return index;
}

Results from_tensor(const Call& call) {
  const Value x = call.input(0);
  require(x.rank() > 0, "input 'x': expected at least one axis");
  check_element(call, x.shape().slice(1, x.rank()));
  return one_list(ops::unstack(x, 0));
}

Results reserved(const Call& call) {
  const int64_t length = call.at_least("length", 0);
  require(length <= limits::steps, "attribute 'length': {} is past the limit of {}", length,
          limits::steps);
  Shape shape = call.dims("element_shape", {-1});
  std::ranges::replace(shape, -1, 0);
  return one_list(List(length, ops::zeros(call.program(), {call.dtype("dtype"), shape})));
}

Value item_at(const Call& call) {
  const List& list = call.sequence(0);
  return as_read(call, list, list[index_within(call, std::ssize(list))]);
}

Results with_item(const Call& call) {
  List list = call.sequence(0);
  const Value item = list.empty() ? call.input(2) : call.typed(2, list.front().dtype());
  if (list.empty()) list.push_back(item);
  list[index_within(call, std::ssize(list))] = item;
  return one_list(std::move(list));
}

Value stacked(const Call& call) {
  const List& list = call.sequence(0);
  const int64_t length = call.at_least("length", -1);
  require(length == -1 || length == std::ssize(list),
          "attribute 'length': expected a list of {}, got one of {}", length, list.size());
  if (list.empty())
    return ops::zeros(call.program(),
                      {call.dtype("dtype"), Shape{0} + call.shape("element_shape")});
  List entries;
  Value blank;
  for (const Value entry : list) {
    if (entry.size() == 0 && !blank) blank = as_read(call, list, entry);
    entries.push_back(entry.size() == 0 ? blank : as_read(call, list, entry));
  }
  return ops::stack(entries, 0);
}

}  // namespace

void add_sequences(Family family) {
  family.add("reverse_sequence(x, lengths) -> y",
             {integer("sequence_axis", "1"), integer("batch_axis", "0")},
             "Reverses the first lengths[b] elements of each sequence b.", reversed);
  family.add("splice(x, indices?) -> y", {integers("context", unset)},
             "From [B, T, D], joins the frames at the context's offsets from each frame that has "
             "them all, or those that each row of the indices lists.",
             spliced);
  constexpr Declared element_shape = integers("element_shape", unset);
  constexpr Declared dtype = element_type("dtype", "float32");
  family.add("tensor_list_from_tensor(x) -> list[]", {element_shape},
             "A list of the slices of the first axis; -1 in an element shape matches any extent.",
             from_tensor);
  family.add("tensor_list_reserve() -> list[]", {integer("length", required), element_shape, dtype},
             "A list of unset entries.", reserved);
  family.add("tensor_list_get_item(list[], index) -> item", {element_shape},
             "An entry; an unset one reads as zeros.", item_at);
  family.add("tensor_list_set_item(list[], index, item) -> result[]", {},
             "The list with one entry replaced; index 0 of an empty list makes the entry.",
             with_item);
  family.add(
      "tensor_list_stack(list[]) -> y", {element_shape, integer("length", "-1"), dtype},
      "The entries along a new first axis, unset ones as zeros; dtype is that of an empty list.",
      stacked);
}

}  // namespace foveal::library
