#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>
#include <tuple>
#include <vector>

#include "foveal/foveal.h"
#include "mutators.h"

namespace foveal::fuzz {
namespace {

using protozero::pbf_wire_type;

/// What a field holds: plain data, or a message of onnx.proto.
enum class Holds : uint8_t {
  text,
  integers,
  floats,
  model,
  graph,
  function,
  node,
  attribute,
  tensor,
  sparse,
  port,
  type,
  element,
  shape,
  pair,
};

Holds content_of(Holds message, uint32_t number) {
  using enum Holds;
  static const std::map<std::pair<Holds, uint32_t>, Holds> schema{
      {{model, 7}, graph},      {{model, 8}, pair},         {{model, 14}, pair},
      {{model, 25}, function},  {{graph, 1}, node},         {{graph, 5}, tensor},
      {{graph, 11}, port},      {{graph, 12}, port},        {{graph, 15}, sparse},
      {{function, 7}, node},    {{function, 9}, pair},      {{function, 11}, attribute},
      {{node, 5}, attribute},   {{attribute, 5}, tensor},   {{attribute, 6}, graph},
      {{attribute, 7}, floats}, {{attribute, 8}, integers}, {{attribute, 22}, sparse},
      {{tensor, 1}, integers},  {{tensor, 4}, floats},      {{tensor, 5}, integers},
      {{tensor, 7}, integers},  {{tensor, 13}, pair},       {{sparse, 1}, tensor},
      {{sparse, 2}, tensor},    {{port, 2}, type},          {{type, 1}, element},
      {{type, 4}, element},     {{type, 9}, element},       {{element, 1}, type},
      {{element, 2}, shape},    {{shape, 1}, pair}};
  const auto found = schema.find({message, number});
  return found != schema.end() ? found->second : text;
}

// The numbers of some fields.
constexpr uint32_t node_operator = 4, node_attribute = 5;
constexpr uint32_t attribute_name = 1, attribute_type = 20;
constexpr uint32_t tensor_extent = 1, tensor_dtype = 2, tensor_name = 8, tensor_data = 9;

/// A packed list becomes one field for each number, which means the same.
struct Field {
  uint32_t number = 0;
  pbf_wire_type wire = pbf_wire_type::varint;
  Holds holds = Holds::text;
  int64_t integer = 0;
  std::string bytes;
  std::vector<Field> fields;

