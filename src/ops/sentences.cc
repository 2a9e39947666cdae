#include "ops/sentences.h"

#include <farmhash.h>
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <locale>
#include <map>

#include "ops/checks.h"
#include "ops/lookup.h"
#include "ops/movement.h"
#include "ops/text.h"

namespace foveal::ops {
namespace {

void tidy(std::string& text) {
  struct Rule {
    RE2 pattern;
    const char* replacement;
  };
  static const std::array<Rule, 12> rules{{
      {{R"(["().*])"}, ""},
      {{R"(\s(n't|'(?:t|nt|d|ll|s|m|ve|re))([\s,;:/?!]|$))"}, R"(\1\2)"},
      {{R"((\S)(?:n't|'nt))"}, R"(\1 not)"},
      {{R"((\S)'ll)"}, R"(\1 will)"},
      {{R"((\S)'re)"}, R"(\1 are)"},
      {{R"((\S)'ve)"}, R"(\1 have)"},
      {{R"(\bi'm)"}, "i am"},
      {{R"((\?)+|(!)+)"}, R"( \1\2 )"},
      {{R"(\s+([?!]))"}, R"( \1)"},
      {{R"(([?!])\s+)"}, R"(\1 )"},
      {{R"(^[\s,:;&'-]+)"}, ""},
      {{R"([\s,:;&'-]+$)"}, ""},
  }};
  for (const Rule& rule : rules) RE2::GlobalReplace(&text, rule.pattern, rule.replacement);
}

/// At most `most` bytes, and no part of a character.
std::string_view shortened(std::string_view text, size_t most) {
  while (most > 0 && most < text.size() && (static_cast<uint8_t>(text[most]) & 0xC0U) == 0x80U)
    --most;
  return text.substr(0, most);
}

class GramSearch {
 public:
  GramSearch(Strings words, int64_t size, int64_t most_skipped, bool shorter_too)
      : words_(std::move(words)),
        size_(size),
        most_skipped_(most_skipped),
        shorter_too_(shorter_too) {}

  Strings run() && {
    for (int64_t first = 0; first < std::ssize(words_); ++first) extend(words_[first], 1, first);
    return std::move(grams_);
  }

 private:
  void extend(const std::string& gram, int64_t length, int64_t last) {
    constexpr int64_t most_bytes = 1 << 26;
    const int64_t left = std::ssize(words_) - 1 - last;
    if (!shorter_too_ && size_ - length > left) return;
    bytes_ += std::ssize(gram) + static_cast<int64_t>(sizeof(Strings::value_type));
    require(bytes_ <= most_bytes, "the n-grams are past the limit of {} bytes", most_bytes);
    for (int64_t skipped = 0; length < size_ && skipped < left && skipped <= most_skipped_;
         ++skipped) {
      extend(gram + ' ' + words_[last + 1 + skipped], length + 1, last + 1 + skipped);
    }
    if (length == size_ || shorter_too_) grams_.push_back(gram);
  }

