import { COLLECTION_STYLE, EVENT_ID, SCALAR_STYLE } from "js-yaml";
import type { AliasEvent, MappingEvent, ScalarEvent, SequenceEvent } from "js-yaml";
import { Verbatim } from "@/lib/tree";
import { tokensOf, YamlError, type Token } from "./events";
import { clashIn, pairsOf, type Entry, type Node, type Range } from "./nodes";
import { plainValue } from "./scalars";

// The server's own limit. Past it, aliases could keep the page busy for ever.
const maxNodes = 500_000;

const blank = /(?:[ \t\r\n\ufeff]+|#[^\r\n]*)*/y;

/** Makes nodes of the parser's events. Those tell where scalars are. Colons, dashes, commas and comments are found in the gaps between them. */
export class Reader {
  readonly aliases: Node[] = [];
  readonly comments: Range[] = [];
  private readonly tokens: Token[];
  private next = 0;
  private at = 0;

  constructor(
    private readonly text: string,
    readonly anchors: Map<string, Node>,
  ) {
    this.tokens = tokensOf(text);
  }

  documents() {
    const roots: Node[] = [];
    while (this.tokens[this.next++]) {
      roots.push(this.node(false).node);
      this.next++;
    }
    this.moveTo(this.text.length);
    return roots;
  }

  private moveTo(offset: number) {
    if (offset <= this.at) return;
    const gap = this.text.slice(this.at, offset);
    for (const { index, 0: comment } of gap.includes("#") ? gap.matchAll(/(?<![^\s\ufeff])#[^\r\n]*/g) : [])
      this.comments.push({ start: this.at + index, end: this.at + index + comment.length });
    this.at = offset;
  }

  /** Where the next character stands that is no space or comment. */
  private peek() {
    blank.lastIndex = this.at;
    blank.test(this.text);
    return blank.lastIndex;
  }

  private take(indicator: string) {
    const at = this.peek();
    if (this.text[at] !== indicator) return undefined;
    this.moveTo(at + 1);
    return at;
  }

  private node(inFlow: boolean): { open: number; node: Node } {
    const token = this.tokens[this.next++] as (AliasEvent | ScalarEvent | MappingEvent | SequenceEvent) & Token;
    if (token.type === EVENT_ID.ALIAS) return { open: this.at, node: this.alias(token) };
    this.moveTo(token.anchorEnd);
    const open = this.at;
    const node = token.type === EVENT_ID.SCALAR ? this.scalar(token) : this.collection(token, inFlow);
    if (token.anchorStart >= 0) {
      node.anchor = token.anchorStart;
      this.anchors.set(this.text.slice(token.anchorStart, token.anchorEnd), node);
    }
    if (node.size > maxNodes) throw new YamlError(this.text, node.start, "there are too many values");
    return { open, node };
  }

  private alias({ anchorStart, anchorEnd: end }: AliasEvent): Node {
    const name = this.text.slice(anchorStart, end);
    const target = this.anchors.get(name);
    if (!target) throw new YamlError(this.text, end, `there is no anchor &${name} before *${name}`);
    const node: Node = { kind: "alias", start: anchorStart - 1, end, value: target.value, entries: [], target, size: target.size };
    this.moveTo(end);
    this.aliases.push(node);
    return node;
  }

  private scalar({ style, valueStart, valueEnd, tagStart, tagEnd, text = "" }: ScalarEvent & Token): Node {
    const tagged = tagStart >= this.at;
    const start = tagged || valueStart >= 0 ? this.peek() : this.at;
    this.moveTo(Math.max(start, tagEnd));
    const tag = this.text.slice(tagStart, tagEnd);
    const untagged = style === SCALAR_STYLE.PLAIN ? plainValue(text) : text;
    const value = !tag ? untagged : tag === "!!str" ? text : new Verbatim(`${tag} ${JSON.stringify(text)}`);
    const node: Node = { kind: "scalar", start, end: Math.max(this.at, valueEnd), value, entries: [], size: 1 };
    if (style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED) node.end++;
    else if (style !== SCALAR_STYLE.PLAIN) {
      const header = /^[|>][-+\d]*/.exec(this.text.slice(this.peek(), valueStart))?.[0] ?? "";
      const body = this.text.slice(valueStart, valueEnd).replace(header.includes("+") ? /\r?\n$/ : /(^|\r?\n)[ \r\n]*$/, "");
      node.headerEnd = this.peek() + header.length;
      node.end = body ? valueStart + body.length : node.headerEnd;
      this.moveTo(valueStart);
    }
    this.at = Math.max(this.at, node.end);
    return node;
  }

  private collection({ type, style, start }: MappingEvent | SequenceEvent, inFlow: boolean): Node {
    const [kind, opener, closer] = type === EVENT_ID.MAPPING ? (["map", "{", "}"] as const) : (["list", "[", "]"] as const);
    let previousEnd = this.at;
    this.moveTo(start);
    // In a list between brackets, "key: value" is a map without braces.
    const flow = style === COLLECTION_STYLE.FLOW && this.take(opener) !== undefined;
    const entries: Entry[] = [];
    while (this.tokens[this.next]?.type !== EVENT_ID.POP) {
      entries.push(this.entry(kind === "list" ? entries.length : undefined, previousEnd, inFlow || flow, flow));
      previousEnd = this.at;
    }
    this.next++;
    if (flow) this.take(closer);
    const clash = entries.some(({ merges, retyped }) => merges || retyped) && clashIn(entries);
    if (clash) throw new YamlError(this.text, start, `the key ${clash.key} stands with and without quotes, and Helm would take either`);
    const value = kind === "list" ? entries.map(({ node }) => node.value) : Object.fromEntries(entries.flatMap(pairsOf));
    const end = flow ? this.at : (entries.at(-1)?.node.end ?? start);
    return { kind, start, end, flow, value, entries, size: entries.reduce((size, { node }) => size + node.size, 1) };
  }

  private entry(index: number | undefined, previousEnd: number, inFlow: boolean, bracketed: boolean): Entry {
    const start = this.peek();
    if (index === undefined && /^\?\s/.test(this.text.slice(start, start + 2))) this.take("?");
    const key = index === undefined ? this.node(inFlow).node : undefined;
    if (key && (key.value === null || key.entries.length > 0)) throw new YamlError(this.text, start, "a key must be a word or a number");
    if (key ?? !inFlow) this.take(key ? ":" : "-");
    const merges = key !== undefined && this.text.slice(key.start, key.end) === "<<";
    return {
      key: index ?? String(key?.value),
      merges,
      retyped: key !== undefined && typeof key.value !== "string",
      previousEnd,
      start,
      ...this.node(inFlow),
      inFlow,
      comma: bracketed ? this.take(",") : undefined,
    };
  }
}
