import { render, type VNode } from "preact";
import { Fleet } from "./fleet/fleet.tsx";
import { decodeBase64, decodePayload } from "./model/payload.ts";
import { Viewer } from "./views/viewer.tsx";
import { Notice } from "./widgets/controls.tsx";
import "./styles/index.css";
import "./fleet/fleet.css";

async function open(slot: string): Promise<VNode> {
  if (slot === "") return <Fleet />;
  try {
    const profile = await decodePayload(decodeBase64(slot));
    document.title = profile.title ? `${profile.title} · Sonde` : "Sonde";
    return <Viewer profile={profile} />;
  } catch (error) {
    return (
      <Notice title="This profile could not be opened">
        {String(error)}. If the file was cut short, export it again.
      </Notice>
    );
  }
}

async function start(): Promise<void> {
  const page = await open(document.getElementById("sonde-data")?.textContent?.trim() ?? "");
  document.body.replaceChildren();
  render(page, document.body);
}

document.addEventListener("DOMContentLoaded", start);
