import type { Page } from "@playwright/test";
import type { Schemas } from "@/lib/api";
import { button, confirm, expect, heading, inspect, link, signIn, test, unique } from "./fixtures";
import { kubectl } from "./server";

const dialog = (page: Page) => page.getByRole("dialog");
const question = (page: Page) => page.getByRole("alertdialog");
const memory = (page: Page) => page.getByLabel("Memory", { exact: true });

test("Escape closes an editor's search or an open list, and not the dialog", async ({ page }) => {
  await signIn(page, "admin", "/admin/presets?chart=charts/web-app");
  await button(page, "New preset").click();
  const editor = page.getByRole("textbox", { name: "Values" });
  await editor.fill("replicas: 1");
  for (const from of [page.getByRole("textbox", { name: "Find" }), editor]) {
    await editor.press("ControlOrMeta+f");
    await from.press("Escape");
    await expect(page.locator(".cm-search")).toBeHidden();
    await expect(editor).toHaveText("replicas: 1");
    await expect(question(page)).toBeHidden();
  }
  await editor.press("Escape");
  await button(page, "Discard changes").click();

  await link(page, "admin").click();
  await button(page, "New token").click();
  const list = page.getByLabel("Expires after");
  await list.click();
  await expect(page.locator("select:open")).toHaveCount(1);
  await page.keyboard.press("Escape");
  await expect(page.locator("select:open")).toHaveCount(0);
  await expect(list).toBeVisible();
});

test("a dialog asks before it loses edits, and only then", async ({ page }) => {
  await signIn(page, "admin", "/admin/users");
  await link(page, "Registries").click();
  const name = page.getByLabel("Name", { exact: true });
  await button(page, "Add registry").click();
  await name.fill("mine");
  await name.clear();
  await page.keyboard.press("Escape");
  await expect(name).toBeHidden();

  await button(page, "Add registry").click();
  await name.fill("mine");
  await page.keyboard.press("Escape");
  await expect(question(page)).toContainText("Discard your changes?");
  await inspect(page, "discard-changes");
  await page.keyboard.press("Escape");
  await expect(name).toBeFocused();
  await page.evaluate(() => history.back());
  await button(page, "Keep editing").click();
  await expect(name).toHaveValue("mine");
  await button(page, "Close").click();
  await button(page, "Discard changes").click();
  await expect(name).toBeHidden();
  await button(page, "Add registry").click();
  await expect(name).toHaveValue("");
});

test("a dialog opens with what is stored now", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("fresh"));
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  await expect(memory(page)).toBeVisible();
  await admin.call("PUT", `/workspaces/${workspace}`, { description: "theirs" });
  await button(page, "Lifetimes and description").click();
  await expect(page.getByLabel("Description", { exact: true })).toHaveValue("theirs");
  await confirm(page, "Save");
});

test("the quota editor asks before it loses edits", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("edits"));
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  await memory(page).click();
  await memory(page).fill("32Gi");
  await link(page, "Users").click();
  await expect(question(page)).toContainText("Discard your changes?");
  await button(page, "Keep editing").click();
  await button(page, "Sign out").click();
  await button(page, "Stay signed in").click();
  const asked = page.waitForEvent("dialog");
  await page.evaluate(() => void setTimeout(() => location.reload()));
  expect((await asked).type()).toBe("beforeunload");
  await (await asked).dismiss();
  await expect(memory(page)).toHaveValue("32Gi");

  await button(page, "Save").dblclick();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  await link(page, "Users").click();
  await expect(heading(page, "Users")).toBeVisible();
  await page.goBack();
  await memory(page).fill("16Gi");
  await link(page, "Users").click();
  await button(page, "Discard changes").click();
  await expect(heading(page, "Users")).toBeVisible();
});

test("the quota editor opens with the present quota, and follows it until it is edited", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("now"));
  const setMemory = (amount: string) =>
    admin.call("PUT", `/workspaces/${workspace}/bindings/sandbox`, { quota: { "requests.memory": amount } });
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  await expect(memory(page)).toHaveValue("64Gi");
  await link(page, "Users").click();
  await expect(heading(page, "Users")).toBeVisible();
  await setMemory("20Gi");
  await page.goBack();
  expect(await memory(page).inputValue()).toBe("20Gi");

  await setMemory("24Gi");
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));
  await expect(memory(page)).toHaveValue("24Gi");
  await memory(page).fill("28Gi");
  await button(page, "Save").click();
  await expect(page.getByText("Saved", { exact: true })).toBeVisible();
});

