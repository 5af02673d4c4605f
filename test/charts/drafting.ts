import { calling, Driver, message, place } from './drive.ts';

export const OPS = place('ops');

/** Stands in for the store too: it keeps each draft as reported, and brings it to the events that name it. */
export class Drafting extends Driver {
  stored = {};

  constructor(drafts = [], settings = {}) {
    super({ proseRouting: 'hybrid', ...settings });
    for (const draft of drafts) this.stored[draft.id] = draft;
    const { send } = this;
    this.send = (type, fields) => {
      const effects = send(type, fields);
      for (const { type, id, state, doubts, includes } of effects)
        if (type === 'draft') this.stored[id] = { id, state, doubts, includes };
      return effects;
    };
  }

  known = (id) => (this.stored[id] ? [this.stored[id], ...this.known(this.stored[id].includes)] : []);

  /** A round of a turn that goes on afterwards. */
  write(...parts) {
    if (!this.charts.turn) {
      this.admit(message(1, 'general'));
      this.begin({ through: 1 });
    }
    const effects = this.round(...parts, calling('read', { callId: 9 }));
    for (const { call } of [...parts, calling('read', { callId: 9 })]) if (call) this.result(call.callId);
    this.boundary();
    return effects;
  }

  claim = (draftIds, { claim = 'r1', confirmDuplicate = false } = {}) =>
    this.send('resend-requested', { claim, draftIds, confirmDuplicate, known: draftIds.flatMap(this.known) });
  release = (claim = 'r1') => this.send('resend-ended', { claim });
  dismiss = (draftId) => this.send('dismiss-requested', { draftId, known: this.known(draftId) });
  publish = (segment, more) =>
    this.send('publish-requested', {
      job: { segment, place: OPS, source: 'tool', turnId: null, streamId: null, ...more },
    });
  carry = (segment, draftId, more) =>
    this.publish(segment, { source: 'resend', carries: { draftId, whole: true, ...more } });
  report = (what, segment, more) =>
    this.send(what, { serverId: 'chat', segment, detail: 'why', messageId: 'p1', chunks: 'none', ...more });
  late = (draftId, outcome, more) =>
    this.send('receipt-late', {
      segment: draftId,
      outcome,
      about: { draftId, known: this.known(draftId), place: OPS, messageId: null, ...more },
    });

  /** One whole resend, confirmed as a duplicate, which ends with this report. */
  resend(draftId, what) {
    this.claim([draftId], { confirmDuplicate: true });
    this.carry('s1', draftId, { confirmDuplicate: true });
    const effects = this.report(what, 's1');
    this.release();
    return effects;
  }
}
