import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { button, expect, heading, inspect, link, test } from "./fixtures";
import { freeAddress, startServer } from "./server";

async function startProvider(callback: string) {
  const provider = spawn("go", ["run", "./e2e/provider", callback], { stdio: ["pipe", "pipe", "inherit"] });
  for await (const issuer of createInterface(provider.stdout)) return { issuer, stop: () => provider.stdin.end() };
  throw new Error("the identity provider did not start");
}

const withSignOn = test.extend<{ site: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  async site({}, provide) {
    const url = await freeAddress();
    const provider = await startProvider(`${url}/api/v1/auth/oidc/callback`);
    const flags = {
      "public-url": url,
      "oidc-issuer": provider.issuer,
      "oidc-client-id": "berth",
      "oidc-client-secret": "secret",
      "oidc-groups": "platform=admin",
    };
    const { stop } = await startServer(url, flags);
    await provide(url);
    await stop();
    provider.stop();
  },
});

withSignOn("single sign-on leads through the provider and back, with the rights of one's group", async ({ page, site }) => {
  async function signOn(email: string) {
    await page.goto(`${site}/admin/audit?action=sign-on`);
    await link(page, "Continue with single sign-on").click();
    await page.getByLabel("Email").fill(email);
    await page.keyboard.press("Enter");
  }

  await signOn("stranger@example.com");
  await expect(page.getByRole("alert")).toHaveText("Single sign-on failedNone of your groups may use Berth. Ask an admin.");
  await expect(page).toHaveURL(/error=no-group&next=%2Fadmin%2Faudit/);
  await inspect(page, "sign-on");

  for (const error of ["Call 555 0100 to unlock", "constructor"]) {
    await page.goto(`${site}/sign-in?error=${error}`);
    await expect(link(page, "Continue with single sign-on")).toBeVisible();
    await expect(page.getByRole("main")).not.toContainText(/555|failed/);
  }

  await signOn("platform@example.com");
  await expect(heading(page, "Audit log")).toBeVisible();
  await expect(page).toHaveURL(`${site}/admin/audit?action=sign-on`);
  await expect(page.getByRole("row", { name: "platform@example.com" })).toContainText("succeeded");

  await page.goto(`${site}/account`);
  await button(page, "New token").click();
  await page.getByLabel("Name").fill("ci");
  await button(page, "Create").click();
  await button(page, "Done").click();
  await expect(page.getByText("They all end unless you sign in again by")).toBeVisible();
  await inspect(page, "tokens");
  await button(page, "Sign out").click();
  await expect(heading(page, "Sign in")).toBeVisible();
});
