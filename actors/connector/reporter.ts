import { stripVTControlCharacters } from 'node:util';
import type { Clock } from '../clock.ts';
import type { ConnectorHost, ServerSettings } from './contract.ts';
import { Ration } from './ration.ts';

/** Hiding the "1" of DEBUG=1 would garble every line and protect nothing. */
const SHORTEST_SECRET = 4;
const LONGEST_LINE = 1000;

/** Each configured secret, in each form in which a server might repeat it. */
function secretsOf({ token = '', headers = {}, env = {}, url = '' }: ServerSettings): string[] {
  const query = /\?([^#]*)/.exec(url)?.[1] ?? '';
  const values = [
    token,
    // A header's credential may come back without its scheme.
    ...Object.values(headers).flatMap((value) => [value, value.replace(/^\S+ +/, '')]),
    ...Object.values(env),
    ...query.split('&').map((pair) => pair.slice(pair.indexOf('=') + 1)),
    ...new URLSearchParams(query).values(),
  ]
    // A key of many lines is logged line by line.
    .flatMap((value) => [value, ...value.split('\n').map((line) => line.trim())])
    .filter((value) => value.length >= SHORTEST_SECRET);
  const forms = values.flatMap((value) => [
    value,
    JSON.stringify(value).slice(1, -1),
    new URLSearchParams({ '': value }).toString().slice(1),
  ]);
  return [...new Set(forms)].sort((a, b) => b.length - a.length);
}

/** Everything that a connector says to people passes through here. */
export class Reporter {
  /** What the server itself printed. */
  readonly noise: (text: string) => void;
  /** What the host has to say. It has a ration of its own, so that a chatty server cannot drown it. */
  readonly note: (text: string) => void;
  private readonly secrets: string[];

  constructor(settings: ServerSettings, host: ConnectorHost, clock: Clock) {
    this.secrets = secretsOf(settings);
    const rationed = () => {
      const ration = new Ration(clock, 50, 10_000);
      let skipped = 0;
      return (text: string) => {
        if (!ration.take()) return void skipped++;
        host.diagnostic(this.clean(text) + (skipped ? ` (after ${skipped} lines that were left out)` : ''));
        skipped = 0;
      };
    };
    this.noise = rationed();
    this.note = rationed();
  }

  /** One bounded line with no secret and no control character. It is cut last, so no secret is left in half. */
  readonly clean = (text: string): string => {
    const hidden = this.secrets.reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text);
    const cut = hidden.length > LONGEST_LINE ? `${hidden.slice(0, LONGEST_LINE)}…` : hidden;
    return stripVTControlCharacters(cut)
      .replace(/\p{Cc}+/gu, ' ')
      .trim();
  };
}
