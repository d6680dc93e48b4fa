// Does a child's part of the handshake in this process, for tests that need too many links to start
// a child for each.

import { createHmac, randomBytes } from "node:crypto";
import { connect } from "node:net";

import { Peer } from "./clients.mjs";

export async function dial({ env }) {
  const port = Number(env.GANGWAY_PORT);
  const mac = (text) => createHmac("sha256", env.GANGWAY_TOKEN).update(text).digest("hex");
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  const peer = Object.assign(new Peer(socket, socket), { socket });
  const [nonce, key] = [randomBytes(32).toString("hex"), mac("gangway key id").slice(0, 32)];
  peer.send({ method: "gangway/hello", params: { versions: [1], role: "managed", key, nonce } });
  const { params } = await peer.expect("gangway/challenge");
  const proof = mac(`gangway 1 child managed ${port} ${nonce} ${params.nonce}`);
  peer.send({ method: "gangway/proof", params: { proof } });
  await peer.expect("gangway/welcome");
  return peer;
}
