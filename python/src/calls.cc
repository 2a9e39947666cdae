#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "foveal/builder.hpp"
#include "naming.h"
#include "operands.h"
#include "pending.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

bool holds_tensors(nb::handle object) {
  const auto is_tensor = [](nb::handle item) {
    return is_array(item) || nb::isinstance<Symbol>(item) || nb::hasattr(item, "__dlpack__");
  };
  if (!PyList_CheckExact(object.ptr()) && !PyTuple_CheckExact(object.ptr())) return false;
  return std::any_of(object.begin(), object.end(), is_tensor);
}

/// How an operator takes and gives tensors.
struct Signature {
  std::string name;
  std::vector<bool> list_inputs;
  int many_from = -1;  ///< The input that may be repeated, or given as one Python list.
  bool gives_many = false;
  bool is_function = false;
};

/// The arguments of one call.
class Call {
 public:
  Call(const Signature& signature, const nb::args& args, const nb::kwargs& keywords)
      : inputs(reader_.list<Operand>(args.size())),
        attributes(reader_.list<Attribute>(keywords.size())),
        outputs_(reader_.list<Operand>(0)) {
    naming({signature.name}, [&] {
      read_inputs(signature, args);
      for (const auto [key, value] : keywords) read_keyword(signature, key, value);
    });
    options.out = outputs_;
  }

  bool has_symbols() const { return reader_.has_seen_symbol(); }

 private:
  void read_inputs(const Signature& signature, const nb::args& args) {
    const std::vector<bool>& lists = signature.list_inputs;
    for (size_t i = 0; i < args.size(); ++i) {
      const nb::handle object = args[i];
      const bool is_list = !lists.empty() && lists[std::min(i, lists.size() - 1)];
      if (std::cmp_equal(i, signature.many_from) && i + 1 == args.size() && !is_list &&
          holds_tensors(object)) {
        items_ = nb::tuple(object);
        for (const nb::handle item : items_) inputs.push_back(reader_.input(item));
      } else {
        inputs.push_back(reader_.input(object, is_list));
      }
    }
  }

  void read_keyword(const Signature& signature, nb::handle key, nb::handle value) {
    const char* name = nb::cast<const char*>(key);
    const std::string_view word = name;
    if (word == "out") {
      out = value;
      outputs_ = reader_.outputs(value);
    } else if (word == "accumulate") {
      if (!value.is_none()) read_accumulation(value);
    } else if (word == "in_place") {
      options.in_place = static_cast<bool>(nb::bool_(value));
    } else if (word == "name") {
      if (!value.is_none()) options.name = (name_ = c_string(value)).c_str();
    } else if (word == "device") {
      if (!value.is_none()) options.device = (device_ = c_string(value)).c_str();
    } else if (signature.is_function) {
      if (!fixed.is_valid()) fixed = nb::dict();
      fixed[key] = value;
    } else {
      attributes.push_back(reader_.attribute(name, value));
    }
  }

  void read_accumulation(nb::handle pair) {
    if (!is_list(pair) || nb::len(pair) != 2 || !nb::try_cast(pair[0], options.accumulate.alpha) ||
        !nb::try_cast(pair[1], options.accumulate.beta)) {
      refuse(std::string("accumulate: expected (alpha, beta), got ") + nb::repr(pair).c_str());
    }
  }

  ArgumentReader reader_;

 public:
  std::pmr::vector<Operand> inputs;
  std::pmr::vector<Attribute> attributes;
  CallOptions options;
  nb::handle out = nb::none();
  nb::object fixed;  ///< The keywords that a function is to be traced with, if there are any.

 private:
  std::pmr::vector<Operand> outputs_;
  nb::object items_;
  std::string name_;
  std::string device_;
};

/// The arguments of a plan. It keeps their memory alive.
class Execution {
  ArgumentReader reader_;
  nb::object args_;
  nb::object out_;
  nb::object view_;

