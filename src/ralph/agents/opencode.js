// An OpenCode plug-in that prints what `opencode run --format json` keeps to itself:
// that it is sleeping before a retry, what its sub-agents spend, and that it has finished.
// Under `opencode acp`, stdout is the protocol's, and every step goes unreported, not only a sub-agent's.
export const Ralph = async () => {
  const children = new Set();
  const acp = process.argv.includes("acp");
  const output = acp ? process.stderr : process.stdout;
  const print = (event) => output.write(JSON.stringify(event) + "\n");
  return {
    event: async ({ event: { type, properties: { info, part, status, sessionID } } }) => {
      if (type === "session.created" && info.parentID) children.add(info.id);
      if (type === "session.status" && status.type === "retry") print({ type: "retry", retry: status });
      if (type === "session.idle" && !children.has(sessionID)) print({ type: "idle" });
      if (type === "message.part.updated" && part.type === "step-finish" && (acp || children.has(part.sessionID)))
        print({ type: "subagent_step", part });
    },
  };
};
