#include "backends/cpu/training/parts.h"

#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/target.h"
#include "core/memory.h"

namespace foveal::cpu {
namespace {

class BodyKernel final : public Kernel {
 public:
  BodyKernel(const Traits& traits, StepBody body) : body_(std::move(body)) { traits_ = traits; }
  void run(const Work& work) const override { body_(work); }

 private:
  StepBody body_;
};

}  // namespace

void add_step(Builder& builder, const Kernel::Traits& traits, std::vector<Place> inputs,
              std::vector<Place> outputs, StepBody body) {
  builder.add(std::make_unique<BodyKernel>(traits, std::move(body)), std::move(inputs),
              std::move(outputs));
}

std::vector<Place> dense_operands(Builder& builder, Id id) {
  std::vector<Place> places;
  for (const Id operand : builder.program()[id].operands) places.push_back(builder.dense(operand));
  return places;
}

double cycles_for_vectors(int64_t floats, double per_vector) {
  return static_cast<double>(ceil_div(floats, target().lanes)) * per_vector;
}

void add_sum_in_parts(Builder& builder, const Kernel::Traits& traits, std::vector<Place> inputs,
                      const Place& result, int parts,
                      std::function<void(const Work&, Share part, float* sums)> body) {
  const int64_t size = result.shape().product();
  const int64_t stride = round_up(size, cache_line_bytes / size_of(DType::f32));
  const Place partial = parts > 1 ? builder.temporary({DType::f32, {parts, stride}}) : result;
  const auto output = static_cast<int>(inputs.size());
  add_step(builder, traits, std::move(inputs), {partial},
           [=, body = std::move(body)](const Work& work) {
             const Range mine = work.part(parts);
             // Backwards: the step before has left its end in cache, and the next starts at the
             // front.
             for (auto part = static_cast<int>(mine.end) - 1; part >= mine.begin; --part)
               body(work, {part, parts}, work.operand<float>(output) + part * stride);
           });
  if (parts == 1) return;
  add_step(builder, {.name = "sum of parts", .cycles = cycles_for_vectors(parts * size, 2)},
           {partial}, {result}, [=](const Work& work) {
             const Range mine = work.part(size);
             reduce_columns(ScalarFn::add,
                            {work.operand<float>(0) + mine.begin, stride,
                             work.operand<float>(1) + mine.begin, 0, parts, mine.size()});
           });
}

}  // namespace foveal::cpu
