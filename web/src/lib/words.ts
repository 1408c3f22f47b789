export const plain = (value: number, digits = 2) => value.toLocaleString("en", { maximumFractionDigits: digits });

export const count = (n: number, noun: string) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** The server writes clauses in lower case. A first word that is a name or a path keeps its spelling. */
export const sentence = (clause: string) => clause.replace(/^[a-z](?=[a-z']*(,? |$))/, (letter) => letter.toUpperCase());

/** A chart's value on one line. */
export const showValue = (value: unknown) => (typeof value === "string" && value !== "" ? value : JSON.stringify(value ?? null));

export const lastPart = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** The names in a list that a person typed. */
export const listOf = (text: string) => text.split(/[\s,]+/).filter(Boolean);
