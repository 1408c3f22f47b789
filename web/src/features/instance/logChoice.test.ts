import { expect, test } from "vitest";
import { choiceIn, mostTelling, podToShow, type Pod } from "./logChoice";

function pod(name: string, status: string, more: Partial<Pod> = {}): Pod {
  const hasLog = !["Pending", "ImagePullBackOff"].includes(status);
  const containers = ["main", "proxy"].map((name) => ({ name, image: "", status, ready: false, hasLog, restarts: more.restarts ?? 0 }));
  const [workload, log] = [
    { kind: "Job", name: "a" },
    { container: "main", previous: Boolean(more.restarts) },
  ];
  return { name, status, workload, log, containers, ready: false, restarts: 0, createdAt: "2026-01-01T00:00:00Z", ...more };
}

const crashed = pod("crashed", "CrashLoopBackOff", { failing: true, restarts: 3 });
const unpulled = pod("unpulled", "ImagePullBackOff", { failing: true });
const [loading, ready] = [pod("loading", "Running"), pod("ready", "Running", { ready: true })];
const [done, pending] = [pod("done", "Succeeded"), pod("pending", "Pending")];

test("a failure with a log tells most, and a pod that has not started least", () => {
  const rising = [pending, done, ready, loading, unpulled, crashed];
  expect(rising.map((_, n) => mostTelling(rising.slice(0, n + 1)))).toEqual(rising);
  const later = { ...crashed, createdAt: "2026-01-02T00:00:00Z" };
  expect(mostTelling([crashed, later])).toBe(later);
});

test("a log that nobody chose stays while its pod runs, unless another fails", () => {
  expect(podToShow([loading, ready], "ready")).toBe(ready);
  expect(podToShow([done, loading], "done")).toBe(loading);
  expect(podToShow([ready, crashed], "ready")).toBe(crashed);
  expect(podToShow([{ ...crashed, name: "twin" }, crashed], "crashed")).toBe(crashed);
});

test.each([
  ["", "main", true],
  ["container=main", "main", false],
  ["container=proxy&previous=true", "proxy", true],
  ["container=nothing", "main", true],
])("the address ?%s leads to container %s, previous run %s", (query, container, previous) => {
  expect(choiceIn(crashed, new URLSearchParams(query))).toEqual({ pod: "crashed", container, previous });
});
