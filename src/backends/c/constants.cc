#include "backends/c/constants.h"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.h"

namespace foveal::c {

Tensor narrowed(const Tensor& tensor) {
  if (!is_integer(tensor.dtype())) return tensor;
  const auto [low, high] = std::ranges::minmax(tensor.to_doubles());
  for (const DType dtype : {DType::i8, DType::u8, DType::i16, DType::i32}) {
    if (size_of(dtype) < size_of(tensor.dtype()) && low >= lowest_value(dtype) &&
        high <= highest_value(dtype)) {
      return tensor.converted(dtype);
    }
  }
  return tensor;
}

std::string initializer(const loops::Spelling& spelling, const Tensor& tensor) {
  constexpr size_t longest_line = 100;
  std::string text = "{";
  size_t column = longest_line;
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const std::string number = spelling.literal(tensor, i);
    if (column + number.size() + 2 > longest_line) {
      text += "\n ";
      column = 1;
    }
    text.append(" ").append(number).append(",");
    column += number.size() + 2;
  }
  return text + "\n}";
}

std::string Constants::name_of(size_t index) const { return fmt::format("{}_w{}", prefix_, index); }

std::string Constants::add(const Tensor& tensor) {
  const Fingerprint content =
      Hasher()(tensor.dtype()).bytes(tensor.data(), tensor.bytes()).result();
  for (auto [at, end] = by_content_.equal_range(content); at != end; ++at) {
    const Tensor& known = entries_[at->second].tensor;
    if (known.dtype() == tensor.dtype() && known.bytes() == tensor.bytes() &&
        std::memcmp(known.data(), tensor.data(), tensor.bytes()) == 0) {
      return name_of(at->second);
    }
  }
  const int64_t offset = round_up(bytes_, size_of(tensor.dtype()));
  bytes_ = offset + tensor.bytes();
  by_content_.emplace(content, entries_.size());
  entries_.push_back({tensor, offset});
  return name_of(entries_.size() - 1);
}

std::string Constants::declarations() const {
  std::string text;
  for (size_t index = 0; const auto& [tensor, offset] : entries_) {
    const std::string type = loops::type_name(tensor.dtype());
    const std::string name = name_of(index++);
    text += is_external_ ? fmt::format("#define {} ((const {} *){}_weights + {})\n", name, type,
                                       prefix_, offset / size_of(tensor.dtype()))
                         : fmt::format("extern const {} {}[{}];\n", type, name, tensor.size());
  }
  return text;
}

std::string Constants::definitions(const loops::Spelling& spelling) const {
  if (is_external_) return fmt::format("\nconst void *{}_weights;\n", prefix_);
  std::string text;
  for (size_t index = 0; const auto& [tensor, offset] : entries_) {
    text += fmt::format("\nconst {} {}[{}] = {};\n", loops::type_name(tensor.dtype()),
                        name_of(index++), tensor.size(), initializer(spelling, tensor));
  }
  const bool names_numbers =
      text.find("INFINITY,") != std::string::npos || text.find("NAN,") != std::string::npos;
  return names_numbers ? "\n#include <math.h>\n" + text : text;
}

std::string Constants::binary() const {
  std::string content(bytes_, '\0');
  for (const auto& [tensor, offset] : entries_)
    std::memcpy(&content[offset], tensor.data(), tensor.bytes());
  return content;
}

}  // namespace foveal::c
