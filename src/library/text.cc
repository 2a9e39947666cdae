#include "library/family.h"
#include "ops/arithmetic.h"
#include "ops/lookup.h"
#include "ops/movement.h"
#include "ops/sentences.h"

namespace foveal::library {
namespace {

Value strings(const Call& call) { return call.typed(0, DType::string); }

Value projection(const Call& call) {
  const Value signs = ops::hashed_signs(call.ranked(call.typed(0, DType::f32), 0, 2), call.input(1),
                                        call.floats(2));
  if (call.text("mode") == "dense") return cast(reshape(signs, {signs.size()}), DType::i32);
  const int64_t rows = signs.dim(0), bits = signs.dim(1);
  require(bits < 32 && rows <= int64_t{1} << (31 - bits),
          "input 'salts': {} rows of {} bits do not fit int32", rows, bits);
  const Value places = static_cast<double>(bits - 1) - iota(call.program(), bits);
  const Value packed =
      reduce(ScalarFn::add, pointwise(ScalarFn::shift_left, cast(signs, DType::i64), places), {1});
  return cast(reshape(packed, {rows}) +
                  iota(call.program(), rows) * static_cast<double>(int64_t{1} << bits),
              DType::i32);
}

Results lookup(const Call& call) {
  const Value keys = call.integers(1), values = call.input(2);
  require(values.rank() > 0 && values.dim(0) == keys.size(),
          "input 'values': expected a row for each of {} keys, got shape {}", keys.size(),
          values.shape());
  const Value rows = ops::find_sorted(call.integers(0), keys);
  const Value miss = ops::zeros(call.program(), {values.dtype(), values.shape().with(0, 1)});
  return {gather(concat({{values, miss}}, 0), rows, 0),
          cast(rows < static_cast<double>(keys.size()), DType::u8)};
}

}  // namespace

void add_text(Family family) {
  family.add("text_normalize(sentences) -> y", {},
             "Lower case, with contractions spelled out and punctuation tidied, cut to 300 bytes "
             "and set between marks for start and end.",
             [](const Call& call) { return ops::normalize_sentences(strings(call)); });
  family.add(
      "skip_gram(sentence) -> grams",
      {integer("ngram_size", required), integer("max_skip_size", "0"), flag("include_shorter")},
      "Every in-order choice of ngram_size words, with at most max_skip_size between neighbours.",
      [](const Call& call) {
        return ops::skip_grams(strings(call), call.at_least("ngram_size", 1),
                               call.at_least("max_skip_size", 0), call.flag("include_shorter"));
      });
  family.add("text_features(grams) -> ids, weights", {},
             "For each n-gram, its FarmHash fingerprint modulo a million and its number of words.",
             [](const Call& call) { return ops::ngram_features(strings(call)); });
  family.add("text_predict(ids, keys, labels, weights) -> best_labels, totals",
             {integer("output_num", required), number("weight_threshold", "0")},
             "The labels with the most weight in the rows of the rising keys that the ids find; "
             "unused slots have the label -1.",
             [](const Call& call) {
               return ops::predict_labels(call.integers(0), call.integers(1), call.integers(2),
                                          call.floats(3), call.at_least("output_num", 0),
                                          call.number("weight_threshold"));
             });
  family.add("lsh_projection(salts, features, weights?) -> y", {choice("mode", "dense sparse")},
             "A bit for each salt, from the weighted hashes of the features; the sparse mode packs "
             "each row of bits into a number.",
             projection);
  family.add("hashtable_lookup(queries, keys, values) -> y, hits", {},
             "The value of each query among rising keys; a miss gives zeros or an empty string.",
             lookup);
}

}  // namespace foveal::library
