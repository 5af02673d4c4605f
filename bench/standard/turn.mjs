// The standard turn: one message, 40 text deltas and a tool call, an instant tool, 40 more deltas; both rounds published.

const round = (word) => Array.from({ length: 40 }, (_, index) => `${word}${index}${index < 39 ? ' ' : '.'}`);

export const SYSTEM = 'You are Ada.';
export const QUESTION = 'What is the weather in Oslo?';
export const TOOL = {
  name: 'weather',
  description: 'The weather in a city.',
  input: { city: 'Oslo' },
  result: 'Sunny.',
};
export const FIRST = round('look');
export const SECOND = round('sun');
export const PUBLISHED = [FIRST.join(''), SECOND.join('')];

export const API_KEY = 'made-up-key';
export const MODEL_IDS = { openai: 'paced', anthropic: 'claude-sonnet-4-6' };
