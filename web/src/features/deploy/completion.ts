// The keys that the editor offers. It goes by indentation, since half-typed YAML does not parse.
import type { Suggestion } from "@/components/YamlEditor";
import { valueAt, type Path, type Tree } from "@/lib/tree";
import { printInline } from "@/lib/yaml/print";
import type { Field } from "./fields";

/** The keys that enclose the text's last line, or nothing if it is in a list or in a value. */
function enclosing(text: string): Path | undefined {
  const lines = text.split("\n");
  const path: Path = [];
  let indent = (lines.pop() ?? "").search(/\S|$/);
  for (const line of lines.reverse()) {
    const depth = line.search(/\S/);
    if (depth < 0 || depth >= indent || line[depth] === "#") continue;
    const key = /^ *(["']?)(?!- )(.+?)\1:(?: +&\S+)?(?: +#.*)? *$/.exec(line)?.[2];
    if (!key) return undefined;
    path.unshift(key);
    indent = depth;
  }
  return path;
}

/** The chart's keys that belong on the last line of the text. */
export function keysAfter(text: string, fields: Field[], below: Tree): Suggestion[] {
  const childrenOf = (level: Field[], key: string) => level.find(({ path }) => path.at(-1) === key)?.children ?? [];
  const indent = /(?:^|\n)( *).*$/.exec(text)?.[1] ?? "";
  return (enclosing(text)?.reduce(childrenOf, fields) ?? []).map(({ path, kind, description }) => {
    const [label = "", value] = [path.at(-1), valueAt(below, path)];
    const detail = kind === "group" || value === undefined ? undefined : printInline(value).slice(0, 40);
    return { label, detail, info: description || undefined, apply: kind === "group" ? `${label}:\n${indent}  ` : `${label}: ` };
  });
}
