/** `sayso/connector`: the kit that the built-in connectors are made of, for a connector of your own. */
export { attachment, readAtMost, type Attached } from './kit/attachments.ts';
export { connector, type ConnectorOptions } from './kit/connector.ts';
export { serveStdio } from './kit/serve-stdio.ts';
export * from './kit/platform.ts';
export type { ConnectorTool } from './kit/tools.ts';
