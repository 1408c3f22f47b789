import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export async function listen(answer: RequestListener) {
  const server = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function pack(name: string, files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "berth-chart-"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name, path)), { recursive: true });
    writeFileSync(join(folder, name, path), text);
  }
  const archive = execFileSync("tar", ["-cz", "-C", folder, name]);
  rmSync(folder, { recursive: true });
  return archive;
}

/** Serves a classic repository that holds one chart, and returns its URL. */
export function serveChart(name: string, description: string, files: Record<string, string>, version = "1.0.0") {
  const metadata = { apiVersion: "v2", name, version, description };
  const archive = pack(name, { "Chart.yaml": JSON.stringify(metadata), ...files });
  const entry = { ...metadata, urls: ["chart.tgz"], digest: createHash("sha256").update(archive).digest("hex") };
  const index = JSON.stringify({ apiVersion: "v1", entries: { [name]: [entry] } });
  return listen((request, response) => response.end(request.url === "/index.yaml" ? index : archive));
}
