// The HTTP API of one server.

const TIMEOUT_MS = 30_000;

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

  /**
   * @param {string} url
   * @param {string | undefined} token
   */
  constructor(url, token) {
    this.url = url;
    this.#token = token;
  }

  /**
   * Returns the JSON that a route answers. With a body, the request is a POST.
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async ask(path, body) {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    return (await this.#request(path, "application/json", signal, body)).json();
  }

  /**
   * Yields the data of each event that a route streams. With a body, the request is a POST.
   * @param {string} path
   * @param {AbortSignal} signal
   * @param {object} [body]
   * @returns {AsyncGenerator<any>}
   */
  async *follow(path, signal, body) {
    const response = await this.#request(path, "text/event-stream", signal, body);
    let unfinished = "";
    try {
      for await (const chunk of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        const lines = (unfinished + chunk).split("\n");
        unfinished = lines.pop() ?? "";
        for (const line of lines) {
          if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
        }
      }
    } catch {
      throw new ServerError({ detail: `The connection to ${this.url} was lost.` });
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
