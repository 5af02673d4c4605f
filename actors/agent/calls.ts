import { roleOf } from '../../machines/turn/calls.ts';
import { fitResult } from '../../prompt/budget.ts';
import { CALL_REFUSALS, describeSend, interruptedResult, sentence, SILENCED } from '../../prompt/notices.ts';
import { inline } from '../../protocol/conversation.ts';
import { placeOfRoute, type EffectOf } from '../../protocol/effects.ts';
import { EXCERPT_CHARS } from '../../protocol/journal.ts';
import { textOf, textPart, type AssistantPart } from '../../protocol/messages.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import type { Caller, CallResult, ToolPorts } from '../tools/call-site.ts';
import { refuse } from '../tools/handler.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { Approvals } from './approvals.ts';
import type { Askers } from './askers.ts';
import type { ContextSize } from './context-size.ts';
import type { History } from './history.ts';
import type { Exit, Occasion, PreparedCall, Sender } from './mail.ts';
import { newSegments, prepareCall, wordsOf } from './prepare-call.ts';
import { outcomeOf, runHandler } from './run-handler.ts';
import { BRAKED, REPEATED, type SendGuard } from './send-guard.ts';

const SCRIPT_STOPPED = 'the script has been stopped.';

interface Ports {
  sender: Sender;
  exit: Exit;
  history: History;
  size: Pick<ContextSize, 'budget'>;
  toolbox(): Toolbox;
  tools: ToolPorts;
  guard: SendGuard;
  approvals: Pick<Approvals, 'request'>;
  askers: Pick<Askers, 'began'>;
  nextId: () => string;
}

/** The one path of every tool call, the model's or a script's. It acts for the call chart, and reports back to it. */
export class Calls {
  /** A script's calls are numbered after those of its round. Background scripts count their own. */
  readonly #nextCallId = { round: 0, background: 0 };

  constructor(
    private readonly ports: Ports,
    public round: AgentRecord['round'],
  ) {}

  keepRound(content: AssistantPart[], seq: number): void {
    const { history } = this.ports;
    const calls = content.flatMap((part) => (part.type === 'call' ? [{ id: part.id, name: part.name }] : []));
    this.round = calls.length > 0 ? { id: history.record.next, calls } : null;
    this.#nextCallId.round = calls.length;
    if (content.length > 0) history.appendRound(content, seq);
  }

  /** Resolves to what the script gets back. */
  fromScript(
    { roundId, callId: parent, signal, people }: Caller,
    name: string,
    input: Record<string, unknown>,
  ): Promise<string> {
    if (signal.aborted || (roundId !== null && roundId !== this.round?.id))
      return Promise.resolve(`Error: ${SCRIPT_STOPPED}`);
    return new Promise((reply) =>
      this.ports.sender.compose(() => {
        const callId = this.#nextCallId[roundId === null ? 'background' : 'round']++;
        const { texts, newSegment } = newSegments(this.ports.nextId);
        // A background script's call is no round's, so there is nothing for the charts to know.
        const ports = roundId === null ? undefined : { newSegment, mightSilence: () => true };
        const call = {
          script: { signal, reply },
          ...prepareCall(this.ports.toolbox(), { name, input }, { callId, parent }, people, ports),
        };
        return {
          event: { type: 'tool-called', roundId, call: call.facts },
          words: wordsOf(texts, [call]),
          texts,
          calls: [call],
        };
      }),
    );
  }

