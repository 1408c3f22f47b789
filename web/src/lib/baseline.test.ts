import { expect, test } from "vitest";
import { changesFrom } from "./baseline";

test("a diff names the revision that it compares with", () => {
  expect(changesFrom({ revision: 4, version: "1.0.0" }, "1.0.0")).toBe("Changes from revision 4.");
  expect(changesFrom({ revision: 4, version: "1.0.0" }, "2.0.0")).toBe("Changes from revision 4, and from version 1.0.0 to 2.0.0.");
  expect(changesFrom({ revision: 5, earlierRevisions: [4] }, "1.0.0")).toBe(
    "Changes from revision 5, which is applied in part, and from what is left of revision 4.",
  );
  expect(changesFrom({ nothingApplied: true }, "1.0.0")).toContain("No revision is applied");
  expect(changesFrom(undefined, "1.0.0")).toBe("There is no revision to compare with.");
});