  bool is_message() const { return holds >= Holds::model; }
  Field* find(uint32_t wanted) {
    const auto found = std::ranges::find(fields, wanted, &Field::number);
    return found != fields.end() ? &*found : nullptr;
  }
};

std::vector<Field> parse_fields(protozero::pbf_reader reader, Holds message) {
  std::vector<Field> fields;
  while (reader.next()) {
    Field field{reader.tag(), reader.wire_type()};
    const Holds holds = content_of(message, field.number);
    if (field.wire == pbf_wire_type::varint) {
      field.integer = reader.get_int64();
    } else if (field.wire != pbf_wire_type::length_delimited) {
      const char* start = reader.data().data();
      reader.skip();
      field.holds = Holds::floats;
      field.bytes.assign(start, reader.data().data());
    } else if (holds == Holds::integers) {
      for (const int64_t integer : reader.get_packed_int64())
        fields.push_back({.number = field.number, .integer = integer});
      continue;
    } else if (field.holds = holds; field.is_message()) {
      field.fields = parse_fields(reader.get_message(), holds);
    } else {
      field.bytes = reader.get_bytes();
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string serialized(const Field& message) {
  std::string out;
  for (const Field& field : message.fields) {
    protozero::add_varint_to_buffer(&out, protozero::tag_and_type(field.number, field.wire));
    const std::string bytes = field.is_message() ? serialized(field) : field.bytes;
    if (field.wire == pbf_wire_type::varint) protozero::add_varint_to_buffer(&out, field.integer);
    if (field.wire == pbf_wire_type::length_delimited)
      protozero::add_varint_to_buffer(&out, bytes.size());
    out += bytes;
  }
  return out;
}

foveal_dtype dtype_of(Field& tensor) {
  const Field* dtype = tensor.find(tensor_dtype);
  return dtype != nullptr ? static_cast<foveal_dtype>(dtype->integer) : FOVEAL_FLOAT32;
}

size_t element_bytes(foveal_dtype dtype) {
  constexpr std::array<size_t, 17> bytes{1, 4, 1, 1, 2, 2, 4, 8, 1, 1, 2, 8, 4, 8, 8, 16, 2};
  return static_cast<size_t>(dtype) < bytes.size() ? bytes[dtype] : 1;
}

/// Repeats or cuts a tensor's bytes to suit its type and shape.
void refit(Field& tensor) {
  auto bytes = static_cast<double>(element_bytes(dtype_of(tensor)));
  for (const Field& field : tensor.fields) {
    if (field.number == tensor_extent) bytes *= static_cast<double>(field.integer);
  }
  if (dtype_of(tensor) == FOVEAL_INT4 || dtype_of(tensor) == FOVEAL_UINT4) bytes = (bytes + 1) / 2;
  Field* data = tensor.find(tensor_data);
  if (data == nullptr || std::isnan(bytes) || bytes < 0 || bytes > 16384) return;
  const auto size = static_cast<size_t>(bytes);
  while (!data->bytes.empty() && data->bytes.size() < size) data->bytes += data->bytes;
  data->bytes.resize(size);
}

class OnnxMutator {
 public:
  OnnxMutator(Field& model, Dice& dice) : dice_(dice) { survey(model, ""); }

  void mutate() {
    if (sites_.empty()) return;
    if (dice_.one_in(8)) return spoil_attributes_alike();
    // A kind of message first, so that a few attributes are not lost among many names.
    auto kind = sites_.begin();
    std::advance(kind, dice_.below(sites_.size()));
    using enum Holds;
    const auto favourite = sites_.find(dice_.among({attribute, attribute, tensor, tensor, pair}));
    if (favourite != sites_.end() && !dice_.one_in(4)) kind = favourite;
    const Site& site = dice_.among(kind->second);
    change(site);
    if (site.message->holds == tensor && !dice_.one_in(16)) refit(*site.message);
  }

 private:
  struct Site {
    Field* message;
    size_t index;
    std::string op;  ///< Of the node that it is in.
  };
  using Kind = std::tuple<Holds, uint32_t, std::string>;

  /// Fields of the files seen so far, to be put into others.
  static std::vector<Field>& spares(const Kind& kind) {
    static std::map<Kind, std::vector<Field>> all;
    return all[kind];
  }
  Kind kind_of(const Site& site, uint32_t number) {
    return {site.message->holds, number, dice_.one_in(6) ? "" : site.op};
  }

  void survey(Field& message, std::string op) {
    if (message.holds == Holds::node && message.find(node_operator) != nullptr)
      op = message.find(node_operator)->bytes;
    for (size_t index = 0; Field & field : message.fields) {
      const Site site{&message, index++, op};
      // Where numbers are what matters, names and the attribute's declared type count for less.
      const bool is_label = (message.holds == Holds::attribute &&
                             (field.number == attribute_name || field.number == attribute_type)) ||
                            (message.holds == Holds::tensor && field.number == tensor_name);
      if (!is_label || dice_.one_in(8)) sites_[message.holds].push_back(site);
      if (field.holds != Holds::graph && dice_.one_in(4)) {
        std::vector<Field>& kept = spares(kind_of(site, field.number));
        (kept.size() < 64 ? kept.emplace_back() : dice_.among(kept)) = field;
      }
      survey(field, op);
    }
  }

  /// One extreme number is mostly refused, where a huge padding with as huge a stride is not.
  void spoil_attributes_alike() {
    const int64_t value = dice_.integer();
    std::map<const Field*, bool> is_spoilt;
    for (const Site& site : sites_[Holds::attribute]) {
      Field& field = site.message->fields[site.index];
      if (field.number != attribute_type &&
          is_spoilt.try_emplace(site.message, dice_.one_in(2)).first->second)
        field.integer = value;
    }
  }

  void change(const Site& site) {
    std::vector<Field>& fields = site.message->fields;
    const auto place = fields.begin() + static_cast<ptrdiff_t>(site.index);
    const std::vector<Field>& spare = spares(kind_of(site, place->number));
    switch (dice_.below(place->is_message() ? 5 : 12)) {
      case 0: fields.erase(place); return;
      case 1: fields.insert(place, Field(*place)); return;
      case 2: std::swap(*place, dice_.among(fields)); return;
      case 3:
        if (!spare.empty()) *place = dice_.among(spare);
        return;
      case 4: {
        const bool is_node = site.message->holds == Holds::node;
        const auto& more = is_node ? spares(kind_of(site, node_attribute)) : spare;
        if (!more.empty()) fields.insert(place, dice_.among(more));
        return;
      }
      default: change_value(*site.message, *place);
    }
  }

  void change_value(Field& message, Field& field) {
    const bool in_tensor = message.holds == Holds::tensor;
    if (field.wire == pbf_wire_type::varint) {
      if (message.holds == Holds::element || (in_tensor && field.number == tensor_dtype)) {
        field.integer = static_cast<int64_t>(dice_.below(dice_.one_in(2) ? 12 : 30));
      } else {
        const bool is_extent =
            message.holds == Holds::pair || (in_tensor && field.number == tensor_extent);
        field.integer =
            is_extent && !dice_.one_in(4) ? dice_.extent() : dice_.integer(field.integer);
      }
    } else if (field.holds == Holds::floats) {
      spoil_element(field.bytes, FOVEAL_FLOAT32);
    } else if (in_tensor && field.number == tensor_data) {
      spoil_element(field.bytes, dtype_of(message));
    } else {
      change_text(message, field.bytes);
    }
  }

  void spoil_element(std::string& bytes, foveal_dtype dtype) {
    const size_t size = std::min<size_t>(element_bytes(dtype), 8);
    if (bytes.size() < size) return;
    dice_.spoil(&bytes[dice_.below(bytes.size() / size) * size], size,
                dtype == FOVEAL_FLOAT32 || dtype == FOVEAL_FLOAT64);
  }

  void change_text(Field& message, std::string& text) {
    constexpr std::string_view digits = "-.0123456789";
    const size_t start = text.find_first_of(digits, dice_.below(text.size()));
    if (text.starts_with('{') && start != std::string::npos) {
      const std::string number =
          dice_.one_in(2) ? std::to_string(dice_.integer()) : std::to_string(dice_.number());
      text.replace(start, text.find_first_not_of(digits, start) - start, number);
    } else if (message.holds == Holds::node && !dice_.one_in(8)) {
      // Leaves an input out, or wires it to another.
      const Site& other = dice_.among(sites_[Holds::node]);
      text = dice_.one_in(3) ? "" : other.message->fields[other.index].bytes;
    } else {
      mutate_bytes(text);
    }
  }

  Dice& dice_;
  std::map<Holds, std::vector<Site>> sites_;
};

}  // namespace

void mutate_onnx(std::string& file, Dice& dice) {
  Field model{.holds = Holds::model};
  try {
    model.fields = parse_fields(protozero::pbf_reader(file), Holds::model);
  } catch (const protozero::exception&) {
    return mutate_bytes(file);
  }
  OnnxMutator(model, dice).mutate();
  file = serialized(model);
}

}  // namespace foveal::fuzz
