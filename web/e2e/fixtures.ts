import { randomBytes } from "node:crypto";
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import type { Schemas } from "@/lib/api";
import { watchForJargon } from "./jargon";
import { password } from "./server";

export { expect };

export const unique = (stem: string) => `${stem}-${randomBytes(2).toString("hex")}`;

const quota = {
  "requests.cpu": "12",
  "requests.memory": "64Gi",
  "requests.nvidia.com/gpu": "3",
  "requests.nvidia.com/gpumem": "61440",
  "requests.storage": "100Gi",
};

/** The API as the admin, for arranging what a test is not about. */
export class Admin {
  constructor(private readonly token: string) {}

  async call<T>(method: string, path: string, body?: object) {
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
    const response = await fetch(`${process.env.BERTH_URL ?? ""}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return JSON.parse(text || "null") as T;
  }

  async workspace(name: string, settings: Schemas["WorkspaceSettings"] = {}) {
    await this.call("POST", "/workspaces", { name, ...settings });
    await this.call("PUT", `/workspaces/${name}/bindings/sandbox`, { namespace: unique(name), quota });
    return name;
  }

  async member(workspace: string, role: string, username = unique(role)) {
    await this.call("POST", "/users", { username, password });
    await this.call("PUT", `/workspaces/${workspace}/members/${username}`, { role });
    return username;
  }

  instance(workspace: string, name: string) {
    return this.call<Schemas["Instance"]>("GET", `/workspaces/${workspace}/instances/${name}`);
  }

  /** Installs, or upgrades if the request has a base revision, and waits for the outcome. */
  async deploy(workspace: string, request: Schemas["DeployRequest"] & { name: string }, outcome = "deployed") {
    const instances = `/workspaces/${workspace}/instances`;
    await (request.baseRevision ? this.call("PUT", `${instances}/${request.name}`, request) : this.call("POST", instances, request));
    await expect.poll(async () => (await this.instance(workspace, request.name)).status).toBe(outcome);
  }
}

export const test = base.extend<{ vigilant: undefined }, { admin: Admin }>({
  admin: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, provide) => {
      const session = await new Admin("").call<Schemas["Session"]>("POST", "/auth/login", { username: "admin", password });
      await provide(new Admin(session.token));
    },
    { scope: "worker" },
  ],
  // Whatever else it is about, a test fails on an uncaught error, a breach of the page's policy, a request to another host, or jargon.
  vigilant: [
    async ({ page }, provide) => {
      const faults: string[] = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
      page.on("request", (request) => !/^(blob:)?http:\/\/(127\.0\.0\.1|localhost):/.test(request.url()) && faults.push(request.url()));
      await watchForJargon(page, (text) => faults.push(text));
      await provide(undefined);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
});

/** Goes to an address as a visitor, is sent to sign in, and comes back. */
export async function signIn(page: Page, username: string, address = "/") {
  await page.goto(address);
  await submitSignIn(page, username);
}

export async function submitSignIn(page: Page, username: string) {
  await page.getByLabel("Username").fill(username);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  await expect(page).not.toHaveURL(/\/sign-in/);
}

export async function signOut(page: Page) {
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.waitForURL("/sign-in");
}

/** Presses a button of the open dialog, and waits for the dialog to close. */
export async function confirm(page: Page, action: string) {
  await page.getByRole("dialog").getByRole("button", { name: action, exact: true }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const heading = (page: Page, name: string) => page.getByRole("heading", { name, exact: true });

/** The deploy page's check, once it has answered for what is on screen. */
export const settledCheck = (page: Page) => page.locator("[aria-label=Check][aria-busy=false]");

// Contrast depends on the theme and structure on the width, so two runs of axe see all of both.
const looks = [
  { width: 390, colorScheme: "light", audit: false },
  { width: 390, colorScheme: "dark", audit: true },
  { width: 1360, colorScheme: "dark", audit: false },
  { width: 1360, colorScheme: "light", audit: true },
] as const;

/** Holds the page to axe and to the screen's width, in both themes and widths. SCREENSHOTS names a folder for pictures of each. */
export async function inspect(page: Page, name: string) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  for (const { width, colorScheme, audit } of looks) {
    if (!audit && !process.env.SCREENSHOTS) continue;
    const look = `${name}-${width}-${colorScheme}`;
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${look}.png`, fullPage: true, caret: "initial" });
    expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), look).toBeLessThanOrEqual(width);
    if (!audit) continue;
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ preload: false, resultTypes: ["violations"] })
      .analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect
      .soft(
        serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        look,
      )
      .toEqual([]);
  }
}
