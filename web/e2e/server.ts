import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";

export const password = "correct horse battery";

export function kubectl(args: string[], input?: object) {
  return execFileSync("kubectl", [`--kubeconfig=${process.env.BERTH_TEST_SANDBOX ?? ""}/kubeconfig`, ...args], {
    input: JSON.stringify(input),
  });
}

export async function freeAddress() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return `http://127.0.0.1:${port}`;
}

/** Runs bin/berth on an empty database. */
export async function startServer(url: string, more: Record<string, string> = {}) {
  const data = mkdtempSync(join(tmpdir(), "berth-e2e-"));
  // A developer's own settings must not lead the tests to a real database.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("BERTH_")));
  const flags = { data, listen: new URL(url).host, "admin-password": password, "log-level": "error", ...more };
  const args = ["serve", ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
  const server = spawn("../bin/berth", args, { env, stdio: ["ignore", "ignore", "inherit"] });
  const ended = once(server, "exit");
  const state = async () => server.exitCode ?? fetch(`${url}/readyz`).then(({ statusText }) => statusText, String);
  await expect.poll(state, { timeout: 120_000 }).toBe("OK");
  const stop = async () => {
    server.kill("SIGKILL");
    await ended;
    rmSync(data, { recursive: true, force: true, maxRetries: 5 });
  };
  return { data, stop };
}

export default async function setUp() {
  if (!process.env.BERTH_TEST_SANDBOX) throw new Error('the browser tests need a sandbox: start them with "npm run e2e"');
  process.env.BERTH_URL = await freeAddress();
  const { data, stop } = await startServer(process.env.BERTH_URL);
  process.env.BERTH_DATA = data;
  return stop;
}
