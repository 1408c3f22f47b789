import type { Page } from "@playwright/test";
import { button, confirm, expect, heading, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { longChart } from "./large";
import { serveChart } from "./repository";

const editor = (page: Page) => page.getByRole("textbox", { name: "Your values" });
const lines = (page: Page) => editor(page).locator(".cm-line");

/** Empties the editor first: to type over coloured text, Chromium itself tries an inline style, which the policy refuses. */
async function write(page: Page, text: string) {
  await editor(page).press("ControlOrMeta+a");
  await editor(page).press("Delete");
  await page.keyboard.insertText(text);
}

test("the form and the editor share one document, whose comments and draft last", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("draft"));
  const user = await admin.member(workspace, "deployer");
  const address = `/workspaces/${workspace}/deploy?chart=charts/vllm-serve&view=yaml`;
  await signIn(page, user, address);
  await write(page, "# For the demo\nresources:\n  cpuRequest: 14 # plenty\n");
  await expect(editor(page).locator(".cm-line:has-text('cpuRequest') + [role=note]")).toContainText(/asks for more .*cpu/i);
  await inspect(page, "deploy-yaml");

  await button(page, "Apply the fix").click();
  await expect(lines(page).nth(2)).toHaveText("  cpuRequest: 12 # plenty");
  await button(page, "Undo the fix").click();
  await link(page, "Form").click();
  await expect(page.getByRole("textbox", { name: "CPUs" })).toHaveValue("14");
  await page.getByRole("textbox", { name: "CPUs" }).fill("500m");
  await page.getByLabel("Served name").fill("yes");

  const document = ["# For the demo", "resources:", "  cpuRequest: 500m # plenty", "model:", '  servedName: "yes"', ""];
  await link(page, "YAML").click();
  await expect(lines(page)).toHaveText(document);
  await page.reload();
  await expect(lines(page)).toHaveText(document);

  await write(page, "resources: [\n");
  await expect(settledCheck(page)).toContainText("Will not run");
  await link(page, "Form").click();
  await expect(page.getByText("The form cannot read the YAML")).toBeVisible();
  await button(page, "Discard").click();
  await expect(page.getByRole("textbox", { name: "CPUs" })).toHaveValue("8");
});

test("the editor offers the chart's keys, and the form the workspace's Secrets", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("hints"));
  await admin.call("PUT", `/workspaces/${workspace}/bindings/sandbox/secrets/hugging-face`, { data: { token: "none" } });
  await signIn(page, "admin", `/workspaces/${workspace}/deploy?chart=charts/vllm-serve&view=yaml`);
  await editor(page).pressSequentially("reso");
  await page.getByRole("option", { name: "resources" }).click();
  await editor(page).pressSequentially("gpu");
  await expect(page.getByRole("listbox").getByRole("option")).toHaveText([/^gpuLimit\s*1$/, /^gpuMem\s*20000$/]);
  await page.getByRole("option", { name: "gpuLimit" }).click();
  await editor(page).pressSequentially("2");
  await editor(page).press("ControlOrMeta+Home");
  await editor(page).pressSequentially("\n");
  await editor(page).press("ArrowUp");
  await editor(page).pressSequentially("model:\nmaxLength: 512");
  await expect.poll(() => lines(page).allTextContents()).toEqual(["model:", "  maxLength: 512", "resources:", "  gpuLimit: 2"]);

  await link(page, "Form").click();
  await page.getByLabel("Find a value").fill("tokenSecret");
  await expect(page.locator("datalist option")).toHaveText(["hugging-face"]);
});

test("a deployment needs no mouse", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("keys"));
  await signIn(page, await admin.member(workspace, "deployer"));
  async function reach(target: ReturnType<Page["locator"]>) {
    await expect(target).toBeVisible();
    for (let n = 0; n < 80 && !(await target.evaluate((element) => element === document.activeElement)); n++)
      await page.keyboard.press("Tab");
    await expect(target).toBeFocused();
  }
  for (const name of ["Deploy", "Deploy web-app", "YAML"]) {
    await reach(link(page, name));
    await page.keyboard.press("Enter");
  }
  await reach(editor(page));
  await page.keyboard.type("replicas: 1");
  await expect(settledCheck(page)).toContainText("Will run");
  await reach(button(page, "Deploy"));
  await page.keyboard.press("Enter");
  await reach(button(page, "Uninstall"));
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Type web-app to confirm")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(button(page, "Uninstall")).toBeFocused();
});

