// Generated documents get generated edits. What they mean, before and after, is what the server's reader says.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { isList, isTree, valueAt, Verbatim, withValue, type Steps } from "@/lib/tree";
import { EditError, detached } from "./attempt";
import { documents, keys, typedText } from "./documents.arbitrary";
import { set } from "./edit";
import { excerpt, writeExcerpt } from "./excerpt";
import { setLines } from "./lines";
import { entryAt } from "./places";
import { remove } from "./remove";
import { parse, type Source } from "./source";

const scalars = fc.oneof(typedText, typedText, fc.constantFrom<unknown>(true, false, null, 0, -2, 0.5, 1e21));
const values = fc.oneof(
  { arbitrary: scalars, weight: 3 },
  fc.array(fc.oneof(scalars, fc.dictionary(keys, scalars, { maxKeys: 2 })), { maxLength: 2 }),
);
const generated = fc.record({ text: documents, pick: fc.noBias(fc.nat()), key: keys, value: values, line: typedText });
const seed = Number(process.env.SEED ?? 1);

function pathsIn(value: unknown, above: Steps = []): Steps[] {
  const steps = isList(value) ? [...value.keys()] : isTree(value) ? Object.keys(value) : [];
  return steps.flatMap((step) => [[...above, step], ...pathsIn(valueAt(value, [step]), [...above, step])]);
}

interface Trial {
  verb: "set" | "add" | "remove" | "retype" | "add a line";
  path: Steps;
  value?: unknown;
  before: Source;
  after?: string;
}

function trial(verb: Trial["verb"], before: Source, path: Steps, value: unknown, edit: (source: Source) => Source): Trial {
  try {
    // Aliases would follow, and change more than the one value. So they get copies first, as for a fix.
    return { verb, path, value, before, after: edit(detached(before, [path])).text };
  } catch (error) {
    if (error instanceof EditError) return { verb, path, value, before };
    throw error;
  }
}

const trials = fc.sample(generated, { seed, numRuns: 1500 }).flatMap(({ text, pick, key, value, line }) => {
  const source = parse(text);
  const paths = pathsIn(source.values);
  const path = paths[pick % paths.length] ?? [key];
  const old = valueAt(source.values, path);
  const lines = isList(old) && old.every((item) => typeof item === "string" || item instanceof Verbatim) ? old.map(String) : undefined;
  const added = isTree(old) ? [...path, "new", key] : ["new"];
  return [
    trial("set", source, path, value, (source) => set(source, path, value)),
    trial("add", source, added, value, (source) => set(source, added, value)),
    trial("remove", source, path, undefined, (source) => remove(source, [path])),
    ...(old !== undefined && path.every((step) => typeof step === "string")
      ? [trial("retype", source, path, undefined, (source) => writeExcerpt(source, [...path], excerpt(source, [...path])))]
      : []),
    ...(lines ? [trial("add a line", source, [...path, lines.length], line, (source) => setLines(source, path, [...lines, line]))] : []),
  ];
});

const done = trials.flatMap(({ after, ...rest }) => (after === undefined ? [] : [{ ...rest, after }]));
const named = ({ verb, path, value, before, after }: Trial) =>
  `${verb} ${JSON.stringify([path, value])} in\n${before.text}\ngave\n${after ?? ""}`;
let serverReads: Map<string, unknown>;

beforeAll(() => {
  const texts = [...new Set(done.flatMap(({ before, after }) => [before.text, after]))];
  const answer = execFileSync("go", ["run", "./e2e/values"], { input: JSON.stringify(texts), encoding: "utf8", maxBuffer: 1 << 28 });
  serverReads = new Map((JSON.parse(answer) as unknown[]).map((tree, index) => [texts[index] ?? "", tree]));
}, 1_800_000);

/** The server's values, with a mark wherever the browser leaves a scalar to it. */
function besideVerbatim(server: unknown, browser: unknown): unknown {
  if (browser instanceof Verbatim && typeof server !== "object") return browser;
  if (isList(server)) return server.map((item, index) => besideVerbatim(item, valueAt(browser, [index])));
  return isTree(server)
    ? Object.fromEntries(Object.entries(server).map(([key, child]) => [key, besideVerbatim(child, valueAt(browser, [key]))]))
    : server;
}

function withoutEmptied(tree: unknown, path: Steps): unknown {
  const [pruned, above] = [withValue(tree, path, undefined), path.slice(0, -1)];
  const emptied =
    above.length > 0 && path.every((step) => typeof step === "string") && Object.keys(valueAt(pruned, above) ?? {}).length === 0;
  return emptied ? withoutEmptied(pruned, above) : pruned;
}

test("whatever the browser reads a meaning into, the server reads the same", () => {
  for (const { before } of done) expect(before.values, before.text).toEqual(besideVerbatim(serverReads.get(before.text), before.values));
});

test("to the server, an edit changes that one value and no other", () => {
  for (const one of done) {
    const { verb, path, value, before, after } = one;
    const old = serverReads.get(before.text);
    const wanted = verb === "retype" ? old : verb === "remove" ? withoutEmptied(old, path) : withValue(old, path, value);
    expect(serverReads.get(after), named(one)).toEqual(wanted);
  }
});

test("no comment is lost", () => {
  const notes = (text: string) => text.match(/# note \d+;/g)?.sort();
  for (const one of done) expect(notes(one.after), named(one)).toEqual(notes(one.before.text));
});

test("a value that is set leaves every line but its own as it was", () => {
  const written = done.filter(({ verb, before, path }) => verb === "set" && entryAt(before, path) && before.aliases.length === 0);
  expect(written.length).toBeGreaterThan(500);
  for (const one of written) {
    const { start = 0, node } = entryAt(one.before, one.path) ?? {};
    const [above, below] = [one.before.text.slice(0, start).replace(/.*$/, ""), one.before.text.slice(node?.end).replace(/^.*/, "")];
    expect([one.after.startsWith(above), one.after.endsWith(below)], named(one)).toEqual([true, true]);
  }
});

test("a key or a line that is added takes no character away", () => {
  for (const one of done.filter(
    ({ verb, before }) => verb.startsWith("add") && before.aliases.length === 0 && !/\{\s*\}|\[\s*\]/.test(before.text),
  )) {
    const found = Array.from(one.after).reduce((at, character) => at + Number(one.before.text[at] === character), 0);
    expect(found, named(one)).toBe(one.before.text.length);
  }
});

test("an edit is refused only where documents or anchors are entangled", () => {
  const refused = trials.filter(({ after }) => after === undefined);
  for (const one of refused) expect(one.before.roots.length > 1 || one.before.aliases.length > 0, named(one)).toBe(true);
  expect(refused.length).toBeLessThan(trials.length / 100);
});
