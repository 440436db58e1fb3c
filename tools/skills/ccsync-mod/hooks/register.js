// {{MARK}}
// No ordinary hook can make the client load a session again. ccsync decides when, and this does it.
const CCSYNC = {{ARGV}}
const STATE = {{STATE}}
const TICK = 1500
const TICKS_PER_QUESTION = 10

export const register = on => {
  let status = "idle"
  let ticks = 0
  let looking = false
  let timer

  on("session.state", ($, e, next) => {
    status = e.status
    return next(e)
  })

  on("session.start", ($, e, next) => {
    if (e.isInteractive && !timer) {
      timer = $.clock.every(TICK, async () => {
        if (looking || status !== "idle") return
        looking = true
        try {
          const id = await $.session.id()
          const behind = await $.fs.read(`${STATE}/open/${id}.json`).then(text => JSON.parse(text).unseen).catch(() => false)
          if (!behind && ++ticks % TICKS_PER_QUESTION) return
          const stdin = JSON.stringify({ session_id: id, cwd: e.cwd })
          const answer = await $.process.run([...CCSYNC, "hook", "idle"], { stdin })
          if (!answer.stdout.includes('"reload":true') || status !== "idle" || id !== (await $.session.id())) return
          const draft = await $.prompt.read()
          await $.command.run({ command: "resume", args: id })
          if (draft.text && !(await $.prompt.read()).text) await $.prompt.fill({ text: draft.text })
        } catch {
          // The prompt hook still holds a stale session.
        } finally {
          looking = false
        }
      })
    }
    return next(e)
  })
}
