import type { Page } from "@playwright/test";
import { button, expect, heading, inspect, link, settledCheck, signIn, submitSignIn, test, unique, type Admin } from "./fixtures";

const name = (page: Page) => page.getByLabel("Name", { exact: true });
const replicas = (page: Page) => page.getByRole("textbox", { name: "Replicas" });
const editor = (page: Page) => page.getByRole("textbox", { name: "Your values" });
const stored = (page: Page) => page.evaluate(() => JSON.stringify([Object.entries(localStorage), Object.entries(sessionStorage)]));

async function openDeploy(page: Page, admin: Admin) {
  const workspace = await admin.workspace(unique("draft"));
  const [user, address] = [await admin.member(workspace, "deployer"), `/workspaces/${workspace}/deploy?chart=charts/web-app`];
  await signIn(page, user, address);
  return { workspace, user, address };
}

async function newTab(page: Page, address: string) {
  const tab = await page.context().newPage();
  await tab.goto(address);
  return tab;
}

test("an upgrade's draft does not attach to a new instance of the same name", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("reborn"));
  const instances = `/workspaces/${workspace}/instances`;
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", values: { replicas: 1 } });
  await signIn(page, "admin", `${instances}/site/upgrade`);
  await replicas(page).fill("5");
  await expect.poll(() => stored(page)).toContain("replicas: 5");
  await page.reload();
  await expect(replicas(page)).toHaveValue("5");

  await admin.call("DELETE", `${instances}/site`);
  await expect.poll(() => admin.call("GET", instances)).toMatchObject({ items: [] });
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", values: { replicas: 3 } });
  await page.reload();
  await expect(replicas(page)).toHaveValue("3");
  await expect(page.getByText("You have a draft for an earlier instance named site")).toBeVisible();
  await button(page, "Open it").click();
  await expect(replicas(page)).toHaveValue("5");
  await expect(page.getByText("This draft may be for an earlier instance")).toBeVisible();
});

test("each tab keeps its own draft, and both outlast their tabs", async ({ page, admin }) => {
  const { address } = await openDeploy(page, admin);
  await name(page).fill("first");
  await link(page, "Secrets").click();
  const second = await newTab(page, address);
  await expect(name(second)).toHaveValue("first");
  await name(second).fill("second");
  await page.goBack();
  await expect(name(page)).toHaveValue("first");
  await name(page).fill("first-b");
  await second.reload();
  await expect(name(second)).toHaveValue("second");
  await page.reload();
  await expect(name(page)).toHaveValue("first-b");
  await inspect(page, "other-draft");

  // Discarding what another tab still shows takes nothing from that tab.
  const third = await newTab(page, address);
  await expect(name(third)).toHaveValue("first-b");
  await button(third, "Discard").click();
  await expect(third.getByText("another draft for first-b")).toBeVisible();

  for (const tab of [page, second, third]) await tab.close();
  const later = await newTab(page, address);
  await expect(name(later)).toHaveValue("first-b");
  await expect(settledCheck(later)).toBeVisible();
  await name(later).fill("first-c");
  await button(later, "Open it").click();
  await expect(name(later)).toHaveValue("second");
  await expect(later.getByText("another draft")).toHaveText([/for first-c/]);
});

test("Discard takes nothing from a tab that has gone to another page", async ({ page, admin }) => {
  const { address } = await openDeploy(page, admin);
  await name(page).fill("first");
  await link(page, "Secrets").click();
  await expect(heading(page, "Secrets")).toBeVisible();
  const second = await newTab(page, address);
  await button(second, "Discard").click();
  await expect(name(second)).toHaveValue("web-app");
  await page.goBack();
  await expect(name(page)).toHaveValue("first");
});

test("Draft saved shows only once the draft is stored", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("long"));
  const valuesYaml = `replicas: 1\n${"# The longer the document, the longer it takes to change it.\n".repeat(1000)}`;
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", valuesYaml });
  await page.clock.install();
  await signIn(page, "admin", `/workspaces/${workspace}/instances/site/upgrade`);
  await replicas(page).fill("2");
  await expect(page.getByText("Draft saved")).toBeVisible();
  await page.clock.pauseAt(Date.now() + 60_000);
  await replicas(page).fill("7");
  await expect(page.getByText("Draft saved")).toBeVisible();
  expect(/replicas: \d/.exec(await stored(page))?.[0]).toBe("replicas: 7");
});

