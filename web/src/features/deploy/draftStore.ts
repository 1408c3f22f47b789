import { draftKeys, draftsOf, mayKeepDrafts } from "@/lib/drafts";
import { uniqueId } from "@/lib/id";
import { keysFrom, recall, remember } from "@/lib/storage";
import type { Draft, Sent } from "./draft";

/** A draft in the browser's storage. Earlier releases stored the draft's fields alone, so all else may be missing. */
export interface Kept {
  key: string;
  draft: Partial<Draft>;
  savedAt?: number;
  /** When the instance to upgrade was created, which tells it from others that have had its name. */
  instance?: string;
  /** The tab that works on it, until that is closed or reloaded. No other writes to it meanwhile. */
  tab?: string;
  sent?: Sent;
}

const thisTab = uniqueId();

function read(key: string): Kept | undefined {
  try {
    const stored = JSON.parse(recall(key) ?? "") as Omit<Kept, "key"> | Partial<Draft>;
    return "draft" in stored ? { ...stored, key } : { draft: stored, key };
  } catch {
    return undefined;
  }
}

const write = ({ key, ...kept }: Kept) => remember(key, JSON.stringify(kept));

function release(kept?: Kept) {
  if (kept?.tab === thisTab) write({ ...kept, tab: undefined });
}

addEventListener("pagehide", () => draftKeys().map(read).forEach(release));

// A tab that crashes or is killed gets no such event, but it does lose its lock. Pages served over plain HTTP have no locks.
const locks = isSecureContext ? navigator.locks : undefined;
void locks?.request(thisTab, () => new Promise(() => undefined));

export async function releaseClosedTabs() {
  if (!locks) return;
  const { held = [], pending = [] } = await locks.query();
  const open = [thisTab, ...[...held, ...pending].map(({ name }) => name)];
  for (const kept of draftKeys().map(read)) if (kept?.tab && !open.includes(kept.tab)) write({ ...kept, tab: undefined });
}

/** One tab's hold on the drafts of one install or upgrade. Each tab has a draft of its own, and begins with the newest. */
export class DraftStore {
  private readonly stem: string;
  /** What this tab last saw or wrote. */
  private held?: Kept;

  constructor(
    private readonly user: string,
    subject: string,
    private readonly instance?: string,
  ) {
    this.stem = draftsOf(user) + subject;
    const last = recall(this.stem, "tab");
    this.held = this.all().find((kept) => (last === null || kept.key === last) && (kept.instance ?? instance) === instance);
  }

  get kept() {
    return this.held;
  }

  /** The drafts of other tabs, open or closed, and of earlier instances. */
  others = () => this.all().filter(({ key }) => key !== this.held?.key);

  /** Makes a draft the one that this tab comes back to. One that another tab works on is only copied, at the first change. */
  hold(kept = this.held) {
    if (this.held && this.held !== kept) release(this.unchanged());
    this.held = kept;
    if (!kept) return;
    remember(this.stem, kept.key, "tab");
    if (this.mayWrite() && mayKeepDrafts(this.user) && write({ ...kept, tab: thisTab })) this.held = { ...kept, tab: thisTab };
  }

  /** Reports whether the draft is now in storage. */
  save(draft: Draft, sent?: Sent) {
    const key = this.held && this.mayWrite() ? this.held.key : `${this.stem}#${uniqueId()}`;
    const kept = { key, draft, savedAt: Date.now(), instance: this.instance, tab: thisTab, sent };
    if (!mayKeepDrafts(this.user) || !write(kept)) return false;
    this.held = kept;
    remember(this.stem, key, "tab");
    return true;
  }

  /** The request that the draft was sent as has been refused. */
  unsend() {
    if (!this.held || !this.mayWrite()) return;
    this.held = { ...this.held, sent: undefined };
    write(this.held);
  }

  /** This tab had a draft in storage, and another has discarded it or taken it over. */
  isLost = () => this.held?.tab === thisTab && !this.mayWrite();

  /** Leaves the draft of another open tab alone. Without locks that tab may be dead, and its draft could never be removed. */
  remove() {
    const kept = this.unchanged();
    if (kept && (this.mayWrite() || !locks)) remember(kept.key, null);
    this.held = undefined;
    // So that this tab starts afresh, and not from another's draft.
    remember(this.stem, "", "tab");
  }

  private all() {
    const kept = [this.stem, ...keysFrom(`${this.stem}#`)].flatMap((key) => read(key) ?? []);
    return kept.sort((a, b) => (b.savedAt ?? 0) - (a.savedAt ?? 0));
  }

  private unchanged() {
    const stored = this.held && read(this.held.key);
    return stored?.savedAt === this.held?.savedAt ? stored : undefined;
  }

  private mayWrite() {
    const stored = this.unchanged();
    return stored !== undefined && (stored.tab ?? thisTab) === thisTab;
  }
}
