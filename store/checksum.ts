/** A stored value is a CRC-32 of its key and its JSON, in eight hex digits, and then that JSON. */
import { crc32 } from 'node:zlib';
import { StoreError } from '../protocol/errors.ts';

const DIGITS = 8;

const checksum = (key: string, json: string) => crc32(json, crc32(key)).toString(16).padStart(DIGITS, '0');

export function seal(key: string, value: unknown): string {
  const json = JSON.stringify(value);
  return checksum(key, json) + json;
}

export function unseal(key: string, sealed: string): unknown {
  const json = sealed.slice(DIGITS);
  if (sealed.startsWith(checksum(key, json))) return JSON.parse(json);
  throw new StoreError('damaged', `The store is damaged: ${key.replaceAll('\x1f', ' ')}is not as it was written.`);
}
