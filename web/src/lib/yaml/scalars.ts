// The server decides what a scalar means, since it has Helm's reader. The browser knows the words for true, false and null, and
// numbers in their one plain spelling. Whatever else might be a number is kept as spelled, and text that looks like one is quoted.
import { defineScalarTag, FAILSAFE_SCHEMA, mergeTag, NOT_RESOLVED } from "js-yaml";
import { Verbatim } from "@/lib/tree";

const spellings = (words: string[], meaning: boolean | null) =>
  words.flatMap((word) => [word, word.charAt(0).toUpperCase() + word.slice(1), word.toUpperCase()].map((text) => [text, meaning] as const));

const words = new Map([
  ...spellings(["true", "yes", "y", "on"], true),
  ...spellings(["false", "no", "n", "off"], false),
  ...spellings(["null", "~", ""], null),
]);

const numberLike = /^[-+]?(0[box][-+]?[\da-f]+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.inf|\.nan)$/i;

/** What a scalar without quotes stands for. */
export function plainValue(text: string): unknown {
  const word = words.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text) || !numberLike.test(text.replaceAll("_", ""))) return text;
  return String(Number(text)) === text ? Number(text) : new Verbatim(text);
}

/** Tells the printer how to write all that is not text, and so which text needs quotes. */
export const schema = FAILSAFE_SCHEMA.withTags(
  mergeTag,
  defineScalarTag("!plain", {
    implicit: true,
    resolve: (text) => (plainValue(text) === text ? NOT_RESOLVED : plainValue(text)),
    identify: (value) => typeof value !== "string" && (typeof value !== "object" || value === null || value instanceof Verbatim),
    represent: String,
  }),
);