 public:
  Execution(const std::string& name, const nb::args& args, nb::handle out, nb::handle buffer)
      : args_(args),
        out_(nb::borrow(out)),
        inputs(reader_.list<Operand>(args.size())),
        outputs(reader_.list<Operand>(0)) {
    naming({name}, [&] {
      for (const nb::handle object : args) inputs.push_back(reader_.input(object));
      outputs = reader_.outputs(out);
      if (buffer.is_none()) return;
      view_ = checked(PyMemoryView_FromObject(buffer.ptr()));
      const Py_buffer* bytes = PyMemoryView_GET_BUFFER(view_.ptr());
      if (bytes->readonly != 0 || PyBuffer_IsContiguous(bytes, 'A') == 0) {
        refuse("workspace: expected a writable buffer without gaps");
      }
      workspace = {static_cast<std::byte*>(bytes->buf), static_cast<size_t>(bytes->len)};
    });
  }

  nb::object deliver(std::vector<Value> results, bool as_tuple) const {
    return outputs.empty() ? results_to_python(results, as_tuple) : out_;
  }

  std::pmr::vector<Operand> inputs;
  std::pmr::vector<Operand> outputs;
  std::span<std::byte> workspace;
};

class BoundPlan {
 public:
  BoundPlan(Plan plan, const Signature& signature)
      : plan_(std::move(plan)), name_(signature.name), gives_many_(signature.gives_many) {}

  const Plan& plan() const { return plan_; }

  nb::object execute(const nb::args& args, nb::handle out, nb::handle workspace) const {
    const Execution given(name_, args, out, workspace);
    return given.deliver(
        unlocked([&] { return plan_.execute(given.inputs, given.outputs, given.workspace); }),
        gives_many_);
  }

  nb::object run_async(const nb::args& args, nb::handle out, nb::handle workspace,
                       nb::handle stream, nb::handle timeout, nb::handle on_completion,
                       nb::handle token) const {
    const auto given = std::make_shared<const Execution>(name_, args, out, workspace);
    return submit(
        {stream, timeout, on_completion, token},
        [&](const AsyncOptions& options) {
          return execute_async(plan_, given->inputs, given->outputs, options, given->workspace);
        },
        [given, many = gives_many_](std::vector<Value> results) {
          return given->deliver(std::move(results), many);
        });
  }

 private:
  Plan plan_;
  std::string name_;
  bool gives_many_;
};

/// The base of `foveal.Operator`. That of a function has `_trace` and `_with_keywords`, and holds
/// the function itself, where Python's collector can see it.
class BoundOperator {
 public:
  explicit BoundOperator(Signature signature)
      : signature_(std::move(signature)),
        operator_(signature_.is_function
                      ? Operator(signature_.name, std::bind_front(&BoundOperator::trace, this))
                      : Operator(signature_.name)) {}
  BoundOperator(const BoundOperator&) = delete;

  const Operator& get() const { return operator_; }

  nb::object invoke(Builder* builder, const nb::args& args, const nb::kwargs& keywords) const {
    Call call(signature_, args, keywords);
    const nb::object chosen = choose(call);
    const Operator& op = chosen.is_valid() ? *as_operator(chosen) : operator_;
    if (builder != nullptr) call.options.builder = builder->handle();
    const auto run = [&] { return op.call(call.inputs, call.attributes, call.options); };
    // The lock also keeps two threads from editing one graph.
    std::vector<Value> results = builder != nullptr || call.has_symbols() ? run() : unlocked(run);
    if (!call.options.out.empty()) return nb::borrow(call.out);
    return results_to_python(results, signature_.gives_many);
  }

  nb::object infer(const nb::args& args, const nb::kwargs& keywords) const {
    const Call call(signature_, args, keywords);
    const nb::object chosen = choose(call);
    const Operator& op = chosen.is_valid() ? *as_operator(chosen) : operator_;
    nb::list ports;
    for (const Value& symbol : op.infer(call.inputs, call.attributes)) {
      ports.append(to_python(*foveal_symbol_port(symbol.handle())));
    }
    return ports.size() == 1 && !signature_.gives_many ? nb::object(ports[0]) : nb::tuple(ports);
  }

