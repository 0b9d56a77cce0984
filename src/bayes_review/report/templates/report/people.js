// The table of people, and the panel about the one who is chosen.
const directory = await unpack("directory");
const { columns, traced, profiles, hundredths } = directory;
const MARKS = { 1: "\u25b2 above", 0: "unclear", "-1": "\u25bc below" };
const ability = estimates(columns, "ability", 3, (row) => columns.average[row]);
const panel = $("#chosen");

// For each row with a trace: its place among those, and where its scores start.
const [places, starts] = [[], []];
for (let row = 0, place = 0, start = 0; row < traced.length; row++) {
  places.push(place);
  starts.push(start);
  place += traced[row];
  start += traced[row] * columns.rows[row];
}

function cell(name, row) {
  const value = columns[name][row];
  if (name === "ability") return ability.cell(row);
  if (name === "standing") return [element("span", { className: `standing${value}` }, MARKS[value])];
  if (name === "average") return [fixed(value, 3)];
  if (value === null) return [name === "reached_at" ? "not yet" : "\u2013"];
  return [name.endsWith("mastery") ? fixed(value, 2) : whole(value)];
}

const skills = [...new Set(columns.skill)].sort(collator.compare);
for (const [place, skill] of skills.entries()) $("#skill-filter").append(new Option(skill, place));

function select(rows) {
  const skill = skills[$("#skill-filter")?.value];
  const standing = $("#standing-filter").value;
  const kept = rows.filter((row) => (skill === undefined || columns.skill[row] === skill)
    && (!standing || columns.standing[row] === Number(standing)));
  return matching(kept, $("#search").value, ...[columns.person, columns.skill].filter(Boolean));
}

function pick(row) {
  show(row);
  history.replaceState(null, "", $("#link").hash);
}

const everyone = new Listing($("#people-table"), directory, {
  cell,
  select,
  onChange: () => show(everyone.matches[0]),
  onChoose: (row) => {
    pick(row);
    // Under the keyboard, scrolling would take the focus out of sight.
    if (!document.activeElement.matches(":focus-visible")) panel.scrollIntoView({ block: "nearest" });
  },
});
const ownSkills = columns.skill
  && new Listing($("#own-skills"), directory, { cell, rows: [], onChoose: pick });
const rowsOf = (person) => [...columns.person.keys()].filter((row) => columns.person[row] === person);

function describe(row) {
  const value = (name) => columns[name]?.[row];
  const side = { 1: "clearly above", 0: "not clearly different from", "-1": "clearly below" };
  const [best, worst] = [Math.min(value("rank"), value("rank_low")), Math.max(value("rank"), value("rank_high"))];
  const said = [
    `Ability ${ability.words(row)}, ${side[value("standing")]} the ${columns.skill ? "skill's " : ""}`
      + `average of ${fixed(value("average"), 3)}.`,
    `Rank ${whole(value("rank"))} (${whole(best)} to ${whole(worst)}).`,
  ];
  if (value("reached_at")) {
    const [early, late] = [value("reached_at_low"), value("reached_at_high")];
    said.push(early === late ? `Mastered at step ${early}.`
      : `Mastered between step ${early} and ${late ?? "a step still to come"}.`);
  }
  said.push("These are 90% intervals about the person.");
  if (!traced[row]) said.push("This trace is not in the page.");
  return said.join(" ");
}

function show(row) {
  panel.hidden = row === undefined;
  everyone.mark(row);
  if (panel.hidden) return;
  const [person, skill] = [columns.person[row], columns.skill?.[row]];
  if (ownSkills) {
    if (columns.person[ownSkills.chosen] !== person) ownSkills.list(rowsOf(person));
    ownSkills.mark(row);
  }
  $("#name").textContent = ownSkills ? `${person}, in skill ${skill}` : person;
  $("#standing").textContent = describe(row);
  $("#link").href = `#${new URLSearchParams(ownSkills ? { person, skill } : { person })}`;
  for (const figure of panel.querySelectorAll("figure")) figure.hidden = !traced[row];
  if (!traced[row]) return;
  const own = (values) => values.slice(starts[row], starts[row] + columns.rows[row])
    .map((value) => (value === null ? null : value / 100));
  drawTrace(
    $("#trace svg"),
    Object.fromEntries(Object.entries(hundredths).map(([name, values]) => [name, own(values)])),
    { counts: "counts" in panel.dataset, inScores: "ability" in panel.dataset, row: panel.dataset.row },
  );
  if ($("#profile")) {
    drawProfile($("#profile svg"),
      Object.entries(profiles).map(([name, values]) => [name, values[places[row]] ?? 0.5]));
  }
}

function filter() {
  everyone.refresh();
  show(everyone.matches[0]);
}

// An address such as #person=ann&skill=fractions, or #standing=1, sets the filters.
function follow() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (!asked.has("person") && !asked.has("standing")) return;
  for (const choice of document.querySelectorAll("#people select")) choice.value = "";
  $("#standing-filter").value = asked.get("standing") ?? "";
  $("#search").value = asked.get("person") ?? "";
  filter();
  if (asked.has("person")) {
    const rows = rowsOf(asked.get("person"));
    show(rows.find((row) => columns.skill?.[row] === asked.get("skill")) ?? rows[0]);
  }
  const target = asked.has("person") && !panel.hidden ? panel : $("#people");
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

$("#search").oninput = filter;
for (const choice of document.querySelectorAll("#people select")) choice.onchange = filter;
addEventListener("hashchange", follow);
// A link to the address that is already open fires no change.
for (const link of document.querySelectorAll("a[href^='#standing=']")) {
  link.addEventListener("click", () => link.hash === location.hash && follow());
}
filter();
follow();