test("a draft that cannot be stored says so, and is not left without a question", async ({ page, admin }) => {
  await openDeploy(page, admin);
  await replicas(page).fill("7");
  await page.evaluate(() => {
    for (let size = 1 << 22, n = 0; size >= 1; n++) {
      try {
        localStorage.setItem(`filler${n}`, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await name(page).fill("a-name-for-which-there-is-no-room-in-the-storage");
  await expect(page.getByText("Draft not saved")).toBeVisible();
  await link(page, "Secrets").click();
  await button(page, "Keep editing").click();
  await expect(replicas(page)).toHaveValue("7");
});

test("signing out warns of drafts, and removes them in every tab", async ({ page, admin }) => {
  const { address } = await openDeploy(page, admin);
  const other = await newTab(page, address);
  await name(other).fill("hunter3");
  await name(page).fill("hunter2");
  await button(page, "Sign out").click();
  await expect.soft(page.getByRole("alertdialog")).toContainText("deletes your 2 drafts");
  if (await page.getByRole("alertdialog").isVisible()) {
    await inspect(page, "sign-out");
    await button(page, "Stay signed in").click();
    await expect(name(page)).toHaveValue("hunter2");
    await button(page, "Sign out").click();
    await page.getByRole("alertdialog").getByRole("button", { name: "Sign out" }).click();
  }
  await expect(heading(page, "Sign in")).toBeVisible();
  await expect.soft(heading(other, "Sign in")).toBeVisible();
  expect(await stored(other)).not.toContain("hunter");
});

test("a session that ends leaves its drafts to the same user, and to nobody else", async ({ page, admin }) => {
  const { workspace, user } = await openDeploy(page, admin);
  async function returnAs(username: string) {
    await page.context().clearCookies();
    await page.reload();
    await submitSignIn(page, username);
  }
  await name(page).fill("hunter2");
  await returnAs(user);
  await expect(name(page)).toHaveValue("hunter2");
  await returnAs(await admin.member(workspace, "deployer"));
  await expect(name(page)).toHaveValue("web-app");
  expect(await stored(page)).not.toContain("hunter2");
});

test("Discard can be undone, and so can starting from a new revision", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("undo"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", values: { replicas: 1 } });
  await signIn(page, "admin", `/workspaces/${workspace}/instances/site/upgrade`);
  await replicas(page).fill("5");
  const env = page.getByRole("textbox", { name: "Environment variables" });
  await env.fill("- value: not: yaml");
  await button(page, "Discard").dblclick();
  await expect(replicas(page)).toHaveValue("1");
  expect(await stored(page)).not.toContain("replicas: 5");
  await button(page, "Undo").click();
  await expect(replicas(page)).toHaveValue("5");
  await expect(env).toHaveValue("- value: not: yaml");

  await admin.deploy(workspace, { name: "site", values: { replicas: 3 }, baseRevision: 1 });
  await page.reload();
  await button(page, "Start from revision 2").click();
  await expect(replicas(page)).toHaveValue("3");
  await inspect(page, "draft-discarded");
  await button(page, "Undo").click();
  await expect(replicas(page)).toHaveValue("5");
  await expect(page.getByText("site has changed since this draft began")).toBeVisible();
});

test("the drafts of an earlier release open whole", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("old"));
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app" });
  const { version } = await admin.instance(workspace, "site");
  const draft = { name: "site", cluster: "sandbox", version, preset: "", lifetime: "", valuesYaml: "# mine\nreplicas: 4", baseRevision: 1 };
  const drafts = { "upgrade:site": draft, "install:charts/web-app": { ...draft, name: "kept", lifetime: "3600", baseRevision: 0 } };
  await page.goto("/sign-in");
  for (const [subject, fields] of Object.entries(drafts)) {
    const entry = [`berth:draft:admin:${workspace}:${subject}`, JSON.stringify(fields)] as const;
    await page.evaluate(([key, text]) => localStorage.setItem(key, text), entry);
  }
  await signIn(page, "admin", `/workspaces/${workspace}/instances/site/upgrade?view=yaml`);
  await expect(editor(page).locator(".cm-line")).toHaveText(["# mine", "replicas: 4"]);
  await expect(page.getByText("This draft may be for an earlier instance")).toBeVisible();

  await page.goto(`/workspaces/${workspace}/deploy?chart=charts/web-app`);
  await expect(name(page)).toHaveValue("kept");
  await page.reload();
  await expect(page.getByLabel("Stop after")).toHaveValue("3600");
  await expect(replicas(page)).toHaveValue("4");
  await replicas(page).fill("1");
  await button(page, "Deploy").click();
  await expect(heading(page, "kept")).toBeVisible();
  expect(await stored(page)).not.toContain("kept");
});