  BoundPlan plan(const nb::args& args, const nb::kwargs& keywords) const {
    const Call call(signature_, args, keywords);
    const nb::object chosen = choose(call);
    const Operator& op = chosen.is_valid() ? *as_operator(chosen) : operator_;
    return {unlocked([&] { return op.plan(call.inputs, call.attributes, call.options); }),
            signature_};
  }

 private:
  /// The function with the call's keywords fixed, if it has any.
  nb::object choose(const Call& call) const {
    return call.fixed.is_valid() ? nb::find(this).attr("_with_keywords")(**call.fixed)
                                 : nb::object();
  }

  void trace(foveal_builder* builder, std::span<const Value> inputs) const {
    const nb::gil_scoped_acquire lock;
    nb::list symbols;
    for (const Value& input : inputs) {
      symbols.append(input.handle() == nullptr ? nb::none() : result_to_python(input.shared()));
    }
    const nb::object results = nb::find(this).attr("_trace")(*symbols);
    ArgumentReader reader;
    std::vector<Operand> operands;
    naming({signature_.name}, [&] {
      for (const nb::handle result : results) operands.push_back(reader.input(result));
      check(foveal_trace_return(builder, operands.data(), operands.size()));
    });
  }

  Signature signature_;
  Operator operator_;
};

void bind_plan(nb::module_& module) {
  nb::class_<BoundPlan>(module, "Plan",
                        "A call that is compiled for its types, shapes and strides.")
      .def_prop_ro("workspace_bytes",
                   [](const BoundPlan& self) { return self.plan().workspace_bytes(); })
      .def_prop_ro("outputs",
                   [](const BoundPlan& self) {
                     nb::list ports;
                     for (const foveal_port& port : self.plan().outputs())
                       ports.append(to_python(port));
                     return ports;
                   })
      .def("run_async", &BoundPlan::run_async, "inputs"_a, "out"_a = nb::none(),
           "workspace"_a = nb::none(), "stream"_a = nb::none(), "timeout"_a = nb::none(),
           "on_completion"_a = nb::none(), "token"_a = nb::none(),
           "Queues a call, and gives its Future. It cannot be stopped once it has started.")
      .def("__call__", &BoundPlan::execute, "inputs"_a, "out"_a = nb::none(),
           "workspace"_a = nb::none(),
           "Runs on the inputs that were not constants, plain numbers or None. `workspace` is a "
           "writable buffer of `workspace_bytes`; without one, the library lends its own.");
}

}  // namespace

const Operator* as_operator(nb::handle function) {
  return nb::isinstance<BoundOperator>(function) ? &nb::cast<const BoundOperator&>(function).get()
                                                 : nullptr;
}

void bind_calls(nb::module_& module) {
  bind_plan(module);
  nb::class_<BoundOperator>(module, "Operator")
      .def(
          "__init__",
          [](BoundOperator* self, std::string name, bool is_function, std::vector<bool> list_inputs,
             int many_from, bool gives_many) {
            new (self) BoundOperator(
                {std::move(name), std::move(list_inputs), many_from, gives_many, is_function});
          },
          "name"_a, "is_function"_a, "list_inputs"_a = nb::tuple(), "many_from"_a = -1,
          "gives_many"_a = false)
      .def("__call__",
           [](const BoundOperator& self, const nb::args& args, const nb::kwargs& keywords) {
             return self.invoke(nullptr, args, keywords);
           })
      .def("_add_to", &BoundOperator::invoke)
      .def("_infer", &BoundOperator::infer)
      .def("_plan", &BoundOperator::plan);

  module.def("operator_names", [] {
    nb::list names;
    while (const foveal_operator* op = foveal_operator_at(names.size())) {
      names.append(foveal_operator_name(op));
    }
    return names;
  });
  module.def("describe_operator", [](const std::string& name) {
    return report_from(foveal_operator_describe, Operator(name).handle());
  });
}

}  // namespace foveal::python
