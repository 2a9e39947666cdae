#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/cpu/fusion.h"
#include "backends/cpu/packing.h"
#include "backends/cpu/steps.h"
#include "backends/cpu/weights.h"
#include "passes/centred.h"

namespace foveal::cpu {

struct PlanOptions {
  int threads = 1;
  /// Without one, constants are computed in every run like anything else.
  WeightStore* weights = nullptr;
  Precision precision = Precision::f32;
};

/// Gives each value of a program its place while steps are chosen for it. Views take no step, and
/// a value bound for a concat, a pad or an output is computed straight into it.
class Builder {
 public:
  Builder(const Program& program, const PlanOptions& options);

  const Program& program() const { return program_; }
  const PlanOptions& options() const { return options_; }
  bool is_weight(Id id) const { return options_.weights != nullptr && program_[id].is_constant; }

  /// Whether the program updates weights, which are then no whole numbers that must stay exact.
  bool is_training() const { return is_training_; }
  /// Whether a product by it may be rearranged at some cost in rounding.
  bool allows_rounding(Id weights) const {
    return is_weight(weights) && !whole_number_bound(program_, weights);
  }

  // Reading. All but `any` add a copy if the value does not lie as asked.
  Place any(Id id);
  /// With a `row_stride`.
  Place matrix(Id id);
  Place dense(Id id);
  /// Dense, but possibly unaligned: for kernels that only copy from it.
  Place table(Id id);
  /// A dense vector with an element for each of `channels`, from that or from a single element.
  Place per_channel(Id id, int64_t channels);
  Place packed(Id id, const Packing& packing);
  Place copied(const Place& place);

  // Writing.
  /// Where a kernel that can write any matrix should put the value.
  Place matrix_result(Id id) {
    return result(id, destinations_[id] && destinations_[id]->row_stride());
  }
  Place dense_result(Id id) {
    return result(id, destinations_[id] && destinations_[id]->layout.is_dense());
  }
  /// For a kernel that can write any layout whose last axis is contiguous.
  Place strided_result(Id id);
  /// For copies, which can write any layout.
  Place any_result(Id id) { return result(id, destinations_[id].has_value()); }
  Place temporary(const Type& type);
  void define(Id id, const Place& place) { places_[id] = place; }
  /// For an instruction that gives several values.
  void define_results(Id id, const std::vector<Place>& places) { results_[id] = places; }
  const Place& result_of(Id id, int index) const { return results_.at(id)[index]; }

  void add(std::unique_ptr<Kernel> kernel, std::vector<Place> inputs, std::vector<Place> outputs);
  /// Adds nothing if the two are the same place.
  void copy(const Place& from, const Place& to);
  /// Marks the steps that are added from now on.
  void begin_group(Id head, Id root) {
    origin_ = program_[head].origin;
    root_ = root;
  }

  /// Copies out the outputs that were not computed in place.
  Steps finish();
  std::vector<WeightRequest>& requests() { return requests_; }

 private:
  Place new_place(Buffer buffer, const Type& type);
  Place result(Id id, bool is_in_destination);
  Place constant_place(Id id);
  Place literal_place(const Tensor& tensor);
  Place weight_place(Fingerprint key, const Type& type, std::function<void(std::byte*)> fill);

  void pass_destination_on(Id id);
  std::optional<Place> joined_destination(const Instruction& concat) const;

  const Program& program_;
  PlanOptions options_;
  Steps steps_;
  std::vector<Place> outputs_;
  std::vector<std::optional<Place>> places_;
  std::vector<std::optional<Place>> destinations_;
  std::unordered_map<Id, std::vector<Place>> results_;
  std::vector<WeightRequest> requests_;
  const std::string* origin_ = nullptr;
  Id root_ = 0;
  bool is_training_ = false;
};

}  // namespace foveal::cpu
