import { readFileSync } from "node:fs";
import { expect, inspect, link, signIn, test } from "./fixtures";
import { fill } from "./large";

test("use over time is drawn by workspace, and can be downloaded", async ({ page }) => {
  // A test cannot wait for weeks of use, so the 27 days before today are written into the database.
  fill(
    27,
    `INSERT INTO daily_use (day, workspace, instance, deployer, cluster, resource, accelerator, edition, currency, hours)
     SELECT date('now', -(n + 1) || ' days'), team.column1, '', '', 'sandbox', item.column1, item.column2, 0, '',
       iif(item.column1 = 'cpu', (4 - team.column2) * (40 + n % 3 * 10), team.column2 * (6 + n % 9 * 2))
     FROM numbers, (VALUES ('language', 3), ('vision', 2), ('speech', 1)) team, (VALUES ('cpu', ''), ('nvidia.com/gpu', 'L4')) item`,
  );
  await signIn(page, "admin", "/admin/usage");
  await expect(page.getByRole("img", { name: /^GPU-hours by day\. The most was 132,/ })).toBeVisible();
  await expect(page.getByRole("row", { name: "language" })).toContainText(/1,134\s*1,350/);
  await inspect(page, "admin-usage");

  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download CSV").click()]);
  const file = readFileSync(await download.path(), "utf8");
  expect(file).toMatch(/^day,workspace,cpu_hours,gpu_hours\n[\d-]{10},language,60\.000,66\.000\n/);
  expect(file.match(/,vision,/g)).toHaveLength(27);
});
