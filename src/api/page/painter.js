// Paints the part of a scene that is in view, and the overview beside it.

function palette() {
  const style = getComputedStyle(document.documentElement);
  const colours = {};
  return (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
}

// Clears a canvas, and gives its context in the page's pixels.
function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

const slowestStep = most(steps, (step) => step.microseconds) || 1;
const heatOf = (box) => most(box.node?.kernels ?? [], (k) => k.step.microseconds) / slowestStep;
const isIdle = ({ node }) => hasSteps && node?.kernels.length === 0 && !node.subgraphs.length;

function traceEdge(pen, { from, to, bends }, top, bottom) {
  let [x, y] = [from.x, from.layerEnd];
  const curveTo = (next) => {
    const middle = (y + next.y) / 2;
    pen.bezierCurveTo(x, middle, next.x, middle, next.x, next.y);
    [x, y] = [next.x, next.layerEnd];
  };
  pen.moveTo(x, from.y + from.height);
  pen.lineTo(x, y);
  for (let i = 0; i < (bends?.count ?? 0) && y < bottom; ++i) {
    const bend = bends.way[i];
    if (bend.layerEnd < top) {
      pen.moveTo((x = bend.x), (y = bend.layerEnd));
    } else {
      curveTo(bend);
      pen.lineTo(x, y);
    }
  }
  if (y < bottom) curveTo(to);
}

// `view` has the scene's point at the top left, and the scale.
function paintScene(canvas, scene, view, { marked, showsHeat }) {
  const [pen, colour] = [freshContext(canvas), palette()];
  pen.scale(view.scale, view.scale);
  pen.translate(-view.x, -view.y);
  const right = view.x + canvas.clientWidth / view.scale;
  const bottom = view.y + canvas.clientHeight / view.scale;
  const pixel = 1 / view.scale;
  const isLegible = view.scale > 0.35;
  const boxes = scene.boxes.filter(
    (b) => b.y < bottom && b.y + b.height > view.y && b.left < right && b.left + b.width > view.x,
  );
  const edges = scene.edges.filter(({ from, to }) => from.y < bottom && to.y > view.y);

  function rectangle({ left, y, width, height }, radius, fill, stroke, lineWidth = 1) {
    pen.beginPath();
    pen.roundRect(left, y, Math.max(width, pixel), Math.max(height, pixel), radius);
    Object.assign(pen, { fillStyle: colour(fill), lineWidth }).fill();
    if (stroke) Object.assign(pen, { strokeStyle: colour(stroke) }).stroke();
  }
  function text(words, x, y, font, fill, textAlign = "left") {
    if (isLegible)
      Object.assign(pen, { font, fillStyle: colour(fill), textAlign }).fillText(words, x, y);
  }
  function strokeEdges(chosen, stroke, lineWidth) {
    pen.beginPath();
    for (const edge of chosen) traceEdge(pen, edge, view.y, bottom);
    Object.assign(pen, { strokeStyle: colour(stroke), lineWidth }).stroke();
  }

  function paintBox(box) {
    const { left, y, width, node } = box;
    const isMarked = marked.has(box);
    const tint = !node ? "faint" : showsHeat ? "hot" : node.kind;
    const radius = node ? 7 : BOX.height / 2;
    if (!isLegible && !box.frames) {
      pen.globalAlpha = isMarked
        ? 1
        : showsHeat
          ? 0.1 + 0.9 * heatOf(box)
          : isIdle(box)
            ? 0.35
            : 0.8;
      rectangle(box, 0, tint, isMarked && "ink", 2 * pixel);
      pen.globalAlpha = 1;
      return;
    }
    pen.setLineDash(isIdle(box) && !isMarked ? [4, 3] : []);
    const fill = isIdle(box) || !node ? "ground" : "paper";
    rectangle(box, radius, fill, isMarked ? "accent" : "edge", isMarked ? 3 : 1);
    pen.setLineDash([]);
    if (node && !isIdle(box)) {
      pen.globalAlpha = showsHeat ? 0.75 * heatOf(box) : 0.13;
      rectangle(box, radius, tint);
      pen.globalAlpha = 1;
      if (!showsHeat && !isMarked) Object.assign(pen, { strokeStyle: colour(tint) }).stroke();
    }
    const [x, align] = node && !box.frames ? [left + BOX.padding, "left"] : [box.x, "center"];
    text(box.title, x, y + 18, BOX.titleFont, isIdle(box) ? "faint" : "ink", align);
    text(
      box.note,
      x,
      y + 33,
      BOX.noteFont,
      showsHeat && heatOf(box) > 0.4 ? "ink" : "faint",
      align,
    );
    text(box.badge, left + width - 9, y + 18, BOX.noteFont, "faint", "right");
    for (const frame of box.frames ?? []) {
      rectangle(frame, 5, "ground", "rule");
      text(
        frame.title,
        frame.left + frame.width / 2,
        frame.y + 17,
        BOX.noteFont,
        "accent",
        "center",
      );
    }
  }

  boxes.filter((box) => box.frames).forEach(paintBox);
  // One kernel's nodes lie on one patch.
  const fused = edges.filter((edge) => edge.isFused);
  strokeEdges(
    fused.filter((edge) => edge.bends),
    "fused",
    16,
  );
  for (const box of boxes) {
    if (box.frames || !box.node?.kernels.some((kernel) => kernel.nodes.length > 1)) continue;
    const patch = {
      left: box.left - 5,
      y: box.y - 5,
      width: box.width + 10,
      height: box.height + 10,
    };
    rectangle(patch, 11, "fused");
  }
  strokeEdges(
    edges.filter((edge) => edge.bends),
    "edge",
    Math.max(1.2, 0.6 * pixel),
  );
  // An edge that the layout had no room for shows only here.
  const near = edges.filter(({ from, to }) => marked.has(from) || marked.has(to));
  strokeEdges(near, "accent", Math.max(2, pixel));
  for (const box of boxes) {
    if (!box.frames) paintBox(box);
    if (!isLegible || box.sources.length === 0) continue;
    pen.beginPath();
    for (const [dx, dy] of [
      [0, 0],
      [-4, -7],
      [4, -7],
    ])
      pen.lineTo(box.x + dx, box.y + dy);
    Object.assign(pen, { fillStyle: colour(marked.has(box) ? "accent" : "edge") }).fill();
  }
}

// The whole scene, stretched to the strip.
function paintOverview(canvas, scene, window, { marked, showsHeat }) {
  const [pen, colour] = [freshContext(canvas), palette()];
  const [across, down] = [canvas.clientWidth / scene.width, canvas.clientHeight / scene.height];
  const fill = ({ left, y, width, height }, name, alpha, least) => {
    Object.assign(pen, { fillStyle: colour(name), globalAlpha: alpha });
    pen.fillRect(
      left * across,
      y * down,
      Math.max(width * across, least),
      Math.max(height * down, least),
    );
  };
  for (const box of scene.boxes) {
    if (!box.node) continue;
    if (box.frames) fill(box, "control", 0.08, 1);
    else if (showsHeat) fill(box, "hot", 0.05 + 0.95 * heatOf(box), 1);
    else fill(box, box.node.kind, isIdle(box) ? 0.3 : 0.75, 1);
  }
  for (const box of marked) fill(box, "ink", box.frames ? 0.15 : 1, 3);
  fill(window, "accent", 0.2, 4);
}
