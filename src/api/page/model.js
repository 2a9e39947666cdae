// The report, with its indices turned into references, and what all views share.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const { graphs, nodes, tensors, steps, stages } = report;

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const most = (items, of) => items.reduce((best, item) => Math.max(best, of(item)), 0);

// Each kind has a colour of its name. The first that matches counts.
const KINDS = Object.entries({
  quantization: /quantize|^cast/i,
  product: /conv|matmul|gemm|fully|dense|^linear|attention|lstm|gru|rnn|einsum/i,
  normalization: /norm|softmax|lrn/i,
  activation: /elu|sigmoid|logistic|tanh|swish|silu|mish|clip|erf|softplus/i,
  pool: /pool|reduce|resize|^mean|^arg|topk/i,
  control: /^(if|loop|scan|while)$|sequence/i,
  movement: /shape|transpose|squeeze|flatten|concat|split|slice|gather|pad|expand|tile|identity/i,
});

for (const tensor of tensors) tensor.readers = [];
for (const node of nodes) {
  for (const side of ["inputs", "outputs", "captures"]) {
    node[side] = node[side].filter((index) => index !== null).map((index) => tensors[index]);
  }
  node.kind = KINDS.find(([, pattern]) => pattern.test(node.operator))?.[0] ?? "arithmetic";
  node.kernels = [];
  for (const tensor of node.outputs) tensor.writer = node;
  for (const tensor of new Set(node.inputs)) tensor.readers.push(node);
}
steps.forEach((step, index) => {
  step.index = index;
  for (const kernel of step.kernels) {
    kernel.step = step;
    kernel.nodes = kernel.nodes.map((node) => nodes[node]);
    for (const node of kernel.nodes) node.kernels.push(kernel);
  }
});

const totalTime = sum(steps, (step) => step.microseconds);
const hasSteps = steps.length > 0;
const stepsOf = (node) => [...new Set(node.kernels.map((kernel) => kernel.step))];
const nodesOf = (step) => [...new Set(step.kernels.flatMap((kernel) => kernel.nodes))];

// A subgraph starts closed if it has some size, and nothing in it ran. Each comes after its outer.
for (const graph of [...graphs].reverse()) {
  graph.nodes = graph.nodes.map((index) => nodes[index]);
  const inner = graph.nodes.flatMap((node) => node.subgraphs.map((part) => graphs[part.graph]));
  for (const each of [...graph.nodes, ...inner]) each.outer = graph;
  graph.size = graph.nodes.length + sum(inner, (each) => each.size);
  graph.ran = graph.nodes.some((node) => node.kernels.length > 0) || inner.some((each) => each.ran);
  graph.isOpen = graph === graphs[0] || graph.ran || graph.size <= 3 || !hasSteps;
}

const kernelNames = (step) => step.kernels.map((kernel) => kernel.name).join(" › ");

function withPrefix(number, unit = "") {
  const power = Math.min(5, Math.floor(Math.log10(Math.max(1, number)) / 3));
  return `${+(number / 1000 ** power).toPrecision(3)} ${" kMGTP"[power].trim()}${unit}`.trim();
}
const timeText = (micros) =>
  micros < 1000 ? `${micros.toFixed(1)} µs` : `${(micros / 1000).toFixed(2)} ms`;
const shareText = (micros) => `${((100 * micros) / (totalTime || 1)).toFixed(1)}%`;
const shortType = (type) =>
  (type ?? "").replace(/^(b?f|u|i)(?:loat|int|nt)(\d+)\[/, "$1$2 [").replaceAll(", ", "×");

// Strings among the children become text nodes: nothing from a model is ever parsed as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}
const div = (className, ...children) => element("div", { className }, children);
const kindDot = (kind) =>
  element("span", { className: "dot", style: `background: var(--${kind})` });

// What is selected is { node }, { step }, { tensor } or {}.
const selectionListeners = [];
function select(selection) {
  for (const listener of selectionListeners) listener(selection);
}
