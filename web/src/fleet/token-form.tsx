import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasToken, setToken } from "./api.ts";

export function TokenForm({ onDone }: { readonly onDone: () => void }): VNode {
  const [token, setTyped] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    setToken(token.trim());
    onDone();
  };
  return (
    <form class="notice" onSubmit={submit}>
      <h2>{hasToken() ? "That token was refused" : "This server needs a read token"}</h2>
      <p>It is kept until this tab is closed.</p>
      <div class="bar">
        <input
          class="field"
          type="password"
          aria-label="Read token"
          pattern="\s*[!-~]+\s*"
          required
          value={token}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <button type="submit" class="button">
          Open
        </button>
      </div>
    </form>
  );
}
