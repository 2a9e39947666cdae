// Attention in one pass over the keys, with a running softmax: the scores are never stored. Eight
// threads share each of a few queries, and divide first its keys and then the columns of its
// values.
#include "backends/gpu/kernels/kernels.h"
#include "ops/composites.h"

namespace foveal::gpu {
namespace {

constexpr int sharers = 8;
constexpr int teams_in_group = 16;
constexpr int keys_at_once = 32;
constexpr int own_keys = keys_at_once / sharers;
constexpr int share_stride = keys_at_once + 4;

struct AttentionSize {
  AttentionSize(const Program& program, const Instruction& attention) {
    const Shape& query = program[attention.operands[0]].type.shape;
    heads = query.slice(0, query.size() - 2);
    queries = query[heads.size()];
    depth = query.back();
    keys = program[attention.operands[1]].type.shape.back();
    width = attention.type.shape.back();
  }

  int64_t padded_depth() const { return round_up(depth, 8); }
  /// An odd number of quads, so that neighbouring rows lie in different banks.
  int64_t depth_stride() const { return padded_depth() + 4; }
  int64_t padded_width() const { return round_up(width, 4 * sharers); }

  bool fits(const Target& target, int own_queries) const {
    const int64_t floats =
        teams_in_group * own_queries * (depth_stride() + share_stride + sharers) +
        keys_at_once * (depth_stride() + padded_width());
    return floats * size_of(DType::f32) <= target.shared_bytes;
  }
  int64_t blocks(int own_queries) const { return ceil_div(queries, teams_in_group * own_queries); }
  int own_queries(const Target& target) const {
    int own = 4;
    while (own > 1 && (!fits(target, own) || blocks(own) == blocks(own / 2) ||
                       heads.product() * blocks(own) < 2 * target.units)) {
      own /= 2;
    }
    return own;
  }

  Shape heads;
  int64_t queries, keys, depth, width;
};

class AttentionKernel {
 public:
  explicit AttentionKernel(StepContext& context)
      : call_(context[context.core]),
        size_(context.program, call_),
        own_(size_.own_queries(context.target)),
        rows_(teams_in_group * own_),
        quads_(size_.padded_width() / (4 * sharers)),
        writer_(context, size_.heads.product() * size_.blocks(own_), sharers * teams_in_group),
        code_(writer_.code),
        head_(writer_.group / size_.blocks(own_)),
        first_query_(writer_.group % size_.blocks(own_) * rows_),
        sharer_(writer_.thread % sharers),
        queries_(writer_.shared(DType::f32, rows_ * size_.depth_stride())),
        keys_(writer_.shared(DType::f32, keys_at_once * size_.depth_stride())),
        values_(writer_.shared(DType::f32, keys_at_once * size_.padded_width())),
        shares_(writer_.shared(DType::f32, rows_ * share_stride)),
        exchange_(writer_.shared(DType::f32, rows_ * sharers)) {}

  void write() {
    code_.line("float largest[{0}], total[{0}], scores[{0}][{1}], sums[{0}][{2}];", own_, own_keys,
               4 * quads_);
    each_query([&](const std::string& i, const Index& /*row*/) {
      code_.line("largest[{0}] = -INFINITY; total[{0}] = 0;", i);
      writer_.unrolled(4 * quads_,
                       [&](const Index& e) { code_.line("sums[{}][{}] = 0;", i, e.text()); });
    });
    fill(queries_, rows_, size_.padded_depth(), size_.depth_stride(), 0, first_query_);
    code_.loop("block", ceil_div(size_.keys, keys_at_once), [&](const Index& block) {
      fill(keys_, keys_at_once, size_.padded_depth(), size_.depth_stride(), 1,
           block * keys_at_once);
      fill(values_, keys_at_once, size_.padded_width(), size_.padded_width(), 2,
           block * keys_at_once);
      writer_.barrier();
      score();
      mask(block * keys_at_once);
      writer_.barrier();
      soften();
      writer_.barrier();
      weigh_values();
      writer_.barrier();
    });
    store();
    writer_.done("attention",
                 size_.heads.product() * size_.queries * size_.keys * (size_.depth + size_.width));
  }

