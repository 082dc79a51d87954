// The forms in which programs commonly write a value.

/** A value as it is, escaped for JSON, a URL or HTML as the usual libraries do it, and in hex and base64. */
export function encodingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const inJson = jsonForms(value);
  // A log line holds its message as JSON, and that message may be JSON already.
  const inJsonTwice = inJson.map((form) => JSON.stringify(form).slice(1, -1));
  // A key file is often shown a line at a time, or indented anew.
  const lines = value.includes('\n') ? (value.match(/[\w+/=-]{32,}/g) ?? []) : [];
  // A command's output loses its carriage returns before it is masked.
  const onScreen = value.replace(/\r+\n/g, '\n');
  const escaped = [onScreen, ...inJson, ...inJsonTwice, ...urlForms(value), ...htmlForms(value), ...quotedForms(value)];
  const hex = bytes.toString('hex');
  const inBase64 = [...new Set([value, inJson[0] as string])].flatMap((form) => base64Forms(Buffer.from(form)));
  // A Kubernetes Secret holds Docker's credentials in base64, inside a file that is in base64.
  const inBase64Twice = inBase64.slice(1, 7).flatMap((form) => base64Forms(Buffer.from(form)).slice(1, 7));
  return [...new Set([value, ...escaped, ...lines, hex, hex.toUpperCase(), ...inBase64, ...inBase64Twice])];
}

/** JavaScript, Python, Go, Gson, PHP and .NET. */
function jsonForms(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const hex = (character: string) => character.charCodeAt(0).toString(16).padStart(4, '0');
  const escaping = (characters: RegExp) => json.replace(characters, (one) => `\\u${hex(one)}`);
  const ascii = escaping(/[^ -~]/g);
  const dotNet = json.replace(/\\"|\\\\|[^ -~]|[<>&'+`]/g, (one) =>
    one === '\\\\' ? one : `\\u${hex(one.slice(-1)).toUpperCase()}`,
  );
  return [
    json,
    ascii,
    escaping(/[<>&\u2028\u2029]/g),
    escaping(/[<>&=']/g),
    json.replaceAll('/', '\\/'),
    ascii.replaceAll('/', '\\/'),
    dotNet,
  ];
}

/** Libraries differ in which marks they leave alone, in how they write a space, and in the case of the digits. */
function urlForms(value: string): string[] {
  const loose = encodeURIComponent(value.toWellFormed());
  const escaping = (marks: RegExp) => loose.replace(marks, (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`);
  const strict = escaping(/[!'()*]/g);
  return [
    loose,
    strict,
    strict.replaceAll('%2F', '/'),
    escaping(/[!'()~]/g),
    escaping(/[!'()*~]/g),
    encodeURIComponent(loose),
  ]
    .flatMap((form) => [form, form.replaceAll('%20', '+')])
    .flatMap((form) => [form, form.replace(/%../g, (one) => one.toLowerCase())]);
}

function htmlForms(value: string): string[] {
  const text = value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const quoting = (double: string, single: string) => text.replaceAll('"', double).replaceAll("'", single);
  return [
    text,
    quoting('&quot;', '&#39;'),
    quoting('&quot;', '&#x27;'),
    quoting('&quot;', '&#039;'),
    quoting('&#34;', '&#39;'),
    quoting('&#34;', '&#39;').replaceAll('+', '&#43;'),
  ];
}

/** Between quotes in Python, in YAML or SQL, in a shell, and in CSV. */
const quotedForms = (value: string): string[] => [
  value.replace(/['\\]/g, '\\$&'),
  value.replaceAll("'", "''"),
  value.replaceAll("'", () => `'\\''`),
  value.replaceAll('"', '""'),
];

/** Amid other bytes a value has three forms, by where it starts. Each is the characters that depend on it alone. */
function base64Forms(bytes: Buffer): string[] {
  const forms = [0, 1, 2].flatMap((offset) => {
    const padded = Buffer.concat([Buffer.alloc(offset), bytes]);
    const [start, end] = [Math.ceil((offset * 4) / 3), Math.floor((padded.length * 4) / 3)];
    return [padded.toString('base64').slice(start, end), padded.toString('base64url').slice(start, end)];
  });
  // Base64 is wrapped in lines, and a search misses a form whose first characters are parted by indentation.
  const tails = forms.filter((form) => form.length >= 24).map((form) => form.slice(6));
  return [bytes.toString('base64'), ...forms, ...tails];
}
