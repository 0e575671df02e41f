// Stores and recalls a memory from Node, with its standard library alone.
//
//   memd start && node examples/node_client.mjs "$(memd path socket)"

import { once } from "node:events";
import { createConnection } from "node:net";

async function connect(path) {
  const socket = createConnection(path).setEncoding("utf8");
  await once(socket, "connect");
  const chunks = socket[Symbol.asyncIterator]();

  // Await each call before the next: then all that arrives, up to a newline, is its answer.
  async function call(method, params) {
    socket.write(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) + "\n");
    let line = "";
    while (!line.endsWith("\n")) {
      const { value, done } = await chunks.next();
      if (done) throw new Error("memd closed the connection.");
      line += value;
    }
    const { result, error } = JSON.parse(line);
    if (error) throw new Error(`${error.message} (${error.code})`);
    return result;
  }

  return { call, close: () => socket.destroy() };
}

const path = process.argv[2];
if (!path) {
  console.error('Usage: node node_client.mjs "$(memd path socket)"');
  process.exit(2);
}

const memd = await connect(path);
try {
  const scope = "node-example";
  await memd.call("hello", { agent: "node" });
  const { outcome } = await memd.call("memory.store", { content: "The shop is built with pnpm.", scope });
  console.log(outcome);
  const { memories } = await memd.call("memory.recall", { query: "How is the shop built?", scope });
  for (const memory of memories) console.log(`${memory.score.toFixed(2)}  ${memory.content}`);
} finally {
  memd.close();
}
