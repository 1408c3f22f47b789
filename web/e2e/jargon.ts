import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";

const shared = readFileSync(new URL("../../internal/server/servertest/jargon.json", import.meta.url), "utf8");

const patterns = Object.entries({
  ...(JSON.parse(shared) as Record<string, string>),
  "a word of JavaScript": String.raw`\[object Object\]|\bundefined\b|\bNaN\b|Invalid Date|Failed to fetch|\b(Type|Syntax|Range)Error\b`,
});

/** Reports each alert, notice and finding that only a programmer could read, however briefly it is on the page. */
export async function watchForJargon(page: Page, report: (complaint: string) => void) {
  await page.exposeFunction("readMessage", (text: string) => {
    for (const [kind, pattern] of patterns) if (new RegExp(pattern).test(text)) report(`${kind}, in: ${text}`);
  });
  await page.addInitScript(() => {
    const messages = "[role=alert], [role=status], [role=note], [aria-label=Findings] p, [aria-label='Not checked'] p";
    const seen = new Set<string>();
    const textOf = (node: Node): string => node.nodeValue ?? [...node.childNodes].map(textOf).join(" ");
    new MutationObserver(() => {
      for (const message of document.querySelectorAll(messages)) {
        // This finding is about the flags of the user's own program.
        if (message.closest("li")?.textContent.includes("values/parallelism-mismatch")) continue;
        const text = textOf(message);
        if (!seen.has(text)) void (window as unknown as { readMessage: (text: string) => Promise<void> }).readMessage(text);
        seen.add(text);
      }
    }).observe(document, { subtree: true, childList: true, characterData: true });
  });
}
