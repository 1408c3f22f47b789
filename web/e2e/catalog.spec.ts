import type { Locator, Page } from "@playwright/test";
import { button, confirm, expect, heading, inspect, link, settledCheck, signIn, test, unique } from "./fixtures";
import { watchForJargon } from "./jargon";
import { listen, serveChart } from "./repository";

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}, data: {size: '{{ .Values.size }}'}}";
const files = {
  "values.yaml": "size: 1\n",
  "values.schema.json": JSON.stringify({ required: ["size"], properties: { size: { type: "integer" } } }),
  "templates/settings.yaml": configMap,
};

/** Passes requests on to a repository, until it is told to fail or to hang. */
async function unreliable(upstream: string) {
  const front = { url: "", mood: "well" };
  front.url = await listen((request, response) => {
    if (front.mood === "down") request.socket.destroy();
    if (front.mood === "well") void fetch(upstream + (request.url ?? "")).then(async (answer) => response.end(await answer.bytes()));
  });
  return front;
}

/** Chromium's own replacing of coloured text sets an inline style, which the page's policy refuses. */
async function retype(editor: Locator, text: string) {
  await editor.press("ControlOrMeta+a");
  await editor.press("Backspace");
  await editor.fill(text);
}

const statusOf = (page: Page, registry: string) => page.getByRole("status", { name: `Status of ${registry}` });

test("Registries and Presets show what is down, silent or empty, and a preset is checked when saved", async ({ page, admin }) => {
  const [flaky, silent, typo] = [unique("flaky"), unique("silent"), unique("typo")];
  const upstream = await serveChart("sized", "A chart with a schema", files);
  const [first, second] = [await unreliable(upstream), await unreliable(upstream)];
  const { url } = await admin.call<{ url: string }>("GET", "/registries/charts");
  await admin.call("POST", "/registries", { name: flaky, url: first.url });
  await admin.call("POST", "/registries", { name: silent, url: second.url });
  await admin.call("POST", "/registries", { name: typo, url: `${url}/mistyped`, plainHttp: true });
  try {
    second.mood = "silent";
    await signIn(page, "admin", "/admin/presets");
    await link(page, `${flaky}/sized`).click();
    await button(page, "New preset").click();
    const dialog = page.getByRole("dialog");
    const values = dialog.getByRole("textbox", { name: "Values" });
    await dialog.getByLabel("Name").fill("small");
    await retype(values, "size: large");
    await button(page, "Save").click();
    await expect(dialog.getByRole("list", { name: "Findings" })).toContainText("size does not fit the chart's schema");
    await inspect(page, "preset-refused");
    await retype(values, "sise: 2");
    await confirm(page, "Save");
    await expect(page.getByRole("status").filter({ hasText: "Saved small" })).toContainText("checked against version 1.0.0");
    await expect(page.getByRole("list", { name: "Findings" })).toContainText("Did you mean size?");
    await inspect(page, "preset-warned");

    // Saving a registry forgets its charts, which could otherwise still be checked against.
    await admin.call("PUT", `/registries/${flaky}`, { url: first.url });
    first.mood = "down";
    await page.goto("/admin/presets?chart=charts/web-app");
    await expect(statusOf(page, flaky)).toContainText(/^Down.*closed the connection/);
    await link(page, `${flaky}/sized`).click();
    await expect(statusOf(page, typo)).toContainText(/^No charts.*check the URL's path/);
    await button(page, "Edit small").click();
    await retype(values, "size: 3");
    await button(page, "Save").click();
    await expect(dialog.getByRole("alert")).toContainText("The preset was not saved, because its chart could not be read");
    await expect(values).toHaveText("size: 3");
    await retype(values, "sise: 2");
    await dialog.getByLabel("Purpose").fill("For trials");
    await confirm(page, "Save");
    await expect(page.getByText("Saved small without a check")).toBeVisible();
    await inspect(page, "presets-registry-down");

    await link(page, "Registries").click();
    await expect(statusOf(page, "charts")).toHaveText(/^\d+ charts$/);
    await expect(statusOf(page, flaky)).toContainText("Down");
    await expect(statusOf(page, silent)).toHaveText(/Waiting for an answer|Down/);
    await expect(statusOf(page, typo)).toContainText("No charts");
    await inspect(page, "registries-status");
  } finally {
    for (const name of [flaky, silent, typo]) await admin.call("DELETE", `/registries/${name}`);
  }
});

test("search takes words, and a chart with only pre-releases opens, deploys and upgrades", async ({ page, admin }) => {
  const [workspace, registry] = [await admin.workspace(unique("early")), unique("early")];
  await admin.call("POST", "/registries", { name: registry, url: await serveChart("night_build", "Not released", files, "0.1.0-rc.1") });
  await signIn(page, "admin", `/workspaces/${workspace}/catalog`);
  const charts = page.getByRole("list", { name: "Charts" }).getByRole("heading");
  await expect(link(page, "postgres")).toBeVisible();
  await page.getByLabel("Search charts").fill("vllm serve");
  await expect(link(page, "postgres")).toBeHidden();
  await expect(link(page, "vllm-serve")).toBeVisible();
  await page.getByLabel("Search charts").fill(`BUILD-night ${registry}`);
  await expect(charts).toHaveText(["night_build"]);
  await inspect(page, "catalog-pre-release");
  await link(page, "night_build").click();
  await expect(page.getByLabel("Version")).toHaveValue("0.1.0-rc.1");
  await inspect(page, "chart-pre-release");

  await link(page, "Deploy").click();
  await expect(settledCheck(page)).toContainText("Will run");
  await button(page, "Deploy").click();
  await expect(heading(page, "night-build")).toBeVisible();
  await expect.poll(async () => (await admin.instance(workspace, "night-build")).status).toBe("deployed");
  await link(page, "Upgrade").click();
  await page.getByLabel("Size").fill("2");
  await expect(settledCheck(page)).toContainText("Will run");
  await button(page, "Review the upgrade").click();
  await confirm(page, "Upgrade");
  await expect
    .poll(() => admin.instance(workspace, "night-build"))
    .toMatchObject({ revision: 2, version: "0.1.0-rc.1", status: "deployed" });
});

test("jargon in an alert is noticed", async ({ context }) => {
  const [page, complaints] = [await context.newPage(), [] as string[]];
  await watchForJargon(page, (complaint) => complaints.push(complaint));
  const json = { status: 422, title: "", detail: "a lifetime of at most 168h0m0s" };
  await page.route("**/registries?*", (route) => route.fulfill({ status: 422, contentType: "application/problem+json", json }));
  await signIn(page, "admin", "/admin/registries");
  await expect.poll(() => complaints.join()).toContain("a duration of Go");
});

test("a cluster that answers, but lacks rights, is not called unreachable", async ({ page }) => {
  await page.route("**/api/v1/clusters?*", async (route) => {
    const { items } = (await (await route.fetch()).json()) as { items: object[] };
    const problem = "the credential may not create namespaces; give Berth one that may";
    await route.fulfill({ json: { items: items.map((cluster) => ({ ...cluster, healthy: false, problem })), next: "" } });
  });
  await signIn(page, "admin", "/admin/clusters");
  await expect(page.getByRole("row", { name: "sandbox" })).toContainText("Needs attention");
  await inspect(page, "clusters-lacking-rights");
});