  run({ roundId, callId, refusal }: EffectOf<'run-tool'>, { mail, seq, turn: current }: Occasion): void {
    const { exit, history, tools, askers } = this.ports;
    // A background script's call is no turn's, even if one is under way.
    const turn = roundId === null ? undefined : current;
    const call = mail.calls!.find(({ facts }) => facts.callId === callId)!;
    const { name, facts, script, people } = call;
    const traceId = `${seq}.${callId}`;
    if (turn) askers.began(traceId);
    if (roleOf(facts) === 'send' && !refusal) history.noteSend(traceId, describeSend(facts.tool, call.excerpt), seq);
    if (script && roundId !== null) this.#countForScript(facts.parent!, name);
    if (refusal === 'needs-approval') {
      // In the same commit as the request, so that no crash leaves the model in doubt about a call that only waits.
      const output = this.ports.approvals.request(call, turn);
      exit.trace({ type: 'tool:started', tool: name, callId: traceId });
      this.#report(roundId, call, traceId, output);
      return exit.afterCommit(() => script?.reply(`Error: ${textOf(output.content)}`));
    }

    exit.afterCommitInTurn(async (turnSignal) => {
      const signal = script?.signal ?? turnSignal;
      if (signal.aborted && roundId !== null) return script?.reply(`Error: ${SCRIPT_STOPPED}`);
      exit.traceNow({ type: 'tool:started', tool: name, callId: traceId });
      // A subscriber to that trace may have ended the turn.
      const problem = signal.aborted ? 'Its turn had ended.' : refusal && (call.problem ?? CALL_REFUSALS[refusal]);
      const objection = problem ? undefined : this.#objection(call, turn?.id);
      const site = { signal, roundId, callId, traceId, people, turn, ...tools };
      const output =
        (problem ?? objection) ? refuse(`${name} was not run. ${problem ?? objection}`) : await runHandler(call, site);
      if (isServerSend(call) && output.isError && !output.doubt && !problem && !objection)
        this.ports.guard.failed(name, JSON.stringify(call.input));
      if (exit.isGone || (roundId !== null && turnSignal.aborted))
        exit.traceNow({ type: 'tool:dropped', tool: name, callId: traceId });
      else this.#report(roundId, call, traceId, output);
      script?.reply(`${output.isError ? 'Error: ' : ''}${textOf(output.content)}`);
    });
  }

  ended({ roundId, callId, outcome }: EffectOf<'call-ended'>, { mail, seq, turn }: Occasion): void {
    const { exit, history, size } = this.ports;
    const { round } = this;
    const own = roundId === round?.id ? round.calls[callId] : undefined;
    const putResult = (output: CallResult, ...notes: string[]) => {
      if (!own) return;
      const { content, isError } = fitResult(output, size.budget, round!.calls.length);
      history.putResult(roundId! + 1 + callId, own, { content: [...content, ...notes.map(textPart)], isError }, seq);
    };
    // It may have taken effect, so it is never run again.
    if (outcome === 'interrupted') return putResult(refuse(interruptedResult(own?.made)));

    const { call, traceId, output } = mail.result!;
    const ids = { tool: call.name, callId: traceId };
    if (outcome === 'dropped') return exit.trace({ type: 'tool:dropped', ...ids });
    const isSend = (name: string) => roleOf({ ...this.ports.toolbox().find(name), resend: true }) === 'send';
    const silences =
      turn?.silenced &&
      ((roleOf(call.facts) === 'send' && outcome !== 'failed') || own?.made?.some(([name]) => isSend(name)));
    putResult(
      output,
      ...(silences && placeOfRoute(turn.route)?.conversation.kind !== 'surface' ? [`\n${SILENCED}`] : []),
    );
    if (outcome === 'failed' && roleOf(call.facts) === 'send') history.noteSend(traceId, undefined, seq);
    const reason = output.isError && inline(textOf(output.content), 200);
    exit.trace(reason === false ? { type: 'tool:completed', ...ids } : { type: 'tool:failed', ...ids, reason });
  }

  /** The host's own sends are checked where their place is known. */
  #objection(call: PreparedCall, turnId: string | undefined): string | undefined {
    const { guard } = this.ports;
    if (turnId === undefined || !isServerSend(call)) return undefined;
    if (call.facts.names && guard.isBraked(call.facts.names, turnId)) return sentence(BRAKED);
    return guard.isNew(call.name, JSON.stringify(call.input)) ? undefined : sentence(REPEATED);
  }

  #report(roundId: number | null, call: PreparedCall, traceId: string, output: CallResult): void {
    const { send } = this.ports.sender;
    const { callId, script } = call.facts;
    if (script && roundId !== null) send({ event: { type: 'script-settled', roundId, callId } });
    send({
      event: { type: 'tool-result', roundId, callId, outcome: outcomeOf(output), chosen: output.chosen },
      words: { [`result:${callId}`]: textOf(output.content).slice(0, EXCERPT_CHARS) },
      result: { call, traceId, output },
    });
  }

  /** If the script is interrupted, its result lists what it had called. */
  #countForScript(parent: number, tool: string): void {
    const { id, calls } = this.round!;
    const made = new Map(calls[parent]!.made);
    made.set(tool, (made.get(tool) ?? 0) + 1);
    this.round = { id, calls: calls.with(parent, { ...calls[parent]!, made: [...made] }) };
  }
}

const isServerSend = ({ facts }: PreparedCall) => facts.serverId !== undefined && roleOf(facts) === 'send';
