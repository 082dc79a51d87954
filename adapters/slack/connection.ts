import { SocketModeClient } from '@slack/socket-mode';

const SEVERAL = /"num_connections":\s*([2-9]|\d\d)/;
const REFRESH = /"reason":\s*"(warning|refresh_requested)"/;

/**
 * One socket. The SDK pings it and closes it when it stops answering, but is not left to reconnect: it waits five
 * seconds first, and turns a failed attempt into an unhandled rejection.
 */
export class Connection extends SocketModeClient {
  /** Whether the app had other sockets open when Slack greeted this one. Slack shares the events among them. */
  isShared = false;

  protected override async onWebSocketMessage(...frame: Parameters<SocketModeClient['onWebSocketMessage']>) {
    const [data] = frame;
    if (typeof data === 'string' && SEVERAL.test(data) && JSON.parse(data).type === 'hello') this.isShared = true;
    // Slack gives notice before it closes a socket. The SDK would hang up at once, and leave a gap.
    const isNotice = typeof data === 'string' && REFRESH.test(data) && JSON.parse(data).type === 'disconnect';
    if (isNotice) this.emit('retiring');
    else await super.onWebSocketMessage(...frame);
  }
}
