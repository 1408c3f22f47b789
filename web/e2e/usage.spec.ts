import { readFileSync } from "node:fs";
import { expect, inspect, link, signIn, test } from "./fixtures";

test("use over time is drawn by workspace, and can be downloaded", async ({ page }) => {
  // A test cannot wait for weeks of use, so the chart's figures are simulated. The file is the server's.
  const items = ["research", "vision", "speech"].flatMap((workspace, w) =>
    Array.from({ length: 28 }, (_, n) => ({
      day: new Date(Date.now() - n * 86_400_000).toISOString().slice(0, 10),
      workspace,
      gpuHours: (3 - w) * (6 + (n % 7) * 2),
      cpuHours: (w + 1) * (40 + (n % 4) * 10),
    })),
  );
  await page.route("/api/v1/usage?*", (route) => route.fulfill({ json: { items, next: "" } }));
  await signIn(page, "admin", "/admin/usage");
  await expect(page.getByRole("img", { name: /^GPU-hours by day\. The most was 108,/ })).toBeVisible();
  await expect(page.getByRole("row", { name: "research" })).toContainText(/1,008\s*1,540/);
  await inspect(page, "admin-usage");

  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download CSV").click()]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(/^day,workspace,cpu_hours,gpu_hours\n/);
});
