import clsx from "clsx";
import { LoaderCircle } from "lucide-react";
import type { ComponentProps } from "react";
import { Link } from "react-router";

const looks = {
  primary: "bg-accent text-inverse shadow-card hover:bg-accent/90",
  plain: "border border-edge bg-surface shadow-card hover:bg-sunken",
  quiet: "text-muted hover:bg-sunken hover:text-ink",
  danger: "bg-bad text-inverse shadow-card hover:bg-bad/90",
};

interface Style {
  look?: keyof typeof looks;
  small?: boolean;
  className?: string;
}

export function buttonClass({ look = "plain", small, className }: Style = {}) {
  return clsx(
    "inline-flex shrink-0 items-center justify-center gap-1.5 rounded-md font-medium whitespace-nowrap motion-safe:transition-colors disabled:opacity-45",
    small ? "h-7 px-2 text-code" : "h-9 px-3",
    looks[look],
    className,
  );
}

export const Spinner = () => <LoaderCircle className="motion-safe:animate-spin" />;

/** A busy button keeps the focus, which a disabled one would lose, and ignores presses. */
export function Button({
  look,
  small,
  className,
  busy,
  children,
  onClick,
  ...props
}: Style & ComponentProps<"button"> & { busy?: boolean }) {
  return (
    <button
      type="button"
      aria-disabled={busy || undefined}
      className={buttonClass({ look, small, className })}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...props}
    >
      {busy && <Spinner />}
      {children}
    </button>
  );
}

export function LinkButton({ look, small, className, ...props }: Style & ComponentProps<typeof Link>) {
  return <Link className={buttonClass({ look, small, className })} {...props} />;
}
