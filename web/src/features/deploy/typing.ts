// How a field shows its value as text, and what typed text does to the document.
import { isList, isTree, valueAt, Verbatim, type Path } from "@/lib/tree";
import { set } from "@/lib/yaml/edit";
import { YamlError } from "@/lib/yaml/events";
import { excerpt, readExcerpt, writeExcerpt } from "@/lib/yaml/excerpt";
import { setLines } from "@/lib/yaml/lines";
import { print } from "@/lib/yaml/print";
import { remove } from "@/lib/yaml/remove";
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
  if (kind === "number" || kind === "auto")
    return typeof value === "string" && scalarOf(value, "number") !== value ? `"${value}"` : show(value);
  if (kind !== "yaml" && kind !== "any") return isList(value) ? value.map(show).join("\n") : show(value);
  if (valueAt(source.values, path) !== undefined) return excerpt(source, path);
  // Maps merge, so a field holds only the user's keys.
  return value === null || isTree(value) || (isList(value) && value.length === 0) ? "" : print(value);
}

/** The items in a field of lines. Charts give their examples as YAML lists, so one of those is read as a list. */
function itemsOf(text: string): string[] {
  if (!startsList.test(text)) {
    const at = text.search(/^ *\[.*\] *$/m);
    if (at >= 0) throw new YamlError(text, at, "give each item a line of its own, or write the whole field as a YAML list");
    return text.split("\n").filter((line) => line.trim());
  }
  const { roots } = parse(text);
  const items = roots[0]?.entries.map(({ node }) => node) ?? [];
  const stray = roots[1] ?? items.find(({ value }) => !isScalar(value));
  if (stray) throw new YamlError(text, stray.start, "this item needs quotes, since the list holds only text");
  return items.map(({ value, start, end }) => (typeof value === "string" ? value : text.slice(start, end)));
}

/** The server reads a number as it was typed, and quotes make it text. In an "auto" field, so do digits that a number would lose, as in 1.10. */
function scalarOf(text: string, kind: Kind): unknown {
  const value = plainValue(text);
  if (value instanceof Verbatim) return kind === "number" || /^-?[1-9]\d*$/.test(text) ? value : text;
  return typeof value === "number" || text === "true" || text === "false" ? value : text.replace(/^"(.*)"$/s, "$1");
}

/** Whether YAML would fold the text's lines, or take a part of it for a comment, an anchor or a tag, and leave no map or list. */
function losesAsYaml(source: Source, text: string) {
  const value = readExcerpt(source, text);
  return isScalar(value) && !/^\s*["'|>*]/.test(text) && /^\s*[&!]|(^|\s)#|\S\s*\n\s*\S/.test(text);
}

function withYaml(source: Source, path: Path, old: unknown, text: string) {
  if (readExcerpt(source, text) !== undefined) return writeExcerpt(source, path, text);
  // Comments alone would be null, which removes the defaults.
  return writeExcerpt(source, path, `${text}\n${isList(old) ? "[]" : isTree(old) ? "{}" : "null"}`.trimStart());
}

/** The document with the text in the field's place. Blank text is an empty string or list where it can be, and else no value. */
export function withText({ path, unlisted }: Pick<Field, "path" | "unlisted">, kind: Kind, stack: Stack, text: string): Source {
  const old = valueAt(stack.effective, path);
  if (!text.trim() && kind !== "text" && kind !== "lines" && !isList(old))
    return unlisted ? set(stack.source, path, null) : remove(stack.source, [path]);
  const source = makeRoom(stack, path);
  if (kind === "lines") return setLines(source, path, itemsOf(text));
  if (kind === "number" || kind === "auto") return set(source, path, scalarOf(text.trim(), kind));
  // A field that already showed a comment is being edited as YAML.
  const isText = kind === "any" ? losesAsYaml(source, text) && !losesAsYaml(source, textOf(kind, path, stack)) : kind === "text";
  // A name or a token is often copied with its line's end.
  return isText ? set(source, path, show(old).includes("\n") ? text : text.replace(/^(.*)\n+$/, "$1")) : withYaml(source, path, old, text);
}
