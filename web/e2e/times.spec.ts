import type { Schemas } from "@/lib/api";
import { button, expect, inspect, link, signIn, test, unique } from "./fixtures";

const [minute, hour] = [60_000, 3_600_000];

test("no time contradicts its sentence, whatever the browser's clock says and however long a page is open", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("times"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", lifetime: "2h" });
  await page.clock.install({ time: Date.now() + 5 * hour });
  await signIn(page, await admin.member(workspace, "deployer"));
  const [notice, row] = [page.getByRole("region", { name: "About to expire" }), page.getByRole("row", { name: "site" })];
  const recently = /(just now|\d minutes? ago)$/;

  await test.step("the browser's clock is ahead, and then behind", async () => {
    await expect(notice).toContainText("site will be stopped in 2 hours");
    await expect(row).toContainText(recently);
    await page.clock.setSystemTime(Date.now() - 30 * 24 * hour);
    await link(page, "Access").click();
    await button(page, "New token").click();
    await page.getByLabel("Name").fill("ci");
    await page.getByLabel("Expires after").selectOption("7");
    await button(page, "Create").click();
    await button(page, "Done").click();
    await expect(page.getByRole("row", { name: "ci" })).toContainText("in 7 days");
  });

  await test.step("a token ends while its page is open", async () => {
    await page.route("**/api/v1/**", (route) => route.abort());
    await page.clock.fastForward(9 * 24 * hour);
    await expect(page.getByRole("row", { name: "ci" })).toContainText("expired 2 days ago");
    await page.unrouteAll();
  });

  await test.step("a stop is overdue, and a replica's clock is ahead", async () => {
    const from = (now: number) => new Date(Date.now() + now).toISOString();
    await page.route(/\/api\/v1\/workspaces\/[^/]+\/instances\?/, async (route) => {
      const response = await route.fetch();
      const { items } = (await response.json()) as { items: Schemas["InstanceSummary"][] };
      const late = items.map((item) => ({ ...item, expiresAt: from(-20 * minute), updatedAt: from(10 * minute) }));
      await route.fulfill({ response, json: { items: late, next: "" } });
    });
    await page.goto(`/workspaces/${workspace}`);
    await expect(notice).toContainText("site is due to be stopped, since it expired 20 minutes ago");
    await expect(row).toContainText(/Healthy.*expired 20 minutes ago\s*just now$/);
    await inspect(page, "instances-overdue");
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });
});
