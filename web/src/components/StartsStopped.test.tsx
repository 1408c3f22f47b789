import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import type { Schemas } from "@/lib/api";
import { StartsStopped } from "./StartsStopped";

const shown = (code: string) => {
  const finding = { code, severity: "warning", message: "chat is stopped, and this upgrade starts it" };
  return renderToStaticMarkup(<StartsStopped report={{ verdict: "runs", findings: [finding], unchecked: [] } as Schemas["Report"]} />);
};

test("a review says that it starts a stopped instance", () => {
  expect(shown("upgrade/starts-stopped")).toContain("chat is stopped, and this upgrade starts it");
  expect(shown("values/dropped")).toBe("");
});
