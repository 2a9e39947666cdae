// The header, and the switch between views. The address names the view.

document.title = `${report.name} · Foveal`;
byId("name").textContent = report.name;
for (const [title, figure] of [
  ["Nodes", `${nodes.length}`],
  ["Steps", hasSteps && `${steps.length}`],
  ["Multiply-adds", withPrefix(sum(nodes, (node) => node.multiply_adds))],
  ["Weights", withPrefix(report.weight_bytes, "B")],
  [
    "Workspace",
    hasSteps &&
      withPrefix(
        most(stages, (stage) => stage.workspace_bytes),
        "B",
      ),
  ],
  ["Time", hasSteps && timeText(totalTime)],
  ["Device", report.device],
]) {
  if (figure) byId("figures").append(div("", element("dt", {}, title), element("dd", {}, figure)));
}

const graph = setUpGraph();

// The other views are made when they are first shown. Each gives a function that marks steps.
const unmade = new Map([
  ["steps", showSteps],
  ["memory", showMemory],
]);
const markers = [];
let selectedSteps = new Set();
selectionListeners.push(showDetails, ({ node, step }) => {
  selectedSteps = new Set(node ? stepsOf(node) : [step]);
  for (const mark of markers) mark(selectedSteps);
});

function showView() {
  const tabs = [...document.querySelectorAll("nav a")];
  const current = tabs.find((tab) => tab.hash === location.hash) ?? tabs[0];
  for (const tab of tabs) {
    tab.ariaCurrent = tab === current ? "page" : null;
    byId(`${tab.hash.slice(1)}-view`).hidden = tab !== current;
  }
  const name = current.hash.slice(1);
  const [view, make] = [byId(`${name}-view`), unmade.get(name)];
  if (!unmade.delete(name)) return;
  if (!hasSteps) {
    view.append(faint("There are no steps: the model was not run, or its device reports none."));
  } else {
    markers.push(make(view));
    markers.at(-1)(selectedSteps);
  }
}
addEventListener("hashchange", showView);
showView();
select({});
