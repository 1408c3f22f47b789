// The parser's events for a text, as far as Helm's parser would accept it.
import { EVENT_ID, getScalarValue, parseEvents, YAMLException, type Event } from "js-yaml";

/** Why a text cannot be read, in words for the person who typed it. */
export class YamlError extends Error {
  constructor(text: string, offset: number, reason: string) {
    super(`line ${text.slice(0, Math.min(offset, text.trimEnd().length)).split("\n").length}: ${reason}`);
  }
}

/** An event, with a scalar's text as its quotes and escapes mean it. */
export type Token = Event & { text?: string };

const padding = " ".repeat(32);
const maxPadded = 200;
const offsetFields = ["start", "valueStart", "valueEnd", "anchorStart", "anchorEnd", "tagStart", "tagEnd"];

/** Helm, unlike the standard, ignores indentation between brackets and quotes. So the parser gets a copy with those lines indented. */
export function tokensOf(text: string): Token[] {
  let input = text.endsWith("\n") ? text : `${text}\n`;
  const padded: number[] = [];
  const original = (offset: number) => offset - padding.length * padded.filter((at) => at < offset).length;
  for (;;) {
    try {
      const tokens: Token[] = parseEvents(input, {});
      for (const token of tokens) if (token.type === EVENT_ID.SCALAR) token.text = getScalarValue(input, token);
      return padded.length > 0 ? tokens.map((token) => moved(token, original)) : tokens;
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const at = error.mark?.position ?? 0;
      if (error.reason !== "deficient indentation" || padded.length === maxPadded) throw explain(text, original(at), error.reason);
      padded.push(at);
      input = input.slice(0, at) + padding + input.slice(at);
    }
  }
}

const moved = (token: Token, move: (offset: number) => number) =>
  Object.fromEntries(
    Object.entries(token).map(([name, value]) => [name, offsetFields.includes(name) ? move(value as number) : value]),
  ) as Token;

function explain(text: string, at: number, reason: string) {
  const secondColon = text[at] === ":" && /:\s/.test(text.slice(text.lastIndexOf("\n", at) + 1, at));
  if (secondColon) return new YamlError(text, at, "text that holds a colon and a space needs quotes");
  return new YamlError(text, at, reason.includes("end of the stream") ? "a bracket or a quote is not closed" : reason);
}
