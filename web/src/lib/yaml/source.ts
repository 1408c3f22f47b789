// A YAML text as a tree of its places, so that an edit can change one of them and leave the rest.
import { isTree, merge, type Tree } from "@/lib/tree";
import { YamlError } from "./events";
import type { Node, Range } from "./nodes";
import { Reader } from "./reader";

export interface Source {
  text: string;
  /** One for each document. */
  roots: Node[];
  /** As Helm merges the documents. */
  values: Tree;
  aliases: Node[];
  anchors: Map<string, Node>;
  comments: Range[];
}

/** Reads any YAML, or throws a YamlError. A part of a document may use that document's anchors. */
export function parse(text: string, anchors: Source["anchors"] = new Map()): Source {
  const reader = new Reader(text, new Map(anchors));
  const roots = reader.documents();
  const [first = {}, ...rest] = roots.map(({ value }) => value).filter(isTree);
  return { text, roots, values: rest.reduce(merge, first), aliases: reader.aliases, anchors: reader.anchors, comments: reader.comments };
}

/** Reads a values file, or tells why it cannot. */
export function readValues(text: string): { source: Source; error?: string } {
  try {
    const source = parse(text);
    const stray = source.roots.find(({ value }) => value !== null && !isTree(value));
    if (stray) throw new YamlError(text, stray.start, "values must be keys with values, such as replicas: 2");
    return { source };
  } catch (error) {
    if (error instanceof YamlError) return { source: parse(""), error: error.message };
    throw error;
  }
}
