#include <dlfcn.h>

#include <filesystem>

#include "api/boundary.h"
#include "api/operands.h"
#include "formats/onnx/operator_table.h"
#include "foveal/plugin.h"
#include "library/user_operators.h"

using namespace foveal;
using namespace foveal::api;

namespace {

using Attributes = library::UserDefinition::Attributes;

static_assert(FOVEAL_MAX_RANK == Dims::capacity);

Attribute default_of(const foveal_attribute& given) {
  switch (given.kind) {
    case FOVEAL_ATTRIBUTE_INTEGER: return given.integer;
    case FOVEAL_ATTRIBUTE_FLOAT: return given.number;
    case FOVEAL_ATTRIBUTE_TEXT: return text_or(given.text);
    case FOVEAL_ATTRIBUTE_INTEGERS: return vector_of(given.integers, given.count, "the default");
    case FOVEAL_ATTRIBUTE_FLOATS: return vector_of(given.numbers, given.count, "the default");
    default: fail("attribute '{}': expected a number, a string or a list of numbers", given.name);
  }
}

foveal_attribute view_of(const std::string& name, const Attribute& value) {
  const char* key = name.c_str();
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return {.name = key, .kind = FOVEAL_ATTRIBUTE_INTEGER, .integer = *integer};
  }
  if (const auto* number = std::get_if<double>(&value)) {
    return {.name = key, .kind = FOVEAL_ATTRIBUTE_FLOAT, .number = *number};
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return {.name = key, .kind = FOVEAL_ATTRIBUTE_TEXT, .text = text->c_str()};
  }
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
    return {.name = key,
            .kind = FOVEAL_ATTRIBUTE_INTEGERS,
            .integers = list->data(),
            .count = list->size()};
  }
  const auto& list = std::get<std::vector<double>>(value);
  return {
      .name = key, .kind = FOVEAL_ATTRIBUTE_FLOATS, .numbers = list.data(), .count = list.size()};
}

foveal_buffer buffer_of(const Type& type, void* data = nullptr) {
  foveal_buffer buffer{
      static_cast<foveal_dtype>(type.dtype), static_cast<size_t>(type.shape.size()), {}, data};
  std::ranges::copy(type.shape, buffer.shape);
  return buffer;
}

std::vector<foveal_buffer> buffers_of(std::span<const Tensor> tensors) {
  std::vector<foveal_buffer> buffers;
  for (const Tensor& tensor : tensors) {
    buffers.push_back(tensor.has_data() ? buffer_of(tensor.type(), tensor.data())
                                        : foveal_buffer{});
  }
  return buffers;
}

/// A user's two functions, as the engine calls them.
struct Kernels {
  std::vector<Type> operator()(std::span<const std::optional<Type>> types,
                               Attributes attributes) const {
    std::vector<foveal_buffer> inputs;
    for (const auto& type : types) inputs.push_back(type ? buffer_of(*type) : foveal_buffer{});
    std::vector<foveal_buffer> outputs(output_count);
    call(infer, inputs, outputs, attributes);
    std::vector<Type> results;
    try {
      for (const foveal_buffer& output : outputs) {
        require(output.rank <= FOVEAL_MAX_RANK, "rank {} is past the limit of {}", output.rank,
                FOVEAL_MAX_RANK);
        const Type type = numeric_type(output.dtype, output.shape, output.rank);
        type.check();
        results.push_back(type);
      }
    } catch (const Error& error) {
      throw error.within(fmt::format("the shape function's output {}", results.size()));
    }
    return results;
  }

  void operator()(std::span<const Tensor> inputs, std::span<const Tensor> results,
                  Attributes attributes) const {
    std::vector<foveal_buffer> outputs = buffers_of(results);
    call(compute, buffers_of(inputs), outputs, attributes);
  }

  void call(foveal_kernel kernel, std::span<const foveal_buffer> inputs,
            std::span<foveal_buffer> outputs, Attributes attributes) const {
    std::vector<foveal_attribute> views;
    for (const auto& [name, value] : attributes) views.push_back(view_of(name, value));
    const foveal_kernel_call arguments = {context,        inputs.data(),  inputs.size(),
                                          outputs.data(), outputs.size(), views.data(),
                                          views.size()};
    if (const char* message = kernel(&arguments)) fail("{}", message);
  }

  foveal_kernel infer;
  foveal_kernel compute;
  void* context;
  size_t output_count;
};

library::UserDefinition definition_from(const foveal_operator_definition& given) {
  // Nothing else may be read before this is known.
  if (given.abi != FOVEAL_PLUGIN_ABI) {
    fail(ErrorCode::unsupported, "plug-in ABI {} is not supported; expected {}", given.abi,
         FOVEAL_PLUGIN_ABI);
  }
  const Kernels kernels{not_null(given.infer, "infer"), not_null(given.compute, "compute"),
                        given.context, given.output_count};
  library::UserDefinition definition{.domain = not_null(given.domain, "domain"),
                                     .name = not_null(given.name, "name"),
                                     .inputs = given.input_count,
                                     .optional_inputs = given.optional_input_count,
                                     .outputs = given.output_count,
                                     .infer = kernels,
                                     .compute = kernels};
  require(given.required_attribute_count <= given.attribute_count,
          "{} attributes are required, of only {}", given.required_attribute_count,
          given.attribute_count);
  for (const auto& attribute : array_of(given.attributes, given.attribute_count, "attributes")) {
    definition.parameters.push_back(
        {not_null(attribute.name, "name"), default_of(attribute),
         definition.parameters.size() < given.required_attribute_count});
  }
  const Operator* known = onnx::find_operator(definition.domain, definition.name);
  require(known == library::find_user_operator(definition.domain, definition.name),
          "'{}.{}' is one of Foveal's own operators", definition.domain, definition.name);
  return definition;
}

void add(const foveal_operator_definition& given, const foveal_operator** op) {
  const foveal_operator* added = handle_of(library::add_user_operator(definition_from(given)));
  if (op != nullptr) *op = added;
}

/// The library stays loaded, since it may have started threads or handed out pointers.
const foveal_operator_definition& find_plugin(const char* path, const char* name) {
  // The loader would search the system's folders for a name without a slash.
  void* library = dlopen((std::filesystem::path(".") / path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorCode::unsupported, "{}", dlerror());
  const std::string symbol = std::string("foveal_plugin_") + name;
  const void* definition = dlsym(library, symbol.c_str());
  if (definition == nullptr) fail(ErrorCode::unsupported, "the library has no symbol '{}'", symbol);
  return *static_cast<const foveal_operator_definition*>(definition);
}

}  // namespace

foveal_status foveal_operator_register(const foveal_operator_definition* definition,
                                       const foveal_operator** op) {
  return guarded([&] { add(*not_null(definition, "definition"), op); });
}

foveal_status foveal_operator_load(const char* path, const char* name, const foveal_operator** op) {
  return guarded([&] {
    const std::string place = fmt::format("operator '{}' of '{}' is not supported",
                                          not_null(name, "name"), not_null(path, "path"));
    try {
      add(find_plugin(path, name), op);
    } catch (const Error& error) {
      throw error.within(place);
    }
  });
}
