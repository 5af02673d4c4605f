import { leadingReasoning } from '../../machines/rules/speech/sift.ts';
import { textPart, type AssistantPart, type CallPart, type ToolSpec } from '../../protocol/messages.ts';
import type { Model } from '../../protocol/model.ts';
import type { Clock } from '../clock.ts';
import { POSSIBLE_TAG, TAG } from './xml-markup.ts';
import { typeParameters } from './xml-parameters.ts';
import { renderMessage, teachTools } from './xml-prompt.ts';
import { readXml, type WrittenCall } from './xml-reader.ts';

const NO_TOOLS: readonly ToolSpec[] = [];

/** Gives tools to a model that has no native calls. Its rounds come out as any other model's do. */
export function withXmlTools(model: Model, clock: Clock): Model {
  return {
    id: model.id,
    vendor: model.vendor,
    async infer(request) {
      const { system, messages, tools, onText } = request;
      const live = new LiveProse(onText);
      const result = await model.infer({
        ...request,
        system: tools.length > 0 ? `${system}\n\n${teachTools(tools)}`.trimStart() : system,
        messages: messages.map(renderMessage),
        tools: NO_TOOLS,
        onText: onText && ((delta) => live.write(delta)),
      });
      if (!result.ok) return result;

      const names = tools.map(({ name }) => name);
      const firstText = result.content.find(({ type }) => type === 'text');
      const pieces = result.content.flatMap((part): (AssistantPart | WrittenCall | string)[] => {
        if (part.type !== 'text') return [part];
        // As `onText` has parted the blocks.
        return readAfterReasoning(
          part === firstText ? part.text : `\n\n${part.text}`,
          names,
          result.finish === 'length',
        );
      });
      live.end(pieces.filter((piece) => typeof piece === 'string').join(''));

      const content: AssistantPart[] = [];
      const idPrefix = `call_${clock.now().toString(36)}_${messages.length}`;
      for (const piece of pieces) {
        const last = content.at(-1);
        if (typeof piece !== 'string') {
          content.push('type' in piece ? piece : callPart(piece, `${idPrefix}_${content.length}`, tools));
        } else if (last?.type === 'text') last.text += piece;
        else if (piece) content.push(textPart(piece));
      }
      return { ...result, content: content.filter((part) => part.type !== 'text' || part.text.trim()) };
    },
  };
}

/** Markup in reasoning is a thought about a call. Reading it would run that call, or lose the tag that ends the reasoning. */
function readAfterReasoning(text: string, names: string[], atTokenLimit: boolean): (string | WrittenCall)[] {
  const reasoning = leadingReasoning(text);
  // A model may forget the closing tag before it makes a call.
  const isThought = reasoning?.opened ? reasoning.closed || atTokenLimit : reasoning && !isInValue(text, reasoning.end);
  const end = isThought ? reasoning!.end : 0;
  return [text.slice(0, end), ...readXml(text.slice(end), names, atTokenLimit)];
}

function isInValue(text: string, at: number): boolean {
  const [before, after] = [[...text.slice(0, at).matchAll(TAG)].at(-1), [...text.slice(at).matchAll(TAG)][0]];
  const isParameter = (tag: RegExpMatchArray | undefined, slash: string) =>
    tag?.[1] === slash && tag[2]!.toLowerCase() === 'parameter';
  return isParameter(before, '') && isParameter(after, '/');
}

function callPart({ name, parameters, flaw }: WrittenCall, id: string, tools: readonly ToolSpec[]): CallPart {
  if (flaw) return { type: 'call', id, name, input: {}, flaw };
  const schema = tools.find((tool) => tool.name === name)?.inputSchema;
  return { type: 'call', id, name, input: typeParameters(parameters, schema) };
}

/** Passes text on until the first tag. What follows is known to be prose only once the response is whole. */
class LiveProse {
  readonly #onText: ((delta: string) => void) | undefined;
  #held = '';
  #shown = 0;
  #sawTag = false;

  constructor(onText?: (delta: string) => void) {
    this.#onText = onText;
  }

  write(delta: string): void {
    if (this.#sawTag) return;
    const text = this.#held + delta;
    const settled = text.replace(POSSIBLE_TAG, '');
    const tagAt = settled.search(TAG);
    this.#held = text.slice(settled.length);
    this.#sawTag = tagAt >= 0;
    this.#show(this.#sawTag ? settled.slice(0, tagAt) : settled);
  }

  end(allProse: string): void {
    this.#show(allProse.slice(this.#shown));
  }

  #show(text: string): void {
    this.#shown += text.length;
    if (text) this.#onText?.(text);
  }
}
