// Loaded into a Skein under test, as `firewall.mjs?PORT`: a connection to any other port throws.
import { Socket } from 'node:net';

const allowed = new URL(import.meta.url).search.slice(1);
const connect = Socket.prototype.connect;

Socket.prototype.connect = function (...args) {
  const [first] = args.flat();
  const port = `${first.port ?? first}`;
  if (port !== allowed) throw new Error(`The firewall blocked a direct connection to port ${port}`);
  return connect.apply(this, args);
};
