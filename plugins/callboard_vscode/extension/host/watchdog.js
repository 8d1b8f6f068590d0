// Notices a server that keeps its connections open but has stopped answering.

const { setTimeout: sleep } = require("node:timers/promises");

/** Watches one request, and aborts its `signal` when there is no point in waiting longer. */
class Watchdog {
  #expired = new AbortController();
  signal = this.#expired.signal;
  #watching = new AbortController();
  #url;
  #patience;

  /**
   * @param {string} url
   * @param {{ quiet: number, probe: number, silence: number }} patience
   */
  constructor(url, patience) {
    this.#url = url;
    this.#patience = patience;
    this.reset();
  }

  /** Starts the wait again, as the server has just sent something. */
  reset() {
    this.stop();
    const { signal } = (this.#watching = new AbortController());
    this.#watch(signal).finally(() => signal.aborted || this.#expired.abort());
  }

  stop() {
    this.#watching.abort();
  }

  /**
   * Returns when the server has been silent for too long, or when the watch is called off.
   * @param {AbortSignal} signal
   */
  async #watch(signal) {
    const { quiet, probe, silence } = this.#patience;
    try {
      for (let waited = 0; waited < silence; waited += quiet) {
        await sleep(quiet, undefined, { signal });
        const limit = AbortSignal.timeout(probe);
        await fetch(`${this.#url}/health`, { method: "HEAD", redirect: "manual", signal: limit });
      }
    } catch {
      // No answer to the probe is the finding, whatever its cause.
    }
  }
}

exports.Watchdog = Watchdog;
