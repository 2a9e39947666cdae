#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/walk.h"
#include "calls/request.h"
#include "runtime/model.h"

namespace foveal {

/// Thrown for a call that one plan cannot serve, but that a model can run.
class Unplannable : public Error {
 public:
  explicit Unplannable(std::string_view reason)
      : Error(ErrorCode::unsupported, fmt::format("the call cannot be planned: {}", reason)) {}
};

/// A call, compiled for how its arrays lie. It may run on many threads, each with a workspace.
class PlannedCall {
 public:
  /// `model` runs the graph of `request`, which is resolved.
  PlannedCall(std::shared_ptr<const Model> model, const Request& request);

  const Module& module() const { return model_->module(); }
  size_t output_count() const { return outputs_.size(); }
  const Type& output_type(size_t index) const { return outputs_[index].form.type; }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  /// What it keeps between calls.
  int64_t held_bytes() const { return plan_->weight_bytes() + plan_->device_bytes(); }

  /// Appends new tensors for a call that names no outputs to both lists. They lie on the plan's
  /// device if any input lies on one.
  void allocate(std::span<const Array> inputs, std::pmr::vector<Datum>& results,
                std::pmr::vector<Array>& outputs) const;
  /// Throws unless the arrays lie as they were planned to.
  void check(std::span<const Array> inputs, std::span<const Array> outputs) const;
  /// `inputs` are those that are variable. The workspace needs no alignment; with none, it is lent.
  void execute(std::span<const Array> inputs, std::span<const Array> outputs,
               std::byte* workspace) const;

 private:
  struct Output {
    Array form;
    /// Where in the workspace a result can wait, if the plan cannot write it in its place.
    std::optional<int64_t> room;
    std::optional<cpu::StridedCopy> copy;  ///< From there, if the output is not dense.
  };

  Program lower(const Request& request);
  void make_room(bool in_place);
  bool can_write(size_t index, std::span<const Array> inputs, std::span<const Array> outputs) const;
  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::byte* workspace) const;
  void run_with_devices(std::span<const Array> inputs, std::span<const Array> outputs,
                        std::byte* workspace) const;

  std::shared_ptr<const Model> model_;
  std::vector<Array> inputs_;
  std::vector<Output> outputs_;
  Accumulation accumulation_;
  std::unique_ptr<Plan> plan_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace foveal
