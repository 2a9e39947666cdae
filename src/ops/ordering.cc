#include "ops/ordering.h"

#include <algorithm>

#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// Strings are known while lowering, and never reach a host function.
std::vector<Value> with_numeric(Value first, std::span<const Value> others) {
  std::vector<Value> operands{first};
  std::ranges::copy_if(others, std::back_inserter(operands),
                       [](Value x) { return x.dtype() != DType::string; });
  return operands;
}

std::string listing(const Tensor& tensor) {
  std::string text;
  if (tensor.dtype() == DType::string) {
    for (const std::string_view one : tensor.elements<std::string_view>())
      text += fmt::format("{} ", one);
  } else {
    for (const double one : tensor.to_doubles()) text += fmt::format("{:.9g} ", one);
  }
  return fmt::format(" [{}]", text.substr(0, text.size() - 1));
}

}  // namespace

void copy_first_operand(std::span<const Tensor> operands, std::span<const Tensor> results) {
  std::copy_n(operands[0].data(), operands[0].bytes(), results[0].data());
}

Value after(Value x, std::span<const Value> earlier) {
  // A string or an empty tensor is a constant, which cannot wait; so the lowering does.
  if (x.dtype() == DType::string || x.size() == 0) {
    after(zeros(x.program(), {DType::u8, {}}), earlier).fetch();
    return x;
  }
  return host(x.program(), std::string(after_name), copy_first_operand, with_numeric(x, earlier),
              {x.type()})
      .front();
}

Value asserted(Value condition, std::span<const Value> shown, int64_t most_shown) {
  std::vector<Value> heads;
  std::vector<std::string> known;
  for (const Value x : shown) {
    heads.push_back(slice(reshape(x, {x.size()}), 0, 0, std::min(x.size(), most_shown)));
    known.push_back(x.dtype() == DType::string ? listing(heads.back().fetch()) : "");
  }
  const auto check = [known](std::span<const Tensor> operands, std::span<const Tensor> results) {
    if (operands[0].elements<uint8_t>()[0] != 0) return copy_first_operand(operands, results);
    std::string message = "the assertion failed";
    for (size_t next = 1; const std::string& text : known)
      message += text.empty() ? listing(operands[next++]) : text;
    fail("{}", message);
  };
  return host(condition.program(), "assert", check, with_numeric(condition, heads),
              {condition.type()})
      .front();
}

}  // namespace foveal::ops