  Strings words_;
  int64_t size_;
  int64_t most_skipped_;
  bool shorter_too_;
  int64_t bytes_ = 0;
  Strings grams_;
};

Strings rows_as_bytes(const Tensor& features) {
  const int64_t count = features.shape()[0];
  Strings rows;
  for (int64_t row = 0; row < count; ++row) {
    const int64_t bytes = features.bytes() / count;
    rows.emplace_back(reinterpret_cast<const char*>(features.data()) + row * bytes, bytes);
  }
  return rows;
}

}  // namespace

Value normalize_sentences(Value x) {
  constexpr size_t most_bytes = 300;
  Strings sentences = strings_of(x);
  for (std::string& text : sentences) {
    for (char& letter : text) letter = std::tolower(letter, std::locale::classic());
    tidy(text);
    text = text.empty() ? "<S> <E>" : fmt::format("<S> {} <E>", shortened(text, most_bytes));
  }
  return constant_beside(x, x.shape(), std::move(sentences));
}

Value skip_grams(Value sentence, int64_t size, int64_t most_skipped, bool shorter_too) {
  require(sentence.size() == 1, "the sentence: expected one string, got {}", sentence.type());
  Strings grams =
      GramSearch(strings_of(string_split(sentence, "", -1).parts), size, most_skipped, shorter_too)
          .run();
  const Shape shape{std::ssize(grams)};
  return constant_beside(sentence, shape, std::move(grams));
}

std::vector<Value> ngram_features(Value ngrams) {
  constexpr uint64_t id_count = 1'000'000;
  Strings all = strings_of(ngrams);
  if (all.empty()) all.emplace_back();
  std::vector<int32_t> ids;
  std::vector<float> weights;
  for (const std::string& gram : all) {
    const bool counts = !gram.empty() && gram != "<S>" && gram != "<E>" && gram != "<S> <E>";
    ids.push_back(counts ? static_cast<int32_t>(util::Fingerprint64(gram) % id_count) : 0);
    weights.push_back(counts ? static_cast<float>(std::ranges::count(gram, ' ') + 1) : 0);
  }
  const Shape shape{std::ssize(all)};
  return {ngrams.program().constant(Tensor::of(shape, ids)),
          ngrams.program().constant(Tensor::of(shape, weights))};
}

std::vector<Value> predict_labels(Value ids, Value keys, Value labels, Value weights, int64_t count,
                                  double threshold) {
  require_shape(labels, "the labels", {keys.size(), labels.dim(-1)});
  require_shape(weights, "the weights", labels.shape());
  const auto run = [threshold](std::span<const Tensor> operands, std::span<const Tensor> results) {
    const int64_t rows = operands[1].shape()[0], width = operands[1].shape()[1];
    std::map<int32_t, float> totals;
    for (const int64_t row : operands[0].elements<int64_t>()) {
      for (int64_t at = row * width; row < rows && at < (row + 1) * width; ++at) {
        totals[operands[1].elements<int32_t>()[at]] +=
            operands[2].elements<float>()[at] / static_cast<float>(operands[0].size());
      }
    }
    std::vector<std::pair<int32_t, float>> ranked(totals.begin(), totals.end());
    std::erase_if(ranked, [&](const auto& total) {
      return !(total.second >= static_cast<float>(threshold));
    });
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<int32_t, float>::second);
    ranked.resize(results[0].size(), {-1, 0});
    for (size_t i = 0; i < ranked.size(); ++i)
      std::tie(results[0].elements<int32_t>()[i], results[1].elements<float>()[i]) = ranked[i];
  };
  return host(ids.program(), "predict labels", run,
              {{find_sorted(ids, keys), cast(labels, DType::i32), cast(weights, DType::f32)}},
              {{DType::i32, {count}}, {DType::f32, {count}}});
}

Value hashed_signs(Value salts, Value features, Value weights) {
  require_shape(weights, "the weights", {features.dim(0)});
  std::vector<Value> operands{salts,
                              weights ? cast(weights, DType::f64)
                                      : full(salts.program(), {DType::f64, {features.dim(0)}}, 1)};
  Strings known;
  if (features.dtype() == DType::string) {
    require_rank(features, "the features", 1);
    known = strings_of(features);
  } else {
    operands.push_back(features);
  }
  const auto run = [known](std::span<const Tensor> given, std::span<const Tensor> results) {
    const Strings rows = given.size() > 2 ? rows_as_bytes(given[2]) : known;
    std::string key;
    for (bool* sign = results[0].elements<bool>().data();
         const float& salt : given[0].elements<float>()) {
      double sum = 0;
      for (const double* weight = given[1].elements<double>().data();
           const std::string& row : rows) {
        key.assign(reinterpret_cast<const char*>(&salt), sizeof salt).append(row);
        sum += *weight++ * static_cast<double>(static_cast<int64_t>(util::Fingerprint64(key)));
      }
      *sign++ = sum > 0;
    }
  };
  return host(salts.program(), "hash features", run, operands, {{DType::boolean, salts.shape()}})
      .front();
}

}  // namespace foveal::ops
