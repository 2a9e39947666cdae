import itertools

import numpy as np
from operator_cases import X, call, refuse, sample, table

LAYOUTS = {"nchw": "nchw", "nhwc": "nhwc", "hwck": "hwcn", "chwk": "chwn"}


def usual(x, block):
    return block or (32 if x.itemsize == 1 else 16)


def to_blocks(x, layout="nchw", block=None):
    x, c0 = np.einsum(f"{LAYOUTS[layout]}->nchw", x), usual(x, block)
    n, c, h, w = x.shape
    blocks = np.zeros((n, -(-c // c0), h, w, c0), x.dtype)
    for channel in range(c):
        blocks[:, channel // c0, :, :, channel % c0] = x[:, channel]
    return blocks


def from_blocks(blocks, channels, layout="nchw"):
    outer, inner = divmod(np.arange(channels), blocks.shape[4])
    return np.einsum(f"cnhw->{LAYOUTS[layout]}", blocks[:, outer, :, :, inner])


def places(shape, layout, c0, groups):
    """The shape of the tiles, and the index in them of each weight."""
    index = dict(zip(LAYOUTS[layout], np.indices(shape), strict=True))
    k, c, h, w = (shape[LAYOUTS[layout].index(axis)] for axis in "nchw")
    filters = k // groups
    whole = next(e for e in itertools.count(1) if e * c % c0 == 0 and e * filters % 16 == 0)
    merged = min(whole, groups)
    bank, member = divmod(index["n"] // max(filters, 1), merged)
    row, column = index["n"] - bank * merged * filters, member * c + index["c"]
    c1 = -(-merged * c // c0)
    first = ((bank * c1 + column // c0) * h + index["h"]) * w + index["w"]
    extents = (-(-groups // merged) * c1 * h * w, -(-merged * filters // 16), 16, c0)
    return extents, (first, row // 16, row % 16, column % c0)


def to_tiles(x, layout="nchw", block=None, groups=1):
    extents, index = places(x.shape, layout, usual(x, block), groups)
    tiles = np.zeros(extents, x.dtype)
    tiles[index] = x
    return tiles


def from_tiles(tiles, shape, layout="nchw", groups=1):
    return tiles[places(shape, layout, tiles.shape[3], groups)[1]]


ODD = sample(0, 19, 5, 3, 18)
BYTES = sample(0, 2, 35, 3, 2, dtype=np.int8)
GROUPED = [(sample(0, 20, 1, 3, 3), 20), (sample(0, 24, 8, 1, 2), 3), (sample(0, 6, 5, 2, 2), 2)]

table(
    "to_channel_blocks",
    to_blocks,
    *(call(ODD, layout=layout) for layout in LAYOUTS),
    call(BYTES),
    call(ODD, block=4),
    refuse("4 axes", X),
    refuse("block", ODD, block=0),
)
table(
    "from_channel_blocks",
    from_blocks,
    *(call(sample(0, 3, 2, 4, 5, 16), channels=19, layout=layout) for layout in LAYOUTS),
    refuse("channels", to_blocks(ODD), channels=17),
    refuse("5 axes", ODD, channels=1),
)
table(
    "to_weight_tiles",
    to_tiles,
    *(call(ODD, layout=layout) for layout in LAYOUTS),
    call(BYTES),
    call(ODD, block=4),
    refuse("groups", ODD, groups=2),
)
table("to_weight_tiles", to_tiles, *(call(x, groups=groups) for x, groups in GROUPED), rows={0: 2})
table(
    "from_weight_tiles",
    from_tiles,
    *(call(to_tiles(ODD, layout), shape=ODD.shape, layout=layout) for layout in LAYOUTS),
    *(call(to_tiles(x, groups=groups), shape=x.shape, groups=groups) for x, groups in GROUPED),
    refuse("expected shape", to_tiles(ODD), shape=(1, 1, 1, 1)),
    rows={},
)
