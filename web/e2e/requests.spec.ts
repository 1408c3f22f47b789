import type { Locator, Page } from "@playwright/test";
import type { Schemas } from "@/lib/api";
import { button, confirm, expect, heading, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { listen } from "./repository";
import { password } from "./server";

const action = (page: Page, name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true });

/** Two clicks before the page has drawn the first. */
const clickTwice = (target: Locator) =>
  target.evaluate((element: HTMLElement) => {
    element.click();
    element.click();
  });

const comeBack = (page: Page) => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));

function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** Lets the next change at the address through, and loses its answer. Returns the keys that the changes there were sent with. */
async function loseAnswer(page: Page, address: string, fate: "arrives" | "is lost too" = "arrives") {
  const keys: (string | undefined)[] = [];
  await page.unrouteAll();
  await page.route(`**${address}`, async (route) => {
    if (route.request().method() === "GET") return route.continue();
    if (keys.push(route.request().headers()["idempotency-key"]) > 1) return route.continue();
    if (fate === "arrives") await route.fetch();
    await route.abort();
  });
  return keys;
}

async function createUser(page: Page, username: string) {
  await button(page, "New user").click();
  await page.getByRole("dialog").getByLabel("Username").fill(username);
  await page.getByRole("dialog").getByLabel("Password").fill(password);
  await action(page, "Create").click();
}

test("Cancel during a slow Add adds nothing", async ({ page, admin }) => {
  const [name, asked, answer] = [unique("slow"), gate(), gate()];
  const entries = { app: [{ apiVersion: "v2", name: "app", version: "1.0.0", urls: ["app.tgz"] }] };
  const url = await listen((_, response) => {
    asked.open();
    void answer.opened.then(() => response.end(JSON.stringify({ apiVersion: "v1", entries })));
  });
  await signIn(page, "admin", "/admin/registries");
  await button(page, "Add registry").click();
  await page.getByLabel("Name", { exact: true }).fill(name);
  await page.getByLabel("URL").fill(url);
  await page.getByLabel("Reach it without TLS").check();
  const answered = page.waitForResponse((response) => response.request().method() === "POST" && response.url().endsWith("/registries"));
  await action(page, "Add").click();
  await asked.opened;
  await confirm(page, "Cancel");
  answer.open();
  await answered;
  await expect(admin.call("GET", `/registries/${name}`)).rejects.toThrow("404");
});

test("Cancel says so when it comes too late", async ({ page, admin }) => {
  const [username, made, answer] = [unique("late"), gate(), gate()];
  await signIn(page, "admin", "/admin/users");
  await page.route("**/api/v1/users", async (route) => {
    const response = await route.fetch();
    made.open();
    await answer.opened;
    await route.fulfill({ response });
  });
  await createUser(page, username);
  await made.opened;
  await action(page, "Cancel").click();
  await expect(page.getByRole("dialog")).toContainText("It is too late to cancel");
  await inspect(page, "too-late");
  answer.open();
  await expect(page.getByRole("alertdialog")).toContainText("It was too late to cancel");
  await button(page, "OK").click();
  await link(page, "Workspaces").click();
  await expect(heading(page, "Workspaces")).toBeVisible();
  await admin.call("DELETE", `/users/${username}`);
});

test("Cancel stops an Add that a proxy has given up on", async ({ page, admin }) => {
  const username = unique("proxied");
  await signIn(page, "admin", "/admin/users");
  await page.route("**/api/v1/users", (route) => route.fulfill({ status: 504 }));
  const sent = page.waitForRequest("**/api/v1/users");
  await createUser(page, username);
  await expect(page.getByRole("dialog")).toContainText("did not answer");
  await confirm(page, "Cancel");
  expect(await (await page.request.fetch(await sent)).text()).toContain("was cancelled");
  await expect(admin.call("GET", `/users/${username}`)).rejects.toThrow("404");
});

test("a server that hangs does not keep the user in a dialog", async ({ page }) => {
  await page.clock.install();
  await signIn(page, "admin", "/admin/users");
  await page.route(/v1\/(users|cancellations)$/, () => undefined);
  await createUser(page, unique("hung"));
  await action(page, "Cancel").click();
  await expect(page.getByRole("dialog")).toContainText("Cancelling");
  await page.clock.fastForward(5000);
  await expect(page.getByRole("dialog")).toContainText("This could not be cancelled");
  await confirm(page, "Cancel");
});

test("an Add that is tried again says that the first try may have made the thing", async ({ page, admin }) => {
  const username = unique("again");
  await signIn(page, "admin", `/admin/users?search=${username}`);
  await loseAnswer(page, "/api/v1/users");
  await createUser(page, username);
  await expect(page.getByRole("dialog")).toContainText("did not answer");
  await action(page, "Create").click();
  await expect(page.getByRole("dialog")).toContainText("Your earlier try may have gone through");
  await inspect(page, "earlier-try");
  await confirm(page, "Cancel");
  await expect(page.getByRole("row", { name: username })).toBeVisible();
  await admin.call("DELETE", `/users/${username}`);
});

