import { Check, Copy } from "lucide-react";
import { useState } from "react";
import { Button } from "./Button";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  // Pages served over plain HTTP have no clipboard.
  if (!isSecureContext) return null;
  return (
    <Button
      small
      look="quiet"
      aria-label={copied ? "Copied" : `Copy ${label}`}
      onBlur={() => setCopied(false)}
      onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
    >
      {copied ? <Check className="text-good" /> : <Copy />}
    </Button>
  );
}

/** Text to be read or copied exactly. */
export function CodeBlock({ text, label }: { text: string; label: string }) {
  return (
    <div className="flex items-start rounded-lg bg-sunken p-1.5">
      <pre className="min-w-0 grow px-1.5 py-1 wrap-anywhere whitespace-pre-wrap">{text}</pre>
      <CopyButton text={text} label={label} />
    </div>
  );
}
