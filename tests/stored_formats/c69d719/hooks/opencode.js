// Sends each OpenCode tool call to tagout. `tagout install` writes this file and replaces it.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";

const COMMAND = "command -v tagout >/dev/null && exec tagout hook --agent opencode --wait 120; cat >/dev/null; echo '{\"systemMessage\":\"tagout is not on PATH, so this call was not checked\"}'";

// A hook that fails must stop the call, so every failure throws.
async function hook(payload) {
  const child = spawn("sh", ["-c", COMMAND], { stdio: ["pipe", "pipe", "ignore"], timeout: 180_000 });
  const ended = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
  // The exit status tells whether it stopped reading for a bad reason.
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const [reply, status] = await Promise.all([text(child.stdout), ended]);
  if (status !== 0) throw new Error("tagout failed. Stop, and ask the user to run `tagout doctor`.");
  return JSON.parse(reply || "{}");
}

export const Tagout = async ({ client, directory }) => ({
  "tool.execute.before": async (input, output) => {
    const { hookSpecificOutput: answer, systemMessage: message } = await hook({ directory, input, output });
    if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
    if (answer && answer.permissionDecision !== "allow") throw new Error(answer.permissionDecisionReason);
  },
  "tool.execute.after": async (input, output) => {
    const { hookSpecificOutput: answer } = await hook({ directory, input });
    if (answer) output.output += `\n\n${answer.additionalContext}`;
  },
});
