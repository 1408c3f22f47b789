import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
if (!executablePath) throw new Error("the browser tests need chromium on PATH");

export default defineConfig({
  testDir: "e2e",
  globalSetup: "./e2e/server.ts",
  // Tests wait for what they expect, never for a time. These bounds only end a test that is stuck, even on a busy machine.
  timeout: 600_000,
  expect: { timeout: 90_000 },
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  use: {
    baseURL: process.env.BERTH_URL,
    actionTimeout: 90_000,
    viewport: { width: 1360, height: 900 },
    reducedMotion: "reduce",
    screenshot: "only-on-failure",
    launchOptions: { executablePath, args: ["--disable-gpu", "--disable-quic"] },
  },
  projects: [
    { name: "empty server", testMatch: "setup.spec.ts" },
    { name: "console", testIgnore: ["setup.spec.ts", "operators.spec.ts", "sharing.spec.ts"], dependencies: ["empty server"] },
    { name: "operators", testMatch: "operators.spec.ts", dependencies: ["empty server"] },
    { name: "sharing", testMatch: "sharing.spec.ts" },
    { name: "picture", testMatch: "*.picture.ts", dependencies: ["empty server"] },
    { name: "measure", testMatch: "*.measure.ts", dependencies: ["empty server"] },
  ],
});
