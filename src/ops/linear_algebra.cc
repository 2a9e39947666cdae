#include "ops/linear_algebra.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// Labels for the axes under an ellipsis, which takes the last of them.
constexpr std::string_view broadcast_labels = "0123456789:;";
static_assert(broadcast_labels.size() == Dims::capacity);
constexpr std::string_view ellipsis = "...";

bool has(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

/// Those of `labels` that are among `others`, or that are not.
std::string among(std::string labels, std::string_view others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return has(others, label) != wanted; });
  return labels;
}

/// A value with a label for each axis.
struct Labelled {
  Value value;
  std::string labels;

  Dims axes(std::string_view some) const {
    Dims found;
    for (const char label : some) found.push_back(static_cast<int64_t>(labels.find(label)));
    return found;
  }
  Shape extents(std::string_view some) const { return value.shape().permuted(axes(some)); }
  Value ordered(std::string_view order) const { return transpose(value, axes(order)); }

  Labelled summed_to(std::string_view kept) const {
    const Dims summed = axes(among(labels, kept, false));
    return {squeeze(reduce(ScalarFn::add, value, summed), summed), among(labels, kept)};
  }
};

/// One label for each axis, given how many axes an ellipsis stands for.
std::string spelled_out(std::string term, size_t hidden_axes) {
  const size_t at = term.find(ellipsis);
  if (at != term.npos) term.erase(at, ellipsis.size());
  require(
      std::ranges::all_of(term, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; }),
      "expected letters and at most one ellipsis in each term, got '{}'", term);
  if (at != term.npos) term.insert(at, broadcast_labels.substr(Dims::capacity - hidden_axes));
  return term;
}

/// Takes the diagonal wherever a label repeats.
Labelled without_repeats(Labelled x) {
  for (size_t second = 0; second < x.labels.size(); ++second) {
    const char label = x.labels[second];
    const size_t first = x.labels.find(label);
    if (first == second) continue;
    const Value square = move_axis(move_axis(x.value, second, -1), first, -1);
    const int64_t extent = square.dim(-1);
    require(square.dim(-2) == extent, "label '{}' has extents {} and {}", label, extent,
            square.dim(-2));
    const Value rows =
        reshape(square, square.shape().slice(0, square.rank() - 2) + Shape{extent * extent});
    return without_repeats({strided_slice(rows, -1, 0, INT64_MAX, extent + 1),
                            x.labels.erase(second, 1).erase(first, 1) + label});
  }
  return x;
}

std::vector<Labelled> labelled(std::string_view terms, std::span<const Value> operands) {
  require(std::ranges::count(terms, ',') + 1 == std::ssize(operands),
          "the equation has {} terms for {} operands", std::ranges::count(terms, ',') + 1,
          operands.size());
  std::vector<Labelled> all;
  for (const Value operand : operands) {
    const std::string term(terms.substr(0, terms.find(',')));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const int64_t hidden = operand.rank() - std::ssize(spelled_out(term, 0));
    const std::string labels = spelled_out(term, std::max<int64_t>(hidden, 0));
    require(std::ssize(labels) == operand.rank(), "term '{}' does not fit shape {}", term,
            operand.shape());
    all.push_back(without_repeats({widen(operand), labels}));
  }
  return all;
}

/// Removes each axis of extent 1 that is broadcast, so that a label has one extent everywhere.
void drop_broadcast_axes(std::vector<Labelled>& operands) {
  std::map<char, int64_t> extents;
  for (const Labelled& x : operands) {
    for (int axis = 0; const char label : x.labels) {
      const int64_t extent = x.value.dim(axis++);
      int64_t& known = extents.try_emplace(label, 1).first->second;
      require(known == extent || known == 1 || extent == 1, "label '{}' has extents {} and {}",
              label, known, extent);
      if (extent != 1) known = extent;
    }
  }
  for (Labelled& x : operands) {
    std::string kept;
    for (int axis = 0; const char label : x.labels) {
      if (x.value.dim(axis++) == extents[label]) kept += label;
    }
    x = x.summed_to(kept);
  }
}

