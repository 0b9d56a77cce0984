// The tables of skills and of items.
async function listDifficulties(name) {
  const data = await unpack(`${name}-data`);
  const { columns } = data;
  const search = $(`#${name}-search`);
  const shown = Object.fromEntries(["difficulty", "gain"].filter((column) => column in columns)
    .map((column) => [column, estimates(columns, column, 2, () => 0)]));
  const listing = new Listing($(`#${name}-table`), data, {
    cell: (column, row) => shown[column]?.cell(row) ?? [whole(columns[column][row])],
    select: (rows) => matching(rows, search.value, columns[name]),
  });
  search.oninput = () => listing.refresh();
}

for (const name of ["skill", "item"]) if ($(`#${name}-data`)) listDifficulties(name);
