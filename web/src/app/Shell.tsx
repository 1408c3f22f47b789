import { Menu, X } from "lucide-react";
import { Dialog } from "radix-ui";
import { useEffect, useRef, useState } from "react";
import { Link, Outlet, useLocation, useNavigationType } from "react-router";
import { Button, buttonClass } from "@/components/Button";
import { Logo } from "@/components/Logo";
import { useMe } from "@/lib/session";
import { Crash } from "./Crash";
import { setupAddress } from "./firstRun";
import { SetupReminder } from "./SetupReminder";
import { Sidebar } from "./Sidebar";

export function Shell() {
  const { pathname } = useLocation();
  const { firstRun } = useMe();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(pathname);
  const navigation: string = useNavigationType();

  // As after a page load, a new page starts at its top and the keyboard is not left on something that has gone.
  useEffect(() => {
    if (shown.current === pathname) return;
    shown.current = pathname;
    if (navigation === "PUSH") scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [pathname, navigation]);

  return (
    <div className="lg:pl-60">
      <a href="#main" className={buttonClass({ className: "fixed -top-20 left-3 z-50 focus:top-3" })}>
        Skip to content
      </a>
      <aside aria-label="Sidebar" className="fixed inset-y-0 left-0 w-60 border-r bg-surface max-lg:hidden">
        <Sidebar />
      </aside>
      <header className="sticky top-0 z-20 flex h-14 items-center justify-between border-b bg-surface px-4 lg:hidden">
        <Link to="/" className="rounded-md">
          <Logo />
        </Link>
        <Drawer />
      </header>
      <main id="main" ref={main} tabIndex={-1} className="mx-auto max-w-7xl px-4 py-6 outline-none sm:px-8 sm:py-8">
        {firstRun && pathname !== setupAddress && <SetupReminder />}
        <Crash page={pathname}>
          <Outlet />
        </Crash>
      </main>
    </div>
  );
}

function Drawer() {
  const { key } = useLocation();
  const [openAt, setOpenAt] = useState<string>();
  // Going anywhere closes it, and coming back must not open it again.
  if (openAt !== undefined && openAt !== key) setOpenAt(undefined);
  return (
    <Dialog.Root open={openAt === key} onOpenChange={(open) => setOpenAt(open ? key : undefined)}>
      <Dialog.Trigger asChild>
        <Button look="quiet" aria-label="Menu" className="-mr-2">
          <Menu className="size-5" />
        </Button>
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay className="fixed inset-0 z-30 bg-scrim" />
        <Dialog.Content
          aria-describedby={undefined}
          className="fixed inset-y-0 right-0 z-30 w-72 border-l bg-surface shadow-float outline-none"
        >
          <Dialog.Title className="sr-only">Menu</Dialog.Title>
          <Dialog.Close asChild>
            <Button look="quiet" aria-label="Close" className="absolute top-3.5 right-2">
              <X />
            </Button>
          </Dialog.Close>
          <Sidebar />
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
