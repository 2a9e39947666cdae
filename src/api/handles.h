#pragma once

#include <atomic>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "formats/model_source.h"
#include "foveal/foveal.h"
#include "runtime/model.h"

namespace foveal {
class GraphBuilder;
}

namespace foveal::api {

/// Ports as C sees them. They point into `ports`, which must outlive this.
class PortList {
 public:
  explicit PortList(std::span<const Port> ports);

  size_t size() const { return entries_.size(); }
  const foveal_port* at(size_t index) const {
    return index < size() ? &entries_[index].port : nullptr;
  }

 private:
  struct Entry {
    foveal_port port{};
    std::string type;
    std::vector<int64_t> shape;
    std::vector<const char*> extent_names;
  };
  std::deque<Entry> entries_;  // A deque never moves what the ports point to.
};

/// What a value is when it stands for a tensor that has no data yet.
struct Symbolic {
  Symbolic(Port given, std::shared_ptr<GraphBuilder> owner)
      : port(std::move(given)), described({&port, 1}), graph(std::move(owner)) {}

  Port port;
  PortList described;
  std::shared_ptr<GraphBuilder> graph;  ///< None for a type alone.
};

/// Throws unless `value` is a tensor, which may lie on a device.
const Tensor& tensor_of(const foveal_value* value);
DType checked_dtype(foveal_dtype number);
Type numeric_type(foveal_dtype dtype, const int64_t* shape, size_t rank);
Shape shape_of(const int64_t* extents, size_t rank);
void append_data(const foveal_value* const* values, size_t count, std::vector<Datum>& data);
/// For work that reads the numbers itself.
Datum downloaded(const Datum& datum);
/// Null for a null id, and for the host.
const Device* device_named(const char* id);
ModelOptions model_options(const foveal_load_options& options);
/// `read` is called once the options are checked, and notes the files that it reads.
foveal_model* new_model(const foveal_load_options& options,
                        FunctionRef<Module(ModelSource& source)> read);
/// For work that reads its constants. Throws if a file that they lie in has been overwritten.
const Module& readable_module(const foveal_model* model);

}  // namespace foveal::api

struct foveal_value {
  foveal::Datum datum;
  std::shared_ptr<const foveal::api::Symbolic> symbolic = {};
};

struct foveal_model {
  foveal_model(foveal::Module module, const foveal::ModelOptions& options,
               foveal::ModelSource read_from = {});

  /// Throws, listing the inputs, if there is none of that name.
  size_t find_input(const char* name) const;

  /// The engine's model, which then outlives the caller's release of this.
  std::shared_ptr<const foveal::Model> share() const;

  mutable std::atomic<int64_t> owners = 1;
  foveal::Model model;
  foveal::api::PortList inputs;
  foveal::api::PortList outputs;
  std::vector<const char*> tensor_names;
  foveal::ModelSource source;  ///< Empty for a model that was not read.
};
