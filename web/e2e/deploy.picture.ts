// "npm run picture" takes the picture that the README and the manual show.
import { button, expect, settledCheck, signIn, test } from "./fixtures";

test("the deploy page, with a finding and its fix", async ({ page, admin }) => {
  const workspace = await admin.workspace("research");
  await admin.deploy(workspace, { name: "embed", chart: "charts/vllm-serve", values: { resources: { cpuRequest: 4 } } });
  await signIn(page, await admin.member(workspace, "owner", "demo"), `/workspaces/${workspace}/deploy?chart=charts/vllm-serve`);
  await page.getByLabel("Name", { exact: true }).fill("chat");
  await page.getByRole("textbox", { name: "CPUs" }).fill("12");
  await expect(settledCheck(page)).toContainText("Will not run");
  await expect(button(page, "Apply the fix")).toBeVisible();
  await page.getByRole("textbox", { name: "CPUs" }).blur();
  await page.setViewportSize({ width: 1360, height: 1040 });
  await page.screenshot({ path: "../docs/images/deploy.png" });
});
