// A provider's package makes no part of a ping or a comment, so whether a server is still there shows only in its bytes.

const listeners = new WeakMap<AbortSignal, () => void>();

/** Calls `listener` at each arrival of bytes for the request that is sent with `signal`. */
export const onBytes = (signal: AbortSignal, listener: () => void): void => void listeners.set(signal, listener);

/** The `fetch` of every provider's package. */
export const fetchReportingBytes: typeof fetch = async (url, init) => {
  const response = await fetch(url, init);
  const listener = init?.signal && listeners.get(init.signal);
  if (!listener || !response.body) return response;
  listener();
  const reporting = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, output) {
      listener();
      output.enqueue(bytes);
    },
  });
  return new Response(response.body.pipeThrough(reporting), response);
};
