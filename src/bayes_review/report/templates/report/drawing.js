// Elements and small charts. Users' text only ever reaches the page as text nodes.
const $ = (selector) => document.querySelector(selector);
const whole = (value) => value.toLocaleString("en");
const fixed = (value, places) => value.toFixed(places).replace("-", "\u2212");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const line = (x1, y1, x2, y2, kind) => shape("line", { x1, y1, x2, y2, class: kind });
const dot = (cx, cy, r) => shape("circle", { cx, cy, r });
const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);

// A column with `_low` and `_high`, in words and as a bar. `against` gives a row's point of reference.
function estimates(columns, name, places, against) {
  const [means, lows, highs] = ["", "_low", "_high"].map((end) => columns[name + end]);
  const least = lows.reduce((a, b, row) => Math.min(a, b, against(row)), Infinity);
  const most = highs.reduce((a, b, row) => Math.max(a, b, against(row)), -Infinity);
  const x = (value) => 4 + (82 * (value - least)) / (most - least || 1);
  const ends = (row) => [Math.min(lows[row], means[row]), Math.max(highs[row], means[row])];
  const words = (row) =>
    `${fixed(means[row], places)} (${ends(row).map((end) => fixed(end, places)).join(" to ")})`;
  const bar = (row) => shape("svg", { viewBox: "0 0 90 10", class: "bar", "aria-hidden": true },
    line(0, 5, 90, 5, "grid"), line(x(against(row)), 0, x(against(row)), 10, "average"),
    line(x(lows[row]), 5, x(highs[row]), 5, "span"), dot(x(means[row]), 5, 3));
  return { words, cell: (row) => [bar(row), words(row)] };
}

// `counts` puts scores on a log scale, and `inScores` says that the line shares their scale.
function drawTrace(svg, { line: means, low, high, score: scores }, { counts, inScores, row }) {
  const rows = scores.length;
  const most = [...scores, ...(inScores ? high : [])].reduce((a, b) => Math.max(a, Math.ceil(b)), 1);
  const height = (score) => (counts ? Math.log1p(score) / Math.log1p(most) : score);
  const x = (step) => 44 + (350 * (step + 0.5)) / rows;
  const y = (value) => 215 - 205 * value;
  // A single row is drawn as a short stroke, since a line needs two points.
  const points = (values) => (rows > 1 ? values.map((value, step) => [step, value])
    : [[-0.1, values[0]], [0.1, values[0]]])
    .map(([step, value]) => `${x(step)},${y(inScores ? height(value) : value)}`);

  const inCounts = counts && inScores;
  const ticks = inCounts
    ? [...new Set([0, 1, 2, 3, 4].map((at) => Math.round(Math.expm1((at / 4) * Math.log1p(most)))))]
    : [0, 0.25, 0.5, 0.75, 1];
  const parts = ticks.flatMap((value) => {
    const at = y(inCounts ? height(value) : value);
    return [line(44, at, 394, at, "grid"), label(38, at + 4, "end", whole(value))];
  });
  if (counts && !inScores) {
    parts.push(...[0, most].map((n) => label(400, y(height(n)) + 4, "start", whole(n))));
  }
  for (let step = 0; step < rows; step += Math.ceil(rows / 8)) {
    parts.push(label(x(step), 234, "middle", step + 1));
  }
  const dots = shape("g", { class: "scores" });
  for (const [step, score] of scores.entries()) {
    if (score !== null) dots.append(dot(x(step), y(height(score)), 3));
  }
  svg.replaceChildren(
    ...parts,
    label(219, 254, "middle", row),
    shape("polygon", { points: [...points(low), ...points(high).reverse()].join(" ") }),
    dots,
    shape("polyline", { points: points(means).join(" ") }),
  );
}

function drawProfile(svg, skills) {
  skills.sort((a, b) => b[1] - a[1]);
  const x = (value) => 190 + 210 * value;
  const bottom = 20 * skills.length + 4;
  svg.setAttribute("viewBox", `0 0 440 ${bottom}`);
  svg.replaceChildren(
    line(x(0.5), 0, x(0.5), bottom, "grid"),
    ...skills.flatMap(([name, value], row) => {
      const y = 20 * row + 12;
      return [label(180, y + 4, "end", name), line(x(0.5), y, x(value), y, "span"),
        dot(x(value), y, 3.5), label(436, y + 4, "end", value.toFixed(2))];
    }),
  );
}
