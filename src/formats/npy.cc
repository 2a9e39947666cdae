#include "formats/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <utility>

#include "core/arithmetic.h"
#include "core/atomic_file.h"

namespace foveal {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
/// In the order of `DTypeKind`.
constexpr std::string_view kind_letters = "biufcU";
constexpr int64_t data_alignment = 64;

char letter_of(DType dtype) { return kind_letters[static_cast<size_t>(info(dtype).kind)]; }
bool numpy_has(DType dtype) { return dtype < DType::bf16; }

struct Header {
  std::string_view descr;
  bool is_column_major = false;
  Shape shape;
};

/// Reads the Python literal of a header, such as {'descr': '<f4', 'shape': (2, 3), ...}.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> is_column_major;
    std::optional<Shape> shape;
    expect(take("{"));
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(take(":"));
      if (key == "descr") {
        if (take("[")) fail(ErrorCode::unsupported, "an array of records is not a tensor");
        descr = quoted();
      } else if (key == "fortran_order") {
        is_column_major = take("True");
        expect(*is_column_major || take("False"));
      } else {
        expect(key == "shape");
        shape = tuple();
      }
      take(",");
    }
    expect(descr && is_column_major && shape);
    return {*descr, *is_column_major, *shape};
  }

 private:
  static void expect(bool condition) { require(condition, "the .npy header is damaged"); }

  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view quoted() {
    const char quote = take("\"") ? '"' : '\'';
    expect(quote == '"' || take("'"));
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    expect(text.size() < rest_.size());
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  Shape tuple() {
    Shape shape;
    expect(take("("));
    while (!take(")")) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      expect(error == std::errc() && extent >= 0);
      rest_.remove_prefix(end - rest_.data());
      shape.push_back(extent);
      take("L");  // Python 2 wrote this.
      take(",");
    }
    return shape;
  }

  std::string_view rest_;
};

/// A descr such as '<f4', taken apart.
struct Element {
  DType dtype = DType::string;
  int64_t bytes = 0;
  int64_t word_bytes = 0;  ///< The unit that has a byte order.
  bool is_big_endian = false;
};

Element element_of(std::string_view descr) {
  int64_t width = 0;
  if (descr.size() > 2) std::from_chars(&descr[2], descr.data() + descr.size(), width);
  if (width > 0) {
    const bool is_big_endian = descr[0] == '>';
    if (descr[1] == 'S') return {DType::string, width, 1, false};
    if (descr[1] == 'U') return {DType::string, checked_mul(width, 4), 4, is_big_endian};
    for (int number = 1; numpy_has(static_cast<DType>(number)); ++number) {
      const auto dtype = static_cast<DType>(number);
      if (letter_of(dtype) != descr[1] || size_of(dtype) != width) continue;
      return {dtype, width, descr[1] == 'c' ? width / 2 : width, is_big_endian};
    }
  }
  fail(ErrorCode::unsupported, "expected an array of numbers or strings, got type '{}'", descr);
}

/// The standard library's one converter between UTF-8 and UTF-32 that needs no locale.
template <class To, class From>
std::basic_string<To> recode(const From& text) {
  try {
    return std::filesystem::path(text).template string<To>();
  } catch (const std::filesystem::filesystem_error&) {
    fail("a string is not valid Unicode");
  }
}

template <class Char>
std::basic_string_view<Char> unpadded(const std::byte* data, int64_t bytes) {
  const std::basic_string_view text(reinterpret_cast<const Char*>(data), bytes / sizeof(Char));
  return text.substr(0, text.find_last_not_of(Char{}) + 1);
}

Tensor decode_strings(const Tensor& raw, const Shape& shape, const Element& element) {
  std::vector<std::string> strings;
  for (const std::byte* at = raw.data(); at < raw.data() + raw.bytes(); at += element.bytes) {
    if (element.word_bytes == 1) {
      strings.emplace_back(unpadded<char>(at, element.bytes));
    } else {
      strings.push_back(recode<char>(unpadded<char32_t>(at, element.bytes)));
    }
  }
  return Tensor::of_strings(shape, std::move(strings));
}

void write_parts(const std::string& path, const std::string& descr, const Shape& shape,
                 std::span<const std::byte> data) {
  std::string extents;
  for (const int64_t extent : shape) extents += fmt::format("{}, ", extent);
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", descr, extents);
  const int64_t prefix_bytes = std::ssize(magic) + 4;
  const int64_t length =
      round_up(prefix_bytes + std::ssize(header) + 1, data_alignment) - prefix_bytes;
  header.resize(length - 1, ' ');
  header += '\n';
  const std::array<uint16_t, 2> version_and_length{1, static_cast<uint16_t>(length)};
  write_atomically(path,
                   {std::as_bytes(std::span(magic)), std::as_bytes(std::span(version_and_length)),
                    std::as_bytes(std::span(header)), data});
}

void write_strings(const std::string& path, const Tensor& tensor) {
  std::vector<std::u32string> strings;
  size_t width = 1;
  for (const std::string_view text : tensor.elements<std::string_view>()) {
    width = std::max(width, strings.emplace_back(recode<char32_t>(text)).size());
  }
  std::u32string padded;
  for (const std::u32string& text : strings) padded.append(text).append(width - text.size(), 0);
  write_parts(path, fmt::format("<U{}", width), tensor.shape(), std::as_bytes(std::span(padded)));
}

}  // namespace

Tensor read_npy(std::span<const std::byte> bytes) {
  std::string_view rest(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const auto take = [&rest](size_t count) {
    require(count <= rest.size(), "the file is cut off: expected {} more bytes, got {}", count,
            rest.size());
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  };
  require(rest.starts_with(magic), "not a .npy file");
  const int version = static_cast<uint8_t>(take(magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) fail(ErrorCode::unsupported, "unknown .npy version {}", version);
  uint32_t header_bytes = 0;
  const std::string_view length = take(version == 1 ? 2 : 4);
  std::memcpy(&header_bytes, length.data(), length.size());
  const Header header = HeaderParser(take(header_bytes)).parse();
  const Element element = element_of(header.descr);

  // As bytes, with one more axis for those of an element.
  const Type raw_type{DType::u8, header.shape + Shape{element.bytes}};
  raw_type.check();
  Dims strides = row_major_strides(raw_type.shape);
  if (header.is_column_major) {
    int64_t stride = element.bytes;
    for (int axis = 0; axis < header.shape.size(); ++axis) {
      strides[axis] = std::exchange(stride, stride * header.shape[axis]);
    }
  }
  const Tensor raw = Tensor::copy_of(raw_type, take(raw_type.bytes()).data(), strides);
  for (int64_t at = 0; element.is_big_endian && at < raw.bytes(); at += element.word_bytes) {
    std::reverse(raw.data() + at, raw.data() + at + element.word_bytes);
  }
  if (element.dtype == DType::string) return decode_strings(raw, header.shape, element);
  // To NumPy, any byte but 0 is true.
  if (element.dtype == DType::boolean) return raw.reshaped(header.shape).converted(DType::boolean);
  return {{element.dtype, header.shape}, raw.data(), raw.storage()};
}

void write_npy(const std::string& path, const Tensor& tensor) {
  if (tensor.dtype() == DType::string) return write_strings(path, tensor);
  const DType dtype = numpy_has(tensor.dtype()) ? tensor.dtype() : info(tensor.dtype()).compute;
  const Tensor stored = tensor.converted(dtype);
  write_parts(path, fmt::format("<{}{}", letter_of(dtype), size_of(dtype)), stored.shape(),
              {stored.data(), static_cast<size_t>(stored.bytes())});
}

}  // namespace foveal
