#include "ops/layouts.h"

#include "library/family.h"

namespace foveal::library {
namespace {

constexpr Declared plain_layout = choice("layout", "nchw nhwc hwck chwk");
constexpr Declared block = integer("block", unset);
constexpr Declared groups = integer("groups", "1");

ops::PlainLayout layout_of(const Call& call) { return call.choice<ops::PlainLayout>("layout"); }

int64_t block_width_of(const Call& call) {
  return call.has("block") ? call.integer("block") : ops::usual_block(call.input(0).dtype());
}

}  // namespace

void add_layouts(Family family) {
  family.add("to_channel_blocks(x) -> blocks", {plain_layout, block},
             "[N, C1, H, W, C0], with C1 = ceil(C / C0) and zeros after the last channel. C0 is "
             "`block`: by default 16, or 32 for 8-bit types. First layers take 4.",
             [](const Call& call) -> Results {
               return ops::to_channel_blocks(call.numeric(0), layout_of(call),
                                             block_width_of(call));
             });
  family.add("from_channel_blocks(blocks) -> x", {integer("channels", required), plain_layout},
             "Undoes `to_channel_blocks`.", [](const Call& call) -> Results {
               return ops::from_channel_blocks(call.numeric(0), layout_of(call),
                                               call.integer("channels"));
             });
  family.add(
      "to_weight_tiles(x) -> tiles", {plain_layout, block, groups},
      "K filters as [C1 * H * W, ceil(K / 16), 16, C0], with C0 and C1 as in "
      "`to_channel_blocks`. The fewest groups that fill whole tiles share one block-diagonal "
      "bank, and banks follow each other along the first axis.",
      [](const Call& call) -> Results {
        return ops::to_weight_tiles(call.numeric(0), layout_of(call), block_width_of(call),
                                    call.integer("groups"));
      });
  family.add("from_weight_tiles(tiles) -> x", {integers("shape", required), plain_layout, groups},
             "Undoes `to_weight_tiles`, for weights of that shape.",
             [](const Call& call) -> Results {
               return ops::from_weight_tiles(call.numeric(0), layout_of(call), call.dims("shape"),
                                             call.integer("groups"));
             });
}

}  // namespace foveal::library