test("the quota editor says each amount back in words", async ({ page, admin }) => {
  await signIn(page, "admin", `/admin/workspaces/${await admin.workspace(unique("words"))}`);
  for (const [label, text, words] of [
    ["Memory", "64G", /^64 GB, which is 59.6 GiB/],
    ["Memory", "64", /^64 bytes/],
    ["CPUs", "500m", /^0.5 of a CPU/],
    ["GPU memory", "40960", /^40,960 MiB, which is 40 GiB/],
    ["Memory", "64G", /^64 GB/],
    ["Default request, cpu", "250m", /^0.25 of a CPU/],
    ["Default limit, memory", "100m", /^0.1 bytes.*did you mean/],
  ] as const) {
    await page.getByLabel(label, { exact: true }).fill(text);
    await expect(page.getByLabel(label, { exact: true })).toHaveAccessibleDescription(words);
  }
  await inspect(page, "quota-in-words");
});

test("Extend shows the present end, and shortens it only when told to", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("ends"), { lifetimeSeconds: 3600 });
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", lifetime: "168h" });
  const hoursLeft = async () => Math.round((Date.parse((await admin.instance(workspace, "site")).expiresAt ?? "") - Date.now()) / 3600e3);
  await signIn(page, "admin", `/workspaces/${workspace}/instances/site`);
  await button(page, "Extend: site").click();
  await expect.soft(dialog(page)).toContainText(/Present end.*in 7 days/);
  await confirm(page, "Save");
  expect(await hoursLeft()).toBe(168);

  // Someone else extends it further, and the page has not read that yet.
  await button(page, "Extend: site").click();
  await page.getByLabel("Time from now").selectOption("14 days");
  await page.route("**/extend", async (route) => {
    await admin.call("POST", `/workspaces/${workspace}/instances/site/extend`, { lifetime: "720h" });
    await route.continue();
  });
  await button(page, "Save").click();
  await expect(page.getByLabel("Time from now")).toHaveAccessibleDescription(/has a later end/);
  await expect(dialog(page)).toContainText(/Present end.*in 30 days/);
  await inspect(page, "extend");
  expect(await hoursLeft()).toBe(720);

  await page.getByLabel("Stop it sooner than its present end").check();
  await confirm(page, "Save");
  expect(await hoursLeft()).toBe(336);
});

test.describe("replacing a Secret", () => {
  const keys = (page: Page) => page.getByRole("textbox", { name: "Key" });
  const values = (page: Page) => page.getByRole("textbox", { name: "Value" });
  let namespace = "";
  function secret() {
    const { data } = JSON.parse(String(kubectl(["get", "secret", "hub", "-n", namespace, "-o", "json"]))) as {
      data: Record<string, string>;
    };
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  }

  test.beforeEach(async ({ page, admin }) => {
    const workspace = await admin.workspace(unique("secret"));
    const binding = `/workspaces/${workspace}/bindings/sandbox`;
    ({ namespace } = await admin.call<Schemas["Binding"]>("GET", binding));
    await admin.call("PUT", `${binding}/secrets/hub`, { data: { a: "1", b: "2", c: "3" } });
    await signIn(page, "admin", `/workspaces/${workspace}/secrets`);
    await button(page, "Replace hub").click();
    await values(page).first().fill("new");
  });

  test("keeps the values that are left blank", async ({ page }) => {
    await confirm(page, "Save");
    expect(secret()).toEqual({ a: "new", b: "2", c: "3" });
    await button(page, "Replace hub").click();
    await button(page, "Remove b").click();
    await expect(dialog(page)).toContainText("Saving deletes what is stored under b");
    await confirm(page, "Save");
    expect(secret()).toEqual({ a: "new", c: "3" });
  });

  test("refuses a value without a key, a key given twice and a new key without a value", async ({ page }) => {
    for (let n = 0; n < 3; n++) await button(page, "Another key").click();
    await values(page).nth(3).fill("orphan");
    await keys(page).nth(4).fill("d");
    await button(page, "Save").click();
    await expect(keys(page).nth(3)).toHaveAccessibleDescription("Give this value a key");
    await expect(values(page).nth(4)).toHaveAccessibleDescription("Give this key a value");
    await keys(page).nth(3).fill("a");
    await button(page, "Save").click();
    await expect(keys(page).nth(3)).toHaveAccessibleDescription("This key is given twice");
    await inspect(page, "replace-secret");
    expect(secret()).toEqual({ a: "1", b: "2", c: "3" });
  });
});
