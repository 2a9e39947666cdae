#include <unordered_map>

#include "api/boundary.h"
#include "api/json.h"
#include "api/operands.h"
#include "core/mutex.h"
#include "library/user_operators.h"

using namespace foveal;
using namespace foveal::api;

namespace {

const library::Entry* find_entry(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return library::find(name);
  return library::find_user_operator(name.substr(0, dot), name.substr(dot + 1));
}

Json describe(std::span<const library::Operand> operands) {
  constexpr std::array arities{"one", "optional", "many"};
  Json list = Json::array();
  for (const library::Operand& operand : operands) {
    list.push_back({{"name", operand.name},
                    {"arity", arities.at(static_cast<size_t>(operand.arity))},
                    {"is_list", operand.is_list},
                    {"flag", operand.flag}});
  }
  return list;
}

const char* name_of(library::Kind kind) {
  using enum library::Kind;
  switch (kind) {
    case integer: return "integer";
    case flag: return "flag";
    case number: return "number";
    case choice: return "choice";
    case dtype: return "dtype";
    case integers: return "integers";
    case numbers: return "numbers";
    case graph: return "graph";
  }
  return "";
}

Json describe(const library::Parameter& parameter) {
  // JSON has no infinity, so that goes as text.
  const auto json_of = Overloaded{
      [](const auto& value) { return Json(value); }, [](const Tensor&) { return Json(); },
      [](const std::shared_ptr<const Graph>&) { return Json(); },
      [](double value) {
        return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
      }};
  return {{"name", parameter.name},
          {"kind", name_of(parameter.kind)},
          {"is_required", parameter.is_required},
          {"default", parameter.fallback ? std::visit(json_of, *parameter.fallback) : Json()},
          {"choices", parameter.choices}};
}

std::vector<Symbol> run_trace(foveal_trace trace, void* context, GraphBuilder& graph,
                              std::span<const Symbol> inputs) {
  std::vector<Symbol> results;
  foveal_builder builder{graph.shared_from_this(), &results};
  std::vector<std::unique_ptr<foveal_value>> owners;
  std::vector<const foveal_value*> symbols;
  for (const Symbol input : inputs) {
    owners.push_back(input == no_symbol ? nullptr
                                        : new_symbol(graph.port_of(input), builder.graph));
    symbols.push_back(owners.back().get());
  }
  const foveal_status status = trace(context, &builder, symbols.data(), symbols.size());
  if (status != FOVEAL_OK) {
    fail(status == FOVEAL_UNSUPPORTED ? ErrorCode::unsupported : ErrorCode::invalid_argument,
         "tracing failed: {}", foveal_last_error());
  }
  require(!results.empty(), "the function gave no results");
  return results;
}

}  // namespace

const foveal_operator* api::handle_of(const library::Entry& entry) {
  static Mutex mutex;
  // They are never destroyed, since callers keep pointers to them.
  static auto* handles = new std::unordered_map<const library::Entry*, foveal_operator>;
  const std::lock_guard lock(mutex);
  return &handles->try_emplace(&entry, Operation(entry)).first->second;
}

foveal_status foveal_operator_find(const char* name, const foveal_operator** op) {
  return give(op, [&] {
    const library::Entry* entry = find_entry(not_null(name, "name"));
    if (entry == nullptr) fail(ErrorCode::unsupported, "there is no operator '{}'", name);
    return handle_of(*entry);
  });
}

size_t foveal_operator_count() {
  size_t count = 0;
  guarded([&] { count = library::entries().size(); });
  return count;
}

const foveal_operator* foveal_operator_at(size_t index) {
  const foveal_operator* op = nullptr;
  if (index < foveal_operator_count()) guarded([&] { op = handle_of(library::entries()[index]); });
  return op;
}

const char* foveal_operator_name(const foveal_operator* op) {
  return op != nullptr ? op->operation.name().c_str() : nullptr;
}

foveal_status foveal_operator_describe(const foveal_operator* op, char** report) {
  return give(report, [&] {
    const library::Entry* entry = not_null(op, "op")->operation.entry();
    require(entry != nullptr, "a function has no description");
    Json attributes = Json::array();
    for (const library::Parameter& each : entry->parameters) attributes.push_back(describe(each));
    return report_of({{"name", entry->name},
                      {"family", entry->family},
                      {"doc", entry->doc},
                      {"inputs", describe(entry->inputs)},
                      {"outputs", describe(entry->outputs)},
                      {"attributes", attributes}});
  });
}

foveal_status foveal_fuse(const char* name, foveal_trace trace, void* context,
                          foveal_operator** function) {
  return give(function, [&] {
    return new foveal_operator{Operation(
        not_null(name, "name"), std::bind_front(run_trace, not_null(trace, "trace"), context))};
  });
}

void foveal_fused_release(foveal_operator* function) { delete function; }

foveal_status foveal_trace_return(foveal_builder* builder, const foveal_operand* results,
                                  size_t count) {
  return guarded([&] {
    require(not_null(builder, "builder")->results != nullptr, "no function is being traced");
    GraphBuilder& graph = *builder->graph;
    *builder->results =
        graph.symbols_for(nullptr, inputs_in(graph, array_of(results, count, "results")));
  });
}
