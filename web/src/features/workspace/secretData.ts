interface Row {
  id: string;
  key: string;
  value: string;
}

function keyFault({ key }: Row, earlier: Row[]) {
  if (!key) return "give this value a key";
  if (!/^[\w.-]+$/.test(key)) return "use only letters, digits, dashes, underscores and dots";
  return earlier.some((row) => row.key === key) ? "this key is given twice" : undefined;
}

/** The request for a Secret's rows, and the faults by field. A blank value keeps the stored one, and is never stored itself. */
export function secretData(rows: Row[], storedKeys: string[]) {
  const used = rows.filter(({ key, value }) => key || value);
  const faults: Record<string, string> = {};
  for (const [n, row] of used.entries()) {
    const fault = keyFault(row, used.slice(0, n));
    if (fault) faults[`key${row.id}`] = fault;
    else if (!row.value && !storedKeys.includes(row.key)) faults[`value${row.id}`] = "give this key a value";
  }
  if (used.length === 0) faults[`key${rows[0]?.id ?? ""}`] = "give at least one key";
  const data = Object.fromEntries(used.filter(({ value }) => value).map(({ key, value }) => [key, value]));
  return { content: { data, keep: used.filter(({ value }) => !value).map(({ key }) => key) }, faults };
}