 private:
  std::string element(int operand, const Index& row, const Index& column) {
    Indices at = loops::unflatten(head_, size_.heads);
    at.insert(at.end(), {row, column});
    return writer_.printer.element(call_.operands[operand], at);
  }
  std::string exp(const std::string& x) const {
    return writer_.context.spelling.apply(ScalarFn::exp, DType::f32, {{x}});
  }
  /// `body` gets the query's index among the thread's own, and its row in the tiles.
  void each_query(FunctionRef<void(const std::string&, const Index&)> body) {
    writer_.unrolled(own_, [&](const Index& i) {
      body(i.text(), i * teams_in_group + writer_.thread / sharers);
    });
  }
  /// Combines what the sharers of a row have put in `exchange_`.
  void collect(ScalarFn fn, const std::string& variable, const Index& row) {
    for (int sharer = 0; sharer < sharers; ++sharer)
      writer_.combine(fn, DType::f32, variable, writer_.read(exchange_, row * sharers + sharer));
  }

  /// Copies rows of an operand from `first` on, with zeros beyond its edges. A key is a row too.
  void fill(const Pointer& tile, int64_t rows, int64_t columns, int64_t stride, int operand,
            const Index& first) {
    const int64_t extent = operand == 0 ? size_.queries : size_.keys;
    const int64_t length = operand == 2 ? size_.width : size_.depth;
    const int64_t quads = rows * columns / 4, threads = sharers * teams_in_group;
    writer_.unrolled(ceil_div(quads, threads), [&](const Index& turn) {
      writer_.if_below(turn * threads + writer_.thread, quads, [&](const Index& quad) {
        const Indices at = loops::unflatten(quad, {rows, columns / 4});
        const Lanes values = writer_.variables(DType::f32, 4, "0");
        writer_.if_below(first + at[0], extent, [&](const Index& row) {
          writer_.in_quad(at[1], length, length, [&](int lane, const Index& column, int count) {
            for (int i = 0; i < count; ++i) {
              code_.line(
                  "{} = {};", values[lane + i],
                  operand == 1 ? element(1, column + i, row) : element(operand, row, column + i));
            }
          });
        });
        writer_.write(tile, at[0] * stride + at[1] * 4, values);
      });
    });
  }

  void score() {
    each_query([&](const std::string& i, const Index& /*row*/) {
      for (int j = 0; j < own_keys; ++j) code_.line("scores[{}][{}] = 0;", i, j);
    });
    code_.loop("d", size_.padded_depth() / 4, [&](const Index& d) {
      std::vector<Lanes> keys;
      for (int j = 0; j < own_keys; ++j)
        keys.push_back(
            writer_.read_four(keys_, (sharer_ + j * sharers) * size_.depth_stride() + d * 4));
      each_query([&](const std::string& i, const Index& row) {
        const Lanes query = writer_.read_four(queries_, row * size_.depth_stride() + d * 4);
        for (int lane = 0; lane < 4; ++lane) {
          for (int j = 0; j < own_keys; ++j)
            code_.line("scores[{}][{}] += {} * {};", i, j, query[lane], keys[j][lane]);
        }
      });
    });
  }

  /// Scales and biases the scores, and shows the largest of them to the other sharers.
  void mask(const Index& first_key) {
    const std::string scale = writer_.context.spelling.literal(
        Tensor::scalar(call_.as_composite<ops::Attention>()->scale, DType::f32));
    each_query([&](const std::string& i, const Index& row) {
      code_.line("float most = -INFINITY;");
      writer_.unrolled(own_keys, [&](const Index& j) {
        const std::string score = fmt::format("scores[{}][{}]", i, j.text());
        code_.line("float score = -INFINITY;");
        writer_.if_below(first_key + j * sharers + sharer_, size_.keys, [&](const Index& key) {
          code_.line("score = {} * {};", score, scale);
          if (call_.operands.size() == 3) return;
          writer_.if_below(first_query_ + row, size_.queries, [&](const Index& query) {
            code_.line("score += {};", element(3, query, key));
          });
        });
        code_.line("{} = score;", score);
        writer_.combine(ScalarFn::max, DType::f32, "most", "score");
      });
      writer_.write(exchange_, row * sharers + sharer_, {"most"});
    });
  }

