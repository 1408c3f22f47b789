import { expect, test } from "vitest";
import { changeInWords, detailsInWords } from "./words";

test("a change is told without a field's name, and a secret one without contents", () => {
  expect(changeInWords({ field: "admin", kind: "changed", from: "true", to: "false" })).toBe("Admin: from yes to no");
  expect(changeInWords({ field: "values", key: "env.KEY", kind: "changed" })).toBe("Value env.KEY: changed");
  expect(changeInWords({ field: "quota", key: "pods", kind: "removed", from: "9" })).toBe("pods in the quota: removed, was 9");
  expect(changeInWords({ field: "limits.container.defaultRequest", key: "memory", kind: "added", to: "1Gi" })).toBe(
    "memory, container default request: set to 1 GiB",
  );
});

test("an event without changes tells its details in words", () => {
  const details = { quota: "[pods:9 requests.memory:16Gi]", grants: "{}", podSecurity: "baseline", lifetime: "168h0m0s" };
  expect(detailsInWords({ details })).toEqual(["Quota: pods 9, requests.memory 16 GiB", "Pod security: baseline", "Lifetime: 7 days"]);
  expect(detailsInWords({ details: { grants: '{"priorityClasses":["a","b"],"nodeName":true}' } })).toEqual([
    "Grants: priority classes a, b, node name",
  ]);
});
