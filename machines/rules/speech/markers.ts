/** The marks that models and their chat templates leave in text, as sources of patterns with no capturing group. */

const any = (...patterns: string[]) => `(?:${patterns.join('|')})`;

const THOUGHT = String.raw`(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|reflection|scratchpad|(?:inner|internal)[_-](?:monologue|thoughts?))`;

export const OPENS_REASONING = any(
  String.raw`<${THOUGHT}(?: [^<>\n]{0,100})?(?<!/)>`,
  String.raw`\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking|think(?:ing)?)\|>`,
  String.raw`<\|channel\|?>\s?(?:analysis|thought)`,
);

export const CLOSES_REASONING = any(
  String.raw`</${THOUGHT}\s?>`,
  String.raw`\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking|/think(?:ing)?)\|>|<channel\|>`,
  // The end of an analysis channel, from a server that strips the special tokens around it.
  'assistantfinal',
);

const NAMED_AS_MARKUP =
  /(?:(?: and | or | ?(?:\.{3}|…|\/)? ?)<\/[\w:-]+>)?[ -](?:tag|block|element|token|marker)s?\b/iy;

/** Where the words end, if what looks like a mark is only words: "[Think](…)", or "in <think> tags". */
export function endOfLookalike(text: string, from: number, to: number): number | undefined {
  const mark = text.slice(from, to);
  if (/^\[\/?(?:think|inst)\]$/i.test(mark)) return mark === mark.toUpperCase() ? undefined : to;
  if (!mark.startsWith('<') || !/\p{L} $/u.test(text.slice(Math.max(from - 2, 0), from))) return undefined;
  NAMED_AS_MARKUP.lastIndex = to;
  return NAMED_AS_MARKUP.test(text) ? NAMED_AS_MARKUP.lastIndex : undefined;
}

/** An analysis channel has no closing tag of its own. */
export const ENDS_CHANNEL = String.raw`(?=<\|channel\|>\s?(?:final|commentary))`;

/** The model goes on to write someone else's turn. */
export const OPENS_TURN = String.raw`(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>)(?:user|system)\b|<[|｜]user[|｜]>`;

export const CONTROL_TOKEN = any(
  String.raw`(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>|<\|turn>)(?:assistant|model)\b`,
  String.raw`<\|channel\|>\s?(?:final|commentary)`,
  String.raw`<[|｜][\w▁/.:-]{2,40}[|｜]>|<\|\w{2,40}>|<\w{2,40}\|>`,
  String.raw`<(?:(?:start|end)_of_turn|[be]os)>|\[/?INST\]|<${THOUGHT}\s?/>`,
  // Anywhere else it ends struck-out text.
  String.raw`</s>(?<!<s>[^\n]{0,500})(?=\s*(?![^]))`,
);

const CALL = String.raw`(?:\w+:|｜DSML｜)?(?:tool[_-]?(?:calls?|use|code)|function[_-]?calls?)`;

/** What begins a call in any of the forms that models are trained on. `tools` matches the names of those on offer. */
export const opensCall = (tools: string): string =>
  any(
    String.raw`<${CALL}(?:\s[^<>\n]{0,200})?>|<(?:\w+:|｜DSML｜)?(?:invoke|function)(?:=|\s+name=)`,
    String.raw`<[|｜](?:tool[_▁]calls?\w{0,20}(?:▁begin)?|python_tag|start_action)[|｜]?>|\[TOOL_(?:CALLS|REQUEST)\]|\bto=functions\.`,
    // These forms are ordinary text too, unless they name a tool.
    String.raw`^[ \t]*<${tools}(?:\s[^<>]{0,2000})?>|</${tools}>\s*(?![^])|<${tools}(?:\s[^<>]{0,2000})?/>\s*(?![^])`,
    String.raw`\{\s*(?:"type"\s*:\s*"\w+"\s*,\s*)?"(?:name|tool|function)"\s*:\s*"${tools}"\s*(?:\}|,\s*"(?:arguments|args|parameters|input)")`,
    String.raw`^[ \t]*\[?(?:functions\.)?${tools}\((?:\)\]?[ \t]*$|\{|\w+=)|\[called ${tools} \{`,
  );

const SILENCE = '(?:skip_reply|NO_REPLY|HEARTBEAT_OK)';
const BEGINS_SILENT = new RegExp(String.raw`^[\s*_[(<"']*${SILENCE}(?![A-Za-z0-9@-]|_[A-Za-z0-9])`);
/** Many scripts put no space before it, so anything may come first that does not make it part of a name or a value. */
const ENDS_SILENT = new RegExp(
  String.raw`(?<![\w\x60=/@#$\\-])[*_[(<"']*(?<![A-Za-z0-9][_(<[]|=["'])${SILENCE}(?:\(\))?[\s*_\])>"'.!。！）]*$`,
);

/** Whether a segment begins or ends with a word that means "say nothing". In code, a backtick would come first. */
export const meansSilence = (segment: string): boolean =>
  BEGINS_SILENT.test(segment) || ENDS_SILENT.test(segment.slice(-100));
