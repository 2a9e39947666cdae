#include "ops/lookup.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <unordered_map>

#include "ops/checks.h"

namespace foveal::ops {
namespace {

/// For each element, bytes that are equal where the elements are.
std::vector<std::string> spellings(const Tensor& x) {
  std::vector<std::string> all;
  const auto add = [&](auto number) {
    all.emplace_back(reinterpret_cast<const char*>(&number), sizeof number);
  };
  if (x.dtype() == DType::string) {
    for (const std::string_view text : x.elements<std::string_view>()) all.emplace_back(text);
  } else if (is_float(x.dtype())) {
    // Adding zero makes a negative zero positive.
    for (const double number : x.to_doubles()) add(std::isnan(number) ? double{NAN} : number + 0.0);
  } else {
    for (const int64_t number : x.to_ints()) add(number);
  }
  return all;
}

/// A tree of n-grams: each path from the root spells the start of one.
struct NgramTree {
  std::map<std::pair<size_t, int64_t>, size_t> children;  ///< By node and token.
  std::vector<int64_t> ngram_at{-1};                      ///< By node; -1 where none ends.

  void add(std::span<const int64_t> tokens, int64_t index) {
    size_t node = 0;
    for (const int64_t token : tokens) {
      node = children.try_emplace({node, token}, ngram_at.size()).first->second;
      if (node == ngram_at.size()) ngram_at.push_back(-1);
    }
    ngram_at[node] = index;
  }

  void count_from(std::span<const int64_t> tokens, size_t step, float* counts) const {
    size_t node = 0;
    for (size_t at = 0; at < tokens.size(); at += step) {
      const auto child = children.find({node, tokens[at]});
      if (child == children.end()) return;
      node = child->second;
      // A single token is the same whatever the step.
      if (ngram_at[node] >= 0 && (at > 0 || step == 1)) ++counts[ngram_at[node]];
    }
  }
};

}  // namespace

Value find_keys(Value x, const Tensor& keys) {
  require(x.dtype() == keys.dtype(), "expected {} like the keys, got {}", keys.dtype(), x.type());
  const auto places = std::make_shared<std::unordered_map<std::string, int64_t>>();
  for (int64_t place = 0; const std::string& key : spellings(keys)) (*places)[key] = place++;
  const auto find = [places, missing = keys.size()](std::span<const Tensor> operands,
                                                    std::span<const Tensor> results) {
    std::ranges::transform(spellings(operands[0]), results[0].elements<int64_t>().begin(),
                           [&](const std::string& key) {
                             const auto found = places->find(key);
                             return found == places->end() ? missing : found->second;
                           });
  };
  const Type type{DType::i64, x.shape()};
  if (x.dtype() != DType::string)
    return host(x.program(), "find keys", find, {{x}}, {type}).front();
  const Tensor found(type);
  find({{x.fetch()}}, {{found}});
  return x.program().constant(found);
}

Value find_sorted(Value x, Value keys) {
  require_rank(keys, "the keys", 1);
  const auto run = [](std::span<const Tensor> operands, std::span<const Tensor> results) {
    const std::span all = operands[1].elements<int64_t>();
    require(std::ranges::is_sorted(all), "the keys: expected them in rising order");
    std::ranges::transform(
        operands[0].elements<int64_t>(), results[0].elements<int64_t>().begin(), [&](int64_t key) {
          const auto next = std::ranges::upper_bound(all, key);
          return next != all.begin() && next[-1] == key ? next - all.begin() - 1 : std::ssize(all);
        });
  };
  return host(x.program(), "find sorted keys", run, {{cast(x, DType::i64), cast(keys, DType::i64)}},
              {{DType::i64, x.shape()}})
      .front();
}

Value count_ngrams(Value tokens, const NgramSearch& search) {
  require_rank(tokens, "the tokens", 2);
  require(search.most_skipped >= 0, "expected a skip count of 0 or more, got {}",
          search.most_skipped);
  const auto tree = std::make_shared<NgramTree>();
  for (int64_t index = 0; const std::vector<int64_t>& ngram : search.ngrams)
    tree->add(ngram, index++);
  const int64_t rows = tokens.dim(0), length = tokens.dim(1), width = std::ssize(search.ngrams);
  const int64_t longest_step = std::min(search.most_skipped, length) + 1;
  const auto count = [=](std::span<const Tensor> operands, std::span<const Tensor> results) {
    const std::span counts = results[0].elements<float>();
    std::ranges::fill(counts, 0);
    for (int64_t row = 0; row < rows; ++row) {
      const std::span line = operands[0].elements<int64_t>().subspan(row * length, length);
      for (int64_t step = 1; step <= longest_step; ++step) {
        for (int64_t at = 0; at < length; ++at)
          tree->count_from(line.subspan(at), step, &counts[row * width]);
      }
    }
  };
  return host(tokens.program(), "count n-grams", count, {{cast(tokens, DType::i64)}},
              {{DType::f32, {rows, width}}})
      .front();
}

}  // namespace foveal::ops
