// How the stories' callers reach Skein. Each answer goes to the oracle.
import { callersOf } from '../../support/api.ts';
import { isAlive, wrongAnswer, wrongSend } from './oracle.ts';
import { RECIPES } from './setup.ts';

const REFUSED = { status: 401 };

export function createCalls(story) {
  const { t, world, object } = story;
  const { send, post, connect } = callersOf(t.url);
  const clients = new Map();

  async function callTool({ value }, name, args) {
    try {
      if (!clients.has(value)) clients.set(value, await connect(value));
      return await clients.get(value).call(name, args);
    } catch (error) {
      if (error.message.includes('That token is not known')) return REFUSED;
      throw error;
    }
  }

  const DOORS = {
    http({ id, what, token, requester }) {
      const asked = what in RECIPES ? { recipe: what, values: { id } } : { tool: `ops__${what}`, args: argsOf(id) };
      return post({ ...asked, requester }, { token: tokenOf(token).value, headers: { 'idempotency-key': id } });
    },
    mcp: ({ id, what, token }) =>
      what in RECIPES
        ? callTool(tokenOf(token), `run__${what}`, { id })
        : callTool(tokenOf(token), `ops__${what}`, argsOf(id)),
    again: ({ token }, id) => callTool(tokenOf(token), 'skein__again', { id }),
  };
  const argsOf = (id) => ({ id, step: 'a', size: 1 });

  /** A pipeline is given its new value, while a person's new token has nothing to do with their old one. */
  const tokenOf = (token) => (token.holder === 'ci' ? world.tokens.ci : token);

  function heard(token, wasAlive, answer, waits = false) {
    object(wrongAnswer(world, { token, wasAlive, answer, waits }));
    return answer;
  }

  return {
    tokenOf,
    /** `of` is the run that `skein__again` is given. A caller that loses the answer never learns the run's id. */
    async start(request, door, { of = undefined, isLost = false } = {}) {
      const token = tokenOf(request.token);
      const entry = { kind: 'send', request, door, token, of, at: world.now(), wasAlive: isAlive(world, token) };
      entry.earlier = world.threads.filter((thread) => thread.request === request).map(({ runs }) => [...runs]);
      world.history.push(entry);
      const answer = heard(token, entry.wasAlive, await DOORS[door](request, of));
      if (!isLost && answer.id && !request.known.includes(answer.id)) request.known.push(answer.id);
      story.atRest.push(() => object(wrongSend(world, entry, answer)));
    },
    async read(request, id, query = '') {
      const token = tokenOf(request.token);
      return heard(
        token,
        isAlive(world, token),
        await send(`/runs/${id}${query}`, { token: token.value }),
        query !== '',
      );
    },
    async readInWords(request, id) {
      const token = tokenOf(request.token);
      return heard(token, isAlive(world, token), await callTool(token, 'skein__wait', { id }));
    },
    async stop(request, id, door) {
      const token = tokenOf(request.token);
      const asked =
        door === 'mcp'
          ? callTool(token, 'skein__stop', { id })
          : send(`/runs/${id}/stop`, { token: token.value, method: 'POST' });
      return heard(token, isAlive(world, token), await asked);
    },
    close: () => Promise.all([...clients.values()].map(({ client }) => client.close())),
  };
}
