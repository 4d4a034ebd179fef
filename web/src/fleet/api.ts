// The server's HTTP API, which docs/fleet.md describes.

import { decodePayload } from "../model/payload.ts";
import type { Profile } from "../model/profile.ts";

const TOKEN_KEY = "sonde-token";
export const UNAUTHORIZED = 401;
export const NOT_FOUND = 404;

export type Parameters = Readonly<Record<string, string>>;

export interface Measure {
  readonly from: number;
  readonly to: number;
  readonly metric: string;
  readonly unit: string | null;
}

export interface Values extends Measure {
  readonly values: readonly { readonly value: string; readonly total: number }[];
}

export interface Timeline extends Measure {
  readonly step: number;
  readonly points: readonly { readonly time: number; readonly total: number }[];
}

export interface Labels {
  readonly from: number;
  readonly to: number;
  readonly labels: readonly string[];
}

/** The server's own words, or the browser's if no answer came. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The token lasts as long as the tab, and never enters a URL. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** Relative, so that the page works under a proxy's prefix. */
export function apiUrl(route: string, parameters: Parameters): string {
  return `api/v1/${route}?${new URLSearchParams(parameters)}`;
}

async function get(url: string, signal: AbortSignal): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { headers, signal });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export async function getJson<T>(url: string, signal: AbortSignal): Promise<T> {
  return (await (await get(url, signal)).json()) as T;
}

export async function getProfile(url: string, signal: AbortSignal): Promise<Profile> {
  return decodePayload(await (await get(url, signal)).arrayBuffer());
}
