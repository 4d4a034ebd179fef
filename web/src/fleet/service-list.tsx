import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatValue, plural } from "../model/format.ts";
import { percent } from "../widgets/controls.tsx";
import type { Values } from "./api.ts";
import { serviceSelector } from "./selector.ts";

const MAX_ROWS = 300;

interface Props {
  readonly services?: Values;
  readonly selector: string;
  readonly onChoose: (selector: string) => void;
}

/** The services, costliest first. */
export function ServiceList({ services, selector, onChoose }: Props): VNode {
  const [filter, setFilter] = useState("");
  const all = services?.values ?? [];
  const rows = all.filter(({ value }) => value.toLowerCase().includes(filter.toLowerCase()));
  const row = (name: string, choice: string, total: number, share: number): VNode => (
    <button
      key={choice}
      type="button"
      title={name}
      aria-current={choice === selector}
      style={{ "--share": percent(share) }}
      onClick={() => onChoose(choice)}
    >
      <span class="clip">{name}</span>
      <span class="figure muted">{total > 0 && formatValue(total, services?.unit ?? "")}</span>
    </button>
  );
  const sum = all.reduce((sofar, { total }) => sofar + total, 0);
  return (
    <>
      <input
        class="field"
        aria-label="Filter services"
        placeholder="Filter services"
        value={filter}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
      />
      <nav class="services" aria-label="Services">
        {row("All services", "", sum, 0)}
        {rows
          .slice(0, MAX_ROWS)
          .map(({ value, total }) => row(value, serviceSelector(value), total, total / (sum || 1)))}
        {rows.length > MAX_ROWS && (
          <p class="muted">Filter to see {plural(rows.length - MAX_ROWS, "more service")}</p>
        )}
      </nav>
    </>
  );
}
