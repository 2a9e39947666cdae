#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/hash.h"
#include "core/thread_pool.h"

namespace foveal::cpu {

/// A constant as kernels read it. `data` is null until a plan that needs it is prepared.
struct Weight {
  Fingerprint key = 0;
  int64_t bytes = 0;
  std::shared_ptr<std::byte> data;
};

/// Where an operand starts: in a weight, or past one of the bases that each run supplies.
struct Address {
  const Weight* weight;
  int64_t base;
  int64_t offset;
};

/// Some of the `count` rows of a step's output. A row spans the axes after the first two.
struct Band {
  Range rows{0, 1};
  int64_t count = 1;

  /// The same part of `total` units of work, which the rows divide evenly.
  Range of(int64_t total) const {
    const int64_t per_row = count == 1 ? total : total / count;
    return {rows.begin * per_row, rows.end * per_row};
  }
};

/// One call of a kernel.
struct Work {
  const Address* operands;  ///< The inputs, then the outputs.
  std::byte* const* bases;
  Band band;
  Share share;  ///< Of the band.
  std::byte* scratch;

  template <class T>
  T* operand(int index) const {
    const Address& address = operands[index];
    std::byte* base = address.weight != nullptr ? address.weight->data.get() : bases[address.base];
    return reinterpret_cast<T*>(base + address.offset);
  }
  template <class T>
  T* scratch_as() const {
    return reinterpret_cast<T*>(scratch);
  }

  /// This call's part of `total` units of work.
  Range part(int64_t total) const {
    const Range whole = band.of(total);
    if (share.count == 1) return whole;
    const Range mine = share.of(whole.size());
    return {whole.begin + mine.begin, whole.begin + mine.end};
  }
};

/// The code of one step, with everything about it that is known before the run.
class Kernel {
 public:
  struct Traits {
    std::string_view name;
    double cycles = 0;  ///< An estimate, for one thread with everything in cache.
    int64_t multiply_adds = 0;
    int64_t scratch_bytes = 0;  ///< For each share.
    bool splits = true;         ///< It heeds `Work::share`.
    bool takes_bands = false;   ///< It heeds `Work::band`.
    /// An output row needs other rows of the first input than its own; `rows_read` says which.
    bool reads_around = false;
  };

  virtual ~Kernel() = default;
  virtual void run(const Work& work) const = 0;
  virtual void prepare() {}

  /// Whether this many threads do best to divide the output's rows, as they must in a chain.
  virtual bool splits_by_rows(int /*threads*/) const { return true; }
  virtual Range rows_read(Range rows) const { return rows; }
  /// The first row from `row` on at which a band may start.
  virtual int64_t band_start(int64_t row) const { return row; }
  /// The last such row up to `row`.
  virtual int64_t band_start_before(int64_t row) const { return row; }

  const Traits& traits() const { return traits_; }

 protected:
  Traits traits_;
};

}  // namespace foveal::cpu
