// The model as boxes and edges. A node with subgraphs is a box around their drawings.

const BOX = {
  height: 42,
  padding: 12,
  titleFont: "600 13px system-ui",
  noteFont: "11px system-ui",
};
const FRAME = { margin: 14, title: 26 };

function makeScene() {
  const ruler = document.createElement("canvas").getContext("2d");
  const widths = new Map();
  const widthOf = (text, font) => {
    if (!widths.has(font + text)) {
      ruler.font = font;
      widths.set(font + text, ruler.measureText(text).width);
    }
    return widths.get(font + text);
  };
  const clipped = (text, limit = 22) => (text.length > limit ? `…${text.slice(1 - limit)}` : text);

  function makeBox(owner, title, type, badge = "") {
    const box = { ...owner, title: clipped(title), note: clipped(shortType(type), 40), badge };
    const titleWidth = widthOf(box.title, BOX.titleFont) + widthOf(badge, BOX.noteFont) + 14;
    box.width = Math.max(titleWidth, widthOf(box.note, BOX.noteFont), 76) + 2 * BOX.padding;
    box.height = BOX.height;
    return box;
  }

  function nodeBox(node) {
    const [first, ...others] = stepsOf(node);
    const badge = first ? `#${first.index}${others.length > 0 ? "+" : ""}` : "";
    const box = (node.box = makeBox({ node }, node.operator, node.outputs[0]?.type, badge));
    box.parts = node.subgraphs.map(({ name, graph: index }) => {
      const graph = graphs[index];
      const title = graph.isOpen ? `▾ ${clipped(name)}` : `▸ ${clipped(name)}, ${graph.size} nodes`;
      const drawing = graph.isOpen ? draw(graph) : { boxes: [], edges: [], width: 0, height: 0 };
      return { graph, title, ...drawing };
    });
    if (box.parts.length > 0) {
      box.width = Math.max(box.width, sum(box.parts, frameWidth) + (box.parts.length + 1) * 10);
      box.height += most(box.parts, frameHeight) + 10;
    }
    return box;
  }
  const frameWidth = (part) =>
    Math.max(part.width, widthOf(part.title, BOX.noteFont)) + 2 * FRAME.margin;
  const frameHeight = (part) => part.height + FRAME.title + (part.height && FRAME.margin);

  function draw(graph) {
    const [boxes, edges, sources] = [[], [], new Map()];
    const portBox = (tensor) => {
      boxes.push(makeBox({ tensor }, tensor.name, tensor.type));
      return boxes.at(-1);
    };
    // A tensor with no source yet is an input, or comes from a graph around this one.
    const sourceOf = (tensor) => {
      if (!sources.has(tensor)) sources.set(tensor, portBox(tensor));
      return sources.get(tensor);
    };
    const connect = (read, makeTarget) => {
      const from = new Map(read.filter((t) => !t.is_constant).map((t) => [sourceOf(t), t]));
      const to = makeTarget();
      for (const [source, bundle] of from) edges.push({ from: source, to, bundle });
    };
    for (const index of graph.inputs) sourceOf(tensors[index]);
    for (const node of graph.nodes) {
      connect([...node.inputs, ...node.captures], () => boxes[boxes.push(nodeBox(node)) - 1]);
      for (const tensor of node.outputs) sources.set(tensor, node.box);
    }
    for (const tensor of graph.outputs.map((index) => tensors[index])) {
      connect([tensor], () => portBox(tensor));
    }
    return { boxes, edges, ...layOut(boxes, edges) };
  }

  // From each graph's own coordinates to the page's.
  const scene = { boxes: [], edges: [] };
  function place(drawing, left, top) {
    const bends = new Set(drawing.edges.map((edge) => edge.bends?.way ?? []));
    for (const v of [...drawing.boxes, ...[...bends].flat()]) {
      Object.assign(v, { x: v.x + left, y: v.y + top, layerEnd: v.layerEnd + top });
    }
    for (const edge of drawing.edges) scene.edges.push(edge);
    for (const box of drawing.boxes) {
      box.left = box.x - box.width / 2;
      scene.boxes.push(box);
      const parts = box.parts ?? [];
      let x = box.x - (sum(parts, frameWidth) + 10 * (parts.length - 1)) / 2;
      for (const part of parts) {
        const [width, y] = [frameWidth(part), box.y + BOX.height];
        (box.frames ??= []).push({ ...part, left: x, y, width, height: frameHeight(part) });
        place(part, x + (width - part.width) / 2, y + FRAME.title);
        x += width + 10;
      }
    }
  }
  const main = draw(graphs[0]);
  place(main, 0, 0);
  for (const edge of scene.edges) {
    const [before, after] = [edge.from.node?.kernels ?? [], new Set(edge.to.node?.kernels)];
    edge.isFused = before.some((kernel) => after.has(kernel));
  }
  return { ...scene, width: main.width, height: main.height };
}
