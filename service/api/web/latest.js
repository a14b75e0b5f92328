/** Work of which only the newest counts: starting it again aborts its requests and drops their answers. */
export class Latest {
  #controller = new AbortController();

  cancel() {
    this.#controller.abort();
  }

  start({ delayMs = 0, ask, show, fail }) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    setTimeout(async () => {
      if (signal.aborted) return;
      try {
        const answer = await ask(signal);
        if (!signal.aborted) show(answer);
      } catch (error) {
        if (!signal.aborted) fail(error.message);
      }
    }, delayMs);
  }
}
