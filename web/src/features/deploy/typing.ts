// How a field shows its value as text, and what typed text does to the document.
import { isList, isTree, valueAt, Verbatim, type Path } from "@/lib/tree";
import { set } from "@/lib/yaml/edit";
import { YamlError } from "@/lib/yaml/events";
import { excerpt, readExcerpt, writeExcerpt } from "@/lib/yaml/excerpt";
import { setLines } from "@/lib/yaml/lines";
import { print } from "@/lib/yaml/print";
import { plainValue } from "@/lib/yaml/scalars";
import { parse, type Source } from "@/lib/yaml/source";
import type { Field, Kind } from "./fields";
import { makeRoom, type Stack } from "./layers";

export const isScalar = (value: unknown): value is string | number | boolean | Verbatim | null | undefined =>
  !isTree(value) && !isList(value);

export const show = (value: unknown) => (isScalar(value) ? String(value ?? "") : "");

const startsList = /^\s*(\[|-\s)/;
const isLine = (item: unknown) => /^.+$/.test(show(item)) && !startsList.test(show(item));

/** The field's own kind, unless the document has put something there that this kind cannot show. */
export function kindFor({ kind, path }: Field, { effective }: Stack): Kind {
  const value = valueAt(effective, path) ?? null;
  if (kind === "lines") return value === null || (isList(value) && value.every(isLine)) ? kind : "yaml";
  return !isScalar(value) || kind === "switch" ? "yaml" : kind;
}

export function textOf(kind: Kind, path: Path, { source, effective }: Stack): string {
  const value = valueAt(effective, path) ?? null;
  if (kind !== "yaml") return isList(value) ? value.map(show).join("\n") : show(value);
  if (valueAt(source.values, path) !== undefined) return excerpt(source, path);
  // Maps merge, so a field holds only the user's keys.
  return value === null || isTree(value) || (isList(value) && value.length === 0) ? "" : print(value);
}

/** The items in a field of lines. Charts give their examples as YAML lists, so one of those is read as a list. */
function itemsOf(text: string): string[] {
  if (startsList.test(text)) {
    const items = parse(text).roots[0]?.entries.map(({ node }) => node) ?? [];
    const nested = items.find(({ value }) => !isScalar(value));
    if (nested) throw new YamlError(text, nested.start, "this item needs quotes, since the list holds only text");
    return items.map(({ value, start, end }) => (typeof value === "string" ? value : text.slice(start, end)));
  }
  const at = text.search(/^ *\[.*\] *$/m);
  if (at >= 0) throw new YamlError(text, at, "give each item a line of its own, or write the whole field as a YAML list");
  return text.split("\n").filter((line) => line.trim());
}

/** Where text is allowed, digits that a number would lose, as in 1.10 or 007, stay text. Elsewhere the server reads them as typed. */
function numberOr(text: string, asTyped: boolean): unknown {
  const value = plainValue(text);
  if (value instanceof Verbatim) return asTyped || /^-?[1-9]\d*$/.test(text) ? value : text;
  return typeof value === "number" || text === "true" || text === "false" ? value : text;
}

/** Blank text is an empty string or an empty list where it can be, and else no value at all. */
export const meansNothing = (kind: Kind, path: Path, { effective }: Stack, text: string) =>
  !text.trim() && kind !== "text" && kind !== "lines" && !isList(valueAt(effective, path));

/** The document with the text in the field's place. */
export function withText(kind: Kind, path: Path, stack: Stack, text: string): Source {
  const [source, old] = [makeRoom(stack, path), valueAt(stack.effective, path)];
  if (kind === "lines") return setLines(source, path, itemsOf(text));
  // A name or a token is often copied with its line's end.
  if (kind === "text") return set(source, path, show(old).includes("\n") ? text : text.replace(/^(.*)\n+$/, "$1"));
  if (kind !== "yaml") return set(source, path, numberOr(text.trim(), kind === "number" || old instanceof Verbatim));
  if (readExcerpt(source, text) !== undefined) return writeExcerpt(source, path, text);
  // Comments alone would be null, which removes the defaults.
  const empty = isList(old) ? "[]" : isTree(old) ? "{}" : "null";
  return writeExcerpt(source, path, `${text}\n${empty}`.trimStart());
}
