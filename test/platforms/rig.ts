/** One platform, as the contract suite drives it. Each test gets a new one, with one channel that the agent is served in. */
export interface Rig {
  /** The entry for `mcpServers`. */
  server: Record<string, unknown>;
  /** Whether a lost receipt can be settled there. */
  settlesLostReceipts: boolean;
  /** Resolves once the connector has connected this many times in all, and would hear a new message. */
  listening(times: number): Promise<void>;
  /** A known person mentions the agent, in the channel or in one of its threads. */
  ask(text: string, thread?: string): Promise<void>;
  /** Starts a thread, and resolves to its id. */
  newThread(): Promise<string>;
  /** Removes what a thread hangs from, as far as the platform lets a person. */
  deleteThread(thread: string): Promise<void>;
  /** The agent's messages that people can see, oldest first, as plain text. */
  posts(): Promise<{ text: string; thread: string | null; pingsEveryone: boolean }[]>;
  /** Where there are buttons: the known person presses one on the newest post that has any. It resolves once acknowledged. */
  buttons?: { person: string; press(label: string): Promise<void> };
  /** The next post is made, but its answer is cut off, or with `hang` never comes. Resolves once it has been made. */
  loseNextReceipt(how: 'cut' | 'hang'): Promise<void>;
  /** The next post is refused with the platform's 429, which asks for this wait. Resolves once it has been. */
  limitNextPost(ms: number): Promise<void>;
  /** Ends the connection on which messages come. Whatever is said until `reachable` is not pushed, and cannot be resumed. */
  unreachable(): Promise<void>;
  reachable(): Promise<void>;
  close(): Promise<void>;
}