  /// Turns scores into shares of the largest so far, and scales what was summed before to match.
  void soften() {
    each_query([&](const std::string& i, const Index& row) {
      code_.line("float most = largest[{}];", i);
      collect(ScalarFn::max, "most", row);
      // All the keys so far may be masked.
      code_.line("const float shift = most == -INFINITY ? 0 : most;");
      code_.line("const float fade = {};", exp(fmt::format("largest[{}] - shift", i)));
      code_.line("largest[{0}] = most; total[{0}] *= fade;", i);
      writer_.unrolled(4 * quads_,
                       [&](const Index& e) { code_.line("sums[{}][{}] *= fade;", i, e.text()); });
      writer_.unrolled(own_keys, [&](const Index& j) {
        code_.line("const float share = {};",
                   exp(fmt::format("scores[{}][{}] - shift", i, j.text())));
        code_.line("total[{}] += share;", i);
        writer_.write(shares_, row * share_stride + j * sharers + sharer_, {"share"});
      });
    });
  }

  void weigh_values() {
    code_.loop("k", keys_at_once / 4, [&](const Index& k) {
      writer_.unrolled(quads_, [&](const Index& q) {
        std::vector<Lanes> values;
        for (int key = 0; key < 4; ++key) {
          values.push_back(writer_.read_four(
              values_, (k * 4 + key) * size_.padded_width() + (q * sharers + sharer_) * 4));
        }
        each_query([&](const std::string& i, const Index& row) {
          const Lanes shares = writer_.read_four(shares_, row * share_stride + k * 4);
          for (int key = 0; key < 4; ++key) {
            for (int lane = 0; lane < 4; ++lane)
              code_.line("sums[{}][{}] += {} * {};", i, (q * 4 + lane).text(), shares[key],
                         values[key][lane]);
          }
        });
      });
    });
  }

  void store() {
    const bool nan_as_zero = call_.as_composite<ops::Attention>()->nan_as_zero;
    each_query([&](const std::string& i, const Index& row) {
      writer_.write(exchange_, row * sharers + sharer_, {fmt::format("total[{}]", i)});
    });
    writer_.barrier();
    each_query([&](const std::string& i, const Index& row) {
      code_.line("float whole = 0;");
      collect(ScalarFn::add, "whole", row);
      code_.line("const float scale = 1 / whole;");
      writer_.if_below(first_query_ + row, size_.queries, [&](const Index& query) {
        writer_.unrolled(quads_, [&](const Index& q) {
          writer_.in_quad(
              q * sharers + sharer_, size_.width, size_.width,
              [&](int first, const Index& column, int count) {
                Lanes results;
                for (int lane = first; lane < first + count; ++lane) {
                  const std::string result =
                      fmt::format("sums[{}][{}] * scale", i, (q * 4 + lane).text());
                  results.push_back(nan_as_zero ? fmt::format("whole > 0 ? {} : 0", result)
                                                : result);
                }
                writer_.finish((head_ * size_.queries + query) * size_.width + column, results);
              });
        });
      });
    });
  }

  const Instruction& call_;
  AttentionSize size_;
  int own_;  ///< How many queries a thread works on.
  int64_t rows_;
  int64_t quads_;  ///< Of each of its queries' results.
  KernelWriter writer_;
  loops::Code& code_;
  Index head_, first_query_, sharer_;
  Pointer queries_, keys_, values_, shares_, exchange_;
};

}  // namespace

bool has_attention_kernel(const Target& target, const Program& program,
                          const Instruction& attention) {
  return attention.type.dtype == DType::f32 && AttentionSize(program, attention).fits(target, 1);
}

void write_attention(StepContext& context) { AttentionKernel(context).write(); }

}  // namespace foveal::gpu
