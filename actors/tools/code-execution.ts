import { z } from 'zod';
import { handler, refuse } from './handler.ts';

const input = z
  .object({
    code: z.string().optional(),
    background: z
      .boolean()
      .default(false)
      .describe(
        'Return an id at once, and run it in an interpreter of its own. There, await wake_agent(payload) wakes you.',
      ),
    time_limit_ms: z.number().int().positive().optional(),
    action: z.enum(['run', 'list', 'cancel']).default('run').describe('list and cancel are for background scripts.'),
    script_id: z.string().optional().describe('For cancel.'),
  })
  .refine(({ action, code }) => action !== 'run' || code !== undefined, { path: ['code'], error: 'Required' });

export const codeExecution = handler({
  name: 'code_execution',
  description:
    'Run Python 3, and get its stdout, stderr and exit status. Globals last between scripts, until a few idle minutes. ' +
    'Top-level await works. Each of your other tools is an async function that takes a dict and returns a string: ' +
    'await server__tool({...}), or await tools["server--tool"]({...}).',
  input,
  facts: ({ action, background, code = '' }, { mightSilence }) =>
    action === 'run' && !background ? { script: mightSilence(code) ? 'might-silence' : 'harmless' } : {},
  run({ action, background, code = '', time_limit_ms, script_id }, site) {
    const scripts = site.scripts!;
    if (action === 'list') return scripts.list();
    if (action === 'cancel') return script_id ? scripts.cancel(script_id) : refuse('cancel needs a script_id.');
    return background ? scripts.start(code, time_limit_ms, site.people) : scripts.run(code, time_limit_ms, site);
  },
});
