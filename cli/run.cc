#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "dtypes.h"
#include "inputs.h"
#include "json.h"
#include "labels.h"
#include "progress.h"
#include "read_ahead.h"
#include "results.h"
#include "text.h"

namespace foveal::cli {
namespace {

template <class T>
Json first_numbers(const Value& tensor, size_t count) {
  const Value wide = tensor.converted(dtype_for<T>());
  const std::span<const T> numbers = wide.elements<T>().first(count);
  return Json::array_t(numbers.begin(), numbers.end());
}

/// In row-major order. A complex number takes two places.
Json first_values(const Value& tensor, size_t most) {
  const size_t count = std::min(most, tensor.size());
  switch (tensor.dtype()) {
    case FOVEAL_STRING: {
      Json strings = Json::array();
      for (size_t i = 0; i < count; ++i) strings.push_back(tensor.string(i));
      return strings;
    }
    case FOVEAL_COMPLEX64:
    case FOVEAL_COMPLEX128: {
      const foveal_dtype part =
          tensor.dtype() == FOVEAL_COMPLEX64 ? FOVEAL_FLOAT32 : FOVEAL_FLOAT64;
      return first_values(Value::wrap(part, {static_cast<int64_t>(2 * count)}, tensor.data()),
                          most);
    }
    case FOVEAL_BOOL: return first_numbers<bool>(tensor, count);
    case FOVEAL_UINT64: return first_numbers<uint64_t>(tensor, count);
    default:
      return (is_integer(tensor.dtype()) ? first_numbers<int64_t> : first_numbers<double>)(tensor,
                                                                                           count);
  }
}

Json value_json(const Value& value, bool with_values) {
  Json json = Json::object();
  if (value.kind() == FOVEAL_TENSOR) {
    json["dtype"] = foveal_dtype_name(value.dtype());
    json["shape"] = Json::array_t(value.shape().begin(), value.shape().end());
    if (with_values) json["values"] = first_values(value, SIZE_MAX);
  } else if (value.kind() == FOVEAL_SEQUENCE) {
    Json& elements = json["sequence"] = Json::array();
    for (size_t i = 0; i < value.length(); ++i) {
      elements.push_back(value_json(value.at(i), with_values));
    }
  }
  return json;
}

std::vector<std::string> summary_row(const char* name, const Value& value) {
  constexpr size_t shown = 8;
  if (value.kind() == FOVEAL_NOTHING) return {name, "nothing"};
  if (value.kind() == FOVEAL_SEQUENCE) return {name, fmt::format("sequence of {}", value.length())};
  std::string values;
  for (const Json& item : first_values(value, shown)) {
    values += item.is_number_float() ? fmt::format("{:.6g}", item.get<double>())
                                     : item.dump(-1, ' ', false, Json::error_handler_t::replace);
    values += ' ';
  }
  if (value.size() > shown) values += "...";
  return {name, type_text(value.dtype(), value.shape()), values};
}

/// Runs a model and reports what it gives.
class Runner {
 public:
  explicit Runner(const Arguments& arguments)
      : arguments_(arguments), model_(load_model(arguments)), inputs_(model_, arguments) {
    if (arguments.all_tensors) names_ = model_.tensor_names();
    for (const std::string& name : arguments.outputs) names_.push_back(name.c_str());
    if (names_.empty()) {
      for (const foveal_port& port : model_.outputs()) names_.push_back(port.name);
    }
  }

  /// Goes on past a file that fails.
  bool run_all() {
    const std::vector<std::string>& files = inputs_.files();
    if (files.empty()) report("", compute());
    const int threads = arguments_.threads > 0 ? arguments_.threads : foveal_threads();
    ReadAhead<Value> reading(files.size(), threads,
                             [&](size_t index) { return inputs_.read(files[index]); });
    Progress progress("Running", std::ssize(files));
    const bool prints_to_terminal = isatty(STDOUT_FILENO) != 0;
    bool has_failed = false;
    for (const std::string& file : files) {
      std::optional<std::vector<Value>> outputs;
      std::string place;  // An error in reading the file names it already.
      try {
        inputs_.feed(reading.next());
        place = file + ": ";
        outputs = compute();
      } catch (const Error& error) {
        progress.clear();
        tell(place + error.what());
        has_failed = true;
      }
      if (prints_to_terminal) progress.clear();
      if (outputs) report(file, *outputs);
      progress.advance();
    }
    return !has_failed;
  }

