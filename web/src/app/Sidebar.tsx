import clsx from "clsx";
import {
  Boxes,
  ChartColumn,
  Cpu,
  FolderCog,
  HardDrive,
  KeyRound,
  LayoutGrid,
  Library,
  LockKeyhole,
  LogOut,
  Monitor,
  Moon,
  ScrollText,
  Server,
  SlidersHorizontal,
  Sun,
  UserCog,
  Users,
  Webhook,
  type LucideIcon,
} from "lucide-react";
import { useState } from "react";
import { Link, useLocation, useNavigate } from "react-router";
import { Button } from "@/components/Button";
import { options, Select } from "@/components/Inputs";
import { Logo } from "@/components/Logo";
import { Failure } from "@/components/States";
import { useSignOut } from "@/features/auth/signOut";
import { workspaceAddress } from "@/lib/address";
import { useMe } from "@/lib/session";
import { applyTheme, storedTheme, themes } from "@/lib/theme";
import { includes, type Role } from "@/lib/workspace";
import { useWorkspaces } from "./workspaces";

interface Item {
  label: string;
  icon: LucideIcon;
  /** Where it leads, and the other places that belong to it. */
  paths: [string, ...string[]];
  needs?: Role;
}

const workspaceItems: Item[] = [
  { label: "Instances", icon: Boxes, paths: ["", "instances"] },
  { label: "Catalog", icon: LayoutGrid, paths: ["catalog", "deploy"] },
  { label: "Capacity", icon: Cpu, paths: ["capacity"] },
  { label: "Usage", icon: ChartColumn, paths: ["usage"] },
  { label: "Members", icon: Users, paths: ["members"] },
  { label: "Volumes", icon: HardDrive, paths: ["volumes"] },
  { label: "Secrets", icon: LockKeyhole, paths: ["secrets"], needs: "deployer" },
  { label: "Access", icon: KeyRound, paths: ["access"] },
];

const adminItems: Item[] = [
  { label: "Workspaces", icon: FolderCog, paths: ["workspaces"] },
  { label: "Users", icon: UserCog, paths: ["users"] },
  { label: "Clusters", icon: Server, paths: ["clusters"] },
  { label: "Registries", icon: Library, paths: ["registries"] },
  { label: "Presets", icon: SlidersHorizontal, paths: ["presets"] },
  { label: "All usage", icon: ChartColumn, paths: ["usage"] },
  { label: "Webhook", icon: Webhook, paths: ["webhook"] },
  { label: "Audit log", icon: ScrollText, paths: ["audit"] },
];

export function Sidebar() {
  const { names, current } = useWorkspaces();
  const navigate = useNavigate();
  return (
    <div className="flex h-full flex-col">
      <Link to="/" className="mx-5 my-4.5 self-start rounded-md">
        <Logo />
      </Link>
      <div className="grow space-y-5 overflow-y-auto px-3 pb-3">
        {current && (
          <nav aria-label="Workspace">
            <label>
              <span className={headingClass}>Workspace</span>
              <Select
                className="mb-2 font-medium"
                value={current.name}
                onChange={({ target }) => void navigate(workspaceAddress(target.value))}
              >
                {options(names)}
              </Select>
            </label>
            <Links
              root={workspaceAddress(current.name)}
              items={workspaceItems.filter(({ needs }) => includes(current.role, needs ?? "viewer"))}
            />
          </nav>
        )}
        {useMe().admin && (
          <nav aria-label="Admin">
            <p className={headingClass}>Admin</p>
            <Links root="/admin" items={adminItems} />
          </nav>
        )}
      </div>
      <Footer />
    </div>
  );
}

const headingClass = "block px-2.5 pb-1.5 text-xs font-medium text-muted";

function Links({ root, items }: { root: string; items: Item[] }) {
  const { pathname } = useLocation();
  const place = `${pathname}/`.startsWith(`${root}/`) ? (pathname.slice(root.length).split("/")[1] ?? "") : undefined;
  return items.map(({ label, icon: Icon, paths }) => {
    const current = place !== undefined && paths.includes(place);
    return (
      <Link
        key={label}
        to={paths[0] ? `${root}/${paths[0]}` : root}
        aria-current={current ? "page" : undefined}
        className={clsx(
          "mb-px flex h-8 items-center gap-2.5 rounded-md px-2.5 font-medium max-lg:h-10",
          current ? "bg-accent-soft text-accent" : "text-muted hover:bg-sunken hover:text-ink",
        )}
      >
        <Icon /> {label}
      </Link>
    );
  });
}

function Footer() {
  const { username } = useMe();
  const signOut = useSignOut();
  return (
    <div className="space-y-2 border-t p-3">
      <Failure error={signOut.error} />
      <div className="flex items-center">
        <Link
          to="/account"
          title="Your account"
          className="mr-auto flex min-w-0 items-center gap-2 rounded-md p-1.5 font-medium hover:bg-sunken"
        >
          <span aria-hidden className="grid size-6 shrink-0 place-items-center rounded-full bg-accent-soft text-xs text-accent uppercase">
            {username.charAt(0)}
          </span>
          <span className="truncate">{username}</span>
        </Link>
        <ThemeButton />
        <Button small look="quiet" aria-label="Sign out" title="Sign out" onClick={() => signOut.mutate()}>
          <LogOut />
        </Button>
      </div>
    </div>
  );
}

function ThemeButton() {
  const [theme, setTheme] = useState(storedTheme);
  const next = themes[themes.indexOf(theme) + 1] ?? "system";
  const label = `Theme: ${theme}. Switch to ${next}`;
  return (
    <Button
      small
      look="quiet"
      aria-label={label}
      title={label}
      onClick={() => {
        applyTheme(next);
        setTheme(next);
      }}
    >
      {theme === "light" ? <Sun /> : theme === "dark" ? <Moon /> : <Monitor />}
    </Button>
  );
}
