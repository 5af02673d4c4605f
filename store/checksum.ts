/** A stored value is a CRC-32 of its key and its JSON, in eight hex digits, and then that JSON. */
import { crc32 } from 'node:zlib';
import { inline } from '../protocol/conversation.ts';
import { StoreError } from '../protocol/errors.ts';

const DIGITS = 8;

const checksum = (key: string, json: string) => crc32(json, crc32(key)).toString(16).padStart(DIGITS, '0');

export function seal(key: string, value: unknown): string {
  const json = JSON.stringify(value);
  return checksum(key, json) + json;
}

export const describeKey = (key: string): string => inline(key.replaceAll('\x1f', ' ').trim(), 200);

export const isSound = (key: string, sealed: string): boolean => sealed.startsWith(checksum(key, sealed.slice(DIGITS)));

export function unseal(key: string, sealed: string): unknown {
  if (isSound(key, sealed)) return JSON.parse(sealed.slice(DIGITS));
  throw new StoreError('damaged', `The store is damaged: ${describeKey(key)} is not as it was written.`);
}

export const isDamage = (error: unknown): error is StoreError =>
  error instanceof StoreError && error.code === 'damaged';