test("an install keeps its key over a reload, but not beyond its instance", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("reload"));
  const instances = `/workspaces/${workspace}/instances`;
  const address = `/workspaces/${workspace}/deploy?chart=charts/web-app`;
  async function deployUnanswered() {
    await expect(settledCheck(page)).toContainText("Will run");
    const keys = await loseAnswer(page, "/instances");
    await button(page, "Deploy").click();
    await expect(page.getByRole("alert")).toContainText("did not answer");
    await page.reload();
    await expect(page.getByRole("alert")).toContainText("did not answer");
    return keys;
  }
  await signIn(page, "admin", address);
  const keys = await deployUnanswered();
  await button(page, "Deploy").click();
  await expect(heading(page, "web-app")).toBeVisible();
  expect(keys).toEqual([expect.any(String), keys[0]]);

  await page.goto(address);
  await deployUnanswered();
  await admin.call("DELETE", `${instances}/web-app-2`);
  await expect.poll(() => admin.call("GET", instances)).toMatchObject({ items: [{ name: "web-app" }] });
  await button(page, "Deploy").click();
  await expect(page.getByRole("alert")).toContainText("has been uninstalled since");
  await button(page, "Deploy").click();
  await expect(heading(page, "web-app-2")).toBeVisible();
  await expect.poll(() => admin.instance(workspace, "web-app-2")).toMatchObject({ status: "deployed" });
});

test("a double click on Deploy or on Create sends one request", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("twice"));
  const sent: string[] = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.url().replace(/.*\//, "")));
  await signIn(page, "admin", `/workspaces/${workspace}/deploy?chart=charts/web-app`);
  await expect(settledCheck(page)).toContainText("Will run");
  await clickTwice(button(page, "Deploy"));
  await expect(heading(page, "web-app")).toBeVisible();
  expect.soft(sent.filter((path) => path === "instances")).toHaveLength(1);

  await page.goto("/admin/workspaces");
  await button(page, "New workspace").click();
  await page.getByLabel("Name", { exact: true }).fill(`${workspace}-b`);
  await clickTwice(action(page, "Create"));
  await expect(heading(page, `${workspace}-b`)).toBeVisible();
  expect(sent.filter((path) => path === "workspaces")).toHaveLength(1);
});

test("an install that is tried again keeps its key, unless the draft has changed", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("retry"));
  const name = page.getByLabel("Name", { exact: true });
  await signIn(page, "admin", `/workspaces/${workspace}/deploy?chart=charts/web-app`);
  await expect(settledCheck(page)).toContainText("Will run");
  let keys = await loseAnswer(page, "/instances");
  await button(page, "Deploy").click();
  await expect(page.getByRole("alert")).toBeVisible();
  // The page may by now have read of the instance that it made itself.
  const checked = page.waitForResponse("**/checks");
  await comeBack(page);
  await checked;
  await expect.soft(name).not.toHaveAccessibleDescription(/already has/);
  await inspect(page, "deploy-unanswered");
  await button(page, "Deploy").click();
  await expect(heading(page, "web-app")).toBeVisible();
  expect(keys).toEqual([expect.any(String), keys[0]]);

  await page.goto(`/workspaces/${workspace}/deploy?chart=charts/web-app`);
  keys = await loseAnswer(page, "/instances", "is lost too");
  await button(page, "Deploy").click();
  await expect(page.getByRole("alert")).toContainText("did not answer");
  await name.fill("other");
  await button(page, "Deploy").click();
  await expect(heading(page, "other")).toBeVisible();
  expect(new Set(keys).size).toBe(2);
});

test("every other operation that is tried again keeps its key, and is done once", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("once"));
  const site = `/workspaces/${workspace}/instances/site`;
  const reaches = (state: Partial<Schemas["Instance"]>) => expect.poll(() => admin.instance(workspace, "site")).toMatchObject(state);
  async function twice(name: string, address: string, fate?: "is lost too") {
    const keys = await loseAnswer(page, site + address, fate);
    await action(page, name).click();
    await expect(page.getByRole("dialog").getByRole("alert")).toBeVisible();
    await action(page, name).click();
    await expect.poll(() => keys.length).toBe(2);
    expect(keys, name).toEqual([expect.any(String), keys[0]]);
    await expect(page.getByRole("dialog")).toBeHidden();
  }
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app" });
  await signIn(page, "admin", `${site}/upgrade`);
  await page.getByRole("textbox", { name: "Replicas" }).fill("1");
  await expect(settledCheck(page)).toContainText("Will run");
  await button(page, "Review the upgrade").click();
  await twice("Upgrade", "");
  await reaches({ status: "deployed", revision: 2 });

  await admin.call("POST", `${site}/forget`);
  await page.goto(`/workspaces/${workspace}`);
  await button(page, "Adopt a release").click();
  await page.getByRole("textbox", { name: "Release" }).fill("site");
  await page.getByRole("textbox", { name: "Chart" }).fill("charts/web-app");
  await twice("Adopt", "/adopt");

  // These dialogs go once the page sees their operation, so here the request is lost as well.
  await link(page, "History").click();
  await button(page, "Roll back to revision 1").click();
  await twice("Roll back", "/rollback", "is lost too");
  await reaches({ status: "deployed", revision: 3 });
  for (const [name, status] of [
    ["Stop", "stopped"],
    ["Resume", "deployed"],
  ] as const) {
    await page.reload();
    await button(page, name).click();
    await twice(name, `/${name.toLowerCase()}`, "is lost too");
    await reaches({ status });
  }
  await button(page, "Uninstall").click();
  await page.getByLabel("Type site to confirm").fill("site");
  await twice("Uninstall", "?*", "is lost too");
});
