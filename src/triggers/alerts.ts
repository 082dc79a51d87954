// What people are shown of a body from Alertmanager, or from Grafana, whose format extends it.
import { isMapping } from '../common/json.ts';
import { clip, onOneLine } from '../common/text.ts';
import type { Headline } from '../session/events.ts';

type Fields = Record<string, unknown>;

const MAX_NAMES = 3;
const MAX_LINK_CHARS = 700;

const fields = (value: unknown): Fields => (isMapping(value) ? value : {});
const distinct = (values: unknown[]) => [
  ...new Set(values.filter((one): one is string => typeof one === 'string' && one !== '')),
];

export const toTitle = (text: string, max = 200): string => clip(onOneLine(text, max), max);

/** Nothing for any other body. Mask it first. */
export function alertHeadline(body: unknown): Headline | undefined {
  const { status, alerts: listed, truncatedAlerts, externalURL, orgId, commonAnnotations } = fields(body);
  const alerts = Array.isArray(listed) ? listed.map(fields) : [];
  if ((status !== 'firing' && status !== 'resolved') || !alerts.some(({ labels }) => isMapping(labels)))
    return undefined;
  const firing = alerts.filter((alert) => alert.status === 'firing');
  const shown = firing.length > 0 ? firing : alerts;
  const label = (key: string) => {
    const values = distinct(shown.map(({ labels }) => fields(labels)[key]));
    const more = values.length > MAX_NAMES ? ` and ${values.length - MAX_NAMES} more` : '';
    return toTitle(values.slice(0, MAX_NAMES).join(', '), 110) + more;
  };
  const [name, severity] = [label('alertname') || 'Alert', label('severity')];
  const resolved = alerts.length - firing.length;
  const unlisted = typeof truncatedAlerts === 'object' ? 0 : Number(truncatedAlerts);
  const counts = [
    firing.length > 0 && `${firing.length} firing`,
    resolved > 0 && `${resolved} resolved`,
    unlisted > 0 && `${unlisted} more not listed`,
  ];
  const [first = {}] = shown;
  const notes = fields(first.annotations);
  const links = Object.entries({
    Runbook: notes.runbook_url,
    Source: first.generatorURL,
    Dashboard: first.panelURL || first.dashboardURL,
    Silence: first.silenceURL,
    [orgId === undefined ? 'Alertmanager' : 'Grafana']: externalURL,
  });
  const [summary] = distinct([fields(commonAnnotations).summary, notes.summary, notes.description]);
  const rated = `${name}${severity && ` (${severity})`}`;
  return {
    name: rated,
    title: `${rated}: ${counts.filter(Boolean).join(', ')}`,
    summary: summary && toTitle(summary, 300),
    links: links.flatMap(([label, link]) => (isLink(link) ? { label, link: new URL(link).href } : [])),
  };
}

/** Which group of alerts a body is about, and whether all of them have resolved. */
export function alertGroup(body: unknown): { key: string; resolved: boolean } | undefined {
  const { groupKey, status } = fields(body);
  return typeof groupKey === 'string' ? { key: groupKey, resolved: status === 'resolved' } : undefined;
}

/** The body of a resolved alert as it was while that fired. Nothing for any other body. */
export function whileFiring(body: unknown): Fields | undefined {
  const { status, alerts, state } = fields(body);
  if (status !== 'resolved' || !Array.isArray(alerts)) return undefined;
  const firing = alerts.map((alert) => ({ ...fields(alert), status: 'firing' }));
  return { ...fields(body), status: 'firing', alerts: firing, ...(state === 'ok' && { state: 'alerting' }) };
}

const isLink = (value: unknown): value is string =>
  typeof value === 'string' && value.length <= MAX_LINK_CHARS && /^https?:\/\//.test(value) && URL.canParse(value);
