// Anthropic's Messages API, for a model whose thinking is bound to all that came before it.
import { json } from 'node:stream/consumers';
import { anthropicRules, signatureFor } from './provider-rules.ts';
import { listen } from './servers/index.ts';

/** Each reply thinks first. `calls` are the tools that the next replies call, one each. */
export async function startAnthropic() {
  const fake = { requests: [], violations: [], calls: [] };
  const { url } = await listen(async (incoming, response) => {
    const request = await json(incoming);
    const violations = anthropicRules(request);
    fake.requests.push(request);
    fake.violations.push(...violations);
    const error = { type: 'invalid_request_error', message: violations.join('; ') };
    if (error.message) return response.writeHead(400).end(JSON.stringify({ type: 'error', error }));

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    function block(index, content_block, ...deltas) {
      send('content_block_start', { index, content_block });
      for (const delta of deltas) send('content_block_delta', { index, delta });
      send('content_block_stop', { index });
    }
    const name = fake.calls.shift();
    const id = `toolu_${fake.requests.length}`;
    send('message_start', { message: { id: 'msg', role: 'assistant', usage: { input_tokens: 10 } } });
    const signature = { type: 'signature_delta', signature: signatureFor(request) };
    block(0, { type: 'thinking', thinking: '' }, { type: 'thinking_delta', thinking: 'Let me see.' }, signature);
    if (name) block(1, { type: 'tool_use', id, name, input: {} }, { type: 'input_json_delta', partial_json: '{}' });
    else block(1, { type: 'text', text: '' }, { type: 'text_delta', text: `Answer ${fake.requests.length}.` });
    send('message_delta', { delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 5 } });
    send('message_stop', {});
    response.end();
  });
  const env = { SKEIN_MODEL: 'anthropic/claude-sonnet-5-5', ANTHROPIC_API_KEY: 'test-key', ANTHROPIC_BASE_URL: url };
  return Object.assign(fake, { env });
}
