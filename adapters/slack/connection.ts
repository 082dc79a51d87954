import { SocketModeClient } from '@slack/socket-mode';

const REFRESH = /"reason":\s*"(warning|refresh_requested)"/;

/**
 * One socket. The SDK pings it and closes it when it stops answering, but is not left to reconnect: it waits five
 * seconds first, and turns a failed attempt into an unhandled rejection.
 */
export class Connection extends SocketModeClient {
  protected override async onWebSocketMessage(...frame: Parameters<SocketModeClient['onWebSocketMessage']>) {
    const [data] = frame;
    // Slack gives notice before it closes a socket. The SDK would hang up at once, and leave a gap.
    const isNotice = typeof data === 'string' && REFRESH.test(data) && JSON.parse(data).type === 'disconnect';
    if (isNotice) this.emit('retiring');
    else await super.onWebSocketMessage(...frame);
  }
}