test("a taken name and an outdated draft are caught before anything is sent", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("race"));
  await admin.deploy(workspace, { name: "web-app", chart: "charts/web-app", values: { replicas: 1 } });
  await signIn(page, "admin", `/workspaces/${workspace}/deploy?chart=charts/web-app`);
  const name = page.getByLabel("Name", { exact: true });
  await expect(name).toHaveValue("web-app-2");
  await name.fill("web-app");
  await expect(name).toHaveAccessibleDescription(/already has an instance/);
  await expect(button(page, "Deploy")).toBeDisabled();

  await page.goto(`/workspaces/${workspace}/instances/web-app/upgrade?view=yaml`);
  await expect(editor(page)).toContainText("replicas: 1");
  await write(page, "replicas: 3\n");
  await admin.deploy(workspace, { name: "web-app", values: { replicas: 4 }, baseRevision: 1 });
  await page.reload();
  await expect(page.getByText("web-app has changed since this draft began")).toBeVisible();
  await expect(button(page, "Review the upgrade")).toBeDisabled();
  await button(page, "Start from revision 2").click();
  await expect(editor(page)).toContainText("replicas: 4");
});

test("a chart's text stays text, and one with 5,000 lines of values and no schema gets a form", async ({ page, admin }) => {
  const markup = '<img src="/markup" id="markup"><b id="markup">bold</b>';
  const url = await serveChart("odd", markup, {
    "README.md": `# Odd\n\n${markup}\n\n[a link](javascript:void(0)) ![a picture](/picture.png)\n`,
    ...longChart,
    "templates/NOTES.txt": markup,
  });
  const [registry, workspace] = [unique("odd"), await admin.workspace(unique("odd"))];
  await admin.call("POST", "/registries", { name: registry, url });

  await signIn(page, "admin", `/workspaces/${workspace}/catalog/${registry}/odd`);
  await expect(heading(page, "Odd")).toBeVisible();
  await expect(page.getByRole("main")).toContainText(markup);
  await expect(page.getByRole("main").locator("#markup, img, a:has-text('a link')")).toHaveCount(0);

  await link(page, "Deploy").click();
  await page.getByLabel("Find a value").fill("part777.size");
  await expect(page.getByLabel("part777.size")).toHaveAccessibleDescription("The size of part 777");
  await page.getByLabel("part777.size").fill("1");
  await link(page, "YAML").click();
  await expect(lines(page)).toHaveText(["part777:", "  size: 1", ""]);

  const buffer = Buffer.from(longChart["values.yaml"].replace("size: 500\n", "size: 2\n").replaceAll(/ {2}#.*/g, ""));
  await page.locator("input[type=file]").setInputFiles({ name: "values.yaml", mimeType: "text/plain", buffer });
  await expect(lines(page).first()).toHaveText("part0:");
  expect(await lines(page).count(), "only the lines in view are drawn").toBeLessThan(500);
  await link(page, "Form").click();
  await page.getByLabel("Find a value").fill("part500.size");
  await page.getByLabel("part500.size").fill("3");
  await link(page, "YAML").click();
  await button(page, "Remove 2,999 values equal to the defaults").click();
  await expect(lines(page).filter({ hasText: /\S/ })).toHaveText(["part500:", "  size: 3"]);

  await button(page, "Deploy").click();
  await expect(page.getByRole("region", { name: "Notes from the chart" })).toContainText(markup);
  await expect(page.locator("#markup")).toHaveCount(0);

  await page.goto("/admin/registries");
  await button(page, `Remove ${registry}`).click();
  await button(page, "Remove").click();
  await expect(page.getByRole("dialog")).toContainText(`${workspace}/odd`);
  await page.getByLabel("Go on although it is in use").check();
  await confirm(page, "Remove");
});
