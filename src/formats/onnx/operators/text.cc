#include "ops/text.h"

#include <algorithm>
#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/lookup.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

Results regex_full_match(const NodeContext& node) {
  return ops::regex_full_match(node.input(0), node.get<std::string>("pattern"));
}

Results string_concat(const NodeContext& node) {
  return ops::string_concat(node.input(0), node.input(1));
}

Results string_normalizer(const NodeContext& node) {
  const Value x = node.input(0);
  require(x.rank() == 1 || (x.rank() == 2 && x.dim(0) == 1), "expected shape [C] or [1, C], got {}",
          x.shape());
  const std::string_view locale = node.text("locale", "");
  // Only these languages change the case of a single letter in their own way.
  if (locale.starts_with("tr") || locale.starts_with("az"))
    fail(ErrorCode::unsupported, "the locale '{}' is not supported", locale);
  using enum ops::LetterCase;
  const auto letter_case = choice<ops::LetterCase>(
      node, "case_change_action", {{"NONE", unchanged}, {"LOWER", lower}, {"UPPER", upper}});
  const Value kept = ops::remove_words(x, list_attribute<std::string>(node, "stopwords"),
                                       node.flag("is_case_sensitive"));
  if (kept.size() == 0) return ops::zeros(node.program(), {DType::string, x.shape().with(-1, 1)});
  return reshape(ops::change_case(kept, letter_case), x.shape().with(-1, kept.size()));
}

Results string_split(const NodeContext& node) {
  const auto [parts, counts] =
      ops::string_split(node.input(0), node.text("delimiter", ""), node.integer("maxsplit", -1));
  return {parts, counts};
}

/// The n-grams of `pool`, in its order. Those of a length that the node does not count are empty.
std::vector<std::vector<int64_t>> ngrams_of(const NodeContext& node,
                                            const std::vector<int64_t>& pool) {
  const std::vector<int64_t>& starts = node.get<std::vector<int64_t>>("ngram_counts");
  std::vector<std::vector<int64_t>> ngrams;
  for (int64_t length = 1, at = 0; length <= std::ssize(starts); ++length) {
    const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
    require(starts[length - 1] == at && end >= at && end <= std::ssize(pool) &&
                (end - at) % length == 0,
            "attribute 'ngram_counts' does not fit a pool of {} tokens", pool.size());
    const bool counts = length >= node.get<int64_t>("min_gram_length") &&
                        length <= node.get<int64_t>("max_gram_length");
    for (; at < end; at += length)
      ngrams.emplace_back(pool.begin() + at, pool.begin() + at + (counts ? length : 0));
  }
  return ngrams;
}

Results tf_idf_vectorizer(const NodeContext& node) {
  const Value x = node.input(0);
  require(x.rank() == 1 || x.rank() == 2, "expected shape [C] or [N, C], got {}", x.shape());
  Program& program = node.program();
  Value tokens = ops::flatten(x, -1);
  Tensor pool = tensor_attribute(node, x.dtype() == DType::string ? "pool_strings" : "pool_int64s");
  if (x.dtype() == DType::string) {
    tokens = ops::find_keys(tokens, pool);
    pool = ops::find_keys(program.constant(pool), pool).fetch();
  }
  const Value counts = ops::count_ngrams(
      tokens, {ngrams_of(node, pool.to_ints()), node.get<int64_t>("max_skip_count")});

  const std::vector<int64_t>& columns = node.get<std::vector<int64_t>>("ngram_indexes");
  require(!columns.empty() && std::ranges::min(columns) >= 0,
          "attribute 'ngram_indexes': expected indices of 0 or more");
  const int64_t width = checked_add(std::ranges::max(columns), 1);
  Value y = ops::swap_axes(scatter(ops::zeros(program, {DType::f32, {width, tokens.dim(0)}}),
                                   program.constant(tensor_attribute(node, "ngram_indexes")),
                                   ops::swap_axes(counts, 0, 1), ScalarFn::add),
                           0, 1);
  using Mode = std::pair<bool, bool>;
  const auto [is_capped, is_weighted] = choice<Mode>(
      node, "mode", {{"TF", {false, false}}, {"IDF", {true, true}}, {"TFIDF", {false, true}}});
  if (is_capped) y = ops::minimum(y, 1);
  if (is_weighted && node.has("weights"))
    y = y * slice(program.constant(tensor_attribute(node, "weights")), 0, 0, width);
  return reshape(y, x.shape().with(-1, width));
}

constexpr auto text_table = std::to_array<Operator>({
    {"RegexFullMatch", "pattern", regex_full_match},
    {"StringConcat", "", string_concat},
    {"StringNormalizer", "case_change_action is_case_sensitive locale stopwords",
     string_normalizer},
    {"StringSplit", "delimiter maxsplit", string_split},
    {"TfIdfVectorizer",
     "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s "
     "pool_strings weights",
     tf_idf_vectorizer},
});

}  // namespace

std::span<const Operator> text_operators() { return text_table; }

}  // namespace foveal::onnx
