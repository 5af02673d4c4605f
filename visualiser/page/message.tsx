import type { MessageView } from '../views.ts';
import { Quoted, Words } from './text.tsx';

export const Message = ({ message: { where, said } }: { message: MessageView }) => (
  <span class="message">
    {where && (
      <span class="where">
        <Words text={where} />{' '}
      </span>
    )}
    {said ? <Quoted excerpt={said} /> : <small>(no words)</small>}
  </span>
);

export const MessageWithGate = ({ message }: { message: MessageView }) => (
  <>
    <Message message={message} /> <small>It {message.gate}.</small>
  </>
);
