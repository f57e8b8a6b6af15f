// Runs /bin/true in @anthropic-ai/sandbox-runtime, as its README shows. Each line of input is a number of commands to
// run, and is answered with the milliseconds that each took. The argument is the size of the heap to hold, in bytes.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { SandboxManager } from '@anthropic-ai/sandbox-runtime'

globalThis.heap = Buffer.alloc(Number(process.argv[2]), 1)
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
})

/** @returns {Promise<number>} */
async function timed() {
  const start = performance.now()
  const child = spawn(await SandboxManager.wrapWithSandbox('/bin/true'), { shell: true, stdio: ['ignore', 2, 2] })
  const [code] = await once(child, 'exit')
  if (code !== 0) throw new Error(`the command exited with ${code}`)
  SandboxManager.cleanupAfterCommand()
  return performance.now() - start
}

for await (const line of createInterface({ input: process.stdin })) {
  const times = []
  while (times.length < Number(line)) times.push(await timed())
  console.log(JSON.stringify(times))
}
await SandboxManager.reset()
