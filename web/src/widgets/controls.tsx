import type { ComponentChildren, VNode } from "preact";

interface ToggleProps {
  readonly label: string;
  readonly hint: string;
  readonly on: boolean;
  readonly set: (on: boolean) => void;
}

export function Toggle({ label, hint, on, set }: ToggleProps): VNode {
  return (
    <button type="button" class="button" title={hint} aria-pressed={on} onClick={() => set(!on)}>
      {label}
    </button>
  );
}

interface NoticeProps {
  readonly title: string;
  readonly children?: ComponentChildren;
}

/** Fills a view that has nothing to show with the reason and the next step. */
export function Notice({ title, children }: NoticeProps): VNode {
  return (
    <div class="notice" role="status">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function percent(share: number): string {
  return `${share * 100}%`;
}
