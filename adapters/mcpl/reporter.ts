import { stripVTControlCharacters } from 'node:util';
import type { Clock } from '../clock.ts';
import { hiding, secretsIn, SHORT_SECRET } from '../hide-secrets.ts';
import type { ConnectorHost, ServerSettings } from './contract.ts';
import { RateLimit } from './rate-limit.ts';

const LONGEST_LINE = 1000;
const SECRET_FLAG = /^--?[\w-]*(?:token|key|secret|password)[\w-]*(?:=(.*))?$/is;

function secretsOf({ token = '', appToken = '', headers, env = {}, args = [], url = '' }: ServerSettings): string[] {
  const query = /\?([^#]*)/.exec(url)?.[1] ?? '';
  return [
    token,
    appToken.trim(),
    ...secretsIn(headers),
    ...Object.values(env),
    ...args.flatMap((arg, index) =>
      SECRET_FLAG.test(arg) ? (SECRET_FLAG.exec(arg)?.[1] ?? args[index + 1] ?? []) : [],
    ),
    ...query.split('&').map((pair) => pair.slice(pair.indexOf('=') + 1)),
    ...new URLSearchParams(query).values(),
  ];
}

/** Makes what a server says fit for people to read. */
export class Reporter {
  /** What the server itself printed. */
  readonly noise: (text: string) => void;
  /** What the host has to say. It has a rate limit of its own, so that a chatty server cannot drown it. */
  readonly note: (text: string) => void;
  readonly hide: (text: string) => string;

  constructor(settings: ServerSettings, host: ConnectorHost, clock: Clock) {
    // Hiding the "1" of DEBUG=1 would garble every line and protect nothing.
    this.hide = hiding(secretsOf(settings).filter((secret) => secret.length >= SHORT_SECRET));
    const limited = () => {
      const limit = new RateLimit(clock, 50, 10_000);
      let skipped = 0;
      return (text: string) => {
        if (!limit.take()) return void skipped++;
        host.diagnostic(this.clean(text) + (skipped ? ` (after ${skipped} lines that were left out)` : ''));
        skipped = 0;
      };
    };
    this.noise = limited();
    this.note = limited();
  }

  /** One bounded line with no secret and no control character. It is cut last, so no secret is left in half. */
  readonly clean = (text: string): string => {
    const hidden = this.hide(text);
    const cut = hidden.length > LONGEST_LINE ? `${hidden.slice(0, LONGEST_LINE)}…` : hidden;
    return stripVTControlCharacters(cut)
      .replace(/\p{Cc}+/gu, ' ')
      .trim();
  };
}
