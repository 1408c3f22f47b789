// The one YAML document that the form and the editor both change. An edit keeps all else in it, comments too.
import { Document, isAlias, isMap, isNode, isScalar, parseDocument, visit, YAMLMap, type Node, type Pair, type Tags } from "yaml";
import { isTree, same, valueAt, type Path, type Tree } from "@/lib/tree";

// Helm reads YAML 1.1, where "yes" is true, but takes dates and 12:30 for text.
const asHelmReads = {
  version: "1.1",
  intAsBigInt: true,
  uniqueKeys: false,
  logLevel: "error",
  customTags: (tags: Tags) => tags.filter((tag) => typeof tag === "string" || !(tag.format === "TIME" || tag.tag.endsWith(":timestamp"))),
} as const;

export const parse = (text: string): Document => parseDocument(text, asHelmReads);

const print = (document: Document) => document.toString({ lineWidth: 0, flowCollectionPadding: false });

const narrow = (_: unknown, value: unknown) => (typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value);

/** The value that YAML text stands for, or why it stands for none. */
export function readValue(text: string | Document): { value?: unknown; error?: string } {
  const document = typeof text === "string" ? parse(text) : text;
  if (document.errors[0]) return { error: document.errors[0].message.replace(/:\n[^]*/, "") };
  try {
    return { value: document.toJS({ reviver: narrow }) };
  } catch (error) {
    return { error: (error as Error).message }; // An alias without its anchor, or too many aliases.
  }
}

export function readValues(text: string | Document): { values: Tree; error?: string } {
  const { value, error } = readValue(text);
  if (isTree(value)) return { values: value };
  return { values: {}, error: error ?? (value === null ? undefined : "values must be keys with values, such as replicas: 2") };
}

const keyOf = (pair: Pair) => String(isScalar(pair.key) ? pair.key.value : pair.key);

// Of two equal keys, the last counts.
const pairOf = (map: unknown, key?: string) => (isMap(map) ? map.items.findLast((pair) => keyOf(pair) === key) : undefined);

export const pairAt = (document: Document, path: Path) => pairOf(nodeAt(document, path.slice(0, -1)), path.at(-1));

const nodeAt = (document: Document, path: Path) => path.reduce<unknown>((node, key) => pairOf(node, key)?.value, document.contents);

function commentsOf(...nodes: unknown[]) {
  return nodes.filter(isNode).flatMap((node) => [node.commentBefore ?? [], node.comment ?? []].flat());
}

function put(document: Document, path: Path, value: unknown) {
  if (!isMap(document.contents)) {
    document.commentBefore = [...commentsOf(document.contents), document.commentBefore ?? []].flat().join("\n") || null;
    document.contents = new YAMLMap(document.schema);
  }
  let map = document.contents as YAMLMap;
  for (const [depth, key] of path.entries()) {
    const pair = pairOf(map, key) ?? addPair(document, map, key);
    if (depth === path.length - 1) replace(pair, isNode(value) ? value : document.createNode(value));
    else if (!isMap(pair.value)) replace(pair, mapFor(document, pair.value));
    map = pair.value as YAMLMap;
  }
}

function addPair(document: Document, map: YAMLMap, key: string): Pair {
  const pair = document.createPair(key, null);
  if (map.items.length === 0) map.flow = false;
  map.items.push(pair);
  return pair;
}

/** A map to write into. An alias is copied, so that its other uses stay as they are. */
function mapFor(document: Document, old: unknown) {
  const aliased: unknown = isAlias(old) ? old.toJS(document) : undefined;
  return document.createNode(isTree(aliased) ? aliased : {});
}

function replace(pair: Pair, node: Node) {
  const old = pair.value;
  if (isScalar(old) || isAlias(old)) {
    node.commentBefore ??= old.commentBefore;
    node.comment ??= old.comment;
  }
  pair.value = node;
}

/** Removes a key, and the maps that this leaves empty. Their comments move to what follows. */
function remove(document: Document, path: Path, carried: string[] = []) {
  const map = nodeAt(document, path.slice(0, -1));
  const pair = pairOf(map, path.at(-1));
  if (!isMap(map) || !pair) return;
  const comments = [...commentsOf(pair.key, pair.value), ...carried];
  const index = map.items.indexOf(pair);
  map.items.splice(index, 1);
  const next = map.items[index]?.key;
  if (isNode(next)) next.commentBefore = [...comments, ...commentsOf(next)].join("\n") || null;
  else if (map.items.length === 0 && path.length > 1) remove(document, path.slice(0, -1), comments);
  else map.comment = [...comments, map.comment ?? []].flat().join("\n") || null;
}

export interface Edit {
  path: Path;
  /** A value, a node with its own comments, or undefined to fall back to the layers below. */
  value: unknown;
}

/** Applies edits. One that only repeats what the layers below say removes its key, unless a comment explains it. */
export function edit(text: string, below: Tree, edits: Edit[]): string {
  const document = parse(text);
  if (edits.some(({ path }) => touchesAnchor(document, path))) inlineAliases(document);
  for (const { path, value } of edits) {
    const pair = pairAt(document, path);
    const meant: unknown = isNode(value) ? value.toJS(document, { reviver: narrow }) : value;
    const needless = same(meant, valueAt(below, path)) && commentsOf(pair?.key, pair?.value).length === 0;
    if (value === undefined || needless) remove(document, path);
    // A merge key or an alias may still set it.
    const inherited = needless && !same(meant, valueAt(readValue(document).value, path) ?? meant);
    if (value !== undefined && (!needless || inherited)) put(document, path, value);
  }
  if (!isMap(document.contents) || document.contents.items.length > 0) return document.contents ? print(document) : text;
  const comments = [document.commentBefore ?? [], commentsOf(document.contents), document.comment ?? []].flat();
  return comments.flatMap((comment) => comment.split("\n").map((line) => (line ? `#${line}\n` : "\n"))).join("");
}

function touchesAnchor(document: Document, path: Path) {
  const anchored = (node: unknown) => isNode(node) && Boolean(node.anchor);
  let found = path.some((_, depth) => anchored(nodeAt(document, path.slice(0, depth + 1))));
  const target = nodeAt(document, path);
  if (isNode(target)) visit(target, { Node: (_, node) => void (found ||= anchored(node)) });
  return found;
}

/** A field changes one value, so what shared it through an anchor gets a copy first. */
function inlineAliases(document: Document) {
  visit(document, {
    Alias: (_, alias) =>
      Object.assign(document.createNode(alias.toJS(document), { aliasDuplicateObjects: false }), { comment: alias.comment }),
  });
}

/** One value of the document as YAML of its own, or else the given value. */
export function excerpt(document: Document, path: Path, value: unknown): string {
  const node = nodeAt(document, path);
  const part = new Document(null, asHelmReads);
  let aliased = false as boolean;
  if (isNode(node)) visit(node, { Alias: () => void (aliased = true) });
  part.contents = isNode(node) && !aliased ? node : part.createNode(value);
  return print(part)
    .replace(/^(\{\}|\[\]|null)?\n$/, "")
    .trimEnd();
}

/** The values of an instance, from the JSON text of the API's answer, whose numbers JSON.parse could round. */
export function valuesFromJson(answer: string): string {
  const document = parseDocument(answer, { intAsBigInt: true });
  const values = valueAt(document.toJS(), ["values"]);
  return isTree(values) && Object.keys(values).length > 0 ? print(new Document(values, asHelmReads)) : "";
}
