import type { ServerResponse } from 'node:http';
import type { Account } from './account.ts';

export interface Page {
  status: number;
  title: string;
  text: string;
  /** Posts to the page's own address. */
  button?: string;
  code?: string;
}

/** These addresses hold secrets, and the button must not be pressed through another site's frame. */
const HEADERS = {
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
};

const STYLE = `:root { color-scheme: light dark }
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 15vh auto; padding: 0 1rem }
code { font-size: 2rem; user-select: all }
button { font: inherit; padding: 0.5rem 1.5rem }`;

export const GONE: Page = {
  status: 410,
  title: 'This link no longer works',
  text: 'It has been used, or has expired. Ask Skein again for a new one.',
};

export const notConnected = (status: number, text: string): Page => ({ status, title: 'Not connected', text });

export function consentPage({ extension, url, person }: Account): Page {
  const use = person
    ? `for the requests of the chat user ${person}. Go on only if that is you, and Skein sent you this link.`
    : 'for everybody’s requests. Go on only if they may all act as that account.';
  return {
    status: 200,
    title: `Connect ${extension.name}`,
    text: `Skein will use the account that you sign in with at ${url.host} ${use}`,
    button: 'Sign in',
  };
}

export function codePage({ extension }: Account, user: string, code: string): Page {
  return {
    status: 200,
    title: `One more step to connect ${extension.name}`,
    text:
      `In the chat, as ${user}, press “Enter code…” and enter this code within 10 minutes. ` +
      'Give it to nobody, or they can act as your account. If someone passed you this link, close this page.',
    code,
  };
}

export function show(response: ServerResponse, { status, title, text, button, code }: Page): void {
  response.writeHead(status, { ...HEADERS, 'content-type': 'text/html; charset=utf-8' }).end(`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Skein</title>
<style>${STYLE}</style>
<h1>${escaped(title)}</h1>
<p>${escaped(text)}</p>
${code ? `<p><code>${escaped(code)}</code></p>` : ''}
${button ? `<form method="post"><button>${escaped(button)}</button></form>` : ''}
</html>`);
}

export function redirect(response: ServerResponse, to: URL, cookie: string): void {
  response.writeHead(303, { ...HEADERS, location: to.href, 'set-cookie': cookie }).end();
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
