// Session Handoff: OpenCode has no command hooks, so this plugin passes its events to ours.
import { execFile } from "node:child_process"

const SCRIPT = "session-handoff"
const TIMEOUT_MS = 30000
// These commands hold many sessions side by side, so a new one is no sign of a clear.
const SERVERS = ["serve", "web", "acp"]

// Resolves to { for_model, for_user }, either of which may be missing. It never rejects.
const runHook = (payload) =>
  new Promise((resolve) => {
    const done = (_error, output) => {
      try {
        resolve(JSON.parse(output))
      } catch {
        resolve({})
      }
    }
    const child = execFile(SCRIPT, ["hook", "--client", "opencode"], { timeout: TIMEOUT_MS }, done)
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => ({}))

export const SessionHandoff = async ({ client, directory }) => {
  const command = process.argv.slice(2).find((word) => ["run", ...SERVERS].includes(word))
  const window = SERVERS.includes(command) ? undefined : `${process.pid} ${Date.now()}`
  const about = { cwd: directory, window, is_scripted: command === "run" }
  const subagents = new Set()
  const unbriefed = new Set()
  const reminded = new Set()
  const prompted = new Set()
  const restored = new Map() // Session id -> a promise of what a compaction lost, until the next prompt.

  const ask = async (event, sessionID, more = {}) => {
    const reply = await runHook({ event, session_id: sessionID, ...about, ...more })
    if (reply.for_user) {
      client.tui.showToast({ body: { message: reply.for_user, variant: "info" } }).catch(() => {})
    }
    return reply.for_model
  }

  const promptsOf = async (sessionID) => {
    const { data } = await client.session.messages({ path: { id: sessionID } }).catch(() => ({}))
    return (data ?? []).filter(({ info }) => info.role === "user")
  }

  const remind = async (sessionID) => {
    // Nothing marks the turn that answers a reminder, so it is remembered here.
    const text = await ask("turn_ended", sessionID, { stop_hook_active: reminded.delete(sessionID) })
    const last = text && (await promptsOf(sessionID)).at(-1)?.info
    // A prompt that names no agent runs as Build, which may have rights that the user's agent lacks.
    if (!last?.agent) return
    reminded.add(sessionID)
    const { agent, model, variant = model?.variant, system, tools } = last
    const body = { agent, model, variant, system, tools, parts: [{ type: "text", text, synthetic: true }] }
    await client.session.promptAsync({ path: { id: sessionID }, body }).catch(() => {})
  }

  // The latest thing that the user typed, or a compaction that came after it.
  const lastStepOf = async (sessionID) =>
    (await promptsOf(sessionID))
      .flatMap(({ parts }) => parts)
      .findLast(({ type, synthetic }) => type === "compaction" || (type === "text" && !synthetic))

  return {
    event: async ({ event: { type, properties } }) => {
      const sessionID = properties?.sessionID ?? properties?.info?.id
      if (type === "session.created") (properties.info.parentID ? subagents : unbriefed).add(sessionID)
      if (subagents.has(sessionID)) return
      if (type === "session.compacted") restored.set(sessionID, ask("compacted", sessionID))
      if (type === "session.idle") await remind(sessionID)
      // At a limit it may wait for hours before it reports an error, so the first retry counts too.
      const isFirstRetry = properties?.status?.type === "retry" && properties.status.attempt === 1
      if (type === "session.error" || isFirstRetry) await ask("stopped", sessionID)
    },

    // After an automatic compaction the turn goes on without a prompt.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const rules = await restored.get(sessionID)
      if (rules) system.push(rules)
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (subagents.has(sessionID) || !parts.length) return
      const lastStep = prompted.has(sessionID) ? undefined : await lastStepOf(sessionID)
      prompted.add(sessionID)
      // OpenCode may have been closed, or the session forked, between a compaction and this prompt.
      const rules = await (restored.get(sessionID) ?? (lastStep?.type === "compaction" && ask("compacted", sessionID)))
      restored.delete(sessionID)
      // A new session that has a history is a fork, and that history holds the briefing.
      const opening = lastStep ? "resumed" : "started"
      const news = await ask(unbriefed.delete(sessionID) ? opening : "prompted", sessionID)
      const text = [rules, news].filter(Boolean).join("\n\n")
      // Parts are read back in the order of their ids, so this one must sort before the prompt's.
      const id = `${parts[0].id.slice(0, 16)}00000000000000`
      if (text) parts.unshift({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
  }
}

// Written by `session-handoff install` (42abf96f), which leaves it alone once you edit it.
