/** What Slack's error codes mean to whoever runs the agent. */
import { SCOPES } from './manifest.ts';

const REJECTED = [
  'invalid_auth',
  'not_authed',
  'token_revoked',
  'token_expired',
  'account_inactive',
  'not_allowed_token_type',
];

export const isRejection = (code: unknown): boolean => REJECTED.includes(code as string);

export const badToken = (code: string): string =>
  `Slack rejected the bot token (${code}). Under OAuth & Permissions in the app's settings, install the app if need be, and copy its Bot User OAuth Token (xoxb-…) to "token"`;

export const badAppToken = (code: string): string =>
  `Slack rejected the app-level token (${code}). Under Basic Information in the app's settings, generate one (xapp-…) with the scope connections:write, and copy it to "appToken"`;

export const addScopes = (scopes: string[]): string =>
  `the Slack app lacks ${scopes.map((scope) => `the scope ${scope}${SCOPES[scope] ? ` (to ${SCOPES[scope]})` : ''}`).join(', ')}. Add ${scopes.length > 1 ? 'them' : 'it'} under OAuth & Permissions in the app's settings, and reinstall the app`;

/** `granted` is the header `x-oauth-scopes`. Without it nothing is known to be missing. */
export const missingScopes = (granted: string[] | undefined): string[] =>
  granted ? Object.keys(SCOPES).filter((scope) => !granted.includes(scope)) : [];
