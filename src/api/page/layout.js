// A layered drawing of an acyclic graph, from the top down: ranks, then an order within each layer
// by barycentres, then positions after Brandes and Köpf.

const GAP = { box: 26, bend: 12, layer: 26 };

// Gives each box its `x` (the middle) and `y` (the top), and each edge its `bends`: the places at
// which it crosses layers. Boxes come in an order in which edges point forwards. Edges of one
// `bundle` share their way.
function layOut(boxes, edges) {
  rank(boxes, edges);
  const layers = makeLayers(boxes, edges);
  orderLayers(layers);
  placeAcross(layers);
  const all = layers.flat();
  const left = -most(all, (v) => v.width / 2 - v.x);
  let y = 0;
  for (const layer of layers) {
    const height = most(layer, (v) => v.height);
    for (const v of layer) {
      v.x -= left;
      v.y = y;
      v.layerEnd = y + height;
    }
    // Edges that go far to the side need room to turn.
    const reach = most(layer, (v) => most(v.below, (w) => Math.abs(w.x - left - v.x)));
    y += height + GAP.layer + Math.min(80, Math.max(0, reach - 150) / 12);
  }
  return { width: most(all, (v) => v.x + v.width / 2), height: most(all, (v) => v.layerEnd) };
}

function rank(boxes, edges) {
  for (const box of boxes) Object.assign(box, { rank: 0, sources: [], targets: [] });
  for (const { from, to } of edges) {
    from.targets.push(to);
    to.sources.push(from);
  }
  for (const box of boxes) box.rank = most(box.sources, (source) => source.rank + 1);
  // What only feeds others, as arithmetic on weights does, moves down to its first reader.
  for (const box of boxes)
    box.isSide = box.sources.length <= 1 && box.sources.every((s) => s.isSide);
  for (const box of [...boxes].reverse()) {
    if (box.isSide && box.targets.length > 0) {
      box.rank = box.targets.reduce((least, to) => Math.min(least, to.rank), Infinity) - 1;
    }
  }
}

function makeLayers(boxes, edges) {
  const layers = [];
  const add = (v) => {
    (layers[v.rank] ??= []).push(Object.assign(v, { above: [], below: [] }));
    return v;
  };
  const link = (v, w) => {
    v.below.push(w);
    w.above.push(v);
  };
  boxes.forEach(add);
  // Long edges could take bends by the square of the boxes. Past a budget, the longest get none.
  let budget = 2000 + 8 * boxes.length;
  const ways = new Map();
  const span = (edge) => edge.to.rank - edge.from.rank;
  for (const edge of [...edges].sort((a, b) => span(a) - span(b))) {
    if (!ways.has(edge.bundle)) ways.set(edge.bundle, []);
    const way = ways.get(edge.bundle);
    const count = span(edge) - 1;
    if (count - way.length > Math.max(budget, 0)) continue;
    for (; way.length < count; --budget) {
      const rank = edge.from.rank + way.length + 1;
      const bend = add({ rank, width: 0, height: 0, isBend: true });
      link(way.at(-1) ?? edge.from, bend);
      way.push(bend);
    }
    link(way[count - 1] ?? edge.from, edge.to);
    edge.bends = { way, count };
  }
  return layers.filter(Boolean);
}

function orderLayers(layers) {
  const number = (layer) => layer.forEach((v, index) => (v.order = index));
  layers.forEach(number);
  for (const side of ["above", "below", "above", "below", "above"]) {
    for (const layer of side === "above" ? layers : [...layers].reverse()) {
      // Those with no neighbour on that side keep their places.
      const movable = layer.filter((v) => v[side].length > 0);
      for (const v of movable) v.centre = sum(v[side], (w) => w.order) / v[side].length;
      const places = movable.map((v) => v.order);
      movable.sort((v, w) => v.centre - w.centre).forEach((v, i) => (layer[places[i]] = v));
      number(layer);
    }
  }
}

// The mean of the middle two among four drawings, each aligned towards one corner.
function placeAcross(layers) {
  const all = layers.flat();
  const drawings = [];
  for (const side of ["above", "below"]) {
    for (const sign of [1, -1]) {
      const turned = (side === "above" ? layers : [...layers].reverse()).map((layer) =>
        sign > 0 ? layer : [...layer].reverse(),
      );
      align(turned, side);
      compact(turned);
      const xs = all.map((v) => sign * v.root.x);
      const [low, high] = [-most(xs, (x) => -x), most(xs, (x) => x)];
      drawings.push({ xs, sign, low, high });
    }
  }
  const narrowest = drawings.reduce((a, b) => (b.high - b.low < a.high - a.low ? b : a));
  all.forEach((v, i) => {
    const xs = drawings
      .map((d) => d.xs[i] + (d.sign > 0 ? narrowest.low - d.low : narrowest.high - d.high))
      .sort((a, b) => a - b);
    v.x = (xs[1] + xs[2]) / 2;
  });
}

// Joins each vertex to a median neighbour, into blocks that will be drawn straight. A block is
// known by its `root`. Long edges go first, and no two joins cross.
function align(layers, side) {
  for (const layer of layers) {
    layer.forEach((v, index) => Object.assign(v, { order: index, root: v }));
    const inner = (v) => v.isBend && v[side].find((w) => w.isBend);
    const bounds = [];
    for (let i = layer.length, bound = Infinity; i-- > 0; ) {
      bounds[i] = bound;
      if (inner(layer[i])) bound = Math.min(bound, inner(layer[i]).order);
    }
    let taken = -1;
    for (const v of layer) {
      const sorted = [...v[side]].sort((a, b) => a.order - b.order);
      const medians = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
      const partner = (inner(v) ? [inner(v)] : medians).find(
        (w) => w && w.order > taken && w.order < bounds[v.order],
      );
      if (!partner) continue;
      v.root = partner.root;
      taken = partner.order;
    }
  }
}

// Puts each block as far left as its neighbours allow, then draws it up to those on its right.
function compact(layers) {
  const roots = layers.flat().filter((v) => v.root === v);
  for (const root of roots) Object.assign(root, { x: 0, right: [], waits: 0 });
  for (const layer of layers) {
    for (let i = 1; i < layer.length; ++i) {
      const [v, w] = [layer[i - 1], layer[i]];
      const gap = v.isBend && w.isBend ? GAP.bend : GAP.box;
      v.root.right.push([w.root, (v.width + w.width) / 2 + gap]);
      ++w.root.waits;
    }
  }
  const ready = roots.filter((root) => root.waits === 0);
  for (const root of ready) {
    for (const [next, distance] of root.right) {
      next.x = Math.max(next.x, root.x + distance);
      if (--next.waits === 0) ready.push(next);
    }
  }
  for (const root of ready.reverse().filter(({ right }) => right.length > 0)) {
    root.x = root.right.reduce((x, [next, distance]) => Math.min(x, next.x - distance), Infinity);
  }
}
