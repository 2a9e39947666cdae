// The panel that describes what is selected, or else the model.

const link = (words, selection) =>
  element("button", { className: "link", onclick: () => select(selection) }, words);
const pair = (left, right) => div("item pair", div("", left), div("", right));
const faint = (words) => element("p", { className: "faint" }, words);

// A node in an unrolled loop, or a tensor that every layer reads, would fill the panel.
function section(title, items, show) {
  if (items.length === 0) return [];
  const limit = 200;
  const more = items.length > limit && faint(`and ${items.length - limit} more`);
  return [element("h3", {}, title), items.slice(0, limit).map(show), more];
}

const nodeItem = (node) =>
  div("item", kindDot(node.kind), link(node.operator, { node }), element("code", {}, node.name));
const tensorItem = (tensor) =>
  div(
    "item",
    link(tensor.name, tensor.writer ? { node: tensor.writer } : { tensor }),
    element("code", {}, tensorText(tensor)),
  );
const tensorText = ({ type, is_constant, values }) =>
  `${type ?? "of unknown type"}${values ? ` = ${values}` : is_constant ? ", constant" : ""}`;
const stepItem = (step) =>
  pair(link(`#${step.index} ${kernelNames(step)}`, { step }), timeText(step.microseconds));

function nodeDetails(node) {
  const partners = new Set(node.kernels.flatMap((kernel) => kernel.nodes));
  partners.delete(node);
  const readers = new Set(node.outputs.flatMap((tensor) => tensor.readers));
  const whyIdle = node.in_place
    ? "It takes no step: its result is a view, or is computed in place."
    : "It takes no step in this run: it is settled while planning, or is not reached.";
  return [
    element("h2", {}, kindDot(node.kind), node.operator),
    element("code", {}, node.name),
    node.multiply_adds > 0 && faint(`${withPrefix(node.multiply_adds)} multiply-adds`),
    isIdle({ node }) && faint(whyIdle),
    section("Runs in", stepsOf(node), stepItem),
    section("Fused with", [...partners], nodeItem),
    section("Attributes", Object.entries(node.attributes), ([name, value]) => pair(name, value)),
    section("Inputs", node.inputs, tensorItem),
    section("Read by its subgraphs", node.captures, tensorItem),
    section("Outputs", node.outputs, tensorItem),
    section("Read by", [...readers], nodeItem),
  ];
}

function stepDetails(step) {
  return [
    element("h2", {}, `Step ${step.index}`),
    step.kernels.length > 1 && faint("Its kernels run together, a band of rows at a time."),
    element("h3", {}, "Cost"),
    pair("Median time", `${timeText(step.microseconds)}, ${shareText(step.microseconds)}`),
    step.multiply_adds > 0 && pair("Multiply-adds", withPrefix(step.multiply_adds)),
    pair("Device", step.device),
    step.reason && pair("Because", step.reason),
    step.threads && pair("Threads", `${step.threads}`),
    step.kernels.map((k) => section(`${k.name}: ${shortType(k.type)}`, k.nodes, nodeItem)),
  ];
}

function tensorDetails(tensor) {
  return [
    element("h2", {}, tensor.name),
    element("code", {}, tensorText(tensor)),
    section("Read by", tensor.readers, nodeItem),
  ];
}

function modelDetails() {
  const counts = new Map();
  for (const node of nodes)
    counts.set(node.operator, [node, (counts.get(node.operator)?.[1] ?? 0) + 1]);
  const ports = (side) => graphs[0][side].map((index) => tensors[index]);
  return [
    element("h2", {}, "The model"),
    faint("Click a node for its details. Drag or scroll to move, and hold Ctrl to zoom."),
    hasSteps &&
      faint("Nodes on one blue patch are fused into one kernel. Dashed ones take no step."),
    section("Notes", report.notes, (note) => div("item", note)),
    section("Inputs", ports("inputs"), tensorItem),
    section("Outputs", ports("outputs"), tensorItem),
    section(
      "Operators",
      [...counts.values()].sort((a, b) => b[1] - a[1]),
      ([node, count]) => pair([kindDot(node.kind), node.operator], `${count}`),
    ),
  ];
}

function showDetails({ node, step, tensor }) {
  const content =
    (node && nodeDetails(node)) ?? (step && stepDetails(step)) ?? (tensor && tensorDetails(tensor));
  byId("details").replaceChildren(div("", content ?? modelDetails()));
  byId("details").scrollTop = 0;
}
