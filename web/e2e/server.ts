import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";

export const password = "correct horse battery";

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

/** Runs bin/berth on an empty database. "flags" is given the server's URL. */
export async function startServer(flags: (url: string) => Promise<string[]> = () => Promise.resolve([])) {
  const data = mkdtempSync(join(tmpdir(), "berth-e2e-"));
  const listen = `127.0.0.1:${await freePort()}`;
  const url = `http://${listen}`;
  // A developer's own settings must not lead the tests to a real database.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("BERTH_")));
  const args = ["serve", "--data", data, "--listen", listen, "--admin-password", password, "--log-level", "error", ...(await flags(url))];
  const server = spawn("../bin/berth", args, { env, stdio: ["ignore", "ignore", "inherit"] });
  const ended = once(server, "exit");
  const state = async () => server.exitCode ?? fetch(`${url}/readyz`).then(({ statusText }) => statusText, String);
  await expect.poll(state, { timeout: 120_000 }).toBe("OK");
  async function stop() {
    server.kill("SIGKILL");
    await ended;
    rmSync(data, { recursive: true, force: true, maxRetries: 5 });
  }
  return { url, stop };
}

export default async function setUp() {
  if (!process.env.BERTH_TEST_SANDBOX) throw new Error('the browser tests need a sandbox: start them with "npm run e2e"');
  const { url, stop } = await startServer();
  process.env.BERTH_URL = url;
  return stop;
}
