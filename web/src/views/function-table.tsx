// A sortable list of functions that follows the shared search and selection.

import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Notice } from "../widgets/controls.tsx";
import { moveInList, VirtualList } from "../widgets/virtual-list.tsx";
import { menuHandler, type Shared, selection, useShared } from "./context.ts";
import { FunctionName } from "./frames.tsx";

export interface Column {
  readonly id: string;
  readonly title: string;
  readonly hint: string;
  /** A CSS grid track. */
  readonly width: string;
  /** Sorts the largest first. */
  readonly rank: (func: number) => number;
  readonly cell: (func: number) => ComponentChildren;
}

interface Props {
  readonly functions: readonly number[];
  /** The first is the one to sort by, until the user chooses. The name comes after them. */
  readonly columns: readonly Column[];
  /** The row to mark: the selected function, or the one that stands in for it. */
  readonly current: number;
  /** Whether the first two columns hold bars. */
  readonly withBars?: boolean;
  readonly narrow?: boolean;
}

const ROW_HEIGHT = 28;
const BY_NAME = "name";

interface Sort {
  readonly id: string;
  readonly reversed: boolean;
}

function parseSort(text: string, columns: readonly Column[]): Sort {
  const id = text.replace(/^-/, "");
  const known = id === BY_NAME || columns.some((column) => column.id === id);
  return known ? { id, reversed: id !== text } : { id: columns[0].id, reversed: false };
}

function arrange(
  { profile, matches }: Shared,
  { functions, columns }: Props,
  sort: Sort,
): number[] {
  const rank = columns.find(({ id }) => id === sort.id)?.rank ?? (() => 0);
  const tieBreak = sort.id === BY_NAME ? rank : (columns[1]?.rank ?? rank);
  const byName = (a: number, b: number): number =>
    profile.functions[a].name < profile.functions[b].name ? -1 : 1;
  const rows = functions.filter((func) => matches?.[func] !== 0);
  rows.sort((a, b) => rank(b) - rank(a) || tieBreak(b) - tieBreak(a) || byName(a, b));
  return sort.reversed ? rows.reverse() : rows;
}

function handleKey(shared: Shared, rows: number[], current: number, event: KeyboardEvent): void {
  const next = moveInList(event.key, rows.indexOf(current), rows.length);
  const row = document.querySelector('.table-row[aria-selected="true"]');
  if (next !== undefined) {
    shared.update(selection(shared.profile, rows[next]), "replace");
  } else if (event.key === "m" && row) {
    const { left, bottom } = row.getBoundingClientRect();
    shared.openMenu({ at: { x: left, y: bottom }, func: current });
  } else {
    return;
  }
  event.preventDefault();
}

interface TitlesProps {
  readonly columns: readonly Column[];
  readonly sort: Sort;
}

function Titles({ columns, sort }: TitlesProps): VNode {
  const { update } = useShared();
  const titles = [...columns, { id: BY_NAME, title: "Function", hint: "Sort by name" }];
  return (
    <div class="table-row column-titles">
      {titles.map(({ id, title, hint }) => (
        <button
          key={id}
          type="button"
          class={id === BY_NAME ? "" : "figure"}
          title={hint}
          aria-pressed={id === sort.id}
          onClick={() => update({ sort: id === sort.id && !sort.reversed ? `-${id}` : id })}
        >
          {title}
          {id === sort.id && (sort.reversed === (id === BY_NAME) ? " ▾" : " ▴")}
        </button>
      ))}
    </div>
  );
}

export function FunctionTable(props: Props): VNode {
  const { functions, columns, current } = props;
  const shared = useShared();
  const { profile, state, matches, update } = shared;
  const sort = useMemo(() => parseSort(state.sort, columns), [state.sort, columns]);
  const rows = useMemo(() => arrange(shared, props, sort), [functions, columns, matches, sort]);
  const row = (func: number): VNode => (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the list takes the keys for all its rows
    <div
      key={func}
      class="table-row"
      role="option"
      tabIndex={-1}
      aria-selected={func === current}
      onMouseDown={(event) => event.preventDefault()}
      onClick={({ currentTarget }) => {
        currentTarget.closest<HTMLElement>(".virtual-list")?.focus();
        update(selection(profile, func));
      }}
      onContextMenu={menuHandler(shared, func)}
    >
      {columns.map(({ id, cell }) => (
        <span key={id} class="figure" data-column={id}>
          {cell(func)}
        </span>
      ))}
      <FunctionName func={func} brief={props.narrow} />
    </div>
  );
  const onKeyDown = (event: KeyboardEvent): void => handleKey(shared, rows, current, event);
  return (
    <section
      class={props.withBars ? "table pane with-bars" : "table pane"}
      style={{ "--columns": columns.map(({ width }) => width).join(" ") }}
    >
      <Titles columns={columns} sort={sort} />
      {rows.length === 0 && <Notice title="No function matches">Try a shorter search.</Notice>}
      <VirtualList
        items={rows}
        rowHeight={ROW_HEIGHT}
        row={row}
        reveal={rows.indexOf(current)}
        attributes={{ role: "listbox", "aria-label": "Functions", tabIndex: 0, onKeyDown }}
      />
    </section>
  );
}