/// Sums over every label but the `kept`.
Labelled contract(const Labelled& first, const Labelled& second, const std::string& kept) {
  const Labelled a = first.summed_to(kept + second.labels);
  const Labelled b = second.summed_to(kept + first.labels);
  const std::string shared = among(a.labels, b.labels);
  const std::string batch = among(shared, kept), depth = among(shared, kept, false);
  const std::string rows = among(a.labels, shared, false), columns = among(b.labels, shared, false);
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    return reshape(
        x.ordered(batch + down + across),
        {x.extents(batch).product(), x.extents(down).product(), x.extents(across).product()});
  };
  const Value left = matrices(a, rows, depth);
  const Value right = matrices(b, depth, columns);
  const Value product = depth.empty() ? left * right : dot(left, right);
  return {reshape(product, a.extents(batch + rows) + b.extents(columns)), batch + rows + columns};
}

/// The ellipsis, then the letters that occur once, in order.
std::string implied_result(std::string_view terms) {
  std::string letters;
  for (const char c : terms) {
    if (c != ',' && c != '.' && terms.find(c) == terms.rfind(c)) letters += c;
  }
  std::ranges::sort(letters);
  return std::string(ellipsis) + letters;
}

}  // namespace

Value einsum(std::string_view equation, std::span<const Value> operands) {
  const std::string text = among(std::string(equation), " ", false);
  const size_t arrow = text.find("->");
  const std::string terms = text.substr(0, arrow);
  std::vector<Labelled> factors = labelled(terms, operands);
  drop_broadcast_axes(factors);

  // Where each label is last seen says whether it can be summed over yet.
  std::map<char, size_t> last_use;
  for (size_t i = 0; i < factors.size(); ++i) {
    for (const char label : factors[i].labels) last_use[label] = i;
  }
  const std::string result =
      spelled_out(arrow == text.npos ? implied_result(terms) : text.substr(arrow + 2),
                  std::ranges::count_if(broadcast_labels,
                                        [&](char label) { return last_use.contains(label); }));
  for (const char label : result) {
    require(last_use.contains(label) && result.find(label) == result.rfind(label),
            "label '{}' of the result repeats, or is in no operand", label);
  }

  Labelled product = factors.front();
  for (size_t i = 1; i < factors.size(); ++i) {
    std::string kept = result;
    for (const auto& [label, last] : last_use) {
      if (last > i) kept += label;
    }
    product = contract(product, factors[i], kept);
  }
  return cast(product.summed_to(result).ordered(result), operands.front().dtype());
}

Value grouped_matmul(Value x, Value weights, Value groups) {
  require_rank(x, "the input", 2);
  require_rank(weights, "the weights", 3);
  require_rank(groups, "the group indices", 2);
  require_shape(groups, "the group indices", {x.dim(0), groups.dim(1)});
  // Few rows take copies of their matrices; many would take more than there are.
  if (groups.size() < weights.dim(0)) {
    return squeeze(dot(unsqueeze(x, {1, 2}), gather(weights, groups, 0)), {2});
  }
  const Value rows = cast(groups, DType::i64) * static_cast<double>(x.dim(0)) +
                     positions(x.program(), x.dim(0), 0, 2);
  return gather(flatten(dot(x, weights), 2), rows, 0);
}

Value determinant(Value x) {
  require(is_float(x.dtype()) && x.rank() >= 2 && x.dim(-1) == x.dim(-2),
          "expected square matrices of floats, got {}", x.type());
  // Gaussian elimination. The row with the largest first element leaves, and row 0 takes its place.
  Value rest = widen(x);
  Value product = full(x.program(), {rest.dtype(), x.shape().with(-1, 1).with(-2, 1)}, 1);
  for (int64_t n = x.dim(-1); n > 0; --n) {
    const Value chosen = top_k(abs(slice(rest, -1, 0, 1)), -2, 1, true);
    const Value is_chosen = equal(positions(x.program(), n, 0, 2), chosen);
    const Value row = reduce(ScalarFn::add, where(is_chosen, rest, 0), {-2});
    const Value pivot = slice(row, -1, 0, 1);
    const Value others = slice(where(is_chosen, slice(rest, -2, 0, 1), rest), -2, 1, n);
    const Value factors = slice(others, -1, 0, 1) / where(equal(pivot, 0), 1, pivot);
    rest = slice(others, -1, 1, n) - factors * slice(row, -1, 1, n);
    product = product * where(equal(chosen, 0), pivot, -pivot);
  }
  return cast(squeeze(product, {-2, -1}), x.dtype());
}

}  // namespace foveal::ops
