// Writes new values. What is already in a document is never printed again.
import { DEFAULT_SCALAR_STYLE_RULES, dump, SCALAR_STYLE, type DumpOptions, type ScalarLayout } from "js-yaml";
import { schema } from "./scalars";

/** Quotes what Helm's parser would end a line or a scalar at, and text whose blank edges a block would need indicators for. */
function quoteFragile(layout: ScalarLayout) {
  const fragile = layout.flowOnly ? /[?:\u0085\u2028\u2029]/ : /[\u0085\u2028\u2029]|^\s|\n\s+$/;
  if (fragile.test(layout.node.value)) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

const scalarStyleRules = [quoteFragile, ...Object.values(DEFAULT_SCALAR_STYLE_RULES)];

/** The value as the lines of a document, without the last line end. */
export const print = (value: unknown, options?: DumpOptions) =>
  dump(value, { schema, scalarStyleRules, lineWidth: -1, noRefs: true, quoteStyle: "double", ...options }).slice(0, -1);

/** The value on one line, as it may stand between brackets. */
export const printInline = (value: unknown, options?: DumpOptions) => print([value], { flowLevel: 0, ...options }).slice(1, -1);

/** What follows a colon or a dash: the rest of that line, and more lines whose indentation counts from the key or the dash. */
export interface Piece {
  head: string;
  lines: string[];
}

export function pieceOf(value: unknown, after: "key" | "dash", options?: DumpOptions): Piece {
  const [first = "", ...lines] = print(after === "key" ? { k: value } : [value], options).split("\n");
  return { head: first.replace(/^(k:|-) ?/, ""), lines };
}
