#include <algorithm>

#include "graph/lowering.h"
#include "graph/repeat.h"
#include "library/family.h"
#include "ops/fetch.h"
#include "ops/ordering.h"

namespace foveal::library {
namespace {

using Items = std::vector<Item>;

Items items_of(const Call& call, int first) {
  Items items;
  for (int index = first; index < call.input_count(); ++index) items.push_back(call.item(index));
  return items;
}

bool condition_of(const Call& call) {
  return ops::fetch_integer(call.scalar(call.booleans(0), 0)) != 0;
}

Items run(const Call& call, std::string_view name, std::span<const Item> inputs, Program& into) {
  const Graph& graph = call.graph(name);
  return concerning(name, [&] { return call.lowering().lower_subgraph(graph, inputs, into); });
}

Items branch(const Call& call) {
  const size_t count = call.graph("then_branch").outputs.size();
  const size_t other = call.graph("else_branch").outputs.size();
  require(count == other, "attribute 'else_branch': expected {} outputs, got {}", count, other);
  return run(call, condition_of(call) ? "then_branch" : "else_branch", items_of(call, 1),
             call.program());
}

Items while_loop(const Call& call) {
  Items values = items_of(call, 0);
  const size_t count = call.graph("body").outputs.size();
  require(count == values.size(), "attribute 'body': expected {} outputs, got {}", values.size(),
          count);
  const auto goes_on = [&](std::span<const Item> carried, Program& into) {
    const Items answer = run(call, "condition", carried, into);
    const Value* flag = answer.size() == 1 ? std::get_if<Value>(answer.data()) : nullptr;
    require(flag != nullptr && flag->dtype() == DType::boolean && flag->size() == 1,
            "attribute 'condition': expected a subgraph that gives one bool");
    return *flag;
  };
  const auto body = [&](std::span<const Item> carried, Program& into) {
    return run(call, "body", carried, into);
  };
  return repeat_while(call.program(), std::move(values), goes_on, body);
}

Items switched(const Call& call) {
  Items outputs = items_of(call, 1);
  outputs.insert(condition_of(call) ? outputs.end() : outputs.begin(), outputs.size(), Item());
  return outputs;
}

Items merged(const Call& call) {
  const Items all = items_of(call, 0);
  require(all.size() % 2 == 0, "input 'values': expected two groups of one length, got {} in all",
          all.size());
  const auto middle = all.begin() + std::ssize(all) / 2;
  const auto is_absent = [](const Item& item) {
    return std::holds_alternative<std::monostate>(item);
  };
  return std::none_of(all.begin(), middle, is_absent) ? Items(all.begin(), middle)
                                                      : Items(middle, all.end());
}

std::vector<Value> ordered(const Call& call) {
  const std::vector<Value> all = call.inputs();
  const int64_t count = call.at_least("sources", 1);
  require(count < std::ssize(all), "attribute 'sources': expected fewer than the {} inputs, got {}",
          all.size(), count);
  std::vector<Value> results;
  for (const Value x : std::span(all).subspan(count))
    results.push_back(ops::after(x, std::span(all).first(count)));
  return results;
}

std::optional<int> outputs_of_subgraph(const Node& node) {
  return std::get<std::shared_ptr<const Graph>>(node.attributes.back().second)->outputs.size();
}

}  // namespace

void add_control(Family family) {
  family
      .add("if(condition, inputs...) -> outputs...",
           {subgraph("then_branch"), subgraph("else_branch")},
           "Runs one of two subgraphs on the inputs.", branch)
      .count_outputs = outputs_of_subgraph;
  family
      .add("while_loop(values...) -> results...", {subgraph("condition"), subgraph("body")},
           "Replaces the values by the results of the body for as long as the condition on them is "
           "true.",
           while_loop)
      .count_outputs = outputs_of_subgraph;
  family.add("switch(condition, values...) -> outputs...", {},
             "Gives n values as the first n of 2n outputs if true, and else as the last; what uses "
             "the others does not run.",
             switched);
  family
      .add("merge(values...) -> outputs...", {},
           "Whichever of two groups of n values has been produced.", merged)
      .joins_branches = true;
  family
      .add("partial(inputs...) -> outputs...", {subgraph("body")}, "Runs a subgraph on the inputs.",
           [](const Call& call) { return run(call, "body", items_of(call, 0), call.program()); })
      .count_outputs = outputs_of_subgraph;
  family.add("depend(x, earlier) -> y", {}, "x, once the other input has been computed.",
             [](const Call& call) { return ops::after(call.input(0), members(call.item(1))); });
  family.add("control_depend(values...) -> outputs...", {integer("sources", "1")},
             "The values after the first few, the sources, once those have been computed; whatever "
             "uses an output waits for them.",
             ordered);
  family.add("assert(condition, shown...) -> checked", {integer("summarize", "3")},
             "Fails the run if the condition is false, showing the first elements of the other "
             "inputs; use the output, as with depend.",
             [](const Call& call) {
               return ops::asserted(call.scalar(call.booleans(0), 0), call.inputs(1),
                                    call.at_least("summarize", 0));
             });
}

}  // namespace foveal::library
