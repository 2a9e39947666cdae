#include "backends/loops/index.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace foveal::loops {

Index Index::variable(std::string text, int64_t low, int64_t high) {
  if (low == high) return low;
  Index index;
  index.terms_.push_back({1, std::move(text), low, high});
  return index;
}

int64_t Index::low() const {
  int64_t sum = constant_;
  for (const Multiple& term : terms_) sum += term.factor * (term.factor > 0 ? term.low : term.high);
  return sum;
}

int64_t Index::high() const { return -(*this * -1).low(); }

bool Index::divides() const {
  return std::ranges::any_of(terms_, [](const Multiple& term) { return term.divisor != 0; });
}

std::string Index::text() const {
  std::string text;
  const auto append = [&](int64_t sign, const std::string& magnitude) {
    if (!text.empty()) text += sign < 0 ? " - " : " + ";
    if (text.empty() && sign < 0) text = "-";
    text += magnitude;
  };
  for (const Multiple& term : terms_) {
    const int64_t factor = std::abs(term.factor);
    append(term.factor, factor == 1 ? term.text : fmt::format("{} * {}", term.text, factor));
  }
  if (constant_ != 0 || terms_.empty()) append(constant_, std::to_string(std::abs(constant_)));
  return text;
}

std::string Index::operand() const {
  const bool is_single = terms_.empty()
                             ? constant_ >= 0
                             : terms_.size() == 1 && terms_[0].factor == 1 && constant_ == 0;
  return is_single ? text() : "(" + text() + ")";
}

Index operator+(Index a, const Index& b) {
  a.constant_ += b.constant_;
  for (const Index::Multiple& term : b.terms_) {
    const auto same = std::ranges::find(a.terms_, term.text, &Index::Multiple::text);
    if (same == a.terms_.end()) {
      a.terms_.push_back(term);
    } else {
      same->factor += term.factor;
    }
  }
  std::erase_if(a.terms_, [](const Index::Multiple& term) { return term.factor == 0; });
  return std::move(a).rejoined();
}

/// With x / d * d + x % d replaced by x.
Index Index::rejoined() && {
  for (const Multiple& remainder : terms_) {
    if (!remainder.is_remainder) continue;
    const Index quotient = remainder.dividend->divided(remainder.divisor, false);
    if (quotient.is_constant()) continue;
    const auto is_part = [text = remainder.text,
                          other = quotient.terms_[0].text](const Multiple& term) {
      return term.text == text || term.text == other;
    };
    const auto found = std::ranges::find(terms_, quotient.terms_[0].text, &Multiple::text);
    if (found == terms_.end() || found->factor != remainder.factor * remainder.divisor) continue;
    const Index whole = *remainder.dividend * remainder.factor;
    std::erase_if(terms_, is_part);
    return whole + *this;
  }
  return std::move(*this);
}

Index operator*(Index a, int64_t factor) {
  if (factor == 0) return 0;
  a.constant_ *= factor;
  for (Index::Multiple& term : a.terms_) term.factor *= factor;
  return a;
}

std::pair<Index, Index> Index::split(int64_t divisor) const {
  Index whole = constant_ / divisor;
  Index rest = constant_ % divisor;
  for (Multiple term : terms_) {
    const bool is_whole = term.factor % divisor == 0;
    if (is_whole) term.factor /= divisor;
    (is_whole ? whole : rest).terms_.push_back(std::move(term));
  }
  if (rest.low() < 0) return {0, *this};
  return {whole, rest};
}

Index Index::divided(int64_t divisor, bool is_remainder) const {
  const int64_t least = std::max<int64_t>(low(), 0) / divisor;
  const int64_t most = high() / divisor;
  if (least == most) return is_remainder ? *this - least * divisor : least;
  // As in (4 * i + 1) % 8, which is 4 * (i % 2) + 1: neighbours then share their division.
  for (const Multiple& term : terms_) {
    const int64_t common = std::gcd(term.factor, divisor);
    if (common == 1 || common == divisor) continue;
    const auto [whole, rest] = split(common);
    if (rest.low() < 0 || rest.high() >= common) continue;
    return is_remainder ? whole % (divisor / common) * common + rest : whole / (divisor / common);
  }
  Index result;
  result.terms_.push_back(
      {.factor = 1,
       .text = fmt::format("({} {} {})", operand(), is_remainder ? '%' : '/', divisor),
       .low = is_remainder ? 0 : least,
       .high = is_remainder ? divisor - 1 : most,
       .dividend = std::make_shared<Index>(*this),
       .divisor = divisor,
       .is_remainder = is_remainder});
  return result;
}

Index operator/(const Index& a, int64_t divisor) {
  const auto [whole, rest] = a.split(divisor);
  return whole + rest.divided(divisor, false);
}

Index operator%(const Index& a, int64_t divisor) {
  return a.split(divisor).second.divided(divisor, true);
}

Index flatten(const Indices& indices, const Shape& shape) {
  Index position;
  for (int axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + indices[axis];
  return position;
}

Indices unflatten(Index position, const Shape& shape) {
  Indices indices(shape.size());
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    indices[axis] = position % shape[axis];
    position = position / shape[axis];
  }
  return indices;
}

}  // namespace foveal::loops
