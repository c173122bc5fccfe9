// An OpenCode plug-in that prints what `opencode run --format json` keeps to itself:
// that it is sleeping before a retry, what its sub-agents spend, and that it has finished.
export const Ralph = async () => {
  const children = new Set();
  const output = process.argv.includes("acp") ? process.stderr : process.stdout; // there, stdout is the protocol's
  const print = (event) => output.write(JSON.stringify(event) + "\n");
  return {
    event: async ({ event: { type, properties: { info, part, status, sessionID } } }) => {
      if (type === "session.created" && info.parentID) children.add(info.id);
      if (type === "session.status" && status.type === "retry") print({ type: "retry", retry: status });
      if (type === "session.idle" && !children.has(sessionID)) print({ type: "idle" });
      if (type === "message.part.updated" && part.type === "step-finish" && children.has(part.sessionID))
        print({ type: "subagent_step", part });
    },
  };
};