 private:
  std::vector<Value> compute() {
    return model_.run(inputs_.values(), {names_, arguments_.check_finite});
  }

  void report(const std::string& file, const std::vector<Value>& outputs) {
    const std::vector<RankedClass> classes = rank(outputs);
    std::vector<std::string> paths(outputs.size());
    std::filesystem::path folder = arguments_.output_dir;
    if (inputs_.files().size() > 1) folder /= safe_file_name(file);
    for (size_t i = 0; i < outputs.size() && !arguments_.output_dir.empty(); ++i) {
      if (outputs[i].kind() != FOVEAL_NOTHING) paths[i] = save(outputs[i], folder, names_[i]);
    }
    if (arguments_.as_json) {
      print_json(json_report(file, outputs, paths, classes));
    } else {
      if (inputs_.files().size() > 1) print_line(file);
      print_report(outputs, classes);
    }
    flush_output();
  }

  /// The top classes, if labels are given or the model looks like an image classifier.
  std::vector<RankedClass> rank(const std::vector<Value>& outputs) {
    const auto port_of = [&](const Value& output) {
      for (const foveal_port& port : model_.outputs()) {
        if (std::string_view(port.name) == names_[&output - outputs.data()]) return port;
      }
      return foveal_port{};
    };
    const auto scores = std::ranges::find_if(
        outputs, [&](const Value& output) { return holds_class_scores(output, port_of(output)); });
    if (arguments_.labels.empty()) {
      if (!inputs_.has_image() || outputs.size() > 1 || scores == outputs.end()) return {};
    } else if (scores == outputs.end()) {
      throw std::runtime_error("--labels needs an output that is one row of class scores");
    } else if (labels_.size() != scores->size()) {
      labels_ = read_labels(arguments_.labels, scores->size());
    }
    return top_classes(*scores, port_of(*scores), arguments_.top);
  }

  Json json_report(const std::string& file, const std::vector<Value>& outputs,
                   const std::vector<std::string>& paths,
                   const std::vector<RankedClass>& classes) const {
    Json json;
    if (!file.empty()) json["input"] = file;
    for (const RankedClass& ranked : classes) {
      json["top"].push_back({{"index", ranked.index},
                             {"label", labels_.empty() ? Json() : Json(labels_[ranked.index])},
                             {"score", ranked.score},
                             {"probability", ranked.probability}});
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      Json output = {{"name", names_[i]}};
      output.update(value_json(outputs[i], paths[i].empty()));
      if (!paths[i].empty()) output["file"] = paths[i];
      json["outputs"].push_back(std::move(output));
    }
    return json;
  }

  void print_report(const std::vector<Value>& outputs,
                    const std::vector<RankedClass>& classes) const {
    for (const RankedClass& ranked : classes) {
      print_line(fmt::format(
          "{:5.1f}%  {}", 100 * ranked.probability,
          labels_.empty() ? fmt::format("class {}", ranked.index) : labels_[ranked.index]));
    }
    if (!classes.empty() && outputs.size() == 1) return;
    Table table;
    for (size_t i = 0; i < outputs.size(); ++i) table.push_back(summary_row(names_[i], outputs[i]));
    print_table("<<<", table);
  }

  const Arguments& arguments_;
  Model model_;
  Inputs inputs_;
  std::vector<const char*> names_;
  std::vector<std::string> labels_;
};

}  // namespace

bool run(const Arguments& arguments) { return Runner(arguments).run_all(); }

}  // namespace foveal::cli
