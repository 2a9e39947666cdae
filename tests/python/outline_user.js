// Uses an outline's page as a person would, and writes what it saw into an <output>.

const seen = { errors: [] };
addEventListener("error", (event) => seen.errors.push(event.message));

// A browser that only dumps the page shows no frames, so this paints by itself.
const { scene, view, paint } = graph;
const canvas = byId("canvas");
const shownName = () => document.querySelector("#details code").textContent;
function point(type, x, y) {
  const { left, top } = canvas.getBoundingClientRect();
  canvas.dispatchEvent(
    new PointerEvent(type, { clientX: left + x, clientY: top + y, bubbles: true }),
  );
}

seen.drawnNodes = scene.boxes.filter((box) => box.node && isFinite(box.x + box.y)).length;
seen.upwardEdges = scene.edges.filter(({ from, to }) => from.y + from.height >= to.y).length;
const plain = scene.boxes.filter((box) => !box.frames);
const meet = (a, b) =>
  a.left < b.left + b.width && b.left < a.left + a.width && Math.abs(a.y - b.y) < a.height;
seen.overlaps = plain.filter((a) => plain.some((b) => a !== b && meet(a, b))).length;

byId("search").value = nodes[0].name;
byId("search").dispatchEvent(new Event("input"));
for (let tries = 3; tries > 0 && shownName() !== nodes[0].name; --tries) {
  byId("search").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
}
seen.found = shownName();
paint();
seen.hasInk = canvas
  .getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height)
  .data.some(Boolean);

const [before, scale] = [view.x, view.scale];
point("pointerdown", 300, 300);
point("pointermove", 250, 300);
point("pointerup", 250, 300);
seen.panned = Math.round((view.x - before) * scale);
canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -100, ctrlKey: true }));
seen.zoomedIn = view.scale > scale;

const { box } = nodes.at(-1);
Object.assign(view, { x: box.x - 200, y: box.y - 200, scale: 1 });
for (const type of ["pointerdown", "pointerup"]) point(type, 200, 210);
seen.clicked = shownName();

const frame = scene.boxes.find((each) => each.frames)?.frames[0];
if (frame) {
  const count = scene.boxes.length;
  Object.assign(view, { x: frame.left - 200, y: frame.y - 200 });
  for (const type of ["pointerdown", "pointerup"]) point(type, 210, 210);
  if (scene.boxes.length >= count) seen.errors.push("a subgraph did not close");
  select({ node: frame.graph.nodes[0] });
  if (scene.boxes.length !== count) seen.errors.push("a subgraph did not open again");
}
byId("heat").click();
byId("fit").click();
paint();

for (const name of ["steps", "memory"]) {
  location.hash = name;
  showView();
}
for (const each of document.querySelectorAll("tbody tr, th.sorts")) each.click();
for (const node of nodes.slice(0, 50)) select({ node });
seen.rows = document.querySelectorAll("tbody tr").length;
seen.buffers = document.querySelectorAll(".buffer").length;
seen.images = document.images.length;
seen.title = document.title;
document.body.append(element("output", {}, JSON.stringify(seen)));
