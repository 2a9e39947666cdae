#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <vector>

#include "mutators.h"

namespace foveal::fuzz {
namespace {

/// What a field of TFLite's schema points at. Any other field is a scalar.
enum class Points : uint8_t {
  text,
  bytes,
  integers,
  floats,
  // Tables.
  model,
  code,
  subgraph,
  tensor,
  quantization,
  operation,
  options,
  buffer,
  sparsity,
  level,
  indices,
};

struct Link {
  Points to;
  bool is_list = false;  ///< Of tables.
};

const Link* link_of(Points table, size_t field) {
  using enum Points;
  static const std::map<std::pair<Points, size_t>, Link> schema{{{model, 1}, {code, true}},
                                                                {{model, 2}, {subgraph, true}},
                                                                {{model, 3}, {text}},
                                                                {{model, 4}, {buffer, true}},
                                                                {{code, 1}, {text}},
                                                                {{subgraph, 0}, {tensor, true}},
                                                                {{subgraph, 1}, {integers}},
                                                                {{subgraph, 2}, {integers}},
                                                                {{subgraph, 3}, {operation, true}},
                                                                {{tensor, 0}, {integers}},
                                                                {{tensor, 3}, {text}},
                                                                {{tensor, 4}, {quantization}},
                                                                {{tensor, 6}, {sparsity}},
                                                                {{tensor, 7}, {integers}},
                                                                {{quantization, 2}, {floats}},
                                                                {{quantization, 3}, {integers}},
                                                                {{operation, 1}, {integers}},
                                                                {{operation, 2}, {integers}},
                                                                {{operation, 4}, {options}},
                                                                {{operation, 5}, {bytes}},
                                                                {{operation, 12}, {options}},
                                                                {{buffer, 0}, {bytes}},
                                                                {{sparsity, 0}, {integers}},
                                                                {{sparsity, 1}, {integers}},
                                                                {{sparsity, 2}, {level, true}},
                                                                {{level, 3}, {indices}},
                                                                {{level, 5}, {indices}},
                                                                {{indices, 0}, {integers}}};
  const auto found = schema.find({table, field});
  return found != schema.end() ? &found->second : nullptr;
}

/// Changes numbers where they lie, so nothing moves.
class TfliteMutator {
 public:
  TfliteMutator(std::string& file, Dice& dice) : file_(file), dice_(dice) {
    survey(follow(0), Points::model);
  }

  void mutate() {
    using enum Points;
    const std::vector<Site>& sites =
        sites_[dice_.among({options, options, options, integers, integers, integers, bytes, bytes,
                            floats, tensor, quantization, code, operation, level, buffer})];
    if (sites.empty()) return;
    const Site& site = dice_.among(sites);
    if (site.count == 0) return;
    char* first = &file_[site.at];
    char* element = first + dice_.below(site.count) * site.width;
    if (site.is_vector && dice_.one_in(6)) {
      // Another rank, or another number of inputs.
      first[-4] = static_cast<char>(dice_.below(site.count + 2));
    } else if (site.count > 1 && dice_.one_in(6)) {
      if (element != first) std::swap_ranges(element, element + site.width, first);
    } else if (site.width == 1 && !dice_.one_in(4)) {
      *element = static_cast<char>(dice_.below(dice_.one_in(2) ? 5 : 24));
    } else {
      dice_.spoil(element, site.width, site.is_float);
    }
  }

 private:
  struct Site {
    size_t at, width, count;
    bool is_vector = false;
    bool is_float = false;
  };

  template <class T>
  T read(size_t at) const {
    T value{};
    if (at < file_.size() && sizeof value <= file_.size() - at)
      std::memcpy(&value, &file_[at], sizeof value);
    return value;
  }
  size_t follow(size_t at) const { return at + read<uint32_t>(at); }
  /// Small integers, read as floats, are denormal or NaN.
  bool looks_like_float(size_t at) const { return std::isnormal(read<float>(at)); }

  void add(Points kind, Site site) {
    if (site.at >= 4 && site.at + site.width * site.count <= file_.size())
      sites_[kind].push_back(site);
  }

  void survey(size_t table, Points kind) {
    constexpr int most_tables = 2000;
    if (++tables_ > most_tables) return;
    const size_t slots = table - read<int32_t>(table);
    std::vector<size_t> offsets;
    for (size_t slot = 4; slot < std::min<size_t>(read<uint16_t>(slots), 40); slot += 2)
      offsets.push_back(read<uint16_t>(slots + slot));
    for (size_t field = 0; field < offsets.size(); ++field) {
      if (offsets[field] == 0) continue;
      const size_t at = table + offsets[field];
      if (const Link* link = link_of(kind, field)) {
        survey_link(follow(at), *link);
        continue;
      }
      const bool is_byte = at % 4 != 0 || std::ranges::count(offsets, offsets[field] + 1) > 0;
      add(kind, {.at = at,
                 .width = is_byte ? 1U : 4U,
                 .count = 1,
                 .is_float = !is_byte && looks_like_float(at)});
    }
  }

  void survey_link(size_t at, const Link& link) {
    const size_t count = read<uint32_t>(at);
    if (link.is_list) {
      for (size_t i = 1; i <= std::min<size_t>(count, 100); ++i)
        survey(follow(at + 4 * i), link.to);
    } else if (link.to >= Points::model) {
      survey(at, link.to);
    } else if (link.to == Points::bytes) {
      const size_t width = count % 4 == 0 && !dice_.one_in(4) ? 4 : 1;
      add(link.to, {.at = at + 4,
                    .width = width,
                    .count = count / width,
                    .is_float = width == 4 && looks_like_float(at + 4)});
    } else {
      add(link.to, {.at = at + 4,
                    .width = 4,
                    .count = count,
                    .is_vector = true,
                    .is_float = link.to == Points::floats});
    }
  }

  std::string& file_;
  Dice& dice_;
  std::map<Points, std::vector<Site>> sites_;
  int tables_ = 0;
};

}  // namespace

void mutate_tflite(std::string& file, Dice& dice) { TfliteMutator(file, dice).mutate(); }

}  // namespace foveal::fuzz
