// Generates values files in the ways that people write them, for the property test. It shares no code with the reader or the printer.
import fc from "fast-check";

const numberLike = "e5 E2 . 007 1e3 1_000 0o17 0x1F 0b11 -0b1 1.10 +1 .5 1. -0 1e-7 0o9 1.2.3 12:30 2026-01-01 -_1 12345678901234567890";
const words = "yes No ON y n ~ null Null true tRUE = 500m 16Gi --flag a#b é 8 -3 0.5";
const spellings = [...numberLike.split(" "), ...words.split(" "), "two words", '"007"', "'it''s'", '"a # b"', '"\\u00e9\\n"', "!!str 5"];

/** Text that a person could type into a field. */
export const typedText = fc.oneof(
  fc.constantFrom(...spellings, "", " x", "x ", "a: b", "- a", "<<", "---", "...", "? x", "a?b", "[a]", "*x", "&x", "%", ".nan", "-.inf"),
  fc.string({ unit: fc.constantFrom(...Array.from("0179abefox._+-")), maxLength: 5 }),
  fc.string({ unit: fc.constantFrom(...Array.from("ab \n\n\t#:,-'\"\\|{]\u0085\u2028\u007f\ufeff\r"), "😀"), maxLength: 8 }),
);

export const keys = fc.constantFrom("a", "b", "c", "d", "x.y/z", "8080", "two words");

type Shape = string | { block: string } | { alias: number } | { anchor: boolean; flow: boolean; items: Item[]; list: boolean };

interface Item {
  key: string;
  value: Shape;
  /** Chooses its comments, its spaces and whether it merges. */
  whim: number;
}

const { shape } = fc.letrec<{ shape: Shape }>((tie) => ({
  shape: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: fc.constantFrom("", ...spellings), weight: 5 },
    fc.record({ block: fc.constantFrom("|", "|-", ">", "|+") }),
    fc.record({ alias: fc.nat(5) }),
    { arbitrary: fc.record({ anchor: fc.boolean(), flow: fc.boolean(), list: fc.boolean(), items: itemsOf(tie("shape")) }), weight: 5 },
  ),
}));

function itemsOf(value: fc.Arbitrary<Shape>) {
  return fc.array(fc.record({ key: keys, value, whim: fc.noBias(fc.nat(9999)) }), { maxLength: 4 });
}

class Writer {
  private anchors: { name: string; list: boolean }[] = [];
  private count = 0;

  constructor(private readonly step: number) {}

  private comment = (wanted: boolean, lead: string) => (wanted ? `${lead}# note ${this.count++};` : "");

  /** What follows a colon or a dash at this margin, up to the end of its last line. */
  private value(shape: Shape, margin: string, whim: number, inFlow: boolean, afterDash: boolean): string {
    const note = this.comment(!inFlow && whim % 3 === 0, whim % 2 ? " " : "   ");
    const inner = margin + " ".repeat(this.step);
    if (typeof shape === "string") return `${shape && " "}${shape || (inFlow ? " ~" : "")}${note}`;
    if ("block" in shape) return inFlow ? " text" : ` ${shape.block}${note}\n${inner}-- one\n\n${inner}# no comment`;
    if ("alias" in shape)
      return ` ${this.anchors.length > 0 ? `*${this.anchors[shape.alias % this.anchors.length]?.name ?? ""}` : "x"}${note}`;
    const name = shape.anchor ? `k${this.count++}` : "";
    let text: string;
    if (inFlow || shape.flow || shape.items.length === 0) text = ` ${this.brackets(shape.items, shape.list, margin, whim)}${note}`;
    else if (afterDash && !name && !note) text = ` ${this.lines(shape.items, shape.list, `${margin}  `, true).trimStart()}`;
    else text = `${note}\n${this.lines(shape.items, shape.list, shape.list && !afterDash && whim % 4 === 1 ? margin : inner)}`;
    if (name) this.anchors.push({ name, list: shape.list });
    return (name && ` &${name}`) + text;
  }

  private brackets(items: Item[], list: boolean, margin: string, whim: number) {
    const texts = items.map(({ key, value, whim }) => (list ? "" : `${key}:`) + this.value(value, margin, whim, true, false));
    const tall = texts.map(
      (text, at) => `\n${margin}  ${text.trim()}${at < texts.length - 1 || whim % 2 ? "," : ""}${this.comment(at === 1, " ")}`,
    );
    const body = whim % 5 === 0 ? `${tall.join("")}\n${margin}` : texts.map((text) => text.trim()).join(", ");
    return list ? `[${body}]` : `{${body}}`;
  }

  lines(items: Item[], list: boolean, margin: string, compact = false): string {
    const lines = items.map(({ key, value, whim }, at) => {
      const above = compact && at === 0 ? "" : (whim % 7 === 0 ? "\n" : "") + this.comment(whim % 5 === 0, margin).replace(/;$/, ";\n");
      const merged = !list && whim % 11 === 0 ? this.anchors.find((anchor) => !anchor.list) : undefined;
      if (merged) return `${above}${margin}<<: *${merged.name}`;
      return `${above}${margin}${list ? "-" : `${key}:`}${this.value(value, margin, whim, false, list)}`;
    });
    return lines.join("\n");
  }

  document(items: Item[]) {
    this.anchors = [];
    return `${this.lines(items, false, "")}\n`;
  }
}

export const documents = fc
  .record({
    parts: fc.oneof(fc.tuple(itemsOf(shape)), fc.array(itemsOf(shape), { minLength: 1, maxLength: 3 })),
    step: fc.constantFrom(2, 4),
    saved: fc.constantFrom("plainly", "plainly", "on Windows", "without a last line end"),
  })
  .map(({ parts, step, saved }) => {
    const writer = new Writer(step);
    const text = parts.map((items) => writer.document(items)).join("---\n");
    return saved === "plainly" ? text : saved === "on Windows" ? text.replaceAll("\n", "\r\n") : text.slice(0, -1);
  });
