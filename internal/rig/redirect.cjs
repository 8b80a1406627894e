// Sends every TCP connection of a Node process to the mock upstream, which tells hosts apart by itself.
// Node's fetch ignores HTTPS_PROXY before version 22, and so do many libraries in every version.
const net = require("net");

const mock = new URL(process.env.HTTPS_PROXY);
const loopback = /^(localhost|127(\.\d+){3}|::1)$/;
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...args) {
  const [options, callback] = Array.isArray(args[0]) ? args[0] : net._normalizeArgs(args);
  if (options.path || loopback.test(options.host || "localhost")) return connect.apply(this, args);
  // TLS checks the certificate against this name when the caller gave no other.
  this._host ||= options.host;
  const redirected = { ...options, host: mock.hostname, port: Number(mock.port), lookup: undefined, family: 4 };
  return callback ? connect.call(this, redirected, callback) : connect.call(this, redirected);
};
