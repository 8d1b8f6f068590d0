// The HTTP API of one server.

const { Watchdog } = require("./watchdog");

/**
 * In milliseconds. A request that has heard nothing for `quiet` asks whether the server is alive,
 * which has `probe` to say so. Even then it ends after `silence`: a stream has a ping every 15 s.
 */
const PATIENCE = { quiet: 3_000, probe: 5_000, silence: 40_000 };

/** A request that failed, in words for the user. */
class ServerError extends Error {
  /** @param {Partial<Problem>} problem Its `status` is missing when nothing answered. */
  constructor({ detail, fix, status }) {
    super([detail, fix].filter(Boolean).join(" "));
    this.status = status;
  }
}

class Server {
  #token;
  #patience;

  /**
   * @param {string} url
   * @param {string | undefined} token
   */
  constructor(url, token, patience = PATIENCE) {
    this.url = url;
    this.#patience = patience;
    this.#token = token;
  }

  /**
   * Returns the JSON that a route answers. With a body, the request is a POST.
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async ask(path, body) {
    let text = "";
    for await (const chunk of this.#read(path, "application/json", body)) text += chunk;
    return JSON.parse(text);
  }

  /**
   * Yields the data of each event that a route streams. With a body, the request is a POST.
   * @param {string} path
   * @param {AbortSignal} signal
   * @param {object} [body]
   * @returns {AsyncGenerator<any>}
   */
  async *follow(path, signal, body) {
    let unfinished = "";
    for await (const chunk of this.#read(path, "text/event-stream", body, signal)) {
      const lines = (unfinished + chunk).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
      }
    }
  }

  /**
   * Yields the text of an answer as it comes, for as long as the server shows signs of life.
   * @param {string} path
   * @param {string} accept
   * @param {object} [body]
   * @param {AbortSignal} [signal]
   */
  async *#read(path, accept, body, signal) {
    const watchdog = new Watchdog(this.url, this.#patience);
    const either = AbortSignal.any(signal ? [signal, watchdog.signal] : [watchdog.signal]);
    try {
      const response = await this.#request(path, accept, either, body);
      for await (const chunk of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        watchdog.reset();
        yield chunk;
      }
    } catch (error) {
      if (watchdog.signal.aborted) {
        const fix = "It may be suspended or overloaded: look at where 'callboard serve' runs.";
        throw new ServerError({ detail: `${this.url} is not answering.`, fix });
      }
      if (error instanceof ServerError) throw error;
      throw new ServerError({ detail: `The connection to ${this.url} was lost.` });
    } finally {
      watchdog.stop();
    }
  }

  /**
   * @param {string} path
   * @param {string} accept
   * @param {AbortSignal} signal
   * @param {object} [body]
   */
  async #request(path, accept, signal, body) {
    const response = await fetch(this.url + path, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: {
        accept,
        ...(body && { "content-type": "application/json" }),
        ...(this.#token && { authorization: `Bearer ${this.#token}` }),
      },
      redirect: "manual", // Messages and the token go to the address that the user set, or nowhere.
      signal,
    }).catch((error) => {
      const reason = error.cause?.code ?? error.cause?.message ?? error.message;
      const fix = "Start it with 'callboard serve', or correct the setting callboard.url.";
      throw new ServerError({ detail: `Cannot reach ${this.url} (${reason}).`, fix });
    });
    const type = response.headers.get("content-type") ?? "";
    if (response.ok && type.startsWith(accept)) return response;
    if (type.startsWith("application/problem+json")) throw new ServerError(await response.json());
    await response.body?.cancel();
    throw new ServerError({
      status: response.status,
      detail: `${this.url} does not answer like a Callboard server (HTTP ${response.status}).`,
      fix: "Check the setting callboard.url.",
    });
  }
}

exports.Server = Server;
exports.ServerError = ServerError;
