import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import type { Page } from "@playwright/test";
import { button, confirm, expect, heading, inspect, link, signIn, test, unique } from "./fixtures";
import { password } from "./server";

const press = (page: Page, action: string) => page.getByRole("dialog").getByRole("button", { name: action, exact: true }).click();

/** Coming back to the tab reads everything again, which must not lend an old form the new version. */
async function comeBack(page: Page, path: string) {
  const read = page.waitForResponse((response) => new URL(response.url()).pathname === `/api/v1${path}`);
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));
  await read;
}

test("a stale page does not put a workspace back from restricted to privileged", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("stale"));
  const binding = `/workspaces/${workspace}/bindings/sandbox`;
  await admin.call("PUT", binding, { podSecurity: "privileged" });
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  const memory = page.getByLabel("Memory", { exact: true });
  await memory.fill("32Gi");
  await admin.call("PUT", binding, { podSecurity: "restricted" });
  await comeBack(page, `/workspaces/${workspace}`);

  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Someone else has changed this");
  await expect(memory).toHaveValue("32Gi");
  await inspect(page, "stale-quota");
  expect(await admin.call("GET", binding)).toMatchObject({ podSecurity: "restricted", quota: { "requests.memory": "16Gi" } });

  await button(page, "Load the current one").click();
  await expect(page.getByLabel("Pod security")).toHaveValue("restricted");
  // The page's own saves do not make it stale.
  for (const amount of ["32Gi", "48Gi"]) {
    await memory.fill(amount);
    await button(page, "Save").click();
    await expect(page.getByText("Saved", { exact: true })).toBeVisible();
  }
  expect(await admin.call("GET", binding)).toMatchObject({ podSecurity: "restricted", quota: { "requests.memory": "48Gi" } });
});

test("a password reset does not enable a user who was disabled meanwhile", async ({ page, admin }) => {
  const username = unique("aaron");
  await admin.call("POST", "/users", { username, password });
  await signIn(page, "admin", "/admin/users");
  await button(page, `Reset password of ${username}`).click();
  await page.getByLabel("New password").fill("a new password");
  await admin.call("PATCH", `/users/${username}`, { disabled: true });
  await comeBack(page, "/users");

  await press(page, "Reset");
  await expect(page.getByRole("alert")).toContainText("Someone else has changed this");
  await expect(page.getByLabel("New password")).toHaveValue("a new password");
  await press(page, "Load the current one");
  await expect(page.getByRole("alert")).toBeHidden();
  await expect(page.getByRole("dialog")).toContainText("is disabled, and stays so");
  await page.getByLabel("New password").fill("a new password");
  await confirm(page, "Reset");
  expect(await admin.call("GET", `/users/${username}`)).toMatchObject({ disabled: true });
});

test("adding replaces no member, Secret or preset, and removing a preset names its instances", async ({ page, admin }) => {
  const workspace = await admin.workspace(unique("add"));
  async function refused(action: string) {
    await press(page, action);
    await expect(page.getByRole("alert")).toContainText("This exists already");
    await confirm(page, "Load the current one");
  }
  await signIn(page, "admin", `/workspaces/${workspace}/members`);
  await button(page, "Add member").click();
  const viewer = await admin.member(workspace, "viewer");
  await page.getByLabel("Username").fill(viewer);
  await refused("Add");
  await expect(page.getByRole("row", { name: viewer })).toContainText("Sees instances");

  await link(page, "Secrets").click();
  await button(page, "Add Secret").click();
  await admin.call("PUT", `/workspaces/${workspace}/bindings/sandbox/secrets/hub`, { data: { theirs: "1" } });
  await page.getByLabel("Name").fill("hub");
  await page.getByRole("textbox", { name: "Value" }).fill("mine");
  await refused("Save");
  await expect(page.getByRole("row", { name: "hub" })).toContainText("theirs");

  const preset = unique("shared");
  await page.goto("/admin/presets?chart=charts/web-app");
  await button(page, "New preset").click();
  await admin.call("PUT", `/presets/${preset}?chart=charts/web-app`, { description: "theirs", valuesYaml: "replicas: 1" });
  await page.getByLabel("Name").fill(preset);
  await refused("Save");
  await expect(page.getByRole("row", { name: preset })).toContainText("theirs");

  await admin.deploy(workspace, { name: "site", chart: "charts/web-app", preset });
  await button(page, `Delete ${preset}`).click();
  await press(page, "Delete");
  await expect(page.getByRole("dialog")).toContainText(`${workspace}/site`);
  await inspect(page, "preset-in-use");
  await page.getByLabel("Go on although it is in use").check();
  await confirm(page, "Delete");
  await expect(page.getByRole("row", { name: preset })).toBeHidden();
});

