import type { UseQueryResult } from "@tanstack/react-query";
import clsx from "clsx";
import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { useLocation, useSearchParams } from "react-router";
import { LinkButton } from "./Button";
import { Loaded } from "./States";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Buttons: at the end of the row, with no visible heading. */
  actions?: boolean;
  muted?: boolean;
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  rowKey: (row: Row, index: number) => string | number;
  columns: (Column<Row> | false)[];
  empty?: ReactNode;
}

const acrossColumns = "md:col-span-full md:grid md:grid-cols-subgrid";

/**
 * On a narrow screen each row becomes a block, with its first cell as the heading and the others labelled.
 * On a wide one it is laid out as a grid, which gives short columns all that they need, and lets the long ones share the rest.
 * A table's own layout would squeeze every column for one long name.
 */
export function Table<Row>({ label, rows, rowKey, columns, empty }: TableProps<Row>) {
  if (rows.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <table
      aria-label={label}
      className="block w-full text-left wrap-anywhere md:grid"
      style={{ gridTemplateColumns: `repeat(${shown.length}, auto)` }}
    >
      <thead className={clsx(acrossColumns, "border-b text-xs text-muted max-md:hidden")}>
        <tr className={acrossColumns}>
          {shown.map(({ title, actions }) => (
            <th key={title} scope="col" className="px-3 py-2.5 font-medium whitespace-nowrap first:pl-5 last:pr-5">
              <span className={clsx(actions && "sr-only")}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody className={clsx(acrossColumns, "divide-y max-md:block")}>
        {rows.map((row, index) => (
          <tr key={rowKey(row, index)} className={clsx(acrossColumns, "max-md:block max-md:space-y-1.5 max-md:px-4 max-md:py-3")}>
            {shown.map((column, position) => (
              <Cell key={column.title} column={column} row={row} first={position === 0} />
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

type Listing<Row> = UseQueryResult<{ items: Row[]; next: string }, unknown>;

/** One page of a list of the server's, with its loading and error states and the way to the other pages. */
export function PagedTable<Row>({ query, ...table }: Omit<TableProps<Row>, "rows"> & { query: Listing<Row> }) {
  return (
    <Loaded query={query}>
      {({ items, next }) => (
        <>
          <Table {...table} rows={items} />
          <Pager next={next} />
        </>
      )}
    </Loaded>
  );
}

const labelled =
  "max-md:flex max-md:items-baseline max-md:gap-3 max-md:before:w-20 max-md:before:shrink-0 max-md:before:text-muted max-md:before:content-[attr(data-label)]";

function Cell<Row>({ column, row, first }: { column: Column<Row>; row: Row; first: boolean }) {
  const content = column.cell(row);
  const blank = !content && content !== 0;
  const narrow = blank ? "max-md:hidden" : first || column.actions ? "max-md:block" : labelled;
  return (
    <td
      data-label={column.title}
      className={clsx(
        "md:min-h-12 md:content-center md:px-3 md:py-2 md:first:pl-5 md:last:pr-5",
        narrow,
        first && "font-medium",
        column.muted && "md:text-muted",
      )}
    >
      <div className={column.actions ? "-mx-2 flex gap-1 max-md:flex-wrap md:justify-end" : "min-w-0 md:max-w-lg"}>{content}</div>
    </td>
  );
}

/** Steps through a list by the server's cursors. The way back is kept in the history entry. */
export function Pager({ next }: { next: string }) {
  const [params] = useSearchParams();
  const after = params.get("after") ?? "";
  const earlier = (useLocation().state as { earlier?: string[] } | null)?.earlier ?? [];
  if (!next && !after) return null;
  const to = (cursor = "") => `?${new URLSearchParams({ ...Object.fromEntries(params), after: cursor }).toString()}`;
  return (
    <nav aria-label="Pages" className="flex justify-end gap-2 border-t px-4 py-3">
      {after && (
        <LinkButton small to={to(earlier.at(-1))} state={{ earlier: earlier.slice(0, -1) }}>
          <ChevronLeft /> {earlier.length > 0 ? "Previous" : "First"}
        </LinkButton>
      )}
      {next && (
        <LinkButton small to={to(next)} state={{ earlier: [...earlier, after] }}>
          Next <ChevronRight />
        </LinkButton>
      )}
    </nav>
  );
}
