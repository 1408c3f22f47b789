// What is too large to make through the API in the time of a test.
import { execFileSync } from "node:child_process";
import { unique, type Admin } from "./fixtures";

/** Runs a statement on the server's database, with a table "numbers" whose n goes from 0 to below count. */
export function fill(count: number, statement: string) {
  const numbers = `WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ${count})`;
  execFileSync("go", ["run", "./e2e/sql", `${process.env.BERTH_DATA ?? ""}/berth.db`, `${numbers} ${statement}`]);
}

/** A workspace with app-0000 to app-4999. The first is installed, and the others are copies of its row. */
export async function crowdedWorkspace(admin: Admin) {
  const workspace = await admin.workspace(unique("many"));
  await admin.deploy(workspace, { name: "app-0000", chart: "charts/web-app" });
  const copied =
    "workspace, cluster, namespace, chart, version, digest, status, revision, operation, resume_to, warned, created_at, updated_at";
  fill(
    4999,
    `INSERT INTO instances (id, name, ${copied})
     SELECT id || n, printf('app-%04d', n + 1), ${copied} FROM instances, numbers WHERE workspace = '${workspace}'`,
  );
  return workspace;
}

/** 5,000 lines of values, and a template that reads them all. */
export const longChart = {
  "values.yaml": Array.from(
    { length: 1000 },
    (_, n) => `part${n}:\n  # -- The size of part ${n}\n  size: ${n}\n  enabled: false\n  label: text\n`,
  ).join(""),
  "templates/settings.yaml":
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: odd}\ndata:\n  all: {{ toJson .Values | sha256sum | quote }}\n",
};