/** A kubeconfig that reaches the sandbox through a relay, and a function that ends the relay. */
async function farCluster() {
  const kubeconfig = readFileSync(`${process.env.BERTH_TEST_SANDBOX ?? ""}/kubeconfig`, "utf8");
  const [host = "", port] = /127\.0\.0\.1:(\d+)/.exec(kubeconfig) ?? [];
  const sockets: Socket[] = [];
  const relay = createServer((near) => {
    const far = connect(Number(port), "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => socket.destroy()));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  function cut() {
    relay.close();
    for (const socket of sockets) socket.destroy();
  }
  return { kubeconfig: kubeconfig.replaceAll(host, `127.0.0.1:${(relay.address() as AddressInfo).port}`), cut };
}

test("a workspace whose cluster is gone says so, and can be deleted", async ({ page, admin }) => {
  const [workspace, cluster, { kubeconfig, cut }] = [unique("lost"), unique("far"), await farCluster()];
  await admin.call("POST", "/clusters", { name: cluster, kubeconfig });
  await admin.call("POST", "/workspaces", { name: workspace });
  await admin.call("PUT", `/workspaces/${workspace}/bindings/${cluster}`, {});
  await admin.deploy(workspace, { name: "site", chart: "charts/web-app" });
  await signIn(page, "admin", `/workspaces/${workspace}`);
  cut();
  await expect(page.getByText(`Cluster ${cluster} does not answer`)).toBeVisible();
  await expect(link(page, "site")).toBeVisible();
  await inspect(page, "cluster-gone");
  for (const name of ["site", "Secrets", "Volumes"]) {
    await link(page, name).click();
    await expect(heading(page, name)).toBeVisible();
    await expect(page.getByText("It shows again once the cluster answers")).toBeVisible();
  }

  await link(page, "Workspace settings").click();
  await button(page, "Delete").click();
  await expect(page.getByRole("dialog")).toContainText(/forgotten, but not uninstalled\s*site/);
  await page.getByLabel(`Leave namespace ${workspace} on ${cluster}`).check();
  await page.getByLabel(`Type ${workspace} to confirm`).fill(workspace);
  await inspect(page, "abandon");
  await confirm(page, "Delete");
  await expect(heading(page, "Workspaces")).toBeVisible();
  await admin.call("DELETE", `/clusters/${cluster}`);
});

test("a stale dialog deletes nothing of a workspace with one cluster gone and one that answers", async ({ page, admin }) => {
  const [workspace, cluster, { kubeconfig, cut }] = [await admin.workspace(unique("half")), unique("far"), await farCluster()];
  await admin.call("POST", "/clusters", { name: cluster, kubeconfig });
  await admin.call("PUT", `/workspaces/${workspace}/bindings/${cluster}`, { namespace: `${workspace}-far` });
  cut();
  await admin.call("GET", `/clusters/${cluster}`);
  await signIn(page, "admin", `/admin/workspaces/${workspace}`);
  async function agree() {
    await page.getByLabel(`Leave namespace ${workspace}-far on ${cluster}`).check();
    await page.getByLabel(`Type ${workspace} to confirm`).fill(workspace);
  }
  await button(page, "Delete").click();
  await agree();
  await admin.call("PUT", `/workspaces/${workspace}`, { description: "still needed" });
  await press(page, "Delete");
  await expect(page.getByText("Someone else has changed this")).toBeVisible();
  expect(await admin.call("GET", `/workspaces/${workspace}`)).toMatchObject({ bindings: [{ cluster }, { cluster: "sandbox" }] });

  await press(page, "Load the current one");
  await expect(page.getByLabel(`Type ${workspace} to confirm`)).toHaveValue("");
  await agree();
  await confirm(page, "Delete");
  await expect(heading(page, "Workspaces")).toBeVisible();
  await admin.call("DELETE", `/clusters/${cluster}`);
});
