// A table that sorts and turns pages, over columns that `packing.py` wrote.
const PAGE = 10;
const collator = new Intl.Collator("en", { numeric: true });

async function unpack(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(stream).json();
  for (const steps of Object.values(data.orders)) {
    for (let row = 1; row < steps.length; row++) steps[row] += steps[row - 1];
  }
  return data;
}

// Rows whose names hold the text: those named exactly so, by each list of names in turn, and the rest.
function matching(rows, text, ...names) {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return [[], rows];
  const tiers = [...names.map(() => []), []];
  for (const row of rows) {
    const own = names.map((each) => each[row].toLowerCase());
    if (own.some((name) => name.includes(wanted))) tiers.at(own.indexOf(wanted)).push(row);
  }
  return [tiers.slice(0, -1).flat(), tiers.at(-1)];
}

class Listing {
  // `select` takes the sorted rows, and returns the exact matches and the other rows to show.
  constructor(root, { columns, orders }, { cell, select, rows, onChoose, onChange }) {
    Object.assign(this, { root, columns, orders, cell, select, onChoose, onChange });
    this.headings = [...root.querySelectorAll("thead th")];
    this.sorted = rows ?? [...columns.rows.keys()];
    this.chosen = null;
    for (const heading of this.headings) {
      heading.onclick = () => {
        this.sortBy(heading);
        this.onChange?.();
      };
    }
    for (const [button, by] of [[".previous", -PAGE], [".next", PAGE]]) {
      root.querySelector(button).onclick = ({ target }) => {
        this.turn(by);
        target.scrollIntoView({ block: "nearest" }); // pages differ in height
      };
    }
    this.refresh();
  }

  sortBy(heading) {
    const name = heading.dataset.column;
    const fromLowest = typeof this.columns[name][0] === "string" || ["rank", "reached_at"].includes(name);
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : fromLowest;
    for (const each of this.headings) each.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    this.list(this.sorted);
  }

  list(rows) {
    const { dataset: { column }, ariaSort } = this.headings.find((heading) => heading.ariaSort);
    const values = this.orders[column] ?? this.columns[column];
    const notYet = Number.MAX_VALUE;
    const compare = typeof values[0] === "string"
      ? collator.compare : (a, b) => (a ?? notYet) - (b ?? notYet);
    const sign = ariaSort === "ascending" ? 1 : -1;
    this.sorted = rows.sort((a, b) => sign * compare(values[a], values[b]) || a - b);
    this.refresh();
  }

  refresh() {
    const [exact, others] = this.select?.(this.sorted) ?? [[], this.sorted];
    Object.assign(this, { exact: exact.length, matches: exact.concat(others), first: 0 });
    this.draw();
  }

  turn(by) {
    if (this.first + by < 0 || this.first + by >= this.matches.length) return;
    this.first += by;
    this.draw();
  }

  // Rows that are in view stay as they are, so that the keyboard's focus does too.
  mark(row) {
    const place = this.matches.indexOf(row);
    this.chosen = row;
    if (place >= 0 && place - (place % PAGE) !== this.first) this.turn(place - (place % PAGE) - this.first);
    for (const [at, shown] of [...this.root.querySelectorAll("tbody tr")].entries()) {
      shown.classList.toggle("marked", this.first + at === place);
    }
  }

  draw() {
    const { root, first, matches, exact } = this;
    const rows = matches.slice(first, first + PAGE);
    root.querySelector("tbody").replaceChildren(...rows.map((row) => element("tr",
      { className: row === this.chosen ? "marked" : "", onclick: () => this.onChoose?.(row) },
      ...this.headings.map(({ dataset, className }, place) => {
        const tag = this.onChoose && !place ? "button" : "span";
        return element("td", { className }, element(tag, {}, ...this.cell(dataset.column, row)));
      }))));
    const leading = exact && exact < matches.length
      ? `, with ${whole(exact)} exact ${exact > 1 ? "matches" : "match"} first` : "";
    root.querySelector("[role=status]").textContent = rows.length
      ? `${whole(first + 1)} to ${whole(first + rows.length)} of ${whole(matches.length)}${leading}`
      : "Nothing matches.";
    // A button that is truly disabled drops the focus.
    root.querySelector(".previous").ariaDisabled = first === 0;
    root.querySelector(".next").ariaDisabled = first + PAGE >= matches.length;
  }
}
