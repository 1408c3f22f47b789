import type { ComponentProps } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";
import "./markdown.css";

/** Only addresses of other sites become links: a relative one means a file of the chart, which is not served. */
function External({ href, children }: ComponentProps<"a">) {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer" className="link">
      {children}
    </a>
  );
}

const components: Components = {
  a: External,
  // An image would tell its host who is reading.
  img: ({ alt }) => alt,
  h1: "h2",
  h2: "h3",
  h3: "h4",

  input: ({ checked }) => (checked ? "☑" : "☐"),
  table: ({ children }) => (
    <div tabIndex={0} className="overflow-x-auto">
      <table>{children}</table>
    </div>
  ),
};

/** Markdown from a chart. HTML in it is dropped, never run. */
export function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown skipHtml remarkPlugins={[gfm]} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
}
