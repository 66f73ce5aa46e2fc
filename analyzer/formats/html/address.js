// The state that the address keeps after its "#", so that a link or a reload shows the same thing.
// Each section of the page reads and writes keys of its own.

// Browsers refuse more than 20 changes of the address in a second.
const ADDRESS_PAUSE_MS = 100;

class Address {
  constructor() {
    this.values = new URLSearchParams(location.hash.slice(1));
    this.pending = false;
    window.addEventListener('hashchange', () => {
      this.values = new URLSearchParams(location.hash.slice(1));
    });
  }

  /** @param {string} key */
  get(key) {
    return this.values.get(key);
  }

  /**
   * NaN if it is missing or no number.
   * @param {string} key
   */
  number(key) {
    const value = Number(this.get(key) || NaN);
    return Number.isFinite(value) ? value : NaN;
  }

  /** @param {Record<string, string | number | null>} changes null removes a key */
  set(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) this.values.delete(key);
      else this.values.set(key, String(value));
    }
    if (this.pending) return;
    this.pending = true;
    setTimeout(() => {
      this.pending = false;
      history.replaceState(null, '', `#${this.values}`);
    }, ADDRESS_PAUSE_MS);
  }

  /** @param {() => void} restore is called now, and whenever the user enters another address */
  follow(restore) {
    window.addEventListener('hashchange', restore);
    restore();
  }
}

const address = new Address();
